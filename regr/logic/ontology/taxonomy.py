"""What an ontology entails about its classes, and which of its axioms are the reason."""

import warnings
from collections.abc import Iterable, Sequence

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, Declaration, Header
from regr.graph.expressions import Individual
from regr.logic.ontology.justification import culprits, why_inconsistent
from regr.logic.ontology.reasoning import Reasoning
from regr.logic.ontology.relevance import module


class InconsistentOntologyError(OntologyError):
    """An ontology contradicts itself, so that no output can agree with it.

    Attributes:
        axioms: some that cannot all hold.
    """

    def __init__(self, axioms: Sequence[Axiom]) -> None:
        super().__init__(axioms)
        self.axioms = list(axioms)

    def __str__(self) -> str:
        more = [f"and {len(self.axioms) - 20} more"] if self.axioms[20:] else []
        lines = ["The ontology is inconsistent. Remove or mend one of these:", *map(str, self.axioms[:20]), *more]
        return "\n  ".join(lines)


class IncompleteReasoningWarning(UserWarning):
    """The reasoner did not finish. All that is enforced is entailed, but something entailed may not be enforced."""


def reason(axioms: Sequence[Axiom], header: Header) -> Reasoning:
    """Return what the axioms entail, with a warning if a reasoner was wanted and fell short."""
    reasoning = Reasoning(axioms, header)
    if reasoning.shortfall and header.reasoner:
        advice = "Score fewer concepts, or give load_ontology a greater time_limit or another reasoner."
        message = f"Some entailed superclasses may be missing: {reasoning.shortfall}. {advice}"
        warnings.warn(message, IncompleteReasoningWarning, stacklevel=3)
    return reasoning


class Taxonomy:
    """The entailed hierarchy of a graph's classes.

    Args:
        concepts: the only classes that will be asked about. Only the axioms that bear on them, and on any relations
            among them, are reasoned with.

    Attributes:
        concepts, axioms: the classes that it was made for, and the axioms that bear on them.
        is_consistent: False if the ontology was proved to contradict itself. No class is then satisfiable.
    """

    def __init__(self, graph: Graph, concepts: Iterable[Concept | str] | None = None) -> None:
        if not isinstance(graph, Graph):
            raise OntologyError(f"Taxonomy takes a graph, not {type(graph).__name__}. Get one from load_ontology.")
        if isinstance(concepts, Concept | str):
            concepts = [concepts]
        self._graph = graph
        chosen = graph.concepts if concepts is None else [self._found(concept) for concept in concepts]
        self.concepts = [concept for concept in chosen if not concept.is_relation]
        self._by_iri = {concept.iri: concept for concept in graph.concepts}
        self._asked = {concept.iri for concept in chosen}
        self.axioms = graph.axioms if concepts is None else module(graph.axioms, self._asked)
        self.reasoning = reason(self.axioms, graph.ontology)
        self.is_consistent = self.reasoning.is_consistent
        self._gave_up = self.reasoning.propagator.gave_up

    @property
    def shortfall(self) -> str:
        """Why an entailment may be missing from the answers so far, or nothing if no limit was met."""
        is_cut_short = self.reasoning.propagator.gave_up > self._gave_up and not self.reasoning.was_classified
        return self.reasoning.shortfall or ("there were too many cases to try" if is_cut_short else "")

    @property
    def unsatisfiable(self) -> list[Concept]:
        """The classes that nothing can be."""
        return [concept for concept in self.concepts if not self.reasoning.is_satisfiable(concept.iri)]

    def superclasses(self, concept: Concept | str) -> list[Concept]:
        """Return every other class that the concept is a kind of. An unsatisfiable one is given none."""
        found = self.reasoning.superclasses(self._iri(concept))
        return [self._by_iri[parent] for parent in sorted(found) if parent in self._by_iri]

    def are_disjoint(self, *concepts: Concept | str) -> bool:
        """Whether it was proved that nothing is all of these."""
        return not self.reasoning.is_satisfiable(*map(self._iri, concepts))

    def why_unsatisfiable(self, concept: Concept | str, seconds: float | None = None) -> list[Axiom]:
        """Return axioms that leave the class empty. None of them can be left out, unless time ran out."""
        iri, header = self._iri(concept), self._graph.ontology
        if self.reasoning.is_satisfiable(iri):
            return []
        if not self.is_consistent:
            return why_inconsistent(self.axioms, header)
        return culprits(self.axioms, header, [iri], header.time_limit if seconds is None else seconds)

    def _found(self, concept: Concept | str) -> Concept:
        return self._graph[concept] if isinstance(concept, str) else concept

    def _iri(self, concept: Concept | str) -> str:
        found = self._found(concept)
        if found.is_relation:
            raise OntologyError(f"{found.name} is a relation, and a taxonomy holds classes only.")
        if found.iri not in self._asked:
            raise OntologyError(f"This taxonomy was not made for {found.name}. Add it to `concepts`.")
        return found.iri


def named_individuals(axioms: Iterable[Axiom]) -> set[str]:
    """Return the IRIs of the individuals that are declared."""
    entities = (axiom.entity for axiom in axioms if isinstance(axiom, Declaration))
    return {entity.iri for entity in entities if isinstance(entity, Individual)}
