"""The two views of a graph: links as axioms, and axioms as parents and arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from regr.graph.axioms import Axiom, DisjointClasses, DisjointProperties, Domain, Range, SubClassOf, SubPropertyOf
from regr.graph.expressions import Named, Only, Role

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
                case SubClassOf(Named(child), Named(parent)) if child in classes and parent in classes:
                    self.parents.setdefault(classes[child], []).append(classes[parent])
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
