"""What an ontology entails about its classes, and which of its axioms are the reason."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, Declaration, Header, checked_time_limit
from regr.graph.expressions import Individual
from regr.logic.ontology.justification import why_inconsistent, why_unsatisfiable
from regr.logic.ontology.locality import locality_module
from regr.logic.ontology.reasoning import Reasoning

MAX_AXIOMS_SHOWN = 20


class InconsistentOntologyError(OntologyError):
    """An ontology contradicts itself, so that no output can agree with it.

    Args:
        axioms: some that cannot all hold. They are kept under the same name.
    """

    def __init__(self, axioms: Sequence[Axiom]) -> None:
        super().__init__(axioms)
        self.axioms = list(axioms)

    def __str__(self) -> str:
        lines = ["The ontology is inconsistent. Remove or mend one of these:"]
        lines += map(str, self.axioms[:MAX_AXIOMS_SHOWN])
        if len(self.axioms) > MAX_AXIOMS_SHOWN:
            lines.append(f"and {len(self.axioms) - MAX_AXIOMS_SHOWN} more")
        return "\n  ".join(lines)


class IncompleteReasoningWarning(UserWarning):
    """The reasoner fell short. All that is enforced is entailed, but something entailed may not be enforced."""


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

    Making one takes a pass over the whole ontology, and each question is then quick. So make one for all the classes
    that you will ask about.

    Args:
        graph: an ontology from `load_ontology`, or a graph declared in Python.
        concepts: the only classes that will be asked about, as concepts or by name. Only the axioms that bear on them,
            and on any relations among them, are reasoned with. By default, all are.
        time_limit: the reasoner's seconds, in place of those that `load_ontology` was given.

    Attributes:
        concepts: the classes that it was made for.
        axioms: the axioms that bear on them.
        is_consistent: False if the ontology was proved to contradict itself. No class is then satisfiable.
    """

    def __init__(
        self, graph: Graph, concepts: Iterable[Concept | str] | None = None, *, time_limit: float | None = None
    ) -> None:
        if not isinstance(graph, Graph):
            raise OntologyError(f"Taxonomy takes a graph, not {type(graph).__name__}. Get one from load_ontology.")
        if isinstance(concepts, Concept | str):
            concepts = [concepts]
        self._graph = graph
        self._header = graph.ontology
        if time_limit is not None:
            self._header = replace(graph.ontology, time_limit=checked_time_limit(time_limit))
        self._by_iri = {concept.iri: concept for concept in graph.concepts}
        chosen = graph.concepts if concepts is None else [self._concept(concept) for concept in concepts]
        self._chosen_iris = {concept.iri for concept in chosen}
        self.concepts = [concept for concept in chosen if not concept.is_relation]
        self.axioms = graph.axioms if concepts is None else locality_module(graph.axioms, self._chosen_iris)
        self.reasoning = reason(self.axioms, self._header)
        self.is_consistent = self.reasoning.is_consistent
        # A search by cases that is cut short may miss an entailment. Any cut after this count belongs to a question.
        self._cuts_at_start = self.reasoning.propagator.searches_cut_short

    @property
    def shortfall(self) -> str:
        """Why an entailment may be missing from the answers so far, or nothing if no limit was met."""
        if self.reasoning.shortfall:
            return self.reasoning.shortfall
        answer_was_cut_short = self.reasoning.propagator.searches_cut_short > self._cuts_at_start
        if answer_was_cut_short and not self.reasoning.was_classified:
            return "there were too many cases to try"
        return ""

    @property
    def unsatisfiable(self) -> list[Concept]:
        """The classes that nothing can be."""
        return [concept for concept in self.concepts if not self.reasoning.is_satisfiable(concept.iri)]

    def superclasses(self, concept: Concept | str) -> list[Concept]:
        """Return every other class that a class is a kind of. An unsatisfiable one is given none.

        Args:
            concept: the class, or its name.
        """
        iris = self.reasoning.superclasses(self._iri(concept))
        return [self._by_iri[iri] for iri in sorted(iris) if iri in self._by_iri]

    def are_disjoint(self, *concepts: Concept | str) -> bool:
        """Whether it was proved that nothing is all of these.

        Args:
            *concepts: the classes, or their names.
        """
        return not self.reasoning.is_satisfiable(*map(self._iri, concepts))

    def why_unsatisfiable(self, concept: Concept | str, seconds: float | None = None) -> list[Axiom]:
        """Return axioms that leave a class empty, or none if it is not. None can be left out, unless time ran out.

        Args:
            concept: the class, or its name.
            seconds: how long to look for fewer axioms. By default, the ontology's `time_limit`.
        """
        iri = self._iri(concept)
        header = self._header
        if self.reasoning.is_satisfiable(iri):
            return []
        if not self.is_consistent:
            return self.why_inconsistent()
        return why_unsatisfiable(self.axioms, header, [iri], header.time_limit if seconds is None else seconds)

    def why_inconsistent(self) -> list[Axiom]:
        """Return axioms that cannot all hold, or none if all can. None can be left out, unless time ran out."""
        if self.is_consistent:
            return []
        return why_inconsistent(self.axioms, self._header, self.reasoning.impossible_individual)

    def _concept(self, concept: Concept | str) -> Concept:
        return self._graph[concept] if isinstance(concept, str) else concept

    def _iri(self, concept: Concept | str) -> str:
        found = self._concept(concept)
        if found.is_relation:
            raise OntologyError(f"{found.name} is a relation, and a taxonomy holds classes only.")
        if found.iri not in self._chosen_iris:
            raise OntologyError(f"This taxonomy was not made for {found.name}. Add it to `concepts`.")
        return found.iri


def named_individuals(axioms: Iterable[Axiom]) -> set[str]:
    """Return the IRIs of the individuals that are declared."""
    declared = [axiom.entity for axiom in axioms if isinstance(axiom, Declaration)]
    return {entity.iri for entity in declared if isinstance(entity, Individual)}
