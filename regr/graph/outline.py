"""The two views of a graph: links as axioms, and axioms as parents and arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from regr.graph.axioms import (
    Axiom,
    DisjointClasses,
    DisjointProperties,
    DisjointUnion,
    Domain,
    EquivalentClasses,
    Range,
    SubClassOf,
    SubPropertyOf,
)
from regr.graph.expressions import And, Expression, Named, Only, Role

if TYPE_CHECKING:
    from regr.graph.concept import Concept
    from regr.graph.graph import Graph


def link_axioms(graph: Graph, kind: str, concept: Concept, others: tuple[Concept, ...]) -> Iterator[Axiom]:
    """Say a Python link in OWL. This waits until it is asked for, since has_a may follow is_a."""
    first = others[0].iri
    match kind, concept.is_relation:
        case "is_a", False:
            yield SubClassOf(Named(concept.iri), Named(first))
        case "is_a", True:
            yield SubPropertyOf(Role(concept.iri), Role(first))
        case "not_a", False:
            yield DisjointClasses((Named(concept.iri), Named(first)))
        case "not_a", True:
            yield DisjointProperties((Role(concept.iri), Role(first)))
        case "has_a", True:
            yield Domain(Role(concept.iri), Named(first))
            yield Range(Role(concept.iri), Named(others[1].iri))
        case "has_a", False:
            for place, argument in enumerate(others):
                yield SubClassOf(Named(concept.iri), Only(Role(graph.argument(place).iri), Named(argument.iri)))


class Outline:
    """Each concept's named parents, and each relation's named domain and range."""

    def __init__(self, graph: Graph) -> None:
        classes = {concept.iri: concept for concept in graph.concepts}
        relations = {relation.iri: relation for relation in graph.relations}
        self.parents: dict[Concept, list[Concept]] = {}
        ends: dict[str, dict[Concept, Concept]] = {"domain": {}, "range": {}}
        for axiom in graph.axioms:
            match axiom:
                case SubClassOf(Named(child), above) if child in classes:
                    self._state(classes, child, above.members if isinstance(above, And) else [above])
                case EquivalentClasses(members):
                    parts = [part for m in members for part in (m.members if isinstance(m, And) else [m])]
                    for member in members:
                        if isinstance(member, Named) and member.iri in classes:
                            self._state(classes, member.iri, parts)
                case DisjointUnion(whole, members):
                    for member in members:
                        if isinstance(member, Named) and member.iri in classes:
                            self._state(classes, member.iri, [whole])
                case SubPropertyOf(Role(child, False), Role(parent, False)) if {child, parent} <= relations.keys():
                    self.parents.setdefault(relations[child], []).append(relations[parent])
                case Domain(Role(iri, False), Named(end)) | Range(Role(iri, False), Named(end)) if (
                    iri in relations and end in classes
                ):
                    ends["domain" if isinstance(axiom, Domain) else "range"].setdefault(relations[iri], classes[end])
        self.arguments = {
            relation: {end: found[relation] for end, found in ends.items() if relation in found}
            for relation in relations.values()
        }

    def _state(self, classes: dict[str, Concept], child: str, parents: Iterable[Expression]) -> None:
        known = self.parents.setdefault(classes[child], [])
        named = (classes.get(parent.iri) for parent in parents if isinstance(parent, Named) and parent.iri != child)
        known += [parent for parent in named if parent and parent not in known]
