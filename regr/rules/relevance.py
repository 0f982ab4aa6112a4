"""Which sensors are likely to matter (Section 3.5.4)."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from regr.rules.discretising import cluster_cuts
from regr.rules.examples import Bins, Coded, coded, require_whole
from regr.rules.grouping import cells
from regr.rules.states import Floats, Indices


def relevance(
    states: Any, actions: Any, *, sensors: Sequence[str] | None = None, bins: Bins = None
) -> dict[str, float]:
    """Return, for each sensor, the mean over its symbols of max P(symbol, action) * max P(action | symbol) (3.4)."""
    examples = coded(states, actions, sensors, bins)
    return dict(zip(examples.symbols, _relevances(examples).tolist(), strict=True))


def preselected(examples: Coded, count: int | Literal["auto"]) -> Indices:
    """Return the most relevant sensors: so many, or with "auto" the upper of two clusters."""
    scores = _relevances(examples)
    if count == "auto":
        return np.flatnonzero(scores >= max(cluster_cuts(scores, 2), default=0))
    require_whole("preselect", count, 1)
    return np.sort((-scores).argsort(kind="stable")[:count])


def _relevances(examples: Coded) -> Floats:
    scores = []
    for values, size in zip(examples.values, examples.sizes.tolist(), strict=True):
        cell, symbol_of = cells(values, size, examples.actions, len(examples.conclusions))
        most = np.zeros(size, np.intp)
        np.maximum.at(most, symbol_of, np.bincount(cell, minlength=len(symbol_of)))
        scores.append((most / len(values) * most / np.bincount(values, minlength=size).clip(1)).mean())
    return np.array(scores)
