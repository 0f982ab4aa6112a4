"""A time-out is never silent. A limit of zero cuts every real search short, whatever the machine."""

import json
from itertools import combinations
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from regr.cli import app
from regr.data import JsonLines
from regr.inference.errors import TimeLimitError
from regr.program import Settings, load_script
from regr.program.decoding.problem import BatchProblem
from regr.program.progress import solve_reporter
from regr.program.training.tuning import tune_on_dev
from regr.tuning import TooLittleGoldError

SCRIPT = Path(__file__).with_name("timeline.py")


def story(size, seed):
    times = Random(seed).sample(range(1000), size)
    by_time = sorted(range(size), key=times.__getitem__)
    return {"events": times, "order": [[*pair, "before"] for pair in combinations(by_time, 2)]}


HARD = [story(14, seed) for seed in range(2)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timeline")
    JsonLines().write(folder / "hard.jsonl", HARD)
    load_script(SCRIPT).fit(HARD, out=folder / "model")
    return folder


@pytest.fixture
def trained(folder):
    return load_script(SCRIPT).load(folder / "model")


def test_a_prediction_says_that_time_ran_out(trained):
    cut_short = trained.predict(HARD, time_limit=0)[0]
    assert cut_short.gap > 0
    assert all("feasible" in text for text in (cut_short.status, str(cut_short), repr(cut_short)))
    assert not trained.check([cut_short.labelled()])
    assert not cut_short.why(cut_short.changes[0]).is_exact
    [solved] = trained.predict([story(3, 0)])
    assert (solved.status, solved.gap) == ("optimal", 0)
    assert "feasible" not in str(solved) + repr(solved)


def test_an_evaluation_says_that_time_ran_out(trained):
    evaluation = trained.evaluate(HARD, time_limit=0)
    assert evaluation.timed_out == evaluation.as_dict()["timed_out"] == 2
    assert "Time ran out for 2 samples" in str(evaluation)
    assert "Time ran out" not in str(trained.evaluate([story(3, 0)]))


def test_dev_decoding_is_bounded_by_default_and_the_epoch_says_so(monkeypatch):
    limits = []

    def find_nothing(problem, batch, scores, time_limit, progress):
        limits.append(time_limit)
        raise TimeLimitError("none in time")

    [epoch] = load_script(SCRIPT).fit(HARD, HARD, epochs=1, learning_rate=2, dev_time_limit=0)
    assert epoch.dev_timed_out == 2
    assert "time ran out" in str(epoch)

    monkeypatch.setattr("regr.program.model.model.validate_constraints", lambda *arguments: None)
    monkeypatch.setattr(BatchProblem, "decode", find_nothing)
    program = load_script(SCRIPT)
    [epoch] = program.fit(HARD, HARD, epochs=1, learning_rate=2)
    assert (limits, epoch.dev_timed_out) == ([2], 2)
    assert epoch.dev_f1 > 0


def test_whether_to_tune_follows_the_size_of_the_work_and_no_mip_is_solved_to_see_it(trained, monkeypatch):
    def reached(*arguments, **keywords):
        raise TooLittleGoldError

    monkeypatch.setattr("regr.program.training.tuning.MOST_WORK", 2_000_000)
    monkeypatch.setattr("regr.Decoder.tune", reached)
    monkeypatch.delattr("regr_solvers.Highs.solve")
    assert "too few labels" in tune_on_dev(trained.model, HARD, HARD, 32)[1]
    assert "too hard to decode" in tune_on_dev(trained.model, HARD, HARD * 20, 32)[1]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.ttl"])
def test_predict_warns_and_marks_its_file(folder, tmp_path, name):
    arguments = ["predict", SCRIPT, folder / "hard.jsonl", "--model", folder / "model", "--output", tmp_path / name]
    with pytest.warns(UserWarning, match="Time ran out for 2 of 2 samples"):
        CliRunner().invoke(app, [*map(str, arguments), "--time-limit", "0"], catch_exceptions=False)
    assert "feasible" in (tmp_path / name).read_text()


def test_evaluate_takes_a_time_limit(folder):
    arguments = ["evaluate", SCRIPT, folder / "hard.jsonl", "--model", folder / "model", "--json", "--time-limit", 0]
    assert json.loads(CliRunner().invoke(app, list(map(str, arguments))).stdout)["timed_out"] == 2


def test_only_a_long_solve_prints_its_gap(capsys):
    report = solve_reporter(Settings())
    for second in range(1, 16):
        report(SimpleNamespace(elapsed=second, gap=20 - second))
    first, second = capsys.readouterr().err.splitlines()
    assert "3 s" in first and "17.00" in first and "13 s" in second
    assert solve_reporter(Settings(progress=False)) is None


def test_why_and_check_print_their_progress_too(folder, monkeypatch, capsys):
    program = load_script(SCRIPT)
    program.load(folder / "model")
    program.settings = Settings()
    [prediction] = program.predict([story(6, 0)])
    monkeypatch.setattr("regr.inference.solving.SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr("regr.program.progress._SECONDS_BEFORE_FIRST_LINE", 0)
    monkeypatch.setattr(prediction.outcome.progress, "_next_line_at", 0)
    capsys.readouterr()
    prediction.why("before", 0, 1)
    assert "decoding for" in capsys.readouterr().err
    program.check([{"events": list(range(6)), "order": [[row, (row + 1) % 6, "before"] for row in range(6)]}])
    assert "checking for" in capsys.readouterr().err
