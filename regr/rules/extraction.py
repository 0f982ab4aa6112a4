"""Algorithm 3.3: a base from examples, a level at a time from the top."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from typing import Any, Literal

import numpy as np

from regr.errors import InputError
from regr.rules.base import RuleBase
from regr.rules.draft import Draft
from regr.rules.examples import Bins, Coded, Cutting, coded, require_whole
from regr.rules.grouping import identities
from regr.rules.nomination import Cases, nominate, promise
from regr.rules.relevance import preselected
from regr.rules.rule import Rule
from regr.rules.states import Floats, Indices

_SUBSETS_A_LEVEL = (256, 2048)  # the least is enough for all subsets of 10 sensors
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
) -> RuleBase:
    """Return rules that give each state its action, or its most frequent one.

    With the defaults the base is complete: it is right on every state of the examples.

    Args:
        states: rows of symbols, dicts, a 2-D array or a DataFrame.
        sensors: names for the columns.
        target: a name for the actions.
        depth: the most conditions that a rule may have.
        min_gain: keep a rule only if it repairs so many more examples than it breaks. Above 0, noise is left
            unexplained. None runs the algorithm as published, which has no such test.
        bins: cut numbers into at most so many intervals. One number applies to each sensor with fractions or with more
            than 20 whole numbers. A dict names the sensors, and may list the cuts instead.
        cutting: cut where that tells the actions apart, or between the clusters of k-means as published.
        preselect: use only so many sensors, the most relevant. "auto" finds the number.
    """
    if depth is not None:
        require_whole("depth", depth, 0)
    if min_gain is not None and not (isinstance(min_gain, int | float | np.number) and min_gain >= 0):
        raise InputError(f"`min_gain` must be None or a number of at least 0, not {min_gain!r}.")
    examples = coded(states, actions, sensors, bins, cutting)
    used = np.arange(len(examples.symbols)) if preselect is None else preselected(examples, preselect)
    used = used[examples.sizes[used] > 1] if min_gain is not None else used
    cases = _cases(examples, used)
    if not min_gain:  # Equation 3.2. With a gain to reach, the rarer actions are evidence against a rule
        cases = cases.take(np.flatnonzero(cases.is_usual))
    draft = _search(cases, _lengths(len(used), depth), min_gain)
    return RuleBase(examples.symbols, _rules(draft, cases, examples, used), target=target, actions=examples.conclusions)


def _cases(examples: Coded, used: Indices) -> Cases:
    values, sizes, width = examples.values[used], examples.sizes[used], len(examples.conclusions)
    state, bound = identities(values, sizes)
    pair, pairs = identities(np.stack([state, examples.actions]), np.array([bound, width]))
    example_of = np.zeros(pairs, np.intp)
    example_of[pair] = np.arange(len(pair))
    counts = np.bincount(pair, minlength=pairs)
    rows, counts = example_of[counts > 0], counts[counts > 0]
    # Of a state's equally frequent actions, the first in order counts as its usual one.
    strength = counts * width - examples.actions[rows]
    strongest = np.zeros(bound, np.intp)
    np.maximum.at(strongest, state[rows], strength)
    is_usual = strength == strongest[state[rows]]
    return Cases(values.take(rows, axis=1), sizes, examples.actions[rows], counts.astype(float), is_usual)


def _lengths(sensors: int, depth: int | None) -> list[int]:
    """Return the levels to search. Sparse data can need very many conditions, and then complete rules do as well."""
    if depth is None and sensors > _LONGEST_SEARCHED:
        return [*range(1, _LONGEST_SEARCHED + 1), sensors]
    return list(range(1, 1 + (sensors if depth is None else min(depth, sensors))))


def _search(cases: Cases, lengths: list[int], min_gain: float | None) -> Draft:
    draft, sensors = Draft(cases), len(cases.values)
    limit = int(np.clip(_WORK_A_LEVEL // len(cases.actions), *_SUBSETS_A_LEVEL))
    subsets, is_right = np.empty((1, 0), np.intp), draft.is_right()
    for length in lengths:
        if is_right[cases.is_usual].all():
            break
        if comb(sensors, length) <= limit:
            subsets = np.array(list(combinations(range(sensors), length)))
        else:
            subsets = _extended(subsets, promise(cases, is_right, subsets), sensors, limit)
        nominees = nominate(cases, is_right, subsets, min_gain)
        draft.add(nominees)
        if min_gain is None:
            is_right = draft.is_right()
            draft.drop_unused()
        else:
            draft.drop_weak(min_gain)
            is_right = draft.is_right()
        if nominees.is_last:
            break
    return draft


def _extended(subsets: Indices, promises: Floats, sensors: int, limit: int) -> Indices:
    """Add each sensor to the most promising subsets. The last level still has all sensors, so completeness holds."""
    found: set[tuple[int, ...]] = set()
    for subset in subsets[(-promises).argsort(kind="stable")].tolist():
        found.update(tuple(sorted([*subset, sensor])) for sensor in range(sensors) if sensor not in subset)
        if len(found) >= limit:
            break
    return np.array(sorted(found))


def _rules(draft: Draft, cases: Cases, examples: Coded, used: Indices) -> Iterator[Rule]:
    names = list(examples.symbols)
    conditions = [[(names[sensor], symbol) for symbol in examples.symbols[names[sensor]]] for sensor in used]
    kept = np.split(draft.is_kept(), np.cumsum([len(level.cases) for level in draft.levels[:-1]], dtype=np.intp))
    for level, is_kept in zip(draft.levels, kept, strict=True):
        rows, subsets = level.cases[is_kept], level.subsets[is_kept]
        parts = subsets, cases.values[subsets, rows[:, None]], cases.actions[rows], level.weights[is_kept]
        for sensors, values, action, weight in zip(*(part.tolist() for part in parts), strict=True):
            premise = tuple([conditions[sensor][value] for sensor, value in zip(sensors, values, strict=True)])
            yield Rule(premise, examples.conclusions[action], weight)
