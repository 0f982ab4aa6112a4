"""OWL axioms as clauses and counts.

The way: `relevance` picks the axioms that matter, `normalise` names their subexpressions, `reasoning` adds what they
entail, and `rows` writes the result as constraints on the rows of a sample.
"""

from collections.abc import Iterable

from regr.graph.snapshot import Snapshot
from regr.logic.form import Theory
from regr.logic.ontology.justification import why_entailed, why_inconsistent
from regr.logic.ontology.relevance import module
from regr.logic.ontology.rows import Rows
from regr.logic.ontology.taxonomy import (
    IncompleteReasoningWarning,
    InconsistentOntologyError,
    Taxonomy,
    named_individuals,
    reason,
)

__all__ = ["IncompleteReasoningWarning", "InconsistentOntologyError", "Taxonomy", "compile_axioms", "why_entailed"]


def compile_axioms(graph: Snapshot, theory: Theory, about: Iterable[str] | None = None) -> None:
    """Add the graph's axioms, and what they entail, to a theory whose `closed` is already filled in.

    Args:
        about: the IRIs of all that may be scored or stated. By default, everything may be.
    """
    axioms = graph.axioms if about is None else module(graph.axioms, about)
    reasoning = reason(axioms, graph.ontology)
    if not reasoning.is_consistent:
        raise InconsistentOntologyError(why_inconsistent(axioms, graph.ontology))
    theory.individuals |= named_individuals(graph.axioms)
    theory.individuals |= {individual.iri for individual in reasoning.form.individuals().values()}
    theory.constraints += Rows(reasoning, theory.closed).constraints()
