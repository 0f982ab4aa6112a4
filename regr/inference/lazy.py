"""A sheet's 0-1 program, to which instances of chains are added as answers break them.

A *chain* is a constraint such as transitivity, with too many instances to list. `regr.logic.grounding.chains` tells
which of them an answer needs. Here they are kept from one round of solving to the next.

A *sheet* is a batch seen as atoms, and its `leaders` give each row's sample. An answer's *closure* is all that it
implies under the chains. A `Completion` has the instances that are `missing` from the program, or else the atoms that
are `implied` at no cost. An instance's `anchor` is a row of its sample. The *quota* is how many faults of one kind are
traced in a round.
"""

from __future__ import annotations

from copy import copy
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from regr.inference.sheet import Sheet
from regr.inference.solving import TimedSolver
from regr.logic.grounding import Completion, Ground, GroundRows, complete
from regr.logic.grounding.chains import MOST_ATOMS, MOST_ROWS_JOINED, ScoreLookup, samples_of
from regr.logic.grounding.implications import AtomFilter
from regr_solvers import BinaryProgram, LinearRows, OutOfTimeError, solve
from regr_solvers.arrays import NO_INTS, Bools, Ints, sorted_set, totals
from regr_solvers.greedy import greedy

SMALL_SAMPLE = 32  # rows, up to which all the chains of a sample can be grounded at once
CROWDED_SHARE = 1 / 3  # of a sample's pairs
# After the call's own time limit, kept within these bounds, the worst pairs of a large sample are left unconsidered.
LEAST_GREEDY_SECONDS = 1
MOST_GREEDY_SECONDS = 10


class ConsistentOutput(NamedTuple):
    """An output that satisfies every constraint.

    Attributes:
        true: the sorted keys of its true atoms.
        value: the sum of their finite scores.
        gap: how much more the best output may score.
    """

    true: Ints
    value: float
    gap: float = 0.0


