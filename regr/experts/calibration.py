"""From a method's support for a label to the probability that the label is right."""

import numpy as np
from scipy.special import expit

from regr.experts.advice import Arrays, Floats
from regr.experts.logistic import fit_logistic

WINDOW = 2000
_PENALTY = 0.5  # draws the log-odds to the method's own, which matters while there are few examples
_LEAST_THRESHOLD = 0.1  # where experts are never right, any guess would raise the expected F1


class Calibrator:
    """A logistic regression on the latest proposals, each as it was judged before its reward was known.

    The first column of a proposal's support is the method's own guess at its log-odds.
    """

    def __init__(self, width: int) -> None:
        self.state: Arrays = {"support": np.zeros((0, width)), "rewards": np.zeros(0), "weights": np.zeros(width + 1)}

    def __len__(self) -> int:
        return len(self.state["rewards"])

    def add(self, support: Floats, rewards: Floats) -> None:
        for name, rows in (("support", support), ("rewards", rewards)):
            self.state[name] = np.concatenate([self.state[name], rows])[-WINDOW:]

    def fit(self, *, keep_order: bool = False) -> None:
        """With `keep_order`, a fit that would reverse the method's own ranking gives way to its guesses."""
        support = self.state["support"]
        columns = np.column_stack([support, np.ones(len(support))])
        penalties = np.full(columns.shape[1], _PENALTY)
        weights = fit_logistic(columns, self.state["rewards"], penalties, offset=support[:, 0])
        self.state["weights"] = weights * (not keep_order or weights[0] > -1)

    def log_odds(self, support: Floats) -> Floats:
        weights = self.state["weights"]
        return np.asarray(support[:, 0] + support @ weights[:-1] + weights[-1])

    def threshold(self, reach: float) -> float:
        """Return the probability above which accepting a label raises the expected F1: half the best expected F1.

        Args:
            reach: the share of the true labels that some expert proposes.
        """
        chances = np.sort(expit(self.log_odds(self.state["support"])))[::-1]
        if not len(chances):
            return 0.5
        halves = np.cumsum(chances) / (np.arange(1, len(chances) + 1) + chances.sum() / reach)
        return float(halves.max(initial=_LEAST_THRESHOLD))
