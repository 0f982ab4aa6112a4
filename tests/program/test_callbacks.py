"""Callbacks, measures and schedules."""

import asyncio
import math
from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler

from regr import DeclarationError, InputError, ModelError, StopTraining, TrainingError, UnknownConceptError
from regr.data import JsonLines
from regr.program.training.trainer import Trainer
from tests.support.two_pets import SAMPLES, declare, program

SWAPPED = [{"x": sample["x"][::-1], "y": sample["y"]} for sample in SAMPLES]


class PrunedError(Exception):
    pass


def raising(error, number):
    def callback(record):
        if record.number == number:
            raise error

    return callback


def same_weights(first, second):
    return all(torch.equal(a, b) for a, b in zip(first.parameters(), second.parameters(), strict=True))


def rates(dev=None, **settings):
    steps = []
    program(batch_size=4).fit(SAMPLES, dev, on_step=steps.append, **settings)
    return [step.learning_rate for step in steps]


def test_a_step_reports_what_a_plain_torch_loop_computes():
    module, trained = declare(epochs=3, optimizer=torch.optim.SGD, clip=None, schedule="constant", warmup=0)
    plain, steps = deepcopy(module), []
    trained.fit(SAMPLES, on_step=steps.append)
    optimizer = torch.optim.SGD(plain.parameters(), lr=0.05)
    x = torch.tensor([sample["x"] for sample in SAMPLES])
    assert [(step.number, step.epoch) for step in steps] == [(1, 1), (2, 2), (3, 3)]
    for step in steps:
        losses = nn.functional.binary_cross_entropy_with_logits(plain(x), x, reduction="none").mean(0)
        optimizer.zero_grad()
        losses.sum().backward()
        optimizer.step()
        norm = torch.cat([weight.grad.flatten() for weight in plain.parameters()]).norm()
        assert step.losses == pytest.approx({"dog['label']": losses[0].item(), "cat['label']": losses[1].item()})
        expected = {"step/loss": losses.sum().item(), "step/learning_rate": 0.05, "step/gradient_norm": norm.item()}
        assert step.metrics == pytest.approx(expected, rel=1e-5)


def test_callbacks_change_nothing_and_progress_is_still_printed(capsys):
    watched, alone, epochs = program(batch_size=4, tune=False), program(batch_size=4, tune=False), []

    def evaluate(epoch):
        assert epoch.evaluation.decoded.scores == watched.evaluate(SAMPLES).decoded.scores
        assert epoch.evaluation.decoded.violations is None

    history = watched.fit(
        SAMPLES,
        SAMPLES,
        on_step=lambda step: watched.predict(SAMPLES),
        on_epoch=[epochs.append, evaluate],
        progress=True,
    )
    alone.fit(SAMPLES, SAMPLES)
    assert history == epochs and same_weights(watched, alone)
    assert set(epochs[0].metrics) == {"epoch/loss", "dev/loss", "dev/f1", "dev/score"}
    assert "epoch 4 " in capsys.readouterr().err


def test_without_a_callback_no_step_is_described(monkeypatch):
    monkeypatch.delattr(Trainer, "latest_step")
    assert len(program().fit(SAMPLES, on_epoch=id)) == 4


@pytest.mark.parametrize(("hook", "number", "steps_taken"), [("on_epoch", 2, 8), ("on_step", 6, 6)])
def test_a_callback_stops_cleanly_and_the_run_can_go_on(tmp_path, hook, number, steps_taken):
    stopped, steps, epochs = program(batch_size=4), [], []
    callbacks = {"on_step": [steps.append], "on_epoch": [epochs.append]}
    callbacks[hook].insert(0, raising(StopTraining, number))
    history = stopped.fit(SAMPLES, SAMPLES, out=tmp_path, **callbacks)
    assert (len(steps), len(history), history) == (steps_taken, 2, epochs)
    assert same_weights(stopped, program().load(tmp_path))
    program(batch_size=4).fit(SAMPLES, SAMPLES, out=tmp_path, resume=True, on_step=steps.append)
    assert [step.number for step in steps[steps_taken:]] == list(range(9, 17))


