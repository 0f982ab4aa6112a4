"""CoNLL columns in the layouts that corpora have."""

from pathlib import Path

import pytest

from regr.data import Conll, InputWarning, JsonLines
from regr.data.exchange import read_samples
from regr.data.keys import Keys
from regr.errors import DeclarationError, InputError

CONLL_U = """# newdoc id = d1
# text = Zum Bahnhof
1-2	Zum	_	_	_	_	_	_	_	_
1	Zu	zu	ADP	APPR	_	3	case	_	_
2	dem	der	DET	ART	_	3	det	_	_
2.1	geht	_	_	_	_	_	_	_	_
3	Bahn hof	Bahnhof	NOUN	NN	_	0	root	_	SpaceAfter=No
"""
PLUS = "# global.columns = ID FORM UPOS MY:NE MY:CHUNK\n1\tUlm\tPROPN\tB-LOC\tB-NP\n2\tis\tAUX\t*\tB-VP\n"
GERMEVAL = "#\thttp://example.org/a\t[2009-10-17]\n1\tUni\tB-ORG\tO\n2\tUlm\tI-ORG\tB-LOC\n3\t#\tO\tO\n"


def parse(text, columns=None):
    return Conll(columns).parse(text, Path("a.conll"))


@pytest.mark.parametrize(
    "text",
    [
        "1\tVisit\tO\n2\tUlm\tB-LOC\n",
        "0 Visit VB O\n1 Ulm NN S-LOC\n",
        "# newdoc id = 1\n# made by a tool\n#\n#id=4\nVisit O\nUlm B-LOC\n",
        "# text = Visit O\nVisit VB B-VP O\nUlm NN B-NP B-LOC\n",
        "# plan B\nVisit VB O\nUlm NN B-LOC\n",
        "1 Visit B-VP O\n2 Ulm B-NP B-LOC\n",
        "# sent_id = 1\n1\tVisit\tO\t-\t-\n2\tUlm\tB-LOC\t-\tann\n",
        "# global.columns = FORM ID NER\nVisitUlm\t1-2\t_\nVisit\t1\tO\nUlm\t2\tB-LOC\n",
        "# global.columns = FORM X:NAMEDENTITY X:CHUNK\nVisit\tO\tB-VP\nUlm\tB-LOC\tB-NP\n",
    ],
)
@pytest.mark.filterwarnings("ignore::regr.data.InputWarning")
def test_numbers_and_comments_are_no_words(text):
    [sample] = parse(text)
    assert (sample["tokens"], sample["spans"]) == (["Visit", "Ulm"], [(1, 2, "LOC")])


@pytest.mark.parametrize("token", ["#zip=1", "#", "##ing", "\xa0", "\u3000", " ", "# a = b", "7"])
@pytest.mark.parametrize("middle", ["\t", "\tNN\t"])
def test_an_odd_token_keeps_its_entity(token, middle):
    [sample] = parse(f"{token}{middle}B-X\nnear{middle}O\n{token}{middle}B-X\n")
    assert (sample["tokens"], sample["tags"]) == ([token, "near", token], ["B-X", "O", "B-X"])


def test_conll_u_has_words_and_a_key_for_each_column():
    [sample] = parse(CONLL_U)
    assert sample["tokens"] == ["Zu", "dem", "Bahn hof"]
    assert sample["pos"] == sample["upos"] == ["ADP", "DET", "NOUN"]
    assert sample["lemma"] == ["zu", "der", "Bahnhof"]
    assert "spans" not in sample


def test_conll_u_plus_and_germeval():
    [plus] = parse(PLUS)
    assert (plus["tokens"], plus["spans"], plus["my:chunk"]) == (["Ulm", "is"], [(0, 1, "LOC")], ["B-NP", "B-VP"])
    [nested] = parse(GERMEVAL)
    assert (nested["tokens"], nested["spans"]) == (["Uni", "Ulm", "#"], [(0, 2, "ORG")])
    assert nested["inner_tags"] == ["O", "B-LOC", "O"]


@pytest.mark.parametrize("text", [CONLL_U, PLUS, GERMEVAL, "a\tB\nb\tE\n"])
@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.conllu", "train"])
def test_each_layout_is_known_by_its_content(tmp_path, text, name):
    (tmp_path / name).write_text(text)
    assert read_samples(tmp_path / name, JsonLines(), Keys()) == parse(text)


def test_a_column_that_the_program_does_not_read_is_named(tmp_path):
    (tmp_path / "a.tsv").write_text(GERMEVAL)
    with pytest.warns(InputWarning, match="Not read: .*inner_tags"):
        read_samples(tmp_path / "a.tsv", Conll(), Keys(plain=["tokens", "tags"]))