class LazyProgram:
    """The part of a sheet's program that has been grounded so far.

    Args:
        sheet: the batch and its constraints.
        seeds: the sorted keys of the atoms to ground from.
        grounds_small_samples: ground all the chains of every small sample, and not only of the crowded ones.
        admit: picks out the atoms that may be true.

    Attributes:
        added: the instances of chains that answers have needed.
        cuts: further linear rows, over keys that have been grounded, which `solve` obeys. They may span samples.
        active: the rows of the samples that are still being worked on, if not all, [rows].
    """

    def __init__(
        self, sheet: Sheet, seeds: Ints, *, grounds_small_samples: bool = False, admit: AtomFilter | None = None
    ) -> None:
        self.sheet = sheet
        self.added: list[GroundRows] = []
        self.cuts: list[LinearRows] = []
        self.active: Bools | None = None
        self._grounder = sheet.plan.grounder
        self._seeds = seeds
        self._grounds_small_samples = grounds_small_samples
        self._admit = admit
        self._eager: Bools | None = None  # the rows of the samples whose chains the last grounding had in full
        self._quota = 1

    @property
    def has_all_chains(self) -> bool:
        """Whether the last grounding left no chain out."""
        if not self._grounder.chains:
            return True
        if self._eager is None:
            return False
        return bool(self._eager.all() if self.active is None else self._eager[self.active].all())

    def copy(self) -> LazyProgram:
        """Return a program for the same active samples, with no instances added yet."""
        other = copy(self)
        other.added = []
        return other

    def ground(self) -> Ground:
        """Ground the active samples, with the instances added so far."""
        sheet = self.sheet
        seeds = self._seeds
        if self.added:
            added_atoms = self._added_atoms()
            if self._admit is not None:
                added_atoms = self._admit(added_atoms)
            seeds = sorted_set(np.concatenate((seeds, added_atoms)))
        if self.active is not None:
            seeds = sheet.in_rows(seeds, self.active)
        if self._grounder.chains:
            self._eager = self._eager_rows(seeds)

        added = self.added
        if self.active is not None:
            added = [instances.subset(self.active[instances.anchor]) for instances in added]
        if self._eager is not None:  # there they would be grounded twice
            added = [instances.subset(~self._eager[instances.anchor]) for instances in added]
        return self._grounder.ground(
            seeds, sheet, all_chains=False, eager=self._eager, added=added, active=self.active, admit=self._admit
        )

    def complete(self, true: Ints, scores_of: ScoreLookup) -> Completion:
        """Close an answer to the last grounding under the chains, and add the instances that it turns out to need."""
        if self.has_all_chains:
            return Completion([], NO_INTS)
        if self._eager is not None:
            true = self.sheet.in_rows(true, ~self._eager)
        completion = complete(self._grounder, true, self.sheet, scores_of, self._quota, self._added_atoms())
        self.added += completion.missing
        # Few instances keep the program small, and are usually enough. Where they are not, doubling bounds the rounds.
        self._quota = min(2 * self._quota, MOST_ATOMS)
        return completion

    def solve(
        self, scores_of: ScoreLookup, solver: TimedSolver, closure_scores_of: ScoreLookup | None = None
    ) -> ConsistentOutput:
        """Return the best output of all the active samples together, or else a greedy one once time is out.

        Args:
            scores_of: gives the atoms' scores.
            solver: solves each round.
            closure_scores_of: other scores, to tell which atoms a closure may add.

        Raises:
            InfeasibleError: if there is no output. The instances that show it have then been added.
        """
        ceiling = inf  # each round's program lacks some constraints, so no output scores more than its optimum
        is_hurried = False
        while True:
            ground = self.ground()
            program = self._with_cuts(ground)._replace(scores=scores_of(ground.atoms))
            if is_hurried:
                values = _greedy_values(program, solver)
            else:
                values, gap = solver.solve(program, None if self.has_all_chains else lambda: -inf)
                ceiling = program.value(values) + gap
            answer = ground.atoms[values]
            missing, implied = self.complete(answer, closure_scores_of or scores_of)
            if not missing:
                value = program.value(values)
                return ConsistentOutput(np.sort(np.concatenate((answer, implied))), value, max(ceiling - value, 0.0))
            is_hurried = solver.is_out_of_time
            solver.report(lambda: inf)

    def greedy(self, scores_of: ScoreLookup, solver: TimedSolver) -> Ints:
        """Return the sorted true atoms of the output that keeps facts one by one, best first, where they fit.

        Each round is greedy under the instances so far. A fact that those refuse is rightly refused, and once the
        kept facts need no more instances, they were all rightly kept.
        """
        all_seeds = self._seeds
        seconds = min(max(solver.time_limit, LEAST_GREEDY_SECONDS), MOST_GREEDY_SECONDS)
        give_up_at = monotonic() + seconds
        true = None
        for seeds in self._growing_seeds(scores_of):
            self._seeds = seeds
            found = self._greedy_rounds(scores_of, solver, inf if true is None else give_up_at)
            if found is None:
                break
            true = found
        self._seeds = all_seeds
        assert true is not None
        return true

    def _growing_seeds(self, scores_of: ScoreLookup) -> list[Ints]:
        """Return the seeds, after smaller sets of them if large samples want several pairs for each of their rows.

        Where those pairs are mostly noise, even the greedy output can take minutes. So it is found first for the best
        pairs alone, then for twice as many, and so on, and there is always an output to settle for.
        """
        sheet = self.sheet
        seeds = self._seeds
        in_large_sample = np.bincount(sheet.leaders)[sheet.leaders] > MOST_ROWS_JOINED
        scores = scores_of(seeds)
        is_pair = sheet.plan.is_binary[seeds & sheet.keys.low_mask]
        can_wait = is_pair & in_large_sample[sheet.keys.row(seeds, 0)] & (scores < inf)
        best_first = seeds[can_wait][np.argsort(-scores[can_wait], kind="stable")]
        stages = []
        count = 2 * np.count_nonzero(in_large_sample)
        while 2 * count < len(best_first):
            stages.append(np.sort(np.concatenate((seeds[~can_wait], best_first[:count]))))
            count *= 2
        return [*stages, seeds]

    def _greedy_rounds(self, scores_of: ScoreLookup, solver: TimedSolver, give_up_at: float) -> Ints | None:
        """Return the greedy output of the present seeds, or None if it is not found by that `time.monotonic`."""
        active_before = self.active
        finished = []
        while monotonic() < give_up_at:
            ground = self.ground()
            program = ground.program._replace(scores=scores_of(ground.atoms))
            answer = ground.atoms[_greedy_values(program, solver)]
            missing, implied = self.complete(answer, scores_of)
            finished.append(implied)
            if not missing:
                self.active = active_before
                return np.sort(np.concatenate([answer, *finished]))
            self.active = samples_of(missing, self.sheet)
            finished.append(self.sheet.in_rows(answer, ~self.active))
        self.active = active_before
        return None

    def _added_atoms(self) -> Ints:
        """Return the sorted keys of the atoms in the added instances."""
        if not self.added:
            return NO_INTS
        return sorted_set(np.concatenate([instances.rows.atom for instances in self.added]))

    def _with_cuts(self, ground: Ground) -> BinaryProgram:
        """Return the ground program with the cuts, whose keys become positions among its atoms."""
        if not self.cuts:
            return ground.program
        cuts = [cut._replace(atom=ground.atoms.searchsorted(cut.atom)) for cut in self.cuts]
        return ground.program._replace(rows=LinearRows.stacked([ground.program.rows, *cuts]))

    def _eager_rows(self, seeds: Ints) -> Bools | None:
        """Mark the rows of the samples whose chains are better grounded at once.

        A small sample is *crowded* if a third of its pairs want a relation, as an untrained model has it. Nearly all
        its chains would be needed in the end, at the price of a MIP for each round of adding some.
        """
        leaders = self.sheet.leaders
        keys = self.sheet.keys
        rows = np.bincount(leaders, minlength=len(leaders))  # of each sample, at its first row
        is_eager = rows <= SMALL_SAMPLE
        if not self._grounds_small_samples:
            is_binary = self.sheet.plan.is_binary[seeds & keys.low_mask]
            wanted_pairs = totals(leaders[keys.row(seeds, 0)], is_binary, len(leaders))
            is_eager &= wanted_pairs > CROWDED_SHARE * rows**2
        eager: Bools = is_eager[leaders]
        return eager if eager.any() else None


def _greedy_values(program: BinaryProgram, solver: TimedSolver) -> Bools:
    """Return a greedy assignment. Where atoms are forced to be true there may be none, and the solver is asked."""
    values = program.scores > 0
    if program.allows(values):
        return values
    chosen = greedy(*program.textbook())
    if chosen is not None:
        return chosen
    if solver.deadline == inf:  # only a report of progress wants it, and that must not wait for a MIP
        raise OutOfTimeError
    return solve(program, solver.backend, solver.deadline).values
