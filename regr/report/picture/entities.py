"""The numbers of a graph's entities, and text that refers to them.

An *entity* is a class, a relation, a data property or a named individual. *Linked text* is a list of strings and
entities' numbers: "dog SubClassOf animal" may be `[2, " SubClassOf ", 0]`.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias
from uuid import uuid4

from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, Declaration
from regr.graph.expressions import DataRole, Individual, Named, Role, Term
from regr.graph.manchester import ManchesterWriter
from regr.report.concepts import concept_numbers

DrawnEntity: TypeAlias = Named | Role | DataRole | Individual
LinkedText: TypeAlias = list[str | int]


def entity_of(concept: Concept) -> Named | Role:
    return Role(concept.iri) if concept.is_relation else Named(concept.iri)


class EntityIndex:
    """A graph's entities. The concepts come first, so that each has the number by which samples know it.

    Attributes:
        numbers: by entity. A class and an individual may share an IRI, and are then two entities.
        concepts: the first entities, as concepts.
    """

    def __init__(self, graph: Graph, axioms: list[Axiom]) -> None:
        self.concepts = list(concept_numbers(graph))
        declared = [axiom.entity for axiom in axioms if isinstance(axiom, Declaration)]
        data_properties = [entity for entity in declared if isinstance(entity, DataRole)]
        individuals = [entity for entity in declared if isinstance(entity, Individual)]
        self.entities: list[DrawnEntity] = [*map(entity_of, self.concepts), *data_properties, *individuals]
        self.numbers: dict[Term, int] = {entity: number for number, entity in enumerate(self.entities)}
        self._by_iri: dict[str, int] = {}
        for entity in self.entities:
            self._by_iri.setdefault(entity.iri, self.numbers[entity])
        self._writer = _LinkWriter(graph, self.numbers, self._by_iri)

    def numbers_of(self, terms: Iterable[Term]) -> list[int]:
        """Return the numbers of those terms that are entities, each once."""
        numbers = (self.numbers.get(term) for term in terms)
        return list(dict.fromkeys(number for number in numbers if number is not None))

    def numbers_with_iris(self, iris: Iterable[str]) -> list[int]:
        return [self._by_iri[iri] for iri in iris if iri in self._by_iri]

    def linked(self, term: Term) -> LinkedText:
        """Return an axiom or an expression in Manchester syntax."""
        return self._writer.linked(term)


class _LinkWriter(ManchesterWriter):
    """Writes each entity as its number, between two fences that set it apart from the words around it."""

    def __init__(self, graph: Graph, numbers: dict[Term, int], by_iri: dict[str, int]) -> None:
        super().__init__(graph.names.shown)
        self._numbers = numbers
        self._by_iri = by_iri
        self._fence = uuid4().hex  # new each time, so no literal in the ontology can hold it

    def linked(self, term: Term) -> LinkedText:
        pieces: LinkedText = []
        for place, piece in enumerate(self.text(term).split(self._fence)):
            is_between_fences = place % 2 == 1
            if is_between_fences:
                pieces.append(int(piece))
            elif piece:
                pieces.append(piece)
        return pieces

    def text(self, part: Any) -> str:
        if isinstance(part, DrawnEntity) and part in self._numbers:
            return self._fenced(self._numbers[part])
        return super().text(part)

    def name(self, iri: str) -> str:
        """A shape or an inverse role gives only an IRI."""
        if iri in self._by_iri:
            return self._fenced(self._by_iri[iri])
        return super().name(iri)

    def _fenced(self, number: int) -> str:
        return f"{self._fence}{number}{self._fence}"