def test_untyped_and_bmes_tags():
    [typed] = parse("a B-X\nb M-X\nc E-X\nd S-X\ne O\n")
    [untyped] = parse("a B\nb M\nc E\nd S\ne O\n")
    assert typed["spans"] == [(0, 3, "X"), (3, 4, "X")]
    assert untyped["spans"] == [(0, 3, "entity"), (3, 4, "entity")]
    assert untyped["tags"] == ["B", "I", "I", "B", "O"]


def test_the_user_names_the_columns(tmp_path):
    (tmp_path / "a.txt").write_text("7 B-LOC Ulm ulm\n7 O is be\n")
    [sample] = read_samples(tmp_path / "a.txt", Conll(["_", "tags", "tokens", "lemma"]), Keys())
    assert (sample["tokens"], sample["spans"], sample["lemma"]) == (["Ulm", "is"], [(0, 1, "LOC")], ["ulm", "be"])
    with pytest.raises(DeclarationError, match="tokens"):
        Conll(["word", "tags"])


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("7 Ulm B-LOC\n7 is O\n", None, "only numbers"),
        ("a NN O\n#tag\nb NN O\n", None, "line 2 has 1 column"),
        ("#tag B-X\nb NN O\n", None, "line 1 has 2 column"),
        ("a B-X\nb I\n", None, "'I' is no tag"),
        ("a NN O\n", ["tokens", "tags"], "the columns are tokens tags"),
        ("a\tO\n\n#tag\tB_X\nb\tO\n", None, "'B_X' is no tag"),
        ("# global.columns = FORM NER CHUNK\na I_X B-NP\nb O I-NP\n", None, "'I_X' is no tag"),
        ("# global.columns = FORM A A\na b c\n", None, "a name twice"),
        ("# global.columns = ID LEMMA\n1 a\n", None, "no FORM"),
    ],
)
def test_what_is_ambiguous_or_faulty_is_refused(text, columns, message):
    with pytest.raises(InputError, match=message):
        parse(text, columns)


@pytest.mark.parametrize("tokens", [["1", "2"], ["#a", "7"]])
def test_words_that_are_all_numbers_come_back(tmp_path, tokens):
    Conll().write(tmp_path / "a.conll", [{"tokens": tokens, "pos": ["CD", "CD"]}])
    assert Conll().read(tmp_path / "a.conll")[0]["tokens"] == tokens


def test_tags_in_place_of_misc():
    [tagged] = parse("1\tUlm\tulm\tPROPN\t_\t_\t0\troot\t_\tB-LOC\n2\tis\tbe\tAUX\t_\t_\t1\tcop\t_\t_\n")
    assert (tagged["pos"], tagged["spans"]) == (["PROPN", "AUX"], [(0, 1, "LOC")])
    [plain] = parse("1\tUlm\tulm\tPROPN\t_\t_\t0\troot\t_\tS-Type=x\n")
    assert plain["misc"] == ["S-Type=x"] and "spans" not in plain


def test_entity_tags_are_no_parts_of_speech_and_chunks_no_entities():
    with pytest.warns(InputWarning, match="Not read: 'column 2'"):
        assert "pos" not in parse("Uni B-ORG O\nUlm I-ORG B-LOC\n")[0]
    assert parse("# global.columns = FORM NE CHUNK\nit\t*\tB-NP\n")[0]["spans"] == []


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("# global.columns = FORM UPOS\n# newpar\n#\tSYM\nto\tADP\n", [["#", "to"]]),
        ("a B-X\n-DOCSTART- O\nb I-X\n", [["a"], ["b"]]),
        ("a S-X\n  O\n  b O\n", [["a", " ", "b"]]),
    ],
)
def test_where_tokens_and_sentences_begin(text, sentences):
    assert [sample["tokens"] for sample in parse(text)] == sentences


def test_named_columns_that_the_program_does_not_read_reach_its_output(tmp_path):
    conll = Conll(["id", "tokens", "lemma", "tags"])
    (tmp_path / "a.conll").write_text("1\tUlm\tulm\tB-LOC\n\n")
    conll.write(tmp_path / "b.conll", read_samples(tmp_path / "a.conll", conll, Keys(plain=["tokens", "tags"])))
    assert (tmp_path / "b.conll").read_text() == "1\tUlm\tulm\tB-LOC\n\n"


def test_untyped_tags_stay_so_where_an_entity_begins_with_i(tmp_path):
    Conll().write(tmp_path / "a.conll", [{"tokens": ["a"], "tags": ["B"]}, {"tokens": ["b"], "tags": ["I"]}])
    assert (tmp_path / "a.conll").read_text() == "a\tB\n\nb\tB\n\n"
