"""OWL axioms. Files and Python declarations both become these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from regr.graph.expressions import (
    AnyRole,
    DataRole,
    Datatype,
    Expression,
    Individual,
    Named,
    Role,
    Term,
    Unordered,
    Value,
    term,
)
from regr.graph.swrl import Rule

Reasoner: TypeAlias = Literal["rustdl", "hermit"]
Trait: TypeAlias = Literal[
    "Functional", "InverseFunctional", "Symmetric", "Asymmetric", "Reflexive", "Irreflexive", "Transitive"
]
TRAITS: tuple[Trait, ...] = get_args(Trait)


@term
class Declaration(Term):
    """An individual or a data property exists. Classes and relations are declared by being concepts."""

    entity: Individual | DataRole


@term
class SubClassOf(Term):
    child: Expression
    parent: Expression


@term
class EquivalentClasses(Unordered):
    members: tuple[Expression, ...]


@term
class DisjointClasses(Unordered):
    members: tuple[Expression, ...]


@term
class DisjointUnion(Unordered):
    whole: Named
    members: tuple[Expression, ...]


@term
class SubPropertyOf(Term):
    child: AnyRole
    parent: AnyRole


@term
class PropertyChain(Term):
    chain: tuple[Role, ...]
    parent: Role


@term
class EquivalentProperties(Unordered):
    members: tuple[AnyRole, ...]


@term
class DisjointProperties(Unordered):
    members: tuple[AnyRole, ...]


@term
class InverseProperties(Unordered):
    members: tuple[Role, Role]


@term
class Domain(Term):
    role: AnyRole
    domain: Expression


@term
class Range(Term):
    role: AnyRole
    range: Expression


@term
class Characteristic(Term):
    trait: Trait
    role: AnyRole


@term
class HasKey(Unordered):
    owner: Expression
    members: tuple[AnyRole, ...]


@term
class DatatypeDefinition(Term):
    datatype: Datatype
    range: Expression


@term
class ClassAssertion(Term):
    expression: Expression
    individual: Individual


@term
class PropertyAssertion(Term):
    role: AnyRole
    subject: Individual
    object: Individual | Value
    holds: bool = True


@term
class SameIndividual(Unordered):
    members: tuple[Individual, ...]


@term
class DifferentIndividuals(Unordered):
    members: tuple[Individual, ...]


@term
class MissingImport(Term):
    """An imported ontology that was not found, so that none of its axioms is known."""

    iri: str


@term
class Unreadable(Term):
    """A statement in a file that is no OWL 2 axiom. It is kept so that the report can name it."""

    text: str
    reason: str


@term
class Entailed(Term):
    """An axiom that nobody stated, but that follows from those that were."""

    axiom: Axiom


Axiom: TypeAlias = (
    Declaration
    | SubClassOf
    | EquivalentClasses
    | DisjointClasses
    | DisjointUnion
    | SubPropertyOf
    | PropertyChain
    | EquivalentProperties
    | DisjointProperties
    | InverseProperties
    | Domain
    | Range
    | Characteristic
    | HasKey
    | DatatypeDefinition
    | ClassAssertion
    | PropertyAssertion
    | SameIndividual
    | DifferentIndividuals
    | Rule
    | MissingImport
    | Unreadable
    | Entailed
)


@dataclass(frozen=True)
class Header:
    """An ontology's IRI, and the reasoner that finds what it entails, with that reasoner's seconds."""

    iri: str = ""
    reasoner: Reasoner | None = "rustdl"
    time_limit: float = 20.0
