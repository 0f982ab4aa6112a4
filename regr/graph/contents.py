"""What a graph holds. Graphs that were joined share one `GraphContents`, so no reference to either goes stale.

A *structural* relation comes with the data: that of a whole to its parts, or of a tuple to an argument. The *outline*
is each concept's parents and arguments, as the axioms state them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

from regr.errors import DeclarationError
from regr.graph.axioms import Axiom, Header
from regr.graph.choices import Choice
from regr.graph.names import STRUCTURE, Names
from regr.graph.outline import Outline
from regr.graph.protocols import AnyConcept
from regr.graph.shapes import ShapeNode
from regr.graph.syntax import Requirement


@dataclass
class GraphContents(Generic[AnyConcept]):
    """The concepts of a graph, and all that is declared of them.

    Attributes:
        by_iri: the concepts. OWL lets a class and a relation share an IRI, so there may be two.
        stated: the axioms that were added as such.
        links: each call of is_a, not_a or has_a, as that name, the concept and the concepts that it was given.
        linked: for each concept, those that is_a or not_a links it to, in either direction. Were this kept on the
            concepts, pickling a deep hierarchy would overflow the stack.
        containment: the relation for each (whole, part).
        choices: the properties with a finite set of values, by name.
        files: those that it was read from.
        has_arguments: whether has_a was ever called. If not, the checks of arguments can be skipped.
        outline: derived from all the rest, and None until it is asked for.
    """

    names: Names
    by_iri: dict[str, list[AnyConcept]] = field(default_factory=dict)
    stated: list[Axiom] = field(default_factory=list)
    links: list[tuple[str, AnyConcept, tuple[AnyConcept, ...]]] = field(default_factory=list)
    linked: dict[AnyConcept, list[AnyConcept]] = field(default_factory=dict)
    containment: dict[tuple[AnyConcept, AnyConcept], AnyConcept] = field(default_factory=dict)
    choices: dict[str, Choice[AnyConcept]] = field(default_factory=dict)
    requirements: list[Requirement] = field(default_factory=list)
    shapes: list[ShapeNode] = field(default_factory=list)
    closed: list[AnyConcept] = field(default_factory=list)
    ontology: Header = field(default_factory=Header)
    files: list[Path] = field(default_factory=list)
    has_arguments: bool = False
    outline: Outline[AnyConcept] | None = None

    def everything(self) -> list[AnyConcept]:
        """Return the classes and relations, in the order in which they came."""
        return [concept for namesakes in self.by_iri.values() for concept in namesakes]

    def register(self, concept: AnyConcept) -> None:
        """Add a concept and index its names, unless it is a structural relation that is here already."""
        if self._is_new(concept):
            self.by_iri.setdefault(concept.iri, []).append(concept)
            self.names.add(concept.iri, concept.name, concept.labels, concept.title)
            self.outline = None

    def add_link(self, kind: str, concept: AnyConcept, others: tuple[AnyConcept, ...]) -> None:
        """Record a call of is_a, not_a or has_a, which `kind` names."""
        self.links.append((kind, concept, others))
        if kind == "has_a":
            self.has_arguments = True
        else:
            [other] = others
            self.linked.setdefault(concept, []).append(other)
            self.linked.setdefault(other, []).append(concept)
        self.outline = None

    def family(self, concept: AnyConcept) -> list[AnyConcept]:
        """Return a concept and all that is_a and not_a connect it to. They must all take the same arguments."""
        family = [concept]
        seen = {concept}
        for member in family:  # the list grows meanwhile
            for relative in self.linked.get(member, ()):
                if relative not in seen:
                    seen.add(relative)
                    family.append(relative)
        return family

    def absorb(self, other: GraphContents[AnyConcept]) -> None:
        """Take in all that another graph holds. If two concepts clash, raise before anything has changed."""
        new_concepts = [concept for concept in other.everything() if self._is_new(concept)]
        for name in sorted(self.choices.keys() & other.choices.keys()):
            raise DeclarationError(f"{self.choices[name]} and {other.choices[name]} need names of their own.")
        for concept in new_concepts:
            self.register(concept)
        self.names.aliases.absorb(other.names.aliases)
        self.names.wordings |= other.names.wordings
        self.stated += other.stated
        self.links += other.links
        self.linked |= other.linked
        self.containment |= other.containment
        self.choices |= other.choices
        self.requirements += other.requirements
        self.shapes += other.shapes
        self.closed += other.closed
        if self.ontology == Header():
            self.ontology = other.ontology
        self.files += other.files
        self.has_arguments |= other.has_arguments
        self.outline = None

    def _is_new(self, concept: AnyConcept) -> bool:
        """Whether the concept is not here yet. Only structural relations, which each graph makes, may come twice."""
        namesakes = self.by_iri.get(concept.iri, ())
        if not any(known.is_relation == concept.is_relation for known in namesakes):
            return True
        if concept.iri.startswith(STRUCTURE):
            return False
        raise DeclarationError(
            f"{self.names.title} already has a concept {concept.name!r}. "
            "Use that one, or give the new one another name."
        )
