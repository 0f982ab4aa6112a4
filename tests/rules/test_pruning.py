"""Pruning, on tables whose true rules are known."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import accuracy_score

from regr import Concept, Program, RegrError
from regr.rules import RuleBase, RuleClassifier, RuleLearner, extract
from regr.rules.cases import merge_examples
from regr.rules.extraction import _search
from regr.rules.pruning import _evidence, _folds, _grown_without
from regr.sensor import LabelSensor, ReaderSensor


def truth(states):
    return np.where((states[:, 0] == 1) & (states[:, 1] != 2), "yes", "no")


def noisy_table(size=1500, seed=0):
    random = np.random.default_rng(seed)
    states = random.integers(4, size=(size, 6))
    return states, np.where(random.random(size) < 0.3, random.choice(["yes", "no"], size), truth(states))


ALL_STATES = np.array(list(product(range(4), repeat=6)))


@pytest.mark.parametrize("options", [{}, {"depth": 4, "min_gain": 2}])
@pytest.mark.parametrize("seed", range(3))
def test_the_true_rules_are_found_under_noise(seed, options):
    states, actions = noisy_table(seed=seed)
    unpruned = extract(states, actions, **options)
    pruned = extract(states, actions, prune=True, **options)
    before, after = (accuracy_score(truth(ALL_STATES), base.predict(ALL_STATES)) for base in (unpruned, pruned))
    assert before < after > 0.99
    assert len(pruned) == pruned.pruning.rules_after <= 6
    assert pruned.pruning.accuracy_after == pytest.approx(0.85, abs=0.03)  # 15% of the actions are wrong
    assert unpruned.pruning is None
    assert RuleBase.from_text(pruned.to_text()).rules == pruned.rules


def test_pure_noise_leaves_the_most_frequent_action():
    states, _ = noisy_table()
    actions = np.random.default_rng(1).random(len(states)) < 0.3
    for min_gain in (0, None):
        base = extract(states, actions, prune=True, min_gain=min_gain)
        assert [rule.sentence for rule in base] == ["usually false"]


def test_a_rare_class_outlives_rules_that_repair_more():
    states, actions = noisy_table()
    states[:3, 5] = 9
    actions[:3] = "odd"
    base = extract(states, actions, prune=True)
    assert len(base) <= 7
    assert base.infer([0, 0, 0, 0, 0, 9]) == {"odd"}


def test_a_clean_table_keeps_even_an_exception_that_it_has_once():
    states = ALL_STATES[::7]
    actions = truth(states)
    actions[100] = "odd"
    base = extract(states, actions, prune=True)
    assert base.check(states, actions).accuracy == 1
    assert base.rules == extract(states, actions).rules


@pytest.mark.parametrize("size", [1, 2, 10, 49])
def test_a_tiny_table_is_left_alone(size):
    states, actions = noisy_table(size)
    assert extract(states[:, :3], actions, prune=True).rules == extract(states[:, :3], actions).rules


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("min_gain", [None, 0, 2])
@pytest.mark.parametrize(
    ("states", "actions"),
    [
        ([[1]] * 60, ["a"] * 60),
        ([[1]] * 60, ["a", "b"] * 30),
        ([[row] for row in range(60)], list(range(60))),
        ([[row % 2, None] for row in range(60)], ["a"] * 59 + ["b"]),
    ],
)
def test_a_degenerate_table_gets_an_answer_for_each_row(states, actions, min_gain):
    assert set(extract(states, actions, prune=True, min_gain=min_gain).predict(states)) <= set(actions)


def test_the_seed_alone_decides_the_folds():
    table = noisy_table(400)
    first, again, other = (extract(*table, prune=True, seed=seed) for seed in (1, 1, 2))
    assert (first.rules, first.pruning) == (again.rules, again.pruning)
    assert first.pruning != other.pruning
    assert RuleClassifier(depth=None, min_gain=0, random_state=1).fit(*table).base_.pruning == first.pruning


def test_folds_share_out_each_action_and_teach_nothing():
    states, actions = noisy_table(300)
    actions = (actions == "yes").astype(int)
    actions[:5] = 2
    cases = merge_examples(states.T[:4].copy(), np.full(4, 4), actions)
    folds = list(_folds(cases, 0))
    assert (sum(folds) == cases.counts).all()
    assert [fold[cases.actions == 2].sum() for fold in folds] == [1] * 5

    # The held-out cases are decided as by a base that is extracted from the other examples.
    training = np.arange(len(cases.counts)).repeat(cases.counts.astype(int) - folds[0])
    base = extract(cases.values.T[training], cases.actions[training], min_gain=1, depth=2)
    draft = _grown_without(cases, folds[0], lambda seen: _search(seen, [1, 2], 1))
    assert np.flatnonzero(~draft.is_right()).tolist() == base.check(cases.values.T, cases.actions).wrong.tolist()


@pytest.mark.parametrize(("trials", "successes", "rate"), [(5, 5, 0.1), (40, 25, 0.3), (300, 170, 0.5)])
def test_evidence_is_a_ratio_of_binomial_likelihoods(trials, successes, rate):
    ratio = binom.logpmf(successes, trials, successes / trials) - binom.logpmf(successes, trials, rate)
    assert _evidence(*np.array([[trials], [successes], [trials * rate]])) == pytest.approx(ratio)


def learned_base(states, actions, **options):
    row, yes = Concept("row"), Concept("yes")
    yes.is_a(row)
    row["state"] = ReaderSensor("state")
    learner = RuleLearner(row["state"], **options)
    yes["label"] = LabelSensor("yes", ignore=["no"])
    yes["label"] = learner
    samples = [{"state": state, "yes": action} for state, action in zip(states.tolist(), actions.tolist(), strict=True)]
    Program(row, progress=False).fit(samples)
    return learner.base


def test_the_learner_and_the_classifier_prune_unless_told_not_to():
    table = noisy_table()
    unpruned = extract(*table, depth=4, min_gain=2)
    assert len(RuleClassifier().fit(*table).base_) <= 6 < len(unpruned)
    assert RuleClassifier(prune=False).fit(*table).base_.rules == unpruned.rules
    assert len(learned_base(*table)) <= 6 < len(learned_base(*table, prune=False))


@pytest.mark.parametrize("options", [{"prune": "no"}, {"prune": 0.2}, {"seed": -1}, {"seed": 1.5}])
def test_a_bad_option_is_named(options):
    with pytest.raises(RegrError, match=f"`{next(iter(options))}` must be"):
        extract([[1]], ["a"], **options)
