"""The commands that take a model need no script, and say the same as with one."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from regr import InputError
from tests.support.blueprints import blueprint_file
from tests.support.commands import run_command

SCRIPT = Path(__file__).parents[1] / "program" / "menu.py"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    shutil.copytree(SCRIPT.with_name("menu_v3"), tmp_path / "model")
    samples = runpy.run_path(str(SCRIPT))["SAMPLES"]
    samples.append(samples[-1] | {"diet": "vegetarian"})
    (tmp_path / "menu.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["predict", "--why"], "vegetarian SubClassOf has_topping only (not meat)"),
        (["evaluate", "--json"], "violations"),
        (["check"], "vegetarian SubClassOf has_topping only (not meat)"),
    ],
)
def test_a_command_prints_the_same_without_the_script(command, expected):
    alone = run_command(*command, "--model", "model", "menu.jsonl")
    assert expected in alone.out
    assert alone == run_command(*command, SCRIPT, "--model", "model", "menu.jsonl")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SCRIPT], "is a script. Name the data file after it"),
        ([SCRIPT, "menu.jsonl", "menu.jsonl"], "not 3 files"),
        ([SCRIPT, "menu.jsonl", "--allow", "KEY"], "--allow is for a model without its script"),
    ],
)
def test_other_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        run_command("predict", *arguments, "--model", "model")


def test_no_output_replaces_the_blueprint():
    blueprint = blueprint_file(Path("model"))
    before = blueprint.read_bytes()
    with pytest.raises(InputError, match=blueprint.name):
        run_command("predict", "menu.jsonl", "--model", "model", "--output", blueprint)
    assert blueprint.read_bytes() == before


def test_a_report_is_the_same_without_the_script():
    run_command("report", "--model", "model", "menu.jsonl", "--output", "alone.html", "--title", "Menu")
    run_command("report", SCRIPT, "menu.jsonl", "--model", "model", "--output", "script.html", "--title", "Menu")
    assert Path("alone.html").read_text() == Path("script.html").read_text()
    assert run_command("report", "--model", "model").out == "Wrote report.html.\n"
    with pytest.raises(InputError, match="Name a script, an ontology, or a model"):
        run_command("report")
