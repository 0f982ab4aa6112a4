"""Algorithm 3.2: a base from a weight for each state and action, such as a table of Q-values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.rules.base import RuleBase
from regr.rules.examples import require_whole
from regr.rules.grouping import identities
from regr.rules.rule import Rule
from regr.rules.states import Floats, Indices, Mask, States, encode
from regr.rules.symbols import Symbol, order, plain

MOST_WORK = 10**9  # subsets of sensors, times states, times actions
_LEAST_WORK_A_SUBSET = 2000
_DECIMALS = 12  # means that are equal but for rounding must tie


@dataclass
class _Rules:
    """The best rule for each state's premise on one subset of the sensors. Each array has an entry for each state.

    Attributes:
        ceiling: the greatest weight of this rule and of all that are more general.
        is_concluded: whether this rule or a more general one is kept and has the action, [states, actions].
    """

    actions: Indices
    weights: Floats
    is_kept: Mask
    ceiling: Floats
    is_concluded: Mask


def from_weights(
    weights: Any,
    *,
    sensors: Sequence[str] | None = None,
    actions: Sequence[Symbol] | None = None,
    target: str = "action",
    min_support: float | None = None,
    depth: int | None = None,
    keep_unused: bool = True,
) -> RuleBase:
    """Return rules that sum up which actions weigh most. Unlike those of `extract`, they may miss some states.

    A state whose actions all weigh the same says nothing, and takes no part in any mean.

    Args:
        weights: an array with an axis for each sensor and a last one for the actions; or a dict from each state to its
            weights, as a row or as a dict by action in which an absent action weighs 0.
        actions: what the places in a row stand for. By default, their numbers.
        min_support: use the Apriori variant (Section 3.4.3): only each state's best action counts, and a premise needs
            this share of the states.
        depth: the most conditions that a rule may have.
        keep_unused: keep the rules that fire for none of the states (step 6).
    """
    if min_support is not None and not 0 <= min_support <= 1:
        raise InputError(f"`min_support` is a share from 0 to 1, not {min_support}.")
    if depth is not None:
        require_whole("depth", depth, 0)
    states, table, conclusions = _table(weights, sensors, actions)
    columns = [encode(states[sensor]) for sensor in states.sensors]
    symbols = {sensor: column[1] for sensor, column in zip(states.sensors, columns, strict=True)}
    deepest = len(symbols) if depth is None else min(depth, len(symbols))
    low, spread = table.min(axis=1, keepdims=True), np.ptp(table, axis=1, keepdims=True)
    rows = np.flatnonzero(spread)
    table = (table[rows] - low[rows]) / spread[rows]
    if min_support is not None:
        table = (np.arange(len(conclusions)) == table.argmax(axis=1)[:, None]).astype(float)
    values = np.array([places[rows] for places, _ in columns], np.intp).reshape(len(columns), len(rows))
    rules = _extracted(values, symbols, table, conclusions, min_support or 0, deepest) if len(rows) else ()
    base = RuleBase(symbols, rules, target=target, actions=conclusions)
    if keep_unused:
        return base
    decisions = base.decide(states.take(rows))
    fired = [base.rules[place] for place in np.union1d(decisions.rules, decisions.ties[1])]
    return RuleBase(symbols, fired, target=target, actions=conclusions)


def _table(weights: Any, sensors: Sequence[str] | None, actions: Any) -> tuple[States, Floats, list[Symbol]]:
    """Return the states, their weights and the actions, sorted so that the first wins a tie."""
    rows = list(weights.values()) if isinstance(weights, Mapping) else weights
    if isinstance(weights, Mapping) and rows and all(isinstance(row, Mapping) for row in rows):
        named = {action: None for row in rows for action in row}
        actions = list(named if actions is None else dict.fromkeys(actions) | named)
        rows = [[row.get(action, 0) for action in actions] for row in rows]
    try:
        table = np.asarray(rows, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The weights must be numbers, as many for each state: {error}") from None
    if not table.size or table.ndim < 1 or not np.isfinite(table).all():
        raise InputError("The weights must be finite numbers, for at least one state and one action.")
    if isinstance(weights, Mapping):
        if table.ndim != 2:
            raise InputError("Each state needs a row of weights, or a dict of them by action.")
        states = States([state if isinstance(state, tuple) else (state,) for state in weights], sensors)
    else:
        states = States(np.argwhere(np.ones(table.shape[:-1], bool)), sensors)
    width = table.shape[-1]
    conclusions = list(map(plain, range(width) if actions is None else actions))
    if not len(set(conclusions)) == len(conclusions) == width:
        raise InputError(f"Each state has {width} weights, so `actions` must name {width} different actions.")
    ranked = sorted(range(width), key=lambda place: order(conclusions[place]))
    return states, table.reshape(-1, width)[:, ranked], [conclusions[place] for place in ranked]


def _extracted(
    values: Indices,
    symbols: dict[str, list[Symbol]],
    table: Floats,
    conclusions: list[Symbol],
    min_support: float,
    depth: int,
) -> Iterator[Rule]:
    names, sizes = list(symbols), np.array([len(known) for known in symbols.values()], np.intp)
    above: dict[tuple[int, ...], _Rules] = {}
    work = 0
    for length in range(depth + 1):
        work += comb(len(names), length) * max(table.size, _LEAST_WORK_A_SUBSET)
        if work > MOST_WORK:
            raise InputError(
                f"{len(names)} sensors with {len(table)} states have too many premises of length {length} to weigh. "
                f"Set depth={length - 1}, raise `min_support`, or use `extract` on each state's best action."
            )
        level = {}
        for subset in combinations(range(len(names)), length):
            parents = list(combinations(subset, length - 1)) if length else []
            if not all(parent in above for parent in parents):
                continue
            group, bound = identities(values[list(subset)], sizes[list(subset)])
            support = np.bincount(group, minlength=bound)[group]
            if not (is_frequent := support / len(table) >= min_support).any():
                continue
            means = np.stack([np.bincount(group, column)[group] for column in table.T], axis=1) / support[:, None]
            rules = level[subset] = _filtered(means.round(_DECIMALS), is_frequent, [above[each] for each in parents])
            for row in dict(zip(group[rules.is_kept].tolist(), np.flatnonzero(rules.is_kept), strict=True)).values():
                premise = tuple((names[sensor], symbols[names[sensor]][values[sensor, row]]) for sensor in subset)
                yield Rule(premise, conclusions[rules.actions[row]], float(rules.weights[row]))
        # No rule can outweigh 1, so below that level nothing more is kept.
        if all((rules.ceiling == 1).all() for rules in level.values()):
            return
        above = level


def _filtered(means: Floats, is_frequent: Mask, parents: list[_Rules]) -> _Rules:
    """Apply steps 3 to 5, given the rules whose premises are one condition shorter."""
    states = np.arange(len(means))
    actions = means.argmax(axis=1)
    weights = means[states, actions]
    ceiling, friend, foe = np.full((3, len(means)), -np.inf)
    is_concluded = np.zeros(means.shape, bool)
    for parent in parents:
        ceiling, is_concluded = np.maximum(ceiling, parent.ceiling), is_concluded | parent.is_concluded
        agrees = parent.actions == actions
        np.maximum(friend, parent.weights, out=friend, where=parent.is_kept & agrees)
        np.maximum(foe, parent.weights, out=foe, where=parent.is_kept & ~agrees)
    is_needed_exception = (foe > -np.inf) & (foe >= friend)
    is_kept = is_frequent & (weights > ceiling) & (is_needed_exception | ~is_concluded[states, actions])
    is_concluded[states, actions] |= is_kept
    return _Rules(actions, weights, is_kept, np.maximum(ceiling, weights), is_concluded)
