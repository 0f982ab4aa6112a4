"""Extraction from examples and from weights, against the thesis's algorithms in plain loops."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from regr.errors import InputError
from regr.rules import Interval, cluster_centres, extract, from_weights
from tests.support.rule_bases import algorithm_3_2, algorithm_3_3, fired, tables, triples, weighted

SYMBOLS = st.sampled_from(["a", "b", 1, "1", 2.5, (1, "a")])


def conclusions(base, state):
    return {rule.conclusion for rule in fired(base, dict(zip(base.sensors, state, strict=True)))}


@given(st.data(), st.integers(0, 5), st.sampled_from([0, None]))
def test_any_deterministic_data_is_represented_completely(data, width, min_gain):
    examples = data.draw(st.dictionaries(st.tuples(*[SYMBOLS | st.none()] * width), SYMBOLS, min_size=1, max_size=40))
    base = extract(list(examples), list(examples.values()), min_gain=min_gain)
    assert all(conclusions(base, state) == {action} for state, action in examples.items())
    assert len(base) <= len(examples) + (min_gain is None)  # as published, no state may be left for the top rule


@given(st.lists(st.tuples(st.tuples(*[st.integers(0, 1)] * 3), st.integers(0, 2)), min_size=1, max_size=60))
def test_a_state_gets_its_most_frequent_action_in_any_order(pairs):
    base, counts = extract(*zip(*pairs, strict=True)), Counter(pairs)
    for state, _ in pairs:
        assert conclusions(base, state) == {max(range(3), key=lambda action: counts[state, action])}
    assert extract(*zip(*reversed(pairs), strict=True)).rules == base.rules
    usual = [(state, action) for state, action in pairs if base.infer(state) == {action}]
    for rule in base:
        covered = [action for state, action in usual if all(state[int(s[1]) - 1] == v for s, v in rule.premise)]
        assert rule.weight == approx(covered.count(rule.conclusion) / len(covered))


@given(tables(st.integers(0, 2)))
def test_without_a_test_of_gain_it_is_algorithm_3_3(examples):
    base = extract(list(examples), list(examples.values()), min_gain=None)
    assert weighted(base) == approx(algorithm_3_3(examples))


@given(tables(st.lists(st.integers(-3, 3), min_size=3, max_size=3)))
def test_from_weights_is_algorithm_3_2(table):
    base = from_weights(table)
    assert weighted(base) == approx(algorithm_3_2(table))
    informative = [dict(zip(base.sensors, s, strict=True)) for s, row in table.items() if len(set(row)) > 1]
    lean = from_weights(table, keep_unused=False)
    assert [lean.infer(state) for state in informative] == [base.infer(state) for state in informative]
    assert set(lean) <= {rule for state in informative for rule in fired(base, state)}


def test_an_array_of_weights_has_an_axis_for_each_sensor():
    array = np.random.default_rng(0).integers(5, size=(3, 2, 4))
    table = {state: array[state].tolist() for state in product(range(3), range(2))}
    assert weighted(from_weights(array)) == approx(algorithm_3_2(table))


@pytest.mark.parametrize(
    ("rows", "sensors", "size", "actions"), [(300, 40, 2, 2), (3000, 6, 3000, 2000), (5000, 8, 3, 3)]
)
def test_wide_sparse_and_patternless_data_is_complete_too(rows, sensors, size, actions):
    random = np.random.default_rng(0)
    states = np.unique(random.integers(size, size=(rows, sensors)), axis=0)
    wanted = random.integers(actions, size=len(states))
    base = extract(states, wanted)
    assert [base.infer(state) for state in states[:200]] == [{action} for action in wanted[:200]]
    assert base.check(states, wanted).accuracy == 1


def test_sparse_states_that_no_short_rule_tells_apart_are_complete():
    states = np.eye(31, 30, dtype=int)
    actions = ["some"] * 30 + ["none"]
    base = extract(states, actions)
    assert (len(base), base.check(states, actions).accuracy) == (2, 1)


def planted(rows, sensors=10):
    states = np.random.default_rng(1).integers(4, size=(rows, sensors))
    rare, second, first = (states[:, 2:5] == 3).all(axis=1), (states[:, :2] == 1).all(axis=1), states[:, 0] == 1
    return states, np.select([rare, second, first], ["d", "c", "b"], "a")


@pytest.mark.parametrize("sensors", [10, 40])
def test_planted_rules_are_found_again(sensors):
    found = {(premise, action) for premise, action, _ in triples(extract(*planted(4000, sensors)))}
    assert found == {((), "a"), ((1,), "b"), ((1, 1), "c"), ((3, 3, 3), "d")}


def test_depth_and_gain_leave_detail_and_noise_out():
    states, actions = planted(2000)
    assert [len(extract(states, actions, depth=depth)) for depth in range(3)] == [1, 2, 3]
    actions[::100] = "c"
    assert len(extract(states, actions, min_gain=5)) == 4 < len(extract(states, actions))


def test_numbers_are_cut_where_the_action_changes():
    values = [*np.arange(0, 30, 0.5).tolist(), None]
    actions = ["unknown" if value is None else "cold" if value < 10 else "hot" for value in values]
    base = extract([[value] for value in values], actions, sensors=["degrees"], bins=8)
    assert base.symbols["degrees"] == (Interval(high=9.8), Interval(low=9.8), None)
    assert list(base.predict([[-40], [9.6], [1e9], [np.nan]])) == ["cold", "cold", "hot", "unknown"]
    given_cuts = extract([[value] for value in values], actions, bins={"s1": [20, 10]})
    assert given_cuts.symbols["s1"][1] == Interval(10, 20)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=30), st.sampled_from(["entropy", "kmeans"]))
def test_any_floats_can_be_cut(values, cutting):
    states = [[value] for value in values]
    base = extract(states, [place % 3 for place in range(len(values))], bins={"s1": 4}, cutting=cutting)
    assert 1 <= len(base.symbols["s1"]) <= 4
    assert all(any(value in interval for value in values) for interval in base.symbols["s1"])
    assert base.infer_many(states) == [base.infer(state) for state in states]


def test_clusters_are_those_of_k_means():
    from sklearn.cluster import KMeans

    values = np.random.default_rng(0).normal(size=200)
    centres = np.linspace(values.min(), values.max(), 5)[:, None]
    reference = KMeans(5, init=centres, tol=0).fit(values[:, None])
    assert cluster_centres(values, 5) == approx(reference.cluster_centers_[reference.labels_, 0])
    assert cluster_centres([0, 1, 99, 100], 5).tolist() == [0.5, 0.5, 99.5, 99.5]  # a third cluster stays empty


@pytest.mark.parametrize(
    ("states", "actions", "options", "message"),
    [
        ([], [], {}, "no examples"),
        ([[1], [2]], ["a"], {}, "2 states but 1 actions"),
        ([[1], [2, 3]], ["a", "b"], {}, "State 1 has 2 values"),
        ([1, 2], ["a", "b"], {}, "1 is no row"),
        ([[1], [2]], ["a", None], {}, "action of example 1 is missing"),
        ([[1, 2]], ["a"], {"sensors": ["x", "x"]}, "a name of its own"),
        ([[1]], ["a"], {"depth": -1}, "`depth` must be"),
        ([[1]], ["a"], {"min_gain": -1}, "`min_gain` must be"),
        ([[1]], ["a"], {"bins": {"s2": 3}}, "no sensor 's2'"),
        ([["tall"]], ["a"], {"bins": {"s1": 3}}, "takes numbers"),
    ],
)
def test_bad_examples_are_named(states, actions, options, message):
    with pytest.raises(InputError, match=message):
        extract(states, actions, **options)


def test_bad_weights_are_named():
    for weights, message in [({(0,): [1, np.nan]}, "finite"), ({(0,): [1], (1,): [1, 2]}, "as many for each")]:
        with pytest.raises(InputError, match=message):
            from_weights(weights)
    random = np.random.default_rng(0)
    with pytest.raises(InputError, match=r"too many premises of length 2 to weigh\. Set depth=1"):
        from_weights({tuple(random.integers(2, size=1100)): random.random(3) for _ in range(20)})