@pytest.mark.parametrize(("hook", "number"), [("on_epoch", 2), ("on_step", 11)])
@pytest.mark.parametrize("saving", [False, True])
def test_a_callback_that_raises_leaves_the_best_epoch_and_its_checkpoint(tmp_path, hook, number, saving):
    settings = {"batch_size": 4, "measure": "loss", "tune": False}
    unbroken, pruned = program(**settings), program(**settings)
    expected = unbroken.fit(SAMPLES, SWAPPED)
    assert [epoch.best for epoch in expected] == [True, False, False, False]
    with pytest.raises(PrunedError):
        pruned.fit(SAMPLES, SWAPPED, out=tmp_path if saving else None, **{hook: raising(PrunedError, number)})
    assert len(pruned.history) == 2 and same_weights(pruned, unbroken)
    assert pruned.evaluate(SWAPPED).loss == expected[0].dev_loss
    if saving:
        assert same_weights(program().load(tmp_path), unbroken)
        resumed = pruned.fit(SAMPLES, SWAPPED, out=tmp_path, resume=True)
        assert [epoch.dev_loss for epoch in resumed] == [epoch.dev_loss for epoch in expected]


def test_a_callback_may_raise_in_the_first_step():
    pruned = program()
    with pytest.raises(PrunedError):
        pruned.fit(SAMPLES, SAMPLES, on_step=raising(PrunedError, 1))
    assert len(pruned.predict(SAMPLES)) == 16 and len(pruned.fit(SAMPLES)) == 4


def test_the_named_measures_are_those_of_scikit_learn():
    f1_score = pytest.importorskip("sklearn.metrics").f1_score
    dev = SAMPLES[:7] + SWAPPED[:5]
    gold = [[sample["y"] == "dog", sample["y"] == "cat"] for sample in dev]
    trained = program(tune=False, learning_rate=0.3)
    trained.fit(SAMPLES)
    found = [[bool(prediction["dog"]), bool(prediction["cat"])] for prediction in trained.predict(dev)]
    micro, macro, each = (f1_score(gold, found, average=average) for average in ("micro", "macro", None))
    assert len({micro, macro, *each}) == 4
    for measure, expected in [
        ("f1", micro),
        ("entity_f1", micro),
        ("macro_f1", macro),
        ("loss", -trained.evaluate(dev).loss),
        (["dog"], each[0]),
        ([trained.graph["cat"], "cat"], each[1]),
        (("dog", "cat"), micro),
    ]:
        [epoch] = trained.fit(SAMPLES, dev, measure=measure, epochs=1, learning_rate=0)
        assert epoch.dev_score == pytest.approx(expected)


def test_the_users_measure_chooses_the_epoch_and_stops_early():
    scores, trained = iter([1, 3, 2, 2, 9]), program(epochs=5, patience=2, tune=False)
    history = trained.fit(SAMPLES, SAMPLES, measure=lambda dev: next(scores))
    assert [epoch.best for epoch in history] == [True, True, False, False]
    assert trained.evaluate(SAMPLES).loss == history[1].dev_loss
    assert "dev score 3.0000" in str(history[1])


def test_the_users_measure_gets_all_that_evaluate_gives():
    class Counting(JsonLines):
        def compare(self, gold, predicted):
            return {"pairs": len(list(zip(gold, predicted, strict=True)))}

    seen, trained = [], program(epochs=1, tune=False)
    trained.format = Counting()
    trained.fit(SAMPLES, SAMPLES, measure=lambda dev: seen.append(dev) or 0)
    assert seen == [trained.evaluate(SAMPLES)] and seen[0].measures == {"pairs": 16}


def test_the_named_schedules():
    middles = [(step + 0.5) / 16 for step in range(16)]
    assert rates(warmup=0) == pytest.approx([0.05 * (1 - done) for done in middles])
    assert rates(warmup=0, schedule="cosine") == pytest.approx([0.025 * (1 + math.cos(math.pi * d)) for d in middles])
    assert rates(warmup=0.25, schedule="constant") == pytest.approx([0.05 * min(1, 4 * done) for done in middles])
    stalling = rates(SWAPPED, warmup=0, schedule="plateau", epochs=6, measure="loss", tune=False)
    assert stalling[::4] == [0.05, 0.05, 0.05, 0.025, 0.025, 0.0125]


