"""Gradient boosting of oblivious trees, in which all nodes of a level ask one question, so a tree is two short rows."""

import numpy as np
from scipy.special import expit

from regr.experts.advice import Arrays, Bools, Floats, Ints

_DEPTH = 6
_RATE = 0.08
_PENALTY = 10.0  # on a leaf's value
_DRAWN = 24  # questions that compete for a level; few, so that the trees differ
_QUANTILES = np.append(0, np.linspace(0.02, 0.98, 12))


def fit_trees(inputs: Floats, targets: Floats, count: int) -> Arrays:
    """Return trees that lower the log loss, with the log-odds that they start from."""
    columns, cuts, answers, chances = _questions(inputs)
    base = np.log((targets.sum() + 1) / (len(targets) - targets.sum() + 1))
    count = count if len(columns) else 0
    draws = np.random.default_rng(0).choice(len(columns), (count, _DEPTH, _DRAWN), p=chances) if count else columns
    chosen, values = np.zeros((count, _DEPTH), dtype=np.int64), np.zeros((count, 2**_DEPTH))
    scores = np.full(len(targets), base)
    for tree, levels in enumerate(draws):
        predicted = expit(scores)
        errors, curvature = targets - predicted, predicted * (1 - predicted)
        both = np.column_stack([errors, curvature]).astype(np.float32)
        leaves = np.zeros(len(targets), dtype=np.int64)
        for level, drawn in enumerate(levels):
            chosen[tree, level] = drawn[_gains(answers[drawn], leaves, 2**level, both).argmax()]
            leaves = 2 * leaves + answers[chosen[tree, level]]
        values[tree] = _RATE * np.bincount(leaves, errors, 2**_DEPTH)
        values[tree] /= np.bincount(leaves, curvature, 2**_DEPTH) + _PENALTY
        scores += values[tree, leaves]
    return {"columns": columns[chosen], "cuts": cuts[chosen], "leaves": values, "base": np.array([base])}


def tree_log_odds(trees: Arrays, inputs: Floats) -> Floats:
    leaves = np.zeros((len(inputs), len(trees["leaves"])), dtype=np.int64)
    for columns, cuts in zip(trees["columns"].T, trees["cuts"].T, strict=True):
        leaves = 2 * leaves + (inputs[:, columns] > cuts)
    return np.asarray(trees["base"] + trees["leaves"][np.arange(leaves.shape[1]), leaves].sum(axis=1))


def _questions(inputs: Floats) -> tuple[Ints, Floats, Bools, Floats]:
    """Return the distinct questions "is this column above this cut?", their answers and how often to draw each.

    They are ordered by their answers, so that neither the order of the columns nor a copy of one changes the trees.
    """
    found: dict[bytes, tuple[int, float, Bools, float]] = {}
    for column, values in enumerate(np.ascontiguousarray(inputs.T)):
        ordered = np.sort(values)
        lows = np.unique(ordered[(_QUANTILES * (len(ordered) - 1)).astype(int)])
        lows = lows[lows < ordered[-1]]
        for cut in (lows + ordered[np.searchsorted(ordered, lows, side="right")]) / 2:
            answer = values > cut
            found.setdefault(np.packbits(answer).tobytes(), (column, cut, answer, len(lows) ** -0.5))
    columns, cuts, answers, chances = ([found[key][part] for key in sorted(found)] for part in range(4))
    return np.array(columns, np.int64), np.array(cuts, np.float32), np.array(answers), np.array(chances) / sum(chances)


def _gains(answers: Bools, leaves: Ints, count: int, both: Floats) -> Floats:
    """Return how much splitting every leaf by each question would lower the loss."""
    spread = np.zeros((len(leaves), count, 2), dtype=np.float32)
    spread[np.arange(len(leaves)), leaves] = both
    sides = np.concatenate([answers, np.ones((1, len(leaves)), dtype=bool)]).astype(np.float32)
    sums = (sides @ spread.reshape(len(leaves), -1)).reshape(-1, count, 2)
    yes, no = sums[:-1], sums[-1] - sums[:-1]
    return np.asarray(sum(side[..., 0] ** 2 / (side[..., 1] + _PENALTY) for side in (yes, no)).sum(axis=1))  # type: ignore[union-attr]
