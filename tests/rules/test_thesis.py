"""The worked examples of Apeldoorn (2023), by their numbers."""

from math import comb

import pytest
from pytest import approx

from regr.rules import Rule, RuleBase, extract, from_weights, relevance
from tests.support.rule_bases import HORSE_RACE, triples

AROUND_THE_LAKE = (
    {(0, y): "North" for y in range(5)} | {(x, 5): "East" for x in range(7)} | {(7, y): "South" for y in range(1, 6)}
)


def lake():
    return extract(list(AROUND_THE_LAKE), list(AROUND_THE_LAKE.values()), sensors=["x", "y"])


def test_example_3_1_reads_as_usually_and_except():
    assert str(lake()).splitlines() == [
        "usually East [0.412];",
        "  except when x = 7: South [1];",
        "  except when x = 0: North [0.833];",
        "    except when x = 0 and y = 5: East [1]",
    ]


@pytest.mark.parametrize(
    ("state", "action", "premise"), [((0, 0), "North", [0]), ((0, 5), "East", [0, 5]), ((3, 5), "East", [])]
)
def test_example_3_2_fires_the_most_specific_rule(state, action, premise):
    assert lake().infer(state) == {action}
    assert [[value for _, value in rule.premise] for rule in lake().why(state)] == [premise]


def test_example_3_4_extracts_from_weights():
    base = from_weights({state: {action: 1} for state, action in HORSE_RACE.items()})
    assert triples(base) == {((), "Right", 0.667), (("x3",), "Jump", 1), (("x1", "y2"), "Down", 1)}


def test_example_3_5_extracts_with_apriori():
    path = {(0, 0): 0, **{(x, 1): 1 for x in range(7)}, (7, 1): 2}
    values = {state: [-2 if place == best else -5 - place for place in range(3)] for state, best in path.items()}
    base = from_weights(values, actions=["North", "East", "South"], min_support=0)
    assert triples(base) == {((), "East", 0.778), ((0,), "North", 1), ((7,), "South", 1)}
    assert len(from_weights(values, min_support=0.2)) == 1


@pytest.mark.parametrize("min_gain", [0, None])
def test_example_3_6_extracts_from_examples(min_gain):
    base = extract(list(HORSE_RACE), list(HORSE_RACE.values()), min_gain=min_gain)
    assert len(base) == 4
    assert triples(base) == {
        ((), "Right", 0.667),
        (("x1",), "Down", 0.5),
        (("x3",), "Jump", 1),
        (("x1", "y1"), "Right", 1),
    }


def test_example_3_8_ranks_the_sensors():
    states, actions = [(1, 1, 1), (2, 1, 1), (1, 1, 2), (2, 2, 2)], ["a1", "a1", "a2", "a2"]
    assert relevance(states, actions, sensors=list("xyz")) == approx({"x": 0.125, "y": 0.292, "z": 0.5}, abs=5e-4)
    for count in (1, "auto"):
        base = extract(states, actions, sensors=list("xyz"), preselect=count)
        assert {sensor for rule in base for sensor, _ in rule.premise} == {"z"}


def test_example_4_1_measures_strategic_depth():
    rules = [Rule.of({}, "Right"), *(Rule.of({"x": x}, "Up") for x in range(6)), Rule.of({"x": 0, "y": 0}, "Down")]
    base, sizes = RuleBase(["x", "y", "green", "pink"], rules), [45, 7, 79, 79]
    assert base.strategic_depth(sizes) == approx(1 + 5 * 2 * 6 / 210 + 10 * 4 / 14772)
    assert round(base.strategic_depth(sizes), 2) == 1.29
    most = sum(comb(5, level) * 2**level for level in range(5))
    assert base.strategic_depth(sizes, normalised=True) == approx(base.strategic_depth(sizes) / most)


def test_examples_5_2_and_5_3_revise_a_forward_model():
    sides = {"above5": "UP", "below5": "DOWN", "left5": "LEFT", "right5": "RIGHT"}
    rules = {Rule.of({}, 0, 0.94), *(Rule.of({"object": side, "move": move}, 2) for side, move in sides.items())}
    base = RuleBase(["object", "orientation", "move"], rules)
    butterfly, hornet = ({"object": near, "orientation": "nil", "move": "UP"} for near in ("above5", "above6"))
    assert base.revise(butterfly, 1)
    assert set(base) == rules | {Rule.of(butterfly, 1)}
    assert not base.revise(butterfly, 1)
    base.revise(hornet, -1)
    assert set(base) == rules | {Rule.of(butterfly, 1), Rule.of(hornet, -1)}
    base.revise(butterfly, 2)
    assert set(base) == rules | {Rule.of(hornet, -1)}
