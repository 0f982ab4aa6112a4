"""A hinge-loss Markov random field (Bach et al. 2017) whose ground rules each touch one or two variables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from regr.experts.advice import Floats, Ints


@dataclass(frozen=True)
class HingeField:
    """Ground rules over `size` variables in [0, 1].

    A ground rule's distance from satisfaction is max(offset + x[body] - x[head], 0), and it costs the square of that
    times the weight of its rule. The index `size` stands for the constant 0, for a side without a variable.
    """

    size: int
    rules: Ints
    bodies: Ints
    heads: Ints
    offsets: Floats

    @classmethod
    def of(cls, size: int, parts: Sequence[tuple[Ints | int, Ints | int, Ints | int, Floats]]) -> "HingeField":
        """Gather (rules, bodies, heads, offsets) that broadcast, leaving out those that always hold."""
        kept = []
        for part in parts:
            rules, bodies, heads, offsets = np.broadcast_arrays(*part)
            binds = offsets + (bodies != size) > 1e-6
            kept.append((rules[binds], bodies[binds], heads[binds], offsets[binds]))
        return cls(size, *map(np.concatenate, zip(*kept, strict=True)))

    def distances(self, values: Floats) -> Floats:
        padded = np.append(values, 0)
        return np.asarray(np.maximum(self.offsets + padded[self.bodies] - padded[self.heads], 0))

    def potentials(self, values: Floats, rules: int) -> Floats:
        """Return each rule's sum of squared distances."""
        return np.bincount(self.rules, self.distances(values) ** 2, rules).astype(float)

    def most_probable(self, weights: Floats, start: Floats | None = None, *, tolerance: float = 1e-4) -> Floats:
        """Return the values of least cost. The problem is convex and smooth, so a local method finds them."""
        costs = weights[self.rules]
        scale = np.sqrt(self._gather(costs, +1) + 1e-12)  # evens out the curvature, which saves most iterations

        def objective(scaled: Floats) -> tuple[float, Floats]:
            distances = self.distances(scaled / scale)
            pulls = costs * distances
            return float(pulls @ distances), 2 * self._gather(pulls, -1) / scale

        first = scale * (0.5 if start is None else start)
        options = {"gtol": tolerance, "ftol": 0.0, "maxcor": 5}
        found = minimize(objective, first, jac=True, method="L-BFGS-B", bounds=Bounds(0, scale), options=options)  # type: ignore[call-overload]
        return np.asarray(np.clip(found.x / scale, 0, 1))

    def learn(self, weights: Floats, truth: Floats, steps: int, rate: float) -> Floats:
        """Return rule weights by the voted perceptron: the mean of the weights after each step.

        A step compares each rule's potential in the most probable state with that in the true state. It multiplies,
        and the sum is then restored, since only the ratios matter and plain steps would drive them all to 0.
        """
        wanted, total = self.potentials(truth, len(weights)), weights.sum()
        values, summed = None, np.zeros(len(weights))
        for _ in range(steps):
            values = self.most_probable(weights, values, tolerance=1e-2)
            reached = self.potentials(values, len(weights))
            weights = weights * np.exp(rate * (reached - wanted) / (reached + wanted + 1e-9))
            weights *= total / weights.sum()
            summed += weights
        return summed / steps

    def _gather(self, amounts: Floats, head_sign: int) -> Floats:
        bodies, heads = (np.bincount(ends, amounts, self.size + 1)[:-1] for ends in (self.bodies, self.heads))
        return np.asarray(bodies + head_sign * heads)
