"""The distribution over a batch's consistent outputs, in which each is as likely as the exponential of its score.

`matching` gives each sample its parts: *jobs*, which are circuits to run, and parts that have to be sampled. All scores
lie in one *flat* array: the concepts', the relations', those of breaking soft constraints, and the *selectors* through
which samples pick the value of a bound. A *place* is an index into it. The *log-partition* is the log of the sum of
exp(score) over a sample's consistent outputs.
"""

from collections.abc import Callable, Iterator
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.inference.batch import ScoreBatch
from regr.inference.plan import GroundingPlan
from regr.inference.probability.layout import FlatLayout
from regr.inference.probability.matching import SampledPart, ShapeMatching
from regr.inference.sheet import Sheet
from regr_solvers import Highs
from regr_solvers.arrays import Bools, Floats, Ints, marks, totals
from regr_solvers.circuits.estimation import ChainEstimate, Effort, Evidence, estimate
from regr_solvers.circuits.evaluation import LARGEST_SCORE, pick_solutions, sum_scores, sum_weights

NO_EFFORT = Effort(0.0, None, inf, Highs())


class Distribution:
    """A batch, matched with the circuits and the samplers that sum it.

    Args:
        effort, may_compile: as for `ShapeMatching`.

    Attributes:
        scores: the flat scores of `layout`, followed by the selectors.
        jobs, sampled, pruned, left_out: those of the matching.
    """

    def __init__(
        self,
        plan: GroundingPlan,
        batch: ScoreBatch,
        effort: Effort = NO_EFFORT,
        may_compile: Callable[[int, int], bool] | None = None,
    ) -> None:
        weights = plan.soft_weights(batch.weights)
        plan.require_observed(batch.observed)
        highest = np.maximum(batch.scores.max(initial=0), batch.pair_scores.max(initial=0))
        if np.isnan(highest):
            sheet = Sheet(plan, batch)
            sheet.scored(sheet.seeds(inf))  # raises the error that names the cell
        self._has_demands = highest == inf
        self.effort = effort
        self.layout = FlatLayout(batch, len(weights))
        matching = ShapeMatching(plan, self.layout, effort, may_compile)
        self.jobs = matching.jobs
        self.sampled = matching.sampled
        self.pruned = matching.pruned
        self.left_out = matching.left_out
        self.scores = self._flat_scores(weights, matching)

    def exact_sums(self, scores: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
        """Run the circuits on some flat scores. Return each sample's log-partition, and each place's probability."""
        log_partitions = np.zeros(self.layout.samples)
        probabilities = np.zeros(len(scores), scores.dtype)
        with np.errstate(over="ignore"):  # the kernel notices, and hands such a copy back
            weights = np.exp(scores, dtype=np.float64)
        for circuit, inputs, copies in self.jobs:
            out_of_range = sum_weights(circuit, inputs, copies, weights, log_partitions, probabilities)
            if len(out_of_range):
                copies = copies._replace(numbers=out_of_range)
                sum_scores(circuit, inputs, copies, scores, log_partitions, probabilities)
        return log_partitions, probabilities

    def estimates(self, seed: int, *, with_partition: bool) -> Iterator[tuple[SampledPart, ChainEstimate]]:
        """Sample each part that has no circuit. All get the same seed, so that a batch changes nothing."""
        for part in self.sampled:
            own = self.scores[part.places].astype(float)
            size = part.problem.size
            scores = totals(part.atoms, np.where(np.isinf(own), 0, own.clip(-LARGEST_SCORE, LARGEST_SCORE)), size)
            evidence = Evidence(scores, marks(part.atoms[own == inf], size), marks(part.atoms[own == -inf], size))
            effort = self.effort
            if effort.tolerance is not None:  # pruning has used up some of it
                effort = effort._replace(tolerance=effort.tolerance - self.pruned.get(part.sample, 0.0))
            yield part, estimate(part.problem, evidence, effort, seed, with_partition=with_partition)

    def demanded_places(self) -> Ints:
        """Return the places of the scores of +inf. A circuit meets as many as it can, so the caller checks them."""
        return np.flatnonzero(self.scores == inf) if self._has_demands else np.zeros(0, np.int64)

    def pick(self, count: int, seed: int, *, minds_ties: bool = True) -> tuple[Bools, Bools]:
        """Return outputs as [count, flat scores], and the samples for which none was found.

        Args:
            seed: -1 for the best output. Any other draws them at random.
            minds_ties: a sample with several best outputs counts as one for which none was found.
        """
        outputs = np.zeros((count, len(self.scores)), bool)
        is_unclear = np.zeros(self.layout.samples, bool)
        # Each circuit needs a seed of its own, or the parts of a sample would not be independent.
        seeds = [seed] * len(self.jobs) if seed < 0 else np.random.SeedSequence(seed).generate_state(len(self.jobs))
        for job, own_seed in zip(self.jobs, seeds, strict=True):
            pick_solutions(*job, self.scores, int(own_seed), outputs, is_unclear, minds_ties)
        if self.sampled:
            random = np.random.default_rng(seed)
            for part, found in self.estimates(seed, with_partition=False):
                draws = found.draws[random.choice(len(found.draws), count, p=found.shares)]
                outputs[:, part.places] = draws[:, part.atoms]
        demanded = self.demanded_places()
        if len(demanded):
            is_unclear[self.layout.samples_of_places()[demanded[~outputs[0, demanded]]]] = True
        return outputs, is_unclear

    def _flat_scores(self, weights: Floats, matching: ShapeMatching) -> NDArray[Any]:
        """Lay all the scores end to end. If only the table of concepts has any, it may be used with no copy."""
        layout = self.layout
        batch = layout.batch
        types = {table.dtype for table in (batch.scores, batch.pair_scores) if table.size} or {batch.scores.dtype}
        dtype = np.float32 if types == {np.dtype(np.float32)} else np.float64
        if layout.size + matching.selector_width == batch.scores.size and batch.scores.flags.writeable:
            return batch.scores.astype(dtype, copy=False).ravel()
        scores = np.empty(layout.size + matching.selector_width, dtype)
        scores[: layout.pairs_start] = batch.scores.ravel()
        scores[layout.pairs_start : layout.soft_start] = batch.pair_scores.ravel()
        scores[layout.soft_start : layout.size].reshape(layout.samples, len(weights))[:] = -weights
        scores[layout.size :] = -inf
        scores[matching.selector_middles] = 0
        return scores
