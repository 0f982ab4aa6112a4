"""The decoder: scores in, the best consistent labels out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Literal, NoReturn, Unpack

import numpy as np

from regr.errors import InputError, RegrError
from regr.graph import Graph
from regr.graph.axioms import Entailed
from regr.inference.batch import Batch
from regr.inference.columns import Columns, Reference
from regr.inference.counterfactual import explain
from regr.inference.diagnosis import Violation, contradiction, violations
from regr.inference.errors import TimeLimitError
from regr.inference.explanation import Explanation
from regr.inference.optimum import decode, decode_plainly, write
from regr.inference.plan import Plan
from regr.inference.ranking import best_outputs
from regr.inference.reading import Array, Context, as_scores, like, read_batch, read_rows
from regr.inference.sheet import Sheet
from regr.logic import compile_graph
from regr.logic.form import Predicate, Source, being, observed_names
from regr.logic.ontology import why_entailed
from regr.logic.relevance import predicates_of
from regr_solvers import Backend, Highs, InfeasibleError, OutOfTimeError, SolverError
from regr_solvers.highs import lp_text

MOST_PLANS = 32


@dataclass(frozen=True)
class Decoded:
    """A consistent output.

    Attributes:
        labels, pair_labels: booleans of the shapes of `scores` and `pair_scores`.
        gap: how much more than this the best output may score. It is 0 unless time ran out.
    """

    labels: Array
    pair_labels: Array
    gap: float = 0.0

    @property
    def status(self) -> Literal["optimal", "feasible"]:
        return "feasible" if self.gap else "optimal"


class Decoder:
    """Finds the labels with the greatest sum of scores among those that satisfy a graph's constraints.

    It reads the graph once, when it is made. It can be pickled, and called from several threads at once.

    Args:
        concepts, relations: the columns of `scores` and `pair_scores`, as names, IRIs or objects. By default, all.
        backend: the solver for the parts that need a MIP. By default, HiGHS.
        plain: skip every shortcut, and give the back end each sample's textbook ILP. This is for cross-checks.

    Attributes:
        reads: the names of the observed properties that the constraints read.
        structure: the IRIs of the containment and argument relations that they follow.
    """

    def __init__(
        self,
        graph: Graph,
        concepts: Iterable[Reference] | None = None,
        relations: Iterable[Reference] | None = None,
        *,
        backend: Backend | None = None,
        plain: bool = False,
    ) -> None:
        self._columns = columns = Columns(graph, concepts, relations)
        self._snapshot = graph.snapshot()
        self._about = {predicate.name for predicate in (*columns.concepts, *columns.relations, *columns.structure)}
        self._theory = theory = compile_graph(self._snapshot, self._about)
        columns.know(theory.individuals)
        self._backend, self._plain = backend or Highs(), plain
        self._plans: dict[tuple[frozenset[Predicate], bool, bool], Plan] = {}
        self.reads = observed_names(theory.constraints)
        followed = self._columns.structure and self._columns.structure.intersection(predicates_of(theory.constraints))
        self.structure = frozenset(predicate.name for predicate in followed)

    def __call__(
        self,
        scores: Array,
        pairs: Array = None,
        pair_scores: Array = None,
        samples: Array = None,
        *,
        time_limit: float | None = None,
        **context: Unpack[Context],
    ) -> Decoded:
        """Decode a batch.

        Args:
            scores: log-odds, [individuals, concepts]. An infinite score fixes its atom.
            pairs: row numbers, [pairs, 2].
            pair_scores: log-odds, [pairs, relations].
            samples: each row's sample, [individuals]. By default, rows that pairs link form one.
            time_limit: seconds after which to settle for the best consistent output so far.

        Raises:
            ContradictionError: if no output is consistent.
        """
        if time_limit is not None and not time_limit >= 0:
            raise InputError(f"time_limit is a number of seconds, not {time_limit}.")
        deadline = inf if time_limit is None else monotonic() + time_limit
        batch = read_batch(self._columns, scores, pairs, pair_scores, samples, context)
        plan, method = self._plan(batch, literal=self._plain), decode_plainly if self._plain else decode
        labels, pair_labels = batch.blank()
        gap = 0.0
        for chunk in batch.chunks(plan.grounder):
            tables = (labels, pair_labels) if chunk is batch else chunk.blank()
            try:
                gap += method(Sheet(plan, chunk), self._backend, deadline, *tables)
            except SolverError as error:
                self._fail(error, chunk)
            if chunk is not batch:
                labels[chunk.row_numbers], pair_labels[chunk.pair_numbers] = tables
        return Decoded(like(scores, labels), like(scores, pair_labels), gap)

    def best(
        self,
        k: int,
        scores: Array,
        pairs: Array = None,
        pair_scores: Array = None,
        samples: Array = None,
        **context: Unpack[Context],
    ) -> list[Decoded]:
        """Return the `k` best outputs for all the rows together, best first, or all if there are fewer."""
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k is the number of outputs, 1 or more, not {k!r}.")
        sheet = self._whole(read_batch(self._columns, scores, pairs, pair_scores, samples, context))
        try:
            scored, outputs = best_outputs(sheet, k, self._backend)
        except SolverError as error:
            self._fail(error, sheet.batch)
        ranked = []
        for values in outputs:
            tables = sheet.batch.blank()
            write(scored, values, *tables)
            ranked.append(Decoded(*(like(scores, table) for table in tables)))
        return ranked

    def why(
        self,
        concept: Reference,
        rows: int | tuple[int, ...],
        scores: Array,
        pairs: Array = None,
        pair_scores: Array = None,
        samples: Array = None,
        **context: Unpack[Context],
    ) -> Explanation:
        """Explain why a column holds of a row or a candidate pair in the best output, or why it does not."""
        batch = read_batch(self._columns, scores, pairs, pair_scores, samples, context)
        predicate = self._columns.column(concept, np.size(rows))
        (atom,) = read_rows([rows], "rows", predicate.arity, batch.size)
        if predicate.arity == 2 and not (batch.pairs == atom).all(axis=1).any():
            raise InputError(f"The pair {tuple(atom.tolist())} is no candidate, so nothing scores it.")
        sample = batch.sample_of(atom[0])
        plans = self._plan(batch, literal=False), self._whole(sample).plan
        try:
            return explain(*plans, sample, predicate, sample.own(atom), self._backend)
        except SolverError as error:
            self._fail(error, sample)

    def proof(self, source: Source) -> list[str]:
        """Return the stated axioms behind a source. For an entailed one, finding a minimal set takes a reasoner."""
        snapshot = self._snapshot
        stated = why_entailed(source, snapshot.axioms, snapshot.ontology) if isinstance(source, Entailed) else []
        return [self._columns.text(each) for each in stated or [source]]

    def check(
        self,
        labels: Array,
        pairs: Array = None,
        pair_labels: Array = None,
        samples: Array = None,
        **context: Unpack[Context],
    ) -> list[Violation]:
        """Return the instances of hard constraints that any labels break. A label of NaN is unknown."""
        pair_scores = None if pair_labels is None else as_scores(pair_labels, "pair_labels")
        batch = read_batch(self._columns, as_scores(labels, "labels"), pairs, pair_scores, samples, context)
        plan = self._plan(batch, literal=True)
        chunks = batch.chunks(plan.grounder)
        return [violation for chunk in chunks for violation in violations(Sheet(plan, chunk), self._backend)]

    def export(
        self,
        path: str | PathLike[str],
        scores: Array,
        pairs: Array = None,
        pair_scores: Array = None,
        samples: Array = None,
        **context: Unpack[Context],
    ) -> None:
        """Write the textbook ILP for these rows as an `.lp` file."""
        sheet = self._whole(read_batch(self._columns, scores, pairs, pair_scores, samples, context))
        ground = sheet.plan.grounder.ground(sheet.seeds(-inf), sheet)
        program = ground.program._replace(scores=sheet.scored(ground.atoms).scores)
        names = [
            f"x{atom}_{re.sub(r'[^A-Za-z0-9]+', '_', sheet.describe(key)).strip('_')[-100:]}"
            for atom, key in enumerate(ground.atoms)
        ]
        Path(path).write_text(lp_text(program, names), encoding="ascii")

    def _plan(self, batch: Batch, *, literal: bool) -> Plan:
        stated, paired = frozenset((*batch.true, *batch.false)), len(batch.pairs) > 0
        if any(map(self._columns.is_helper, stated)):  # one plan, whichever individuals a batch names
            stated = stated.union(map(being, self._columns.individuals))
        plan = self._plans.get((stated, paired, literal))
        if plan is None:
            if len(self._plans) >= MOST_PLANS:
                self._plans.clear()
            about = {predicate.name for predicate in stated} - self._about
            if any(map(self._columns.is_helper, stated)):
                about |= self._columns.individuals
            theory = compile_graph(self._snapshot, self._about | about) if about else self._theory
            plan = Plan(theory, self._columns, stated, paired=paired, literal=literal)
            self._plans[stated, paired, literal] = plan
        return plan

    def _whole(self, batch: Batch) -> Sheet:
        plan = self._plan(batch, literal=True)
        if batch.size > plan.keys.most_rows:
            raise InputError(f"There are {batch.size} rows. With these constraints the limit is {plan.keys.most_rows}.")
        return Sheet(plan, batch)

    def _fail(self, error: SolverError, batch: Batch) -> NoReturn:
        if isinstance(error, InfeasibleError):
            raise contradiction(self._whole(batch), self._backend) from None
        if isinstance(error, OutOfTimeError):
            raise TimeLimitError("Time ran out before any consistent output was found. Raise time_limit.") from None
        raise RegrError(f"Decoding failed. {error}") from error
