import json

import pytest

from regr.data import EntityRelationCorpus, JsonLines
from regr.errors import InputError

CORP = """7\tPeop\t0\tO\tNNP/NNP\tAda/Lake\tO\tO\tO
7\tPeop\t1\tO\tNNP\tBo\tO\tO\tO
7\tO\t2\tO\t,\tCOMMA\tO\tO\tO
7\tOrg\t3\tO\tNNP\tAC/DC\tO\tO\tO

0\t3\tWork_For

8\tO\t0\tO\tUH\tCafé\tO\tO\tO


"""
RECORD = {
    "tokens": ["Ada", "Lake", "joined", "Northwind", "Press"],
    "entities": [{"type": "Peop", "start": 0, "end": 2}, {"type": "Org", "start": 3, "end": 5}],
    "relations": [{"type": "Work_For", "head": 0, "tail": 1}],
    "orig_id": 3,
}


@pytest.fixture
def read(tmp_path):
    def read(text, format=None):
        (tmp_path / "data").write_bytes(text if isinstance(text, bytes) else text.encode())
        return (format or EntityRelationCorpus()).read(tmp_path / "data")

    return read


@pytest.fixture
def written(tmp_path):
    def written(samples):
        EntityRelationCorpus().write(tmp_path / "out.json", samples)
        return json.loads((tmp_path / "out.json").read_text())

    return written


def test_a_corp_phrase_is_one_token(read, written):
    first, second = samples = read(CORP)
    assert first["tokens"] == ["Ada Lake", "Bo", ",", "AC/DC"]
    assert first["pos"] == ["NNP NNP", "NNP", ",", "NNP"]
    assert (first["relations"], second["relations"]) == ([(0, 3, "Work_For")], [])
    assert second.origin.endswith("data, line 8")
    assert written(samples)[0] == {
        "tokens": first["tokens"],
        "orig_id": 7,
        "entities": [{"type": name, "start": k, "end": k + 1} for name, k in (("Peop", 0), ("Peop", 1), ("Org", 3))],
        "relations": [{"type": "Work_For", "head": 0, "tail": 2}],
    }


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CORP.replace("\n", "\r\n"),
        CORP.replace("\n\n", "\n").rstrip(),
        CORP.replace("\t", "  "),
        CORP.replace("Work_For\n", "Work_For\t\t\t\t\t\t\n").replace("\n\n", "\n\t\t\t\t\t\t\t\t\n"),
        CORP.replace("Peop", "B-Peop"),
    ],
)
def test_corp_files_as_people_save_them(read, variant):
    assert read(variant) == read(CORP)


def test_blank_labels_are_unknown(read):
    [sample] = read("1\t_\t0\tO\tNN\tword\tO\tO\tO\n")
    assert (sample["entities"], sample["relations"]) == ([None], None)


def test_json_tokens_do_not_depend_on_the_gold_and_spans_come_back(read, written):
    [sample], [bare] = read(json.dumps([RECORD])), read(json.dumps([{"tokens": RECORD["tokens"]}]))
    assert sample["tokens"] == bare["tokens"] == RECORD["tokens"]
    assert "entities" not in bare and "relations" not in bare
    assert sample["entities"] == [["Peop"], ["Peop"], [], ["Org"], ["Org"]]
    assert sample["relations"] == [(1, 4, "Work_For")]
    assert written([sample]) == [RECORD]


def test_strict_scores_need_the_whole_span(read):
    [gold] = read(json.dumps([RECORD]))
    short = gold | {"entities": [[], ["Peop"], [], ["Org"], ["Org"]]}
    assert list(EntityRelationCorpus().compare([gold], [short]).values()) == [0.5, 0]
    assert list(EntityRelationCorpus().compare([gold], [gold]).values()) == [1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CORP.replace("7\tO\t2", "7\tO\t5"), "line 3: phrase 5 of sentence 7 is out of order"),
        (CORP.replace("0\t3\tWork", "0\t4\tWork"), "line 6: a relation names phrase 4"),
        (CORP.replace("\t", ";"), r"line 1 has 1 column\(s\)"),
        (CORP.encode("latin-1"), "not UTF-8"),
        ('[{"tokens": ["a"]},\n{]', "line 2 is not valid JSON"),
        ('[{"words": ["a"]}]', '1 needs "tokens"'),
        ("[[]]", "1 must be a JSON object"),
        ("[" * 100_000, "cannot be read as JSON"),
        (json.dumps([RECORD | {"tokens": ["a", "b"]}]), "does not lie within the 2 tokens"),
        (json.dumps([RECORD | {"entities": []}]), "names none of its 0 entities"),
        (json.dumps([RECORD | {"entities": [["Peop", 0, 2]]}]), '"entities" must be a list of objects'),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_its_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_json_lines(read):
    samples = read('\ufeff{"a": "\u2028"}\r\n\r\n{"a": 2}', JsonLines())
    assert samples == [{"a": "\u2028"}, {"a": 2}]
    assert samples[1].origin.endswith("line 3")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def samples():
        yield {"a": 1}
        raise InputError("stop")

    (tmp_path / "out").write_text("old")
    with pytest.raises(InputError):
        JsonLines().write(tmp_path / "out", samples())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_public_corpus(shared_data):
    samples = EntityRelationCorpus().read(shared_data / "conll04" / "conll04.corp")
    assert (len(samples), sum(len(sample["relations"]) for sample in samples)) == (5516, 2048)


def test_a_span_is_written_with_the_relations_of_all_its_tokens_once():
    sample = {
        "tokens": ["Ada", "King", "at", "Acme"],
        "entities": [["Peop"], ["Peop"], [], ["Org"]],
        "relations": [(0, 3, "Work_For"), (1, 3, "Work_For"), (0, 1, "Kill"), (3, 0, "Hires")],
    }
    assert EntityRelationCorpus().record(sample)["relations"] == [
        {"type": "Work_For", "head": 0, "tail": 1},
        {"type": "Hires", "head": 1, "tail": 0},
    ]


def test_spans_keep_neighbours_and_nested_entities_apart(read):
    more = [{"type": "Peop", "start": 2, "end": 3}, {"type": "Loc", "start": 3, "end": 4}]
    record, corpus = RECORD | {"entities": RECORD["entities"] + more}, EntityRelationCorpus(spans=True)
    [sample] = read(json.dumps([record]), corpus)
    assert sample["entities"] == [(0, 2, "Peop"), (3, 5, "Org"), (2, 3, "Peop"), (3, 4, "Loc")]
    assert sample["relations"] == [(0, 2, 3, 5, "Work_For")]
    assert corpus.record(sample) == record
    first, _ = read(CORP, corpus)
    assert (first["entities"][1], first["relations"]) == ((1, 2, "Peop"), [(0, 1, 3, 4, "Work_For")])


def test_each_score_counts_the_sentences_that_have_its_labels(tmp_path):
    corpus, entities = EntityRelationCorpus(spans=True), [{"type": "Loc", "start": 0, "end": 1}]
    records = [{"tokens": ["Oslo"], "entities": entities}, {"tokens": ["Oslo"], "relations": []}]
    gold = corpus.parse(json.dumps(records), tmp_path / "gold.json")
    predicted = [{"tokens": ["Oslo"], "entities": [(0, 1, "Loc")]}] * 2
    assert corpus.compare(gold, predicted) == {"strict entity micro-F1": 1}
