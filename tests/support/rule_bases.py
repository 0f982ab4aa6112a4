"""The thesis's algorithms word for word, in plain loops, and random inputs to compare them on."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import inf

from hypothesis import strategies as st

from regr.rules import Interval, Rule, RuleBase

HORSE_RACE = {
    ("x0", "y2"): "Right",
    ("x1", "y2"): "Down",
    ("x1", "y1"): "Right",
    ("x2", "y1"): "Right",
    ("x3", "y1"): "Jump",
    ("x4", "y1"): "Right",
}


def triples(base):
    return {(tuple(value for _, value in rule.premise), rule.conclusion, round(rule.weight, 3)) for rule in base}


def weighted(base):
    """A base of `from_weights` or `extract` with the default names, in the form that the loops below return."""
    return {(tuple((int(s[1:]) - 1, v) for s, v in rule.premise), rule.conclusion): rule.weight for rule in base}


def fired(rules, state):
    """Algorithm 3.1. `state` is a dict."""

    def holds(sensor, value):
        if isinstance(value, Interval):
            return state[sensor] is not None and value.low <= state[sensor] < value.high
        return state[sensor] == value

    satisfied = [rule for rule in rules if all(holds(*condition) for condition in rule.premise)]
    best = max(((len(rule.premise), rule.weight) for rule in satisfied), default=None)
    return [rule for rule in satisfied if (len(rule.premise), rule.weight) == best]


def algorithm_3_2(table):
    states = {}
    for state, row in table.items():
        if low_to_high := max(row) - min(row):
            states[tuple(enumerate(state))] = [Fraction(weight - min(row), low_to_high) for weight in row]
    rules = []
    for premise in {part for state in states for size in range(len(state) + 1) for part in combinations(state, size)}:
        rows = [row for state, row in states.items() if set(premise) <= set(state)]
        means = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
        rules.append(Rule(premise, means.index(max(means)), max(means)))

    def above(rule):
        return [other for other in rules if set(other.premise) < set(rule.premise)]

    rules = [rule for rule in rules if all(other.weight < rule.weight for other in above(rule))]
    for rule in sorted(rules, key=lambda rule: len(rule.premise)):
        parents = [other for other in above(rule) if len(other.premise) == len(rule.premise) - 1]
        friends = [other.weight for other in parents if other.conclusion == rule.conclusion]
        foes = [other.weight for other in parents if other.conclusion != rule.conclusion]
        is_needed = any(all(friend <= foe for friend in friends) for foe in foes)
        if not is_needed and any(other.conclusion == rule.conclusion for other in above(rule)):
            rules.remove(rule)
    return {(rule.premise, rule.conclusion): float(rule.weight) for rule in rules}


def algorithm_3_3(examples):
    pairs = [(dict(enumerate(state)), action) for state, action in examples.items()]

    def counts(premise):
        return Counter(action for state, action in pairs if set(premise) <= state.items())

    def users(rules):
        """The rule that gives each pair its action, or None. Of several, the first by its premise."""
        for state, action in pairs:
            firing = fired(rules, state)
            is_right = {rule.conclusion for rule in firing} == {action}
            yield min(firing, key=lambda rule: [sensor for sensor, _ in rule.premise]) if is_right else None

    usual = min(counts(()), key=lambda action: (-counts(())[action], action))
    rules = {top := Rule((), usual, counts(())[usual] / len(pairs))}
    used, size = list(users(rules)), 1
    while remaining := [pair for pair, rule in zip(pairs, used, strict=True) if rule is None]:
        level = {Rule(p, a, counts(p)[a]) for state, a in remaining for p in combinations(state.items(), size)}
        level &= set(users(rules | level))
        rules |= {Rule(rule.premise, rule.conclusion, rule.weight / counts(rule.premise).total()) for rule in level}
        used = list(users(rules))
        rules &= {top, *used}
        size += 1
    return {(rule.premise, rule.conclusion): rule.weight for rule in rules}


def tables(values, *, most_sensors=4):
    """A dict from different states to `values`."""
    return st.integers(0, most_sensors).flatmap(
        lambda width: st.dictionaries(st.tuples(*[st.integers(0, 2)] * width), values, min_size=1, max_size=30)
    )


@st.composite
def bases(draw):
    """Bases as a person might write them, with ties, overlapping intervals and perhaps no top rule."""
    edges = st.lists(st.sampled_from([-inf, 0, 1, 2, inf]), min_size=2, max_size=2, unique=True)
    numbers = st.sampled_from([1, None]) | edges.map(lambda pair: Interval(*sorted(pair)))
    premises = st.fixed_dictionaries({}, optional={"a": st.sampled_from(["p", "q", 1]), "b": numbers, "c": numbers})
    rules = st.builds(Rule.of, premises, st.sampled_from("XYZ"), st.sampled_from([0.5, 1]))
    return RuleBase(["a", "b", "c"], draw(st.lists(rules, max_size=12)))


NUMBERS = st.sampled_from([-1, 0, 0.5, 1, 2, 3, None])
STATES = st.fixed_dictionaries({"a": st.sampled_from(["p", "q", "r", 1, "1", None]), "b": NUMBERS, "c": NUMBERS})
