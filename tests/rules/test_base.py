"""Reasoning, revising, merging and checking, against Algorithm 3.1 in plain loops."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regr.errors import InputError
from regr.rules import Interval, Rule, RuleBase, extract, premises
from tests.support.rule_bases import STATES, bases, fired

WEATHER = RuleBase(["sky", "wind"], [Rule.of({}, "walk"), Rule.of({"sky": "rain", "wind": Interval(low=5)}, "stay")])


@given(bases(), st.lists(STATES, max_size=8))
def test_one_state_and_many_fire_what_the_loops_do(base, states):
    expected = [fired(base, state) for state in states]
    assert [set(base.why(state)) for state in states] == [set(rules) for rules in expected]
    conclusions = [{rule.conclusion for rule in rules} for rules in expected]
    assert [base.infer(state) for state in states] == base.infer_many(states) == conclusions
    assert list(base.predict(states)) == [rules[0].conclusion if (rules := base.why(s)) else None for s in states]


def test_colliding_hashes_change_no_answer(monkeypatch):
    states = np.random.default_rng(0).integers(3, size=(300, 4))
    actions = states.sum(axis=1) % 3
    expected = extract(states, actions)
    monkeypatch.setattr(premises, "_hashed", lambda numbers: (numbers % 2).astype(np.uint64))
    base = extract(states, actions)
    assert base.rules == expected.rules
    assert base.check(states, actions).accuracy == 1


@given(bases(), st.lists(st.tuples(STATES, st.sampled_from("XYZ")), max_size=5), STATES)
def test_revision_succeeds_and_leaves_other_states_alone(base, examples, bystander):
    bystander["a"] = "never revised"
    before = base.infer_many([bystander])
    for state, action in examples:
        base.revise(state, action)
        assert {rule.conclusion for rule in fired(base, state)} == base.infer(state) == {action}
        assert base.infer_many([state, bystander]) == [{action}, *before]


def test_a_revised_number_stands_for_its_interval():
    base = WEATHER.merge()
    base.revise(["sun", 7], "sail")
    assert [base.infer(["sun", wind]) for wind in (4.9, 5, 100)] == [{"walk"}, {"sail"}, {"sail"}]


def test_merging_unites_the_sensors_and_keeps_the_lower_weight():
    above = RuleBase(["above", "move"], [Rule.of({}, 0, 0.9), Rule.of({"above": 5, "move": "up"}, 2)])
    below = RuleBase(["move", "below"], [Rule.of({}, 0, 0.8), Rule.of({"below": 5, "move": "down"}, 2)])
    merged = above.merge(below)
    assert merged.sensors == ("above", "move", "below")
    assert [rule.weight for rule in merged] == [0.8, 1, 1]
    assert list(merged.predict([(5, "up", 0), (0, "down", 5), (5, "down", 0)])) == [2, 2, 0]
    with pytest.raises(InputError, match="about 'score'"):
        above.merge(RuleBase([], target="score"))


def test_a_check_counts_ties_and_silence_as_wrong():
    base = RuleBase(["x"], [Rule.of({"x": 1}, "a"), Rule.of({"x": 2}, "a"), Rule.of({"x": 2}, "b")])
    result = base.check([[1], [1], [2], [3]], ["a", "b", "a", "a"])
    assert (result.by_action, result.wrong.tolist()) == ({"a": (1, 3), "b": (0, 1)}, [1, 2, 3])
    assert str(result).startswith("1 of 4 right (25.0%), 1 with several conclusions, 1 with no rule\n  a: 1 of 3")


def test_every_form_of_states_gives_the_same_answers():
    rows = [("rain", 7.0), ("rain", None), ("sun", 7.0), ("rain", np.inf)]
    frame = pd.DataFrame(rows, columns=["sky", "wind"])
    dicts = [{"wind": wind, "sky": sky} if wind else {"sky": sky} for sky, wind in rows]
    for states in (rows, iter(rows), dicts, np.array(rows, object), frame[["wind", "sky"]], frame.convert_dtypes()):
        assert list(WEATHER.predict(states)) == ["stay", "walk", "walk", "stay"]
    assert WEATHER.infer(frame[["wind", "sky"]].iloc[0]) == WEATHER.infer(rows[3]) == {"stay"}
    assert pickle.loads(pickle.dumps(WEATHER)).infer(rows[0]) == {"stay"}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (["rain"], "1 values, but there are 2 sensors"),
        ({"ski": "rain"}, "no sensor 'ski'. Did you mean 'sky'"),
        (["rain", "strong"], "'wind' takes numbers"),
        ("rain", "row of symbols"),
        ([{"rain"}, 3], "cannot be a symbol"),
    ],
)
def test_a_bad_state_is_named(state, message):
    for ask in (WEATHER.infer, lambda state: WEATHER.predict([state])):
        with pytest.raises(InputError, match=message):
            ask(state)


def test_the_package_and_its_command_load_nothing_heavy():
    code = "import sys, regr.cli, regr.rules.files; print({'torch', 'sklearn', 'gymnasium'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_pandas_gaps_are_missing_in_one_state_as_in_many():
    frame = pd.DataFrame({"sky": ["sun", "sun", "rain", None], "wind": [1.5, None, 9.5, 1.5]}).convert_dtypes()
    actions = ["walk", "wait", "stay", "look"]
    base = extract(frame, actions, bins={"wind": [5]})
    assert [base.infer(row) for _, row in frame.iterrows()] == [{action} for action in actions]
    assert base.predict(frame.to_numpy()).tolist() == actions
    assert extract(frame.to_numpy(), actions, sensors=base.sensors, bins={"wind": [5]}).rules == base.rules


def test_what_is_no_rule_or_no_base_is_named():
    with pytest.raises(InputError, match="is no Rule"):
        RuleBase(["sky"], ["usually walk"])
    with pytest.raises(InputError, match="each as an argument"):
        WEATHER.merge([WEATHER])
