"""The best consistent graph among scored facts.

Each line becomes one atom, and only those atoms and what they can imply are grounded. No table of entities by concepts
is ever made. Binding and compiling are done once, so that solving under other scores is cheap.

A *line* is one mention of a fact. A *candidate* is a line with a score, and a *trusted* line falls only to other
trusted ones. An *atom* is a distinct fact, and its *key* is that as one integer. To *bind* is to number the lines'
predicates and entities. A line's *fault* says why it does not fit, and is *foreign* if the ontology only lacks its
class or property. In `AtomLines`, `source` is the line's number among all that were given, or -1 for a hidden line that
no file has, and `trust` is 0 for a candidate.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regr.data.probabilities import CERTAIN
from regr.errors import InputError
from regr.facts.binding import FactBinder, require_fit
from regr.facts.checking import contradiction_of
from regr.facts.layout import AtomLines, atom_lines, copies_for_samples, individual_lines, required_lines, sample_column
from regr.facts.problem import FactProblem
from regr.facts.schema import FactSchema
from regr.facts.shapes import asserted_lines, stated_subclasses
from regr.facts.table import CodedColumn, FactTable
from regr.graph import Graph
from regr.graph.syntax import Requirement
from regr.inference import Progress, TimeLimitError
from regr.inference.lazy import LazyProgram
from regr.inference.solving import TimedSolver
from regr.logic.form import Predicate
from regr.logic.grounding import GroundRows
from regr.logic.grounding.chains import ScoreLookup
from regr.logic.grounding.keys import contains
from regr_solvers import Backend, Highs, InfeasibleError, OutOfTimeError
from regr_solvers.arrays import Bools, Floats, Ints

DEFAULT_SCORE = float(np.log(0.9 / 0.1))  # of a candidate that has no confidence
MOST_FOREIGN = 0.5  # the share of the candidates that may be outside the ontology


class FactSolution(NamedTuple):
    """One consistent graph.

    Args:
        holds: for each candidate and then each trusted fact, whether it holds, [lines].
        true: the sorted keys of all true atoms, helpers and implied facts among them.
        gap: how much more the best graph may score. It is 0 unless time ran out.
        scores_of: gives the scores of atoms, by their keys.
        instances: those of chains, such as transitivity, that it took to find it.
    """

    holds: Bools
    true: Ints
    gap: float
    scores_of: ScoreLookup
    instances: list[GroundRows]


class FactDecoder:
    """Facts, bound to an ontology and ready to be decoded.

    Args:
        graph: the ontology. Where many small sets of facts are decoded, a `FactSchema` of it saves indexing it for
            each. That has its own prefixes, requirements and mapping.
        facts: the candidates, if there are any.
        known: trusted facts. They fall only to each other, and as few as can be.
        requirements: further constraints, hard or soft.
        mapping: the class or property for each other name that the facts use.
        base: what a plain name is put after to make its IRI.
        backend: the solver for the parts that need a MIP. By default, HiGHS.
        for_check: the facts are to be checked, and not decoded.

    Attributes:
        tables: the candidates and the trusted facts, as far as they were given.
        samples: the name of each line's sample, or None.
        faults: each line's `LineFault`, or None.
        scores: the log-odds of each candidate, with a default for those that have none, [candidates].
        problem: the rows, the atoms and the constraints.

    Raises:
        InputError: if there are no facts, or most are outside the ontology.
    """

    def __init__(
        self,
        graph: Graph | FactSchema,
        facts: FactTable | None = None,
        known: FactTable | None = None,
        *,
        requirements: Iterable[Requirement] = (),
        mapping: Mapping[str, str] | None = None,
        base: str | None = None,
        backend: Backend | None = None,
        for_check: bool = False,
    ) -> None:
        self.facts = facts
        self.known = known
        self.tables = [table for table in (facts, known) if table is not None]
        if not self.tables:
            raise InputError("There are no facts. Give candidates, known facts or both.")
        self.backend = backend or Highs()
        self.scores = np.zeros(0) if facts is None else _candidate_scores(facts)
        if not isinstance(graph, FactSchema):
            prefixes = {prefix: iri for table in reversed(self.tables) for prefix, iri in table.prefixes.items()}
            self.schema = FactSchema(graph, mapping, prefixes, requirements, for_check=for_check)
        elif requirements or mapping or for_check:
            raise InputError("A FactSchema has its own `requirements`, `mapping` and `for_check`. Give them to it.")
        else:
            self.schema = graph.fresh()
        self.binder = FactBinder(self.schema, self.tables, base)
        self.samples = sample_column(self.tables)
        lines, self.faults = self._bound_lines()
        has_samples = [table.sample is not None for table in self.tables]
        if has_samples == [True, False]:
            lines = self._sharing_known(lines)
        elif has_samples == [False, True]:
            raise InputError("The known facts have a column 'sample', and the candidates have none. Give both one.")
        self.problem = self._problem(lines)

    @cached_property
    def line_count(self) -> int:
        """How many candidates and trusted facts there are."""
        return sum(map(len, self.tables))

    def solve(
        self,
        scores: Floats | None = None,
        *,
        weights: Sequence[float] | None = None,
        unproposed: Mapping[Predicate, float] | None = None,
        time_limit: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> FactSolution:
        """Return the consistent graph that keeps the most trusted facts and, after that, has the greatest score.

        Args:
            scores: log-odds in place of the candidates' own, [candidates]. Those of a repeated fact are added.
            weights: what breaking each soft constraint costs, in their order, in place of their own weights.
            unproposed: by predicate, the log-odds of a fact that no line has, which are otherwise 0. None is positive.
            time_limit: seconds after which to settle for the best consistent graph so far.
            progress: called with a `Progress` about once a second in a long search.

        Raises:
            ContradictionError: if no graph is consistent, not even an empty one.
            TimeLimitError: if time ran out before any consistent graph was found.
        """
        scores = self.scores if scores is None else np.asarray(scores, np.float64)
        if scores.shape != self.scores.shape or not np.isfinite(scores).all():
            raise InputError(f"scores must be {len(self.scores):,} finite log-odds, one for each candidate.")
        solver = TimedSolver(self.backend, time_limit, progress)
        return self._solved(self.problem, self.problem.scoring(scores, weights, unproposed), solver)

    def _solved(self, problem: FactProblem, scores_of: ScoreLookup, solver: TimedSolver) -> FactSolution:
        """Solve a problem under some scores, and say of each given line whether it holds."""
        # Grounding starts from the atoms that want to be true. A lazy program adds a chain's instances as they break.
        seeds = problem.atoms[scores_of(problem.atoms) > 0]
        program = LazyProgram(problem.sheet, seeds, admit=problem.admitting(scores_of))
        try:
            output = program.solve(scores_of, solver)
        except InfeasibleError:
            raise contradiction_of(problem, solver) from None
        except OutOfTimeError:
            raise TimeLimitError("Time ran out before any consistent graph was found. Raise time_limit.") from None
        holds = np.zeros(self.line_count, bool)
        is_shown = problem.lines.source >= 0
        holds[problem.lines.source[is_shown]] = contains(output.true, problem.keys_of_lines[is_shown])
        return FactSolution(holds, output.true, output.gap, scores_of, program.added)

    def _bound_lines(self) -> tuple[AtomLines, CodedColumn]:
        """Return the lines of all the tables that take part, and the fault of every line."""
        parts: list[AtomLines] = []
        faults = []
        start = 0
        for table in self.tables:
            is_trusted = table is self.known and (self.facts is None or bool(parts))
            bound = self.binder.bind(table)
            # A trusted graph may say much that the ontology does not cover, but must say something that it does.
            # So its limit is a share just short of all its lines.
            most_foreign = 1 - 0.5 / max(len(table), 1) if is_trusted else MOST_FOREIGN
            require_fit(table, bound, self.schema, most_foreign=most_foreign)
            trust = _trust(table) if is_trusted else np.zeros(len(table))
            usable = ~bound.has_fault(sparing_foreign=is_trusted)
            parts.append(atom_lines(bound, self.samples.codes[start : start + len(table)], trust, start, usable))
            faults.append(bound.fault)
            start += len(table)
        lines = parts[0] if len(parts) == 1 else parts[0].followed_by(parts[1])
        return lines, CodedColumn.stacked(faults)

    def _sharing_known(self, lines: AtomLines) -> AtomLines:
        """Give each sample the trusted facts, which have no sample. They are repaired first, so that all agree."""
        is_trusted = lines.source >= len(self.scores)
        alone = self._problem(lines.take(is_trusted))
        repair = self._solved(alone, alone.scoring(self.scores), TimedSolver(self.backend))
        # Their own sample has the same parts again, and so the same repair.
        is_kept = is_trusted & (repair.holds[lines.source] == (lines.trust > 0))
        return lines.followed_by(copies_for_samples(lines.take(~is_trusted), lines.take(is_kept), self.binder))

    def _problem(self, lines: AtomLines) -> FactProblem:
        """Return the problem of these lines, with the hidden lines that the ontology's individuals and shapes need."""
        individuals = self.schema.individuals
        lines = lines.followed_by(individual_lines(lines, self.schema, self.binder, individuals))
        lines = lines.followed_by(required_lines(lines, self.schema.required_nodes, self.binder))
        if self.schema.is_closed_world:  # there are SHACL shapes
            axioms = self.schema.snapshot.axioms
            axioms += stated_subclasses(lines, self.scores, self.binder)
            lines = lines.followed_by(asserted_lines(lines, axioms, self.binder))
        return FactProblem(self.schema, self.binder, lines, individuals)


def _trust(table: FactTable) -> Floats:
    """Return 1 for each line that is trusted to be true, and -1 for each that is trusted to be false.

    `holds` comes first: in an output of decoding, a dropped fact still has the confidence that it came with.
    """
    is_denied = np.where(np.isnan(table.holds), table.scores < 0, table.holds == 0)
    return np.where(is_denied, -1.0, 1.0)


def _candidate_scores(table: FactTable) -> Floats:
    """Return each line's log-odds. One that has none is fairly sure of its fact, or of the opposite if it denies it."""
    default = np.where(table.holds == 0, -DEFAULT_SCORE, DEFAULT_SCORE)
    return np.where(np.isnan(table.scores), default, table.scores.clip(-CERTAIN, CERTAIN))
