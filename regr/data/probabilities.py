"""From a classifier's probabilities to the scores whose greatest sum is the most probable output."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.graph import Concept, Graph, variables

Floats = NDArray[np.float64]

# Models round to 0 and 1, so those must not fix an atom. This outweighs the logarithm of any other probability.
CERTAIN = 750.0


def logarithm(probabilities: NDArray[Any]) -> Floats:
    with np.errstate(divide="ignore"):
        logarithms: Floats = np.log(probabilities.clip(0, 1), dtype=np.float64)
    return logarithms.clip(min=-CERTAIN)


def log_odds(probabilities: NDArray[Any]) -> Floats:
    odds: Floats = probabilities.clip(0, 1).astype(np.float64, copy=False)
    with np.errstate(divide="ignore"):
        np.log(np.divide(odds, 1 - odds, out=odds), out=odds)
    return odds.clip(-CERTAIN, CERTAIN, out=odds)


def softmax_scores(logits: Floats, none: Floats) -> Floats:
    """Return each class's log-odds against no class or, where one must hold, against the runner-up.

    Args:
        logits: logits or logarithms of probabilities, [rows, classes].
        none: the same for the outcomes that stand for no concept, of which there may be none, [rows, outcomes].
    """
    if none.shape[1]:
        return logits - np.logaddexp.reduce(none, axis=1, keepdims=True)
    # Any shift gives the same optimum. With this one, most rows are settled by their only positive score.
    second = max(logits.shape[1] - 2, 0)
    return logits - np.partition(logits, second, axis=1)[:, second, None]


def require_one(graph: Graph, concepts: Sequence[Concept], *, or_none: bool) -> None:
    """Declare what a softmax assumes."""
    arguments = variables("x y")[: 1 + concepts[0].is_relation]
    terms: list[Any] = [concept(*arguments) + 0 for concept in concepts]
    while len(terms) > 1:  # a balanced sum stays shallow, even of thousands
        terms = [reduce(add, terms[start : start + 2]) for start in range(0, len(terms), 2)]
    graph.require(terms[0] <= 1 if or_none else terms[0] == 1, name="a softmax picks one")
