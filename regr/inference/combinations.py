"""Consistent answers for columns whose concepts are not known, from labels that are known to be consistent.

A *combination* is one row of 0 and 1. Whatever the columns mean, a combination that the gold labels have obeys all that
they obey. Probabilities are coherent if some mixture of allowed combinations has them as its means.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.data.probabilities import Floats

_SCORES_AT_ONCE = 1 << 22


class SeenCombinations:
    """The distinct rows of some gold labels.

    Args:
        labels: 0 and 1, [rows, columns].
    """

    def __init__(self, labels: NDArray[Any]) -> None:
        self._combinations = np.unique(labels.astype(np.float64), axis=0)

    def best(self, scores: Floats) -> Floats:
        """Return the combination with the greatest sum of scores, for each row of [rows, columns]."""
        # An infinite score times 0 has no value, so it becomes a number that outweighs any finite log-odds.
        finite = np.nan_to_num(scores, posinf=1e6, neginf=-1e6)
        parts = len(finite) * len(self._combinations) // _SCORES_AT_ONCE + 1
        winners = [(part @ self._combinations.T).argmax(axis=1) for part in np.array_split(finite, parts)]
        best: Floats = self._combinations[np.concatenate(winners)]
        return best

    def nearest(self, probabilities: Floats) -> Floats:
        """Return the mixture of combinations with the least squared distance, for each row of [rows, columns]."""
        from scipy.optimize import nnls  # slow to import

        # With D the combinations less the row, we want the weights w >= 0, summing to 1, that minimise |wD|.
        # Minimising |vD|^2 + (sum(v) - 1)^2 over v >= 0 finds them, as v / sum(v): for v = t w the best t leaves
        # d / (1 + d), where d = |wD|^2, and that grows with d.
        ones = np.ones(len(self._combinations))
        target = np.append(np.zeros(probabilities.shape[1]), 1)
        mixtures = np.empty(probabilities.shape)
        for row, own in enumerate(probabilities):
            differences = self._combinations - own
            weights, _ = nnls(np.vstack([differences.T, ones]), target)
            mixtures[row] = weights @ self._combinations / weights.sum()
        return mixtures.clip(0, 1)
