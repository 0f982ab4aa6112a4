"""Learning a rule base from examples, a level at a time from the top (Apeldoorn, Algorithm 3.3).

The top level is one rule with no condition. Level n has rules with n conditions, each an exception that mends examples
which the levels above get wrong. A case stands for all the examples that have the same state and the same action.

A state is a row of inputs, with a value for each sensor, and its action is the right answer. A premise is the
conditions of a rule, and a subset is the sensors that they test. A state's usual action is its most frequent one. The
`Draft` holds the rules so far. To nominate is to propose, for each case that is still wrong, the best rule that can be
made from its values.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from math import comb
from typing import Any, Literal

import numpy as np

from regr.errors import InputError
from regr.rules.base import RuleBase
from regr.rules.cases import Cases, merge_examples
from regr.rules.draft import Draft
from regr.rules.examples import Bins, Cutting, EncodedExamples, encode_examples, require_whole
from regr.rules.nomination import nominate, subset_scores
from regr.rules.pruning import LEAST_EXAMPLES, prune_draft
from regr.rules.relevance import most_relevant
from regr.rules.rule import Condition, Rule
from regr.rules.states import Floats, Indices

_LEAST_SUBSETS_A_LEVEL = 256  # enough for all subsets of 10 sensors
_MOST_SUBSETS_A_LEVEL = 2048
_WORK_A_LEVEL = 1 << 21  # subsets times cases, between those limits
_LONGEST_SEARCHED = 10


def extract(
    states: Any,
    actions: Any,
    *,
    sensors: Sequence[str] | None = None,
    target: str = "action",
    depth: int | None = None,
    min_gain: float | None = 0,
    bins: Bins = None,
    cutting: Cutting = "entropy",
    preselect: int | Literal["auto"] | None = None,
    prune: bool = False,
    seed: int = 0,
) -> RuleBase:
    """Return rules that give each state its action, or its most frequent one.

    With the defaults the base is complete: it is right on every state of the examples.

    Args:
        states: rows of symbols, dicts, a 2-D array or a DataFrame.
        actions: the right answer for each state.
        sensors: names for the columns.
        target: a name for the actions.
        depth: the most conditions that a rule may have.
        min_gain: keep a rule only if it repairs so many more examples than it breaks. Above 0, noise is left
            unexplained. None runs the algorithm as published, which has no such test.
        bins: cut numbers into at most so many intervals. One number applies to each sensor with fractions or with more
            than 20 whole numbers. A dict names the sensors, and may list the cuts instead.
        cutting: "entropy" cuts where that tells the actions apart, and "kmeans" between clusters, as published.
        preselect: use only so many sensors, the most relevant. "auto" finds the number.
        prune: drop the rules that only fit noise, where held-out examples show that this helps. It takes 50 examples.
        seed: decides which examples pruning holds out.
    """
    if depth is not None:
        require_whole("depth", depth, 0)
    if min_gain is not None and not (isinstance(min_gain, int | float | np.number) and min_gain >= 0):
        raise InputError(f"`min_gain` must be None or a number of at least 0, not {min_gain!r}.")
    if not isinstance(prune, bool | np.bool_):
        raise InputError(f"`prune` must be True or False, not {prune!r}.")
    require_whole("seed", seed, 0)
    examples = encode_examples(states, actions, sensors, bins, cutting)

    used_sensors = np.arange(len(examples.symbols))
    if preselect is not None:
        used_sensors = most_relevant(examples, preselect)
    if min_gain is not None:  # a sensor that never varies can gain nothing
        used_sensors = used_sensors[examples.sizes[used_sensors] > 1]

    cases = merge_examples(examples.values[used_sensors], examples.sizes[used_sensors], examples.actions)
    is_pruned = prune and len(examples.actions) >= LEAST_EXAMPLES
    # Equation 3.2 keeps each state's usual action. With a gain to reach, or with pruning, the rarer ones are evidence
    # against a rule.
    if not min_gain and not is_pruned:
        cases = cases.take(np.flatnonzero(cases.is_usual))
    grow = partial(_search, lengths=_premise_lengths(len(used_sensors), depth), min_gain=min_gain)
    draft = grow(cases)
    pruning = None
    if is_pruned:
        draft, pruning = prune_draft(draft, grow, min_gain or 0, seed)
    rules = _decoded_rules(draft, examples, used_sensors)
    base = RuleBase(examples.symbols, rules, target=target, actions=examples.conclusions)
    base.pruning = pruning
    return base


def _premise_lengths(sensor_count: int, depth: int | None) -> list[int]:
    """Return the levels to search. Sparse data can need very many conditions, and then rules on all do as well."""
    if depth is not None:
        return list(range(1, min(depth, sensor_count) + 1))
    if sensor_count > _LONGEST_SEARCHED:
        return [*range(1, _LONGEST_SEARCHED + 1), sensor_count]
    return list(range(1, sensor_count + 1))


def _search(cases: Cases, lengths: list[int], min_gain: float | None) -> Draft:
    """Add a level of rules for each length of premise, until every case is right or nothing more can be gained."""
    draft = Draft(cases)
    sensor_count = len(cases.values)
    most_subsets = int(np.clip(_WORK_A_LEVEL // len(cases.actions), _LEAST_SUBSETS_A_LEVEL, _MOST_SUBSETS_A_LEVEL))
    subsets = np.empty((1, 0), np.intp)
    is_right = draft.is_right()
    for length in lengths:
        if is_right[cases.is_usual].all():
            break
        if comb(sensor_count, length) <= most_subsets:
            subsets = np.array(list(combinations(range(sensor_count), length)))
        else:
            scores = subset_scores(cases, is_right, subsets)
            subsets = _extend_best(subsets, scores, sensor_count, most_subsets)
        nominees = nominate(cases, is_right, subsets, min_gain)
        draft.add(nominees)
        if min_gain is None:
            is_right = draft.is_right()  # as published, the wrong cases are found before the rules are dropped
            draft.drop_unused()
        else:
            draft.drop_weak(min_gain)
            is_right = draft.is_right()
        if nominees.is_last:
            break
    return draft


def _extend_best(subsets: Indices, scores: Floats, sensor_count: int, most_subsets: int) -> Indices:
    """One step of beam search: add each sensor to the best subsets, until there are enough.

    The last level still has all the sensors, so the base is still complete.

    `subsets` is [subsets, length] and `scores` is [subsets]. The result has one more column.
    """
    best_first = subsets[(-scores).argsort(kind="stable")]
    extended: set[tuple[int, ...]] = set()
    for subset in best_first.tolist():
        for sensor in range(sensor_count):
            if sensor not in subset:
                extended.add(tuple(sorted([*subset, sensor])))
        if len(extended) >= most_subsets:
            break
    return np.array(sorted(extended))


def _decoded_rules(draft: Draft, examples: EncodedExamples, used_sensors: Indices) -> Iterator[Rule]:
    """Yield the rules that the draft kept, with names and symbols in place of codes."""
    names = list(examples.symbols)
    conditions: list[list[Condition]] = []  # by sensor and code, so that the rules share them
    for sensor in used_sensors:
        name = names[sensor]
        conditions.append([(name, symbol) for symbol in examples.symbols[name]])

    for level in draft.kept_levels():
        # A drafted rule is a case and a subset: it has the case's values on those sensors, and the case's action.
        subsets = level.subsets.tolist()
        codes = draft.cases.values[level.subsets, level.cases[:, None]].tolist()
        actions = draft.cases.actions[level.cases].tolist()
        weights = level.weights.tolist()
        for sensors, values, action, weight in zip(subsets, codes, actions, weights, strict=True):
            premise = [conditions[sensor][value] for sensor, value in zip(sensors, values, strict=True)]
            yield Rule(tuple(premise), examples.conclusions[action], weight)
