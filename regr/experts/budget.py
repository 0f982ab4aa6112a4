"""Choosing whom to ask."""

import numpy as np

from regr.experts.advice import Arrays, Bools, Floats

_HALF_LIFE = 500  # episodes
_LEAST_EXPLORATION = 0.05


class Planner:
    """Keeps each expert's record, and spends an input's budget on the best experts that it covers.

    While learning, some inputs get a random team instead: all at first, then a share that falls as one over their
    number, and never less than one in twenty. So every expert keeps a known least chance of being asked.
    """

    def __init__(self, costs: Floats, budget: float | None, seed: int) -> None:
        self.costs, self.budget, self.seed = costs, budget, seed
        self.state: Arrays = {name: np.zeros(len(costs)) for name in ("right", "given", "wanted", "asked", "answered")}
        self.state |= {"found": np.zeros(2), "explored": np.zeros(1, dtype=np.int64)}
        if budget is not None:
            self._random_chances = self._fill(np.random.default_rng(0).random((4096, len(costs)))).mean(axis=0)

    @property
    def f1(self) -> Floats:
        """Each expert's F1 on the inputs that it was asked about, starting from a half."""
        return np.asarray((2 * self.state["right"] + 1) / (self.state["given"] + self.state["wanted"] + 2))

    @property
    def availability(self) -> Floats:
        """The share of its inputs on which each expert answered."""
        return np.asarray((self.state["answered"] + 1) / (self.state["asked"] + 1))

    @property
    def reach(self) -> float:
        """The share of the true labels that some expert proposed."""
        found, wanted = self.state["found"]
        return float((found + 1) / (wanted + 1))

    def choose(self, merits: Floats, *, explore: bool) -> tuple[Bools, Floats]:
        """Return who is asked about each input, and the chance that each had of it, both [inputs, experts]."""
        if self.budget is None:
            return np.ones(merits.shape, dtype=bool), np.ones(merits.shape)
        best = self._fill(merits)
        if not explore:
            return best, np.ones(merits.shape)
        before = int(self.state["explored"][0])
        self.state["explored"] = self.state["explored"] + len(merits)
        trials = 3 / self._random_chances.min()  # inputs that it takes to try each expert three times
        rates = np.clip(trials / np.arange(before + 1, before + 1 + len(merits)), _LEAST_EXPLORATION, 1)[:, None]
        random = np.random.default_rng([self.seed, before])
        teams = np.where(random.random(rates.shape) < rates, self._fill(random.random(merits.shape)), best)
        return teams, rates * self._random_chances + (1 - rates) * best

    def update(self, **tallies: Floats) -> None:
        """Add what came of some inputs, [inputs, ...] for each of the tallies in `state`."""
        for name, rows in tallies.items():
            fading = 0.5 ** (np.arange(len(rows), -1, -1) / _HALF_LIFE)
            self.state[name] = fading[0] * self.state[name] + fading[1:] @ rows

    def _fill(self, merits: Floats) -> Bools:
        """Take experts in the order of their merit, passing over those that what is left does not pay for."""
        inputs, left = np.arange(len(merits)), np.full(len(merits), self.budget, dtype=float)
        teams = np.zeros(merits.shape, dtype=bool)
        for experts in np.argsort(-merits, axis=1, kind="stable").T:
            teams[inputs, experts] = taken = self.costs[experts] <= left + 1e-9
            left -= taken * self.costs[experts]
        return teams