def one_cycle(optimizer, steps):
    return lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=steps)


def test_a_torch_scheduler_gives_the_rates_of_a_plain_loop():
    optimizer = torch.optim.AdamW([nn.Parameter(torch.zeros(1))])
    scheduler, expected = one_cycle(optimizer, 16), []
    for _ in range(16):
        expected.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    assert rates(schedule=one_cycle) == expected


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "schedule",
    [
        "plateau",
        one_cycle,
        lambda optimizer, steps: lr_scheduler.MultiStepLR(optimizer, [3, 13]),
        lambda optimizer, steps: lr_scheduler.ReduceLROnPlateau(optimizer, patience=0),
        lambda optimizer, steps: lr_scheduler.ReduceLROnPlateau(optimizer, "max", patience=0, threshold_mode="abs"),
    ],
)
def test_a_resumed_run_takes_the_steps_of_an_unbroken_one(tmp_path, schedule):
    settings = {"batch_size": 4, "epochs": 5, "schedule": schedule, "measure": "loss", "tune": False}
    unbroken, in_two = [], []
    program(**settings).fit(SAMPLES, SWAPPED, on_step=unbroken.append)
    program(**settings).fit(SAMPLES, SWAPPED, out=tmp_path, on_step=in_two.append, on_epoch=raising(StopTraining, 3))
    program(**settings).fit(SAMPLES, SWAPPED, out=tmp_path, on_step=in_two.append, resume=True)
    assert in_two == unbroken and unbroken[-1].learning_rate < unbroken[4].learning_rate


@pytest.mark.parametrize("change", [{"measure": ["dog"]}, {"schedule": one_cycle}])
def test_resuming_under_another_measure_or_schedule_is_refused(tmp_path, change):
    program(epochs=1, tune=False).fit(SAMPLES, SAMPLES, out=tmp_path)
    with pytest.raises(ModelError, match=f"had {next(iter(change))} = "):
        program().fit(SAMPLES, SAMPLES, out=tmp_path, resume=True, **change)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"measure": "F1"}, DeclarationError, "one of f1"),
        ({"measure": []}, DeclarationError, "a list of concepts"),
        ({"measure": ["dgo"]}, UnknownConceptError, "Did you mean 'dog'"),
        ({"measure": "relation_f1"}, DeclarationError, "predicts nothing"),
        ({"measure": lambda dev: None}, TrainingError, "gave None"),
        ({"measure": lambda dev: math.nan}, TrainingError, "gave nan"),
        ({"measure": lambda dev: torch.ones(2)}, TrainingError, "must return a number"),
        ({"measure": lambda gold, predicted: 1}, DeclarationError, "of one argument, an Evaluation"),
        ({"measure": "loss", "dev": None}, InputError, "Give `dev`"),
        ({"schedule": "plateau", "dev": None}, InputError, "Give dev data"),
        ({"schedule": "cos"}, DeclarationError, "one of linear"),
        ({"schedule": lambda optimizer: None}, DeclarationError, "lambda optimizer, steps"),
        ({"schedule": lambda optimizer, steps: 0.1}, DeclarationError, "must return a scheduler"),
        ({"schedule": one_cycle, "warmup": 0.2}, DeclarationError, "warmup is for"),
        ({"schedule": lr_scheduler.ReduceLROnPlateau}, DeclarationError, "called with the optimizer and the number"),
        ({"on_step": asyncio.sleep}, DeclarationError, "nothing would await it"),
        ({"on_step": [print, 1]}, DeclarationError, "on_step must be"),
        ({"on_epoch": lambda program, epoch: None}, DeclarationError, "of one argument"),
    ],
)
def test_bad_choices_are_named(settings, error, message):
    with pytest.raises(error, match=message):
        program().fit(SAMPLES, **{"dev": SAMPLES} | settings)
