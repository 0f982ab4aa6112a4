"""Finding the experts that repeat another, so that one opinion is not counted twice."""

import numpy as np

from regr.experts.advice import NOTHING, Advice, Arrays, Bools, Outcome

_TOLERANCE = 0.05  # the share of their mistakes that copies may make differently
_HALF_LIFE = 1000  # candidates


class Copies:
    """Two experts are copies if they make the same mistakes. Being right together is no sign of it."""

    def __init__(self, experts: int) -> None:
        self.state: Arrays = {name: np.zeros((experts, experts)) for name in ("met", "mistaken", "different")}

    def update(self, advice: Advice, outcome: Outcome) -> None:
        labels, wrong = advice.actions > NOTHING, outcome.rewards < 0.5
        met = advice.both & (labels[:, :, None] | labels[:, None, :])
        mistaken = met & (wrong[:, :, None] | wrong[:, None, :])
        fading = 0.5 ** (np.arange(len(advice), -1, -1) / _HALF_LIFE)
        for name, rows in (("met", met), ("mistaken", mistaken), ("different", met & ~advice.agree)):
            self.state[name] = fading[0] * self.state[name] + np.einsum("n,nij->ij", fading[1:], rows)

    @property
    def of_earlier(self) -> Bools:
        """Whether each expert copies each one before it, [experts, experts]."""
        alike = (self.state["met"] > 0) & (self.state["different"] <= _TOLERANCE * self.state["mistaken"])
        return np.tril(alike, -1)

    def merged(self, advice: Advice) -> Advice:
        """Silence each copy where it says what its original says. Where it differs, it is heard."""
        return advice.without(np.asarray((advice.agree & self.of_earlier).any(axis=2)))
