"""train, evaluate and predict, on the shipped script and its sample corpus."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from regr.cli import app
from regr.errors import DeclarationError, InputError
from regr.program import ModelError, load_script
from regr.program.model.storage import read_model
from regr.storage.reads import recording_reads

PROGRAMS = Path(__file__).parents[2] / "programs"
SCRIPT, CORPUS = PROGRAMS / "emr.py", PROGRAMS / "data" / "emr.corp"
TAGGER = Path(__file__).parents[1] / "program" / "tagger.py"
SIGNATURES = {
    "Work_For": ("Peop", "Org"),
    "Live_In": ("Peop", "Loc"),
    "Located_In": ("Loc", "Loc"),
    "OrgBased_In": ("Org", "Loc"),
    "Kill": ("Peop", "Peop"),
}


def regr(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The demo's job, from another folder."""
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("EMR_GLOVE", "EMR_SPACY"):
            patch.delenv(name, raising=False)
        options = ["--hold-out", 0.5, "--epochs", 8, "--learning-rate", 0.01, "--show", 3]
        yield folder / "model", regr("train", SCRIPT, "--train", CORPUS, "--out", "model", *options)


def test_the_script_is_short_and_the_other_one_is_a_valid_declaration():
    assert len(SCRIPT.read_text().splitlines()) <= 60
    assert "kill" in load_script(PROGRAMS / "emr_transformer.py").graph


def test_train_prints_the_table_and_corrections(trained):
    assert "relations, micro" in trained[1]
    assert "by inference" in trained[1]


def test_evaluate_agrees_with_the_file_that_predict_writes(trained, tmp_path):
    scores = json.loads(regr("evaluate", SCRIPT, "--model", trained[0], CORPUS, "--json"))
    regr("predict", SCRIPT, "--model", trained[0], CORPUS, "--output", tmp_path / "out.json")
    records = json.loads((tmp_path / "out.json").read_text())
    assert len(records) == scores["samples"] == 200
    assert scores["decoded"]["violations"] == 0
    assert scores["decoded"]["entities"]["f1"] == pytest.approx(scores["measures"]["strict entity micro-F1"])
    assert sum(len(record["relations"]) for record in records) == scores["decoded"]["relations"]["predicted"] > 0
    for record in records:
        assert len({entity["start"] for entity in record["entities"]}) == len(record["entities"])
        for relation in record["relations"]:
            ends = tuple(record["entities"][relation[end]]["type"] for end in ("head", "tail"))
            assert ends == SIGNATURES[relation["type"]]


def test_predict_explains_each_change(trained):
    printed = regr("predict", SCRIPT, "--model", trained[0], CORPUS, "--why")
    verdicts = re.findall(r"holds?, (?:although|and) (?:the learner gave it|tuning made)", printed)
    assert len(verdicts) == printed.count("by inference") > 0


def test_predict_needs_no_gold(trained, tmp_path):
    lines = [line.split("\t") for line in CORPUS.read_text().splitlines()]
    (tmp_path / "bare.corp").write_text("".join("\t".join([f[0], "O", *f[2:]]) + "\n" for f in lines if len(f) == 9))
    printed = [regr("predict", SCRIPT, "--model", trained[0], file) for file in (CORPUS, tmp_path / "bare.corp")]
    assert printed[0] == printed[1]
    assert "work_for(" in printed[0]


def test_json_is_read_for_training_and_prediction(trained, tmp_path):
    regr("predict", SCRIPT, "--model", trained[0], CORPUS, "--output", tmp_path / "data.json")
    regr("train", SCRIPT, "--train", tmp_path / "data.json", "--out", tmp_path / "model", "--epochs", 1)
    (tmp_path / "new.json").write_text('[{"tokens": ["Hello"], "source": "mail"}, {"tokens": []}]')
    regr("predict", SCRIPT, "--model", tmp_path / "model", tmp_path / "new.json", "--output", tmp_path / "out.json")
    first, second = json.loads((tmp_path / "out.json").read_text())
    assert (first["source"], first["relations"]) == ("mail", [])
    assert second == {"tokens": [], "entities": [], "relations": []}


def test_predict_never_overwrites_what_it_reads(trained, tmp_path):
    data = tmp_path / "data.corp"
    data.write_text(CORPUS.read_text())
    (tmp_path / "link").symlink_to(data)
    for output in (data, tmp_path / "link", trained[0] / "model.json"):
        with pytest.raises(InputError, match="would overwrite"):
            regr("predict", SCRIPT, "--model", trained[0], data, "--output", output)
    assert data.read_text() == CORPUS.read_text()


