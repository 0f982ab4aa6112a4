"""What goes into the report, and what `write_report` and the command refuse."""

import json
import subprocess
import sys
from operator import itemgetter
from pathlib import Path

import pytest
from torch import nn
from typer.testing import CliRunner

import regr
from regr import Concept, Program
from regr.cli import app
from regr.errors import InputError
from regr.program import ModelError
from regr.report.entries import GOLD, HOLDS, KNOWN, SAID, VALUE
from regr.sensor import FunctionSensor, LabelSensor, ModuleLearner, ReaderSensor, SplitSensor
from tests.report.programs import MISTAKEN, SENTENCES, data_of, echo, employer, pets
from tests.support.employment import employment, started

ROOT = Path(__file__).parents[2]


@pytest.fixture
def reported(tmp_path):
    def reported(*arguments, **options):
        regr.write_report(*arguments, output=tmp_path / "report.html", **options)
        return data_of((tmp_path / "report.html").read_text(encoding="utf-8"))

    return reported


def labels(report, sample):
    """Each shown label by its name and texts."""
    sample = report["samples"][sample]
    shown = sample["atoms"][: sample["shown"]]
    return {(report["columns"][a[0]]["name"], *(sample["things"][t][0] for t in a[1])): a[2:] for a in shown}


def test_every_explanation_is_that_of_prediction_why(reported):
    program = employer()
    report, compared = reported(program, SENTENCES), 0
    for number, prediction in enumerate(program.predict(SENTENCES)):
        for atom, (score, flags, (loss, reason, changes)) in labels(report, number).items():
            why = prediction.why(*atom)
            assert (score, bool(flags & HOLDS), loss) == (why.decision.score, why.decision.holds, why.loss)
            assert (reason is None, len(changes)) == (why.reason is None, len(why.changes))
            compared += 1
    assert compared == 10


def test_the_scores_are_those_of_evaluate(reported):
    program = employer()
    report, evaluation = reported(program, SENTENCES), program.evaluate(SENTENCES).as_dict()
    for side in ("raw", "decoded"):
        assert {column["name"]: column[side] for column in report["columns"]} == evaluation[side]["scores"]
    assert report["evaluation"]["raw"]["violations"] == 3


def test_a_gold_pair_that_is_no_candidate_is_shown_as_missed(reported):
    assert labels(reported(employer(str.istitle), [MISTAKEN]), 0)["works", "Cy", "ibm"] == [None, KNOWN | GOLD]


def test_data_without_gold_labels_has_predictions_and_no_scores(reported):
    report = reported(employer(), ({k: v for k, v in s.items() if k not in ("tags", "links")} for s in SENTENCES))
    assert not report["hasGold"]
    assert "evaluation" not in report
    assert labels(report, 0)["firm", "Acme"][1] == HOLDS


def test_a_sample_without_rows(reported):
    assert reported(employer(), [{"words": [], "tags": [], "links": []}])["samples"][0]["atoms"] == []


def test_changes_are_explained_even_without_time_and_the_report_says_what_is_not(reported):
    report = reported(employer(), SENTENCES, explain_for=0)
    explained = [atom for atom, rest in labels(report, 0).items() if rest[2:]]
    assert sorted(explained) == [("firm", "Acme"), ("people", "Acme"), ("works", "at", "Acme")]
    assert "7 unchanged labels" in report["subtitle"]


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        ({"text": ["to", "New York", "City", "x"], "spans": [[1, 3]], "names": [(3, 4, "name")]}, 5),
        ({"text": "to  New York City, x", "spans": [[4, 17]], "names": [(19, 20, "name")]}, 6),
    ],
    ids=["tokens", "characters"],
)
def test_spans_find_their_words(reported, sample, words):
    text, span, name, word = map(Concept, ("text", "span", "name", "word"))
    text.contains(span)
    name.is_a(span)
    if isinstance(sample["text"], list):
        text.contains(word)
        word["text"] = ReaderSensor("text")
    else:
        text["text"] = ReaderSensor("text")
    text["spans"] = ReaderSensor("spans")
    span["bounds"] = SplitSensor(lambda listed: list(map(tuple, listed)), text["spans"])
    span["start"] = FunctionSensor(itemgetter(0), span["bounds"])
    name["label"] = ModuleLearner(nn.Identity(), span["start"])
    name["label"] = LabelSensor("names", by=span["bounds"])
    [shown] = reported(started(text, [sample]), [sample])["samples"]
    assert len(shown["words"]) == words
    assert shown["things"] == [["New York City", 1, 3], ["x", words - 1, words - 1]]
    assert shown["fields"] == []


def test_classes_quantities_and_triples_are_shown(reported):
    text, word, triple, gives = map(Concept, ("text", "word", "triple", "gives"))
    text.contains(word)
    triple.has_a(word, word, word)
    gives.is_a(triple)
    word["text"] = ReaderSensor("words")
    echo(gives["label"], triple, "scores")
    for name in ("tense", "age"):
        echo(text[name], text, f"{name} score")
        text[name] = ReaderSensor(name)
    sample = {"words": ["a", "b", "c"], "scores": {(2, 0, 1): 3.0}, "tense score": [0.0, 1], "age score": 2.5, "age": 3}
    program = started(text, [sample | {"tense": "past"}, sample | {"tense": "present"}])
    found = labels(reported(program, [sample | {"tense": "past"}]), 0)
    assert found["gives", "c", "a", "b"] == [3, HOLDS | SAID, [3, None, []]]
    assert found["text.tense",] == [None, VALUE | HOLDS | SAID | KNOWN, ["present", "past"]]
    assert found["text.age",] == [None, VALUE | HOLDS | SAID, ["2.5", "3"]]


