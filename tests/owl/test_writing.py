"""A graph written as Python or as OWL comes back equal."""

from pathlib import Path

import pytest

import regr
from regr import Concept, Graph, load_ontology, save_ontology, to_python
from regr.errors import OntologyError
from regr.graph.axioms import SubClassOf
from regr.graph.expressions import Some
from regr.owl import NotSavedWarning, state
from tests.owl.hermit import hermit, needs_hermit
from tests.owl.worlds import Dice, graph_of

DATA = Path(__file__).with_name("data")
AWKWARD = ["class", "1st", 'a"b', "a'b\\", "graph", "Some", "two\nlines", "a b", "a_b", "é", "ﬁ", "fi", "猫", "x/y#z"]


def rebuilt(graph):
    module = {}
    exec(to_python(graph), module)
    return module["graph"]


def declared():
    """A graph with each kind of link, and names that are no identifiers."""
    sentence, phrase, works, event = map(Concept, ["sentence", "phrase", "works for", "event"])
    sentence.contains(phrase)
    kinds = [Concept(name) for name in AWKWARD]
    for kind in kinds:
        kind.is_a(phrase)
    kinds[0].not_a(kinds[1])
    works.has_a(kinds[0], kinds[1])
    event.has_a(who=phrase, what=phrase, **{"from": phrase})
    state(phrase.graph, SubClassOf(kinds[2], Some(works, kinds[1])))
    return Graph(phrase)


@pytest.mark.parametrize("seed", range(40))
def test_random_ontologies_come_back(seed, tmp_path):
    dice = Dice(seed)
    graph = graph_of([dice.axiom() for _ in range(15)])
    file = tmp_path / f"saved{['.owl', '.ttl', '.jsonld', '.ofn'][seed % 4]}"
    save_ontology(graph, file)
    assert load_ontology(file) == graph == rebuilt(graph)


def test_every_construct_comes_back_from_python():
    zoo = load_ontology(DATA / "zoo.ofn")
    assert rebuilt(zoo) == zoo
    assert "Lion.is_a(Animal)" in to_python(zoo)
    assert "SubClassOf(Lion, HasSelf(grooms))" in to_python(zoo)


@pytest.mark.filterwarnings("ignore::regr.owl.MissingImportWarning")
@pytest.mark.parametrize("name", ["pizza.owl", "wine.rdf", "foaf.rdf", "goslim_generic.obo", "family-primer.owx"])
def test_public_ontologies_come_back_from_python(shared_data, name):
    graph = load_ontology(shared_data / "ontologies" / name)
    assert rebuilt(graph) == graph


def test_names_stay_data_and_constraints_are_kept_in_python():
    graph, (x, y) = declared(), regr.variables("x y")
    graph["phrase"].declare("start")
    graph.require(graph["works for"](x, y) >> (x["start"] < y["start"]), weight=2, name='"order"')
    graph.close("works for")
    again = rebuilt(graph)
    assert again == graph
    assert list(again["event"].arguments) == ["who", "what", "from"]


@pytest.mark.parametrize("suffix", [".owl", ".ttl", ".nt", ".jsonld", ".ofn"])
def test_a_graph_from_python_comes_back_from_owl(tmp_path, suffix):
    save_ontology(declared(), tmp_path / f"saved{suffix}")
    again = load_ontology(tmp_path / f"saved{suffix}")
    assert again == declared()
    assert (again["sentence"], again["phrase"]) in again.containment


@needs_hermit
@pytest.mark.parametrize("suffix", [".owl", ".ttl", ".ofn"])
def test_proteges_parser_reads_what_is_saved(tmp_path, suffix):
    graph = declared()
    graph["a b"].is_a(graph['a"b'], graph["1st"])  # a"b works for something, so it is a class, which 1st is not
    graph["phrase"].declare("text")
    save_ontology(graph, tmp_path / f"saved{suffix}")
    assert "a%20b" in hermit("-U", tmp_path / f"saved{suffix}")


def test_what_owl_cannot_say_is_named(tmp_path):
    graph, (x,) = declared(), regr.variables("x")
    graph.require(regr.count(x, graph["1st"](x)) <= 3, name="few")
    with pytest.warns(NotSavedWarning, match="few"):
        save_ontology(graph, tmp_path / "saved.ttl")
    assert "Not expressible in OWL: few" in (tmp_path / "saved.ttl").read_text()


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (file := tmp_path / "saved.owl").write_text("old")
    with pytest.raises(OntologyError, match="control character"):
        save_ontology(Concept("bell", labels=["\a"]).graph, file)
    with pytest.raises(OntologyError, match=r"\.ttl"):
        save_ontology(declared(), tmp_path / "saved.txt")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("saved.owl", "old")]