@pytest.mark.parametrize("command", ["predict", "report"])
def test_no_output_replaces_a_file_that_the_script_reads(tmp_path, command):
    ontology = tmp_path / "pets.ttl"
    text = "<urn:pets#dog> a <http://www.w3.org/2002/07/owl#Class> ."
    ontology.write_text(text)
    script = tmp_path / "script.py"
    script.write_text(f"import regr\nregr.load_ontology({str(ontology)!r})\n" + TAGGER.read_text())
    model = TAGGER.with_name("saved_v1")
    with recording_reads(), pytest.raises(InputError, match=r"would overwrite .*pets\.ttl"):
        regr(command, script, CORPUS, "--model", model, "--output", ontology)
    assert ontology.read_text() == text


def test_a_failed_prediction_leaves_no_half_file(trained, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps([{"tokens": ["a"]}] * 40 + [{"tokens": ["a"], "pos": []}]))
    with pytest.raises(InputError, match=r"in\.json, record 41 has 0 items"):
        regr("predict", SCRIPT, "--model", trained[0], tmp_path / "in.json", "--output", tmp_path / "out.json")
    assert [path.name for path in tmp_path.iterdir()] == ["in.json"]


def test_an_unknown_label_is_named_with_its_file_and_line(tmp_path):
    (tmp_path / "data.corp").write_text(CORPUS.read_text().replace("Work_For", "Works_For"))
    with pytest.raises(
        InputError, match=r"data\.corp, line \d+ has the unknown label 'Works_For'. Did you mean 'Work_For'"
    ):
        regr("train", SCRIPT, "--train", tmp_path / "data.corp", "--out", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="holds no model"):
        regr("evaluate", SCRIPT, "--model", tmp_path, CORPUS)


@pytest.mark.parametrize(
    ("text", "message"), [("x = 1\n", "makes 0 programs"), ("x = 1\ny = z\n", r"script\.py, line 2: NameError")]
)
def test_a_bad_script_is_named(tmp_path, text, message):
    (tmp_path / "script.py").write_text(text)
    with pytest.raises(DeclarationError, match=message):
        regr("train", tmp_path / "script.py", "--train", CORPUS, "--out", tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "expected"), [("out.csv", ",location,"), ("out.ttl", "location"), ("out.jsonl", "Loc")]
)
def test_plain_text_goes_in_and_the_extension_chooses_what_comes_out(trained, tmp_path, name, expected):
    (tmp_path / "in.txt").write_text("Lasker lives in Denver.\n")
    regr("predict", SCRIPT, "--model", trained[0], tmp_path / "in.txt", "--output", tmp_path / name, "--why")
    assert all(text in (tmp_path / name).read_text() for text in ("Denver", expected))


def test_no_tune_turns_off_the_tuning_on_dev_data(tmp_path):
    train = ["train", str(SCRIPT), "--train", str(CORPUS), "--out", str(tmp_path), "--epochs", "1", "--overwrite"]
    for flags, is_tried in ([], True), (["--no-tune"], False):
        result = CliRunner().invoke(app, [*train, "--hold-out", "0.1", *flags], catch_exceptions=False)
        outcomes = [line for line in result.stderr.splitlines() if line.startswith(("Tuned", "Tuning", "Not tuned"))]
        assert bool(outcomes) == is_tried
    with pytest.raises(InputError, match="--tune learns from the dev data"):
        regr(*train, "--tune")


def test_train_takes_a_measure_and_a_schedule(tmp_path):
    train = ["train", SCRIPT, "--train", CORPUS, "--out", tmp_path, "--epochs", 1, "--no-tune"]
    regr(*train, "--hold-out", 0.5, "--f1-of", "people", "--f1-of", "kill", "--schedule", "cosine")
    terms = read_model(tmp_path / "checkpoint").training["terms"]
    assert (terms["measure"], terms["schedule"]) == ("the F1 of kill, people", "cosine")
    with pytest.raises(ModelError, match="but this one has loss"):
        regr(*train, "--hold-out", 0.5, "--measure", "loss", "--resume")
    with pytest.raises(InputError, match="Add --dev or --hold-out"):
        regr(*train, "--measure", "loss")
    with pytest.raises(InputError, match="Keep one"):
        regr(*train, "--measure", "loss", "--f1-of", "kill")