def test_parts_without_a_text_go_by_number(reported):
    task, image, odd = map(Concept, ("task", "image", "odd"))
    task.contains(image)
    odd.is_a(image)
    image["pixels"] = ReaderSensor("images")
    odd["label"] = ModuleLearner(nn.Identity(), image["pixels"])
    samples = [{"images": [[0.0, 1.0], [0.0, 1.0]]}] * 2
    assert list(labels(reported(started(task, samples), samples), 1)) == [("odd", "image 0"), ("odd", "image 1")]


def test_a_report_names_no_folder_and_shows_only_the_fields_that_are_read(reported, tmp_path):
    sample = {"id": "Rex", "kind": "dog", "v": [0.5] * 300, "owner": "ann@example.org"}
    (file := tmp_path / "pets.jsonl").write_text(json.dumps(sample))
    report = reported(pets(field="v"), file)
    assert "ann@" not in str(report)
    assert tmp_path.name not in str(report)
    assert report["samples"][0]["name"] == "line 1"
    assert report["samples"][0]["fields"] == [["id", "Rex"], ["v", "[0.5, 0.5, 0.5, … (300)]"]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (SENTENCES, {"output": "data.jsonl"}, "must end in .html"),
        ("old.html", {}, "would overwrite"),
        ([], {}, "no samples"),
        (SENTENCES, {"explain_for": float("nan")}, "number of seconds"),
        ([*SENTENCES * 20, {"tags": []}], {}, "words"),
        ([*SENTENCES, 3], {}, "must be a dict"),
    ],
)
def test_a_failure_leaves_the_old_report(tmp_path, monkeypatch, data, options, message):
    monkeypatch.chdir(tmp_path)
    Path("old.html").write_text("old")
    with pytest.raises(InputError, match=message):
        regr.write_report(employer(), data, **{"output": "old.html"} | options)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("old.html", "old")]


def test_data_needs_a_trained_program(reported):
    graph = employment(echo)
    with pytest.raises(InputError, match="Give a Program"):
        reported(graph, SENTENCES)
    with pytest.raises(ModelError, match="not trained"):
        reported(Program(graph), SENTENCES)
    assert reported(Program(graph))["samples"] == []


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("script.py").write_text(
        "from regr import Program\nfrom tests.report.programs import pets\nprogram = Program(pets().graph)"
    )
    Path("pets.jsonl").write_text('{"kind": "dog", "s1": 2, "s0": -1}\n')
    pets().save("model")

    def run(*arguments):
        return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False).stdout

    assert run("script.py", "pets.jsonl", "--model", "model") == "Wrote report.html.\n"
    report = data_of(Path("report.html").read_text(encoding="utf-8"))
    assert (report["title"], len(report["history"]), list(labels(report, 0))) == (
        "script.py",
        1,
        [("animal",), ("dog",)],
    )
    with pytest.raises(InputError, match="Add --model"):
        run("script.py", "pets.jsonl")
    with pytest.raises(InputError, match="A table of facts starts with"):
        run(ROOT / "ontologies" / "emr.owl", "pets.jsonl")


def test_drawing_an_ontology_loads_no_torch(tmp_path):
    code = (
        "import sys, regr; graph = regr.load_ontology(sys.argv[1]); assert graph._repr_html_();"
        "regr.write_report(graph, output=sys.argv[2]); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, ROOT / "ontologies" / "emr.owl", tmp_path / "emr.html"], check=True)
    entities = data_of((tmp_path / "emr.html").read_text("utf-8"))["graph"]["entities"]
    concepts = {each["title"]: each for each in entities}
    assert [entities[end]["title"] for [end] in concepts["work_for"]["arguments"]] == ["people", "organization"]
    assert concepts["entity"]["exclusive"]
    assert "exclusive" not in concepts["phrase"]


@pytest.mark.parametrize("with_gold", [True, False])
def test_a_decoding_that_time_cut_short_is_said_to_be(reported, with_gold):
    sample = Concept("sample")
    ring = [Concept(f"c{place}") for place in range(13)]  # neighbours exclude each other, which takes a solver
    sample["score"] = ReaderSensor("score")
    for place, concept in enumerate(ring):
        concept.is_a(sample)
        concept.not_a(ring[place - 1])
        concept["label"] = LabelSensor("kind")
        concept["label"] = ModuleLearner(nn.Identity(), sample["score"])
    gold = {"kind": "c0"} if with_gold else {}
    program = started(sample, [{"score": 1.0, "kind": "c0"}])
    assert "time ran out" not in reported(program, [{"score": 1.0} | gold], explain_for=60)["subtitle"]
    report = reported(program, [{"score": 1.0} | gold], time_limit=1e-9)
    assert "time ran out to decode 1 sample" in report["subtitle"]
    assert "within its time limit" in report["samples"][0]["unexplained"]
