"""regr rules learn, infer, revise and check."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
from typer.testing import CliRunner

from regr.cli import app
from regr.errors import InputError
from regr.rules import Rule, RuleBase
from tests.support.rule_bases import HORSE_RACE

WALKS = "sky,wind,go\n" + "".join(
    f"{sky},{wind + 0.5},{'stay' if sky == 'rain' or wind > 4 else 'walk'}\n"
    for sky in ("rain", "sun", "cloud")
    for wind in range(-2, 8)
)


def rules(*arguments, status=0):
    result = CliRunner().invoke(app, ["rules", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def walks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("walks.csv").write_text(WALKS)
    rules("learn", "walks.csv", "--output", "go.rules")


def test_the_thesis_files_need_no_header():
    Path("race.txt").write_text("".join(f"{x} {y}  {action}\n\n" for (x, y), action in HORSE_RACE.items()))
    assert (
        rules("learn", "race.txt", "--output", "race.rules").stderr
        == "4 rules about 'action': 6 of 6 right (100.0%).\n"
    )
    assert rules("infer", "race.rules", "x3", "y1", "--why").stdout == "Jump\n  except when s1 = x3: Jump [1]\n"
    assert rules("revise", "race.rules", "x1", "y1", "Down").stdout == "- except when s1 = x1 and s2 = y1: Right [1]\n"
    report = rules("check", "race.rules", "race.txt", "--at-least", 0.9, status=1).stdout
    assert report.startswith("5 of 6 right (83.3%)") and report.endswith("Wrong on line 5.\n")
    rules("revise", "race.rules", "race.txt")
    assert json.loads(rules("check", "race.rules", "race.txt", "--json").stdout)["right"] == 6


def test_a_state_is_given_in_order_or_by_name():
    assert rules("infer", "go.rules", "sun", "-1.5").stdout == "walk\n"
    assert rules("infer", "go.rules", "Wind=6", "sky=Sun").stdout == "stay\n"
    assert "'snu' is new to the base. Did you mean 'sun'?" in rules("infer", "go.rules", "snu", 1).stderr


def test_a_file_keeps_its_columns_and_no_cell_becomes_a_formula():
    RuleBase(["sky"], [Rule.of({}, "=1+1"), Rule.of({"sky": "fog"}, "a"), Rule.of({"sky": "fog"}, "b")]).save(
        "odd.rules"
    )
    Path("days.csv").write_text("day,sky\n1,sun\n2,fog\n")
    assert rules("infer", "odd.rules", "days.csv").stdout == "day,sky,action\n1,sun,'=1+1\n2,fog,a|b\n"
    rules("infer", "go.rules", "walks.csv", "--why", "--output", "out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert len(rows) == 30 and all(row["go"] == row["inferred go"] and row["go"] in row["rule"] for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy walks\n\n" + WALKS.replace(",", ";").replace(".", ",") + ";;\n",
        WALKS.replace(",", "\t"),
        "".join(f"{number - 1 if number else ''},{line}\n" for number, line in enumerate(WALKS.splitlines())),
    ],
    ids=["spreadsheet", "tabs", "pandas"],
)
def test_a_file_as_people_save_it_gives_the_same_base(text):
    Path("saved.txt").write_text(text)
    assert rules("learn", "saved.txt").stdout == Path("go.rules").read_text()


def test_a_line_that_names_the_sensors_is_no_example():
    Path("new.txt").write_text("Wind Sky go\n1 sun stay\n")
    assert rules("revise", "go.rules", "new.txt").stdout == "+ except when sky = sun and wind < 5: stay [1]\n"


def test_doubtful_names_are_reported_or_taken_on_request():
    Path("new.csv").write_text("0,1\nsun,walk\nrain,stay\n")
    assert RuleBase.from_text(rules("learn", "new.csv", "--header").stdout).sensors == ("0",)
    Path("new.csv").write_text("sky,go\nsun,go\nrain,stay\n")
    assert "'go' is also a value" in rules("learn", "new.csv").stderr


def test_commas_between_digits_do_not_make_a_table():
    Path("new.txt").write_text("(0,1) dry Up\n(0,2) dry Up\n(1,2) wet Left\n")
    assert RuleBase.from_text(rules("learn", "new.txt").stdout).symbols["s1"] == ("(0,1)", "(0,2)", "(1,2)")


def test_a_missing_value_is_typed_as_the_base_spells_it():
    rules("revise", "go.rules", "missing", "missing", "wait")
    assert RuleBase.load("go.rules").infer({}) == {"wait"}


def test_a_mistyped_file_is_no_value_of_a_single_sensor():
    RuleBase(["sky"], [Rule.of({}, "walk")]).save("one.rules")
    with pytest.raises(InputError, match="cannot be read"):
        rules("infer", "one.rules", "wakls.csv")


def test_codes_stay_text_and_columns_can_be_chosen():
    Path("zips.csv").write_text("zone,zip,floor,note\nnorth,01067,1,x\nsouth,1067,2,y\n")
    base = RuleBase.from_text(rules("learn", "zips.csv", "--target", "Zone", "--ignore", "note").stdout)
    assert (base.symbols, base.target) == ({"zip": ("01067", "1067"), "floor": (1, 2)}, "zone")
    assert '"1", "2"' in rules("learn", "zips.csv", "--symbols", "floor").stdout


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (WALKS, "learn new.csv --output go.rules", "Add --overwrite"),
        (WALKS, "learn new.csv --output new.csv --overwrite", "would overwrite"),
        (WALKS, "infer go.rules new.csv --output go.rules", "would overwrite"),
        (WALKS, "revise go.rules new.csv --output new.csv", "new.csv exists"),
        (WALKS, "learn new.csv --target goo", "Did you mean 'go'"),
        (WALKS + "sun,1,\n", "learn new.csv", "line 32, under 'go': the action is missing"),
        (WALKS + "sun,calm,stay\n", "learn new.csv", "'calm' is not a number.*--symbols 'wind'"),
        (WALKS + "Sun,1,walk\n", "learn new.csv", "line 32, under 'sky': 'Sun' differs from 'sun'"),
        (WALKS + "sun,calm,stay\n", "revise go.rules new.csv", "line 32, under 'wind': 'calm' is not a number"),
        (WALKS.partition("\n")[2], "learn new.csv", "has no header"),
        ("sky,wind,go\n", "learn new.csv", "has no rows"),
        ("sky,go\nsun,walk\n", "check go.rules new.csv", "no column 'wind'"),
        (WALKS.replace(",", " "), "learn new.csv", "give it the extension .txt"),
        (WALKS.replace(",", " "), "learn new.txt", "Add --header or --no-header"),
        ("a b c\na c\nb b c\n", "learn new.txt", "line 2 has 2 symbols"),
        ("sun,hot,no\nrain,hot,yes\nfog,cold,no\n", "learn new.csv", "'hot', 'no' look like values"),
        ("x1\ty1\tp\nx2\ty1\tq\nx3\ty2\tp\n", "learn new.txt", "look like values.*--no-header"),
        ("39, clerk, low\n50, cook, high\n", "learn new.txt --no-header", "is a table, and needs a header"),
        ("5.1,3.5,a\n4.9,3.0,b\n", "learn new.txt --no-header", "is a table, and needs a header"),
        ("", "revise go.rules sky=sun 1 stay", "Name all of them, or none"),
        ("", "infer go.rules sun calm", "under 'wind': 'calm' is not a number"),
        ("", "infer go.rules sun 1 2", "a value for each of sky, wind"),
        ("", "infer go.rules sun --wyh", "no option --wyh"),
        ("", "revise go.rules sun 1", "2 values and then the action"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_is_named_and_changes_nothing(text, arguments, message):
    for name in ("new.csv", "new.txt"):
        Path(name).write_text(text)
    before = Path("go.rules").read_text()
    with pytest.raises(InputError, match=message):
        rules(*arguments.split())
    assert (Path("go.rules").read_text(), Path("new.csv").read_text()) == (before, text)


@pytest.mark.parametrize("others", ["", "7\n", "A17\n", "0.5\n"])
@pytest.mark.parametrize("declaration", ["sensor code", 'sensor code: "0042", A17'])
def test_a_cell_is_read_alike_whatever_the_other_rows_hold(declaration, others):
    Path("codes.rules").write_text(f"regr rules 1\n{declaration}\nconclusion go: no, yes\nusually no\n")
    Path("new.csv").write_text("code,go\n0042,yes\n" + others.replace("\n", ",no\n"))
    assert rules("revise", "codes.rules", "new.csv").stdout == '+ except when code = "0042": yes [1]\n'
    Path("ask.csv").write_text(f"code\n0042\n{others}")
    assert rules("infer", "codes.rules", "ask.csv").stdout.splitlines()[1] == "0042,yes"


def test_a_number_is_one_whatever_the_other_rows_of_an_unlisted_sensor_hold():
    Path("codes.rules").write_text("regr rules 1\nsensor code\nconclusion go: no, yes\nusually no\n")
    Path("new.csv").write_text("code,go\n7,yes\nA17,no\nB3,no\n")
    assert rules("revise", "codes.rules", "new.csv").stdout == "+ except when code = 7: yes [1]\n"


def test_the_typeset_minus_sign_gives_the_same_base_and_answers():
    Path("typeset.csv").write_text(WALKS.replace("-", "\N{MINUS SIGN}"), encoding="utf-8")
    assert rules("learn", "typeset.csv").stdout == Path("go.rules").read_text()
    assert rules("check", "go.rules", "typeset.csv").stdout.startswith("30 of 30 right")
    assert rules("infer", "go.rules", "sun", "\N{MINUS SIGN}9").stdout == "walk\n"


def test_an_interrupted_revision_leaves_the_base_whole(monkeypatch):
    def interrupt(base):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(RuleBase, "to_text", interrupt)
    rules("revise", "go.rules", "rain", 1, "walk", status=130)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_noisy_table_is_pruned_unless_every_rule_is_asked_for():
    chance = random.Random(0)
    states = list(product("abcde", repeat=4))
    lines = [",".join([*state, "yes" if (state[0] == "a") != (chance.random() < 0.15) else "no"]) for state in states]
    Path("noisy.csv").write_text("\n".join(["first,second,third,fourth,answer", *lines]))
    pruned = rules("learn", "noisy.csv")
    assert [rule.sentence for rule in RuleBase.from_text(pruned.stdout)] == ["usually no", "except when first = a: yes"]
    assert "Pruning kept 2 of" in pruned.stderr and "add --no-prune" in pruned.stderr
    assert rules("learn", "noisy.csv", "--seed", 1).stderr != pruned.stderr
    for exact in ("--no-prune", "--as-published"):
        assert rules("learn", "noisy.csv", exact).stderr.endswith("625 of 625 right (100.0%).\n")
    with pytest.raises(InputError, match="pruning is off"):
        rules("learn", "noisy.csv", "--no-prune", "--seed", 1)
