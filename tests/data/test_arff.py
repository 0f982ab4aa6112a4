"""ARFF in the forms that Weka reads, and columns that share a name."""

import pytest

from regr import Concept, Graph, load_hierarchy
from regr.data import InputWarning, Tabular
from regr.data.exchange import read_samples
from regr.data.keys import Keys
from regr.data.opening import open_table
from regr.errors import InputError
from regr.facts import read_facts
from regr.tables import decode_table

HEAD = "@relation r % c\n@attribute a numeric%c\n@attribute b {x,'y, 5%'} % {p, q}\n@data % c\n"


@pytest.fixture
def file(tmp_path):
    def file(text, name="a.arff"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    "row",
    [
        *("1,@", "1,@,", "1\t@", "1 @", "1 @,", " 1 ,\t@ % it's, {3}", "1,@,{5}", "1\t@\t{0.5} % c"),
        *("{0 1, 1 @}", "{0 1,1 @,}, {2}", "{0\t1\t1\t@} % c", "{0 1, 1 @},"),
    ],
)
@pytest.mark.parametrize(("written", "value"), [("x", "x"), ("'y, 5%'", "y, 5%")])
def test_every_form_of_a_row(file, row, written, value):
    table = open_table(file(HEAD + row.replace("@", written)))
    assert table.attributes[1].values == ("x", "y, 5%")
    assert list(table.rows()) == [(5, ("1", value))]


def test_weights_are_not_dropped_in_silence(file):
    with pytest.warns(InputWarning, match="have weights"):
        assert [sample.weight for sample in Tabular().read(file(HEAD + "1,x,{5}\n2,x\n"))] == [5, 1]
    with pytest.raises(InputError, match="line 5 has a weight above"):
        Tabular().read(file(HEAD + "1,x,{1e999}\n2,x\n"))


def test_quoted_spaces_tell_values_apart(file):
    text = "@attribute b {'x ', x, very long}\n@data\n'x '\nx\nvery long\n"
    vectors = [sample["features"].tolist() for sample in read_samples(file(text), Tabular(), Keys(plain=["features"]))]
    assert vectors == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("classes", "rows", "parents"),
    [
        ("1/1,1/2", "", {"1": [], "1/1": ["1"], "1/2": ["1"]}),
        ("a/b,b/c", "a\nb/c", {"a": [], "a/b": ["a"], "b": [], "b/c": ["b"]}),
        ("a/b,b/c", "a\nc", {"a": [], "b": ["a"], "c": ["b"]}),
    ],
)
def test_a_tree_of_two_levels_is_no_graph(file, classes, rows, parents):
    graph = load_hierarchy(file(f"@attribute class hierarchical {classes}\n@data\n{rows}"))
    assert {concept.name: [parent.name for parent in concept.parents] for concept in graph.concepts} == parents


def test_two_columns_of_one_name_are_ambiguous_only_by_name(file):
    path = file("@attribute a {p,q}\n@attribute a {r,s}\n@data\np,s\n")
    assert read_samples(path, Tabular(), Keys(plain=["features"]))[0]["features"].tolist() == [1, 0, 0, 1]
    table = file("a,a,b\n1,2,3\n", "a.csv")
    assert Tabular().read(table) == [{"a": 1, "a (column 2)": 2, "b": 3}]
    with pytest.raises(InputError, match="two columns called 'a'"):
        read_samples(table, Tabular(), Keys(plain=["a"]))
    with pytest.raises(InputError, match="two columns called 'object'"):
        read_facts(file("subject,predicate,object,object\na,b,c,d\n", "facts.csv"))
    with pytest.raises(InputError, match="2 columns for dog"):
        decode_table(Graph(Concept("dog")), file("id,dog,dog\na,1,1\n", "scores.csv"))


def test_names_that_differ_in_letter_case_are_two_columns(file):
    path = file("@attribute A {p,q}\n@attribute a {r,s}\n@data\np,s\n")
    keys = Keys(plain=["features"])
    for _ in range(2):  # the second time, against the values that the first has left
        assert read_samples(path, Tabular(), keys)[0]["features"].tolist() == [1, 0, 0, 1]
    assert Tabular().read(file("ID,id\n1,2\n", "a.csv")) == [{"ID": 1, "id": 2}]


@pytest.mark.parametrize("values", ["a\tb\tc,", "'a' 'b', c", "a, 'b'\tc"])
def test_declared_values_with_both_commas_and_spaces(file, values):
    assert open_table(file(f"@attribute x {{{values}}}\n@data\n")).attributes[0].values == ("a", "b", "c")


def test_a_nominal_column_with_a_word_holds_no_numbers(file):
    path = file("@attribute doors {2,4,more}\n@attribute seats {2,4}\n@data\n2,2\n4,4\nmore,4\n")
    assert [tuple(sample.values()) for sample in Tabular().read(path)] == [("2", 2), ("4", 4), ("more", 4)]


def test_a_row_on_the_line_of_data_is_not_lost(file):
    with pytest.raises(InputError, match="line 2 has more than @data"):
        open_table(file("@attribute a real\n@data 1\n2\n"))
