"""A distribution's log-partitions and probabilities, with how far off each may be.

A distribution sums exactly by circuits where it can. Otherwise it *prunes* a sample's unlikeliest atoms, or *samples* a
part of it. A *place* is an index into the flat array of all scores, where a sample's *soft line* has those of breaking
its soft constraints. A sampled part has the atom of each of its `places`. Its estimate has some `draws`,
[draws, atoms], and their `shares` of the weight.
"""

import warnings
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.inference.probability.distribution import Distribution
from regr.inference.probability.matching import SampledPart
from regr.inference.probability.results import ApproximationWarning, Method
from regr_solvers import InfeasibleError
from regr_solvers.arrays import Floats
from regr_solvers.circuits.estimation import ChainEstimate


@dataclass
class Approximations:
    """What sampling adds to the circuits' sums, and the errors of both it and pruning.

    Attributes:
        estimates: of the parts that were sampled.
        log_partitions: those parts' share of each sample's, [samples].
        log_partition_errors: [samples].
    """

    distribution: Distribution
    log_partitions: Floats
    log_partition_errors: Floats
    estimates: list[tuple[SampledPart, ChainEstimate]] = field(default_factory=list)

    @staticmethod
    def of(distribution: Distribution, seed: int, *, with_partition: bool) -> "Approximations":
        """Sample each part that has no circuit, and add up each sample's errors."""
        samples = distribution.layout.samples
        found = Approximations(distribution, np.zeros(samples), np.zeros(samples))
        for sample, bound in distribution.pruned.items():
            found.log_partition_errors[sample] = bound
        for part, estimate in distribution.estimates(seed, with_partition=with_partition):
            found.estimates.append((part, estimate))
            found.log_partitions[part.sample] += estimate.log_partition
            found.log_partition_errors[part.sample] += estimate.log_partition_error
        return found

    @property
    def method(self) -> Method:
        if any(estimate.errors.any() for _, estimate in self.estimates):
            return "sampling"
        return "pruning" if self.distribution.pruned else "exact"

    def probabilities(self) -> Floats:
        """Return the sampled places' probabilities, and 0 at the others. A soft line has the expected counts."""
        flat = np.zeros(len(self.distribution.scores))
        for part, estimate in self.estimates:
            np.add.at(flat, part.places, estimate.probabilities[part.atoms])
        return flat

    def errors(self) -> Floats:
        """Return how far off the probability of each of the layout's places may be."""
        layout = self.distribution.layout
        errors = np.zeros(layout.size)
        if self.distribution.pruned:
            bounds = np.zeros(layout.samples)
            bounds[list(self.distribution.pruned)] = list(self.distribution.pruned.values())
            errors += bounds[layout.samples_of_places()]
        for part, estimate in self.estimates:
            errors[part.places] += estimate.errors[part.atoms]
        return errors

    def covariances(self, direction: Floats) -> Floats:
        """Return how the sampled probabilities change as the flat scores move in a direction.

        That is each atom's covariance with the draws' score along the direction.
        """
        flat = np.zeros(len(direction))
        for part, estimate in self.estimates:
            draws = estimate.draws[:, part.atoms]
            along = draws @ direction[part.places]
            deviations = along - estimate.shares @ along
            np.add.at(flat, part.places, (estimate.shares * deviations) @ draws)
        return flat


def require_consistent(distribution: Distribution, log_partitions: Any, probabilities: Any) -> None:
    """Raise InfeasibleError if a sample has no output, or none with all the atoms that infinite scores demand."""
    if (log_partitions == -inf).any():
        raise InfeasibleError
    # Demands that contradict each other share the loss, so each may stay likely. Together they lack 1 or more.
    demanded = distribution.demanded_places()
    if len(demanded) and (1 - probabilities[demanded]).sum() > 0.5:
        raise InfeasibleError


def warn_of_errors(errors: NDArray[Any], tolerance: float | None, what: str) -> None:
    """Warn if an approximation did not reach the tolerance, if there is one."""
    worst = errors.max(initial=0)
    if tolerance is not None and worst > tolerance:
        warnings.warn(
            f"These constraints are too tangled for exact sums, and sampling stopped with {what} that may be off by "
            f"{worst:.2g}, where the tolerance is {tolerance:g}. Give more draws=, or a greater tolerance=.",
            ApproximationWarning,
            stacklevel=4,
        )
