"""What a decoder's columns and facts refer to."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from reprlib import repr as brief
from typing import TypeAlias

from regr.errors import InputError, UnknownConceptError
from regr.graph import Concept, Graph
from regr.graph.expressions import local_name
from regr.graph.names import Names
from regr.logic.form import Predicate, Source, being, source_text

Reference: TypeAlias = str | Concept


class Columns:
    """Resolves names to predicates and back. It keeps no hold on the graph, whose sensors need not pickle."""

    def __init__(
        self,
        graph: Graph,
        concepts: Iterable[Reference] | None,
        relations: Iterable[Reference] | None,
    ) -> None:
        self._names = graph.names
        self.structure = {Predicate(relation.iri, 2) for relation in graph.structure}
        self._iris = {
            1: {concept.iri for concept in graph.concepts},
            2: {relation.iri for relation in [*graph.relations, *graph.structure]},
        }
        self._either = self._iris[1] | self._iris[2]
        self.individuals: set[str] = set()
        self._individuals = Names(graph.name)
        self.concepts = self._listed(graph.concepts if concepts is None else concepts, 1)
        self.relations = self._listed(graph.relations if relations is None else relations, 2)

    def know(self, individuals: set[str]) -> None:
        self.individuals |= individuals
        for iri in sorted(individuals):
            self._individuals.add(iri, local_name(iri))

    def predicate(self, reference: Reference, arity: int = 1) -> Predicate:
        """Find a concept or a relation. Where a name fits both, `arity` decides."""
        if isinstance(reference, Concept):
            found = Predicate(reference.iri, 2 if reference.is_relation else 1)
            if found.name not in self._iris[found.arity]:
                raise UnknownConceptError(f"{reference.name} was not in {self._names.title} when the decoder was made.")
            return found
        try:
            return Predicate(self._names.find(reference, self._iris.get(arity, ()), "concept"), arity)
        except UnknownConceptError:
            iri = self._names.find(reference, self._either, "relation" if arity == 2 else "concept")
            return Predicate(iri, 1 if iri in self._iris[1] else 2)

    def column(self, reference: Reference, arity: int) -> Predicate:
        predicate = self.predicate(reference, arity)
        if predicate.arity != arity:
            raise InputError(f"{self.name(predicate)} takes {predicate.arity} row(s), not {arity}.")
        if predicate not in (self.concepts if arity == 1 else self.relations):
            raise InputError(f"{self.name(predicate)} is no column of this decoder, so nothing scores it.")
        return predicate

    def require_order(self, titles: list[object], expected: list[Predicate]) -> None:
        """Tables are read by position, so refuse one whose titles say otherwise."""
        for title, column in zip(titles, expected, strict=False):
            with suppress(UnknownConceptError):
                if isinstance(title, str) and self.predicate(title, column.arity) != column:
                    raise InputError(
                        f"The column {title!r} stands where the decoder has {self.name(column)}. "
                        f"Its order is {brief([self.name(each) for each in expected])}."
                    )

    def text(self, source: Source) -> str:
        return source_text(source, self._names)

    def title(self, predicate: Predicate) -> str:
        return self._names.shown(predicate.name) or predicate.name

    def individual(self, name: str) -> Predicate:
        return being(self._individuals.find(name, self.individuals, "individual"))

    def name(self, predicate: Predicate) -> str:
        return self._names.name(predicate.name) if predicate.name in self._either else predicate.name

    def is_helper(self, predicate: Predicate) -> bool:
        return predicate.name not in self._either

    def _listed(self, references: Iterable[Reference], arity: int) -> list[Predicate]:
        if isinstance(references, str):
            raise InputError(f"Columns are given as a list, not as the text {references!r}.")
        predicates = [self.predicate(reference, arity) for reference in references]
        if strays := [self.name(predicate) for predicate in predicates if predicate.arity != arity]:
            sort, place = ("a relation", "relations") if arity == 1 else ("a concept", "concepts")
            raise InputError(f"{strays[0]} is {sort}: list it under {place}=.")
        if repeated := [self.name(predicate) for predicate, times in Counter(predicates).items() if times > 1]:
            raise InputError(f"{', '.join(repeated)} can be only one column.")
        return predicates
