"""What can be prepared once for all batches that score and state the same predicates.

A *closed* predicate is false wherever it is neither scored nor stated. The theory's *costs* are those of the helpers
that pay for breaking soft constraints.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.inference.columns import Columns
from regr.logic import Theory
from regr.logic.form import Constraint, Predicate, observed_names
from regr.logic.grounding import Grounder
from regr.logic.relevance import goals_of, predicates_of, relevant
from regr.logic.spanning import spanning_constraint
from regr_solvers.arrays import Floats


class GroundingPlan:
    """A grounder for the constraints that matter, and the tables between its predicates and the columns.

    Args:
        theory: the compiled graph.
        columns: what the decoder scores.
        stated: the predicates of which the batches give facts.
        paired: whether the batches have candidate pairs. If not, no relation is scored.
        literal: keep every constraint as it was written, so that each instance can name its source.

    Attributes:
        reads: the observed properties that the constraints read.
        spanning: a constraint that relates rows which no relation need link, if there is one.
        concept_numbers, relation_numbers: the number of each column's predicate, as keys have it.
        is_concept, is_relation, is_binary: by a predicate's number, whether it is such a column, or takes two rows.
        column: by a predicate's number, its column among the concepts or the relations, or -1.
        default: by a predicate's number, the score of an atom that has no cell.
        circuits: what `regr.inference.probability` has compiled and timed so far. It is not pickled.
        implication_order: what `regr.inference.coherence` has sorted, if the constraints are a plain hierarchy.
        row_program: what it has prepared, if they are a hierarchy with exclusions.
    """

    def __init__(
        self, theory: Theory, columns: Columns, stated: Iterable[Predicate], *, paired: bool, literal: bool
    ) -> None:
        self.theory = theory
        self.columns = columns
        self.stated = sorted(stated)
        self.circuits: dict[Hashable, Any] = {}
        self.implication_order: Any = None
        self.row_program: Any = None

        relations = columns.relations if paired else []
        given = [*columns.concepts, *relations, *self.stated]
        constraints = relevant(theory, {*given, *columns.structure})
        self._require_structure(constraints, given)
        self._require_closed_relations()
        self.reads = observed_names(constraints)
        self.spanning = spanning_constraint(constraints, theory.closed, theory.individuals)
        self.grounder = Grounder(constraints, given, literal=literal, costly=theory.costs)
        self.keys = self.grounder.keys

        predicates = self.keys.predicates
        self.concept_numbers = np.array([self.keys.number[predicate] for predicate in columns.concepts], np.int64)
        self.relation_numbers = np.array([self.keys.number[predicate] for predicate in relations], np.int64)
        self.column = np.full(len(predicates), -1)
        self.column[self.concept_numbers] = np.arange(len(self.concept_numbers))
        self.column[self.relation_numbers] = np.arange(len(self.relation_numbers))
        self.is_binary = np.array([predicate.arity == 2 for predicate in predicates], bool)
        self.is_concept = (self.column >= 0) & ~self.is_binary
        self.is_relation = (self.column >= 0) & self.is_binary
        self.default = np.array([self._default_score(predicate) for predicate in predicates])

    def require_observed(self, given: Iterable[str]) -> None:
        """Raise unless these observed properties include all that the constraints read."""
        if unread := self.reads.difference(given):
            name = min(unread)
            raise InputError(f"A constraint reads {name!r}: give it as observed={{{name!r}: values}}.")

    def soft_weights(self, given: Floats | None) -> Floats:
        """Return the weights of the soft constraints: those that a batch gives, or else the declared ones."""
        costs = self.theory.costs
        if given is None:
            return np.fromiter(costs.values(), float, len(costs))
        if len(given) != len(costs):
            raise InputError(f"weights has {len(given)} numbers, but there are {len(costs)} soft constraints.")
        return given

    def default_scores(self, weights: Floats | None) -> Floats:
        """Return `default`, with these weights of the soft constraints if any are given."""
        if weights is None:
            return self.default
        scores = self.default.copy()
        for predicate, weight in zip(self.theory.costs, self.soft_weights(weights), strict=True):
            if predicate in self.keys.number:
                scores[self.keys.number[predicate]] = -weight
        return scores

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"circuits": {}}

    def _default_score(self, predicate: Predicate) -> float:
        """Return the score of an atom with no cell: -inf if it is closed, and otherwise minus its cost, if any."""
        if predicate in self.theory.closed:
            return -np.inf
        return -self.theory.costs.get(predicate, 0.0)

    def _require_structure(self, constraints: list[Constraint], given: list[Predicate]) -> None:
        """Containment and arguments are never predicted, so a constraint that follows them needs them as facts."""
        missing = self.columns.structure.intersection(predicates_of(constraints)).difference(given)
        if missing:
            name = self.columns.name(min(missing))
            raise InputError(f"A constraint follows {name}: say which rows it joins, as true={{{name!r}: pairs}}.")

    def _require_closed_relations(self) -> None:
        """A closed relation that nothing gives is false everywhere, and would silently forbid all that needs it."""
        never_given = self.theory.closed - self.columns.structure - {*self.columns.relations, *self.stated}
        if not never_given:
            return
        needed = {goal for constraint in self.theory.constraints for goal in goals_of(constraint)}
        if barred := never_given & needed:
            name = self.columns.name(min(barred))
            raise InputError(
                f"{name} is closed, but nothing scores or states it, so it could never hold. List it under relations=, "
                f"with scores of 0 for no opinion, or give its pairs as true={{{name!r}: pairs}}."
            )
