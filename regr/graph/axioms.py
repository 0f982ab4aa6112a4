"""OWL axioms. Files and Python declarations both become these.

Scripts that `to_python` wrote name these classes and their fields, so those names cannot change.

A *role* is a property. A term's `template` is its Manchester syntax, with the names of its fields in braces. An
`Unordered` term keeps its `members` sorted, so that their order has no effect.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import ClassVar, Literal, TypeAlias, get_args

from regr.errors import OntologyError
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
from regr.graph.manchester import ManchesterWriter
from regr.graph.swrl import SwrlRule

Reasoner: TypeAlias = Literal["rustdl", "hermit"]
Trait: TypeAlias = Literal[
    "Functional", "InverseFunctional", "Symmetric", "Asymmetric", "Reflexive", "Irreflexive", "Transitive"
]
TRAITS: tuple[Trait, ...] = get_args(Trait)


class _Pairwise(Unordered):
    """An axiom that says the same of any two of its members. With just two, `keyword` is written between them."""

    __slots__ = ()
    keyword: ClassVar[str]

    def manchester(self, writer: ManchesterWriter) -> str:
        if len(self.members) == 2:
            return f" {self.keyword} ".join(map(writer.text, self.members))
        return f"{type(self).__name__}: {writer.text(self.members)}"


@term
class Declaration(Term):
    """An individual or a data property exists. Classes and relations are declared by being concepts."""

    entity: Individual | DataRole

    def manchester(self, writer: ManchesterWriter) -> str:
        sort = "Individual" if isinstance(self.entity, Individual) else "DataProperty"
        return f"{sort}: {writer.text(self.entity)}"


@term
class SubClassOf(Term):
    """Whatever is in the child class is in the parent."""

    child: Expression
    parent: Expression

    template = "{child} SubClassOf {parent}"


@term
class TruePath(SubClassOf):
    """Whatever is annotated with the child is annotated with the parent, by way of a relation (see true_path.py)."""

    role: Role

    template = "{child} {role} {parent} (annotations follow it upward)"


@term
class EquivalentClasses(_Pairwise):
    """The classes have the same individuals."""

    members: tuple[Expression, ...]

    keyword = "EquivalentTo"


@term
class DisjointClasses(_Pairwise):
    """No individual is in two of the classes."""

    members: tuple[Expression, ...]

    keyword = "DisjointWith"


@term
class DisjointUnion(Unordered):
    """The whole is what is in some member, and nothing is in two."""

    whole: Named
    members: tuple[Expression, ...]

    template = "{whole} DisjointUnionOf {members}"


@term
class SubPropertyOf(Term):
    """Wherever the child property holds, the parent does."""

    child: AnyRole
    parent: AnyRole

    template = "{child} SubPropertyOf {parent}"


@term
class PropertyChain(Term):
    """The parent holds between the ends of any path that follows the roles of the chain in turn."""

    chain: tuple[Role, ...]
    parent: Role

    def manchester(self, writer: ManchesterWriter) -> str:
        chain = " o ".join(map(writer.text, self.chain))
        return f"{chain} SubPropertyOf {writer.text(self.parent)}"


@term
class EquivalentProperties(_Pairwise):
    """The properties hold of the same pairs."""

    members: tuple[AnyRole, ...]

    keyword = "EquivalentTo"


@term
class DisjointProperties(_Pairwise):
    """No two of the properties hold of the same pair."""

    members: tuple[AnyRole, ...]

    keyword = "DisjointWith"


@term
class InverseProperties(_Pairwise):
    """One property holds of (x, y) just if the other holds of (y, x)."""

    members: tuple[Role, Role]

    keyword = "InverseOf"


@term
class Domain(Term):
    """Whatever has a value of the role is in the domain."""

    role: AnyRole
    domain: Expression

    template = "{role} Domain {domain}"


@term
class Range(Term):
    """Each value of the role is in the range."""

    role: AnyRole
    range: Expression

    template = "{role} Range {range}"


@term
class Characteristic(Term):
    """The role is functional, symmetric, transitive or the like."""

    trait: Trait
    role: AnyRole

    template = "{trait}: {role}"


@term
class HasKey(Unordered):
    """Named individuals of the owner class that share a value of each member property are the same."""

    owner: Expression
    members: tuple[AnyRole, ...]

    template = "{owner} HasKey {members}"


@term
class DatatypeDefinition(Term):
    """The datatype is a name for the data range."""

    datatype: Datatype
    range: Expression

    template = "{datatype} EquivalentTo {range}"


@term
class ClassAssertion(Term):
    """The individual is in the class."""

    expression: Expression
    individual: Individual

    template = "{individual} Type {expression}"


@term
class PropertyAssertion(Term):
    """The role holds, or does not hold, from the subject to the object."""

    role: AnyRole
    subject: Individual
    object: Individual | Value
    holds: bool = True

    def manchester(self, writer: ManchesterWriter) -> str:
        role = writer.text(self.role)
        if not self.holds:
            role = f"not {role}"
        return f"{writer.text(self.subject)} {role} {writer.text(self.object)}"


@term
class SameIndividual(_Pairwise):
    """These are names of one individual."""

    members: tuple[Individual, ...]

    keyword = "SameAs"


@term
class DifferentIndividuals(_Pairwise):
    """No two of these name the same individual."""

    members: tuple[Individual, ...]

    keyword = "DifferentFrom"


@term
class MissingImport(Term):
    """An imported ontology that was not found, so that none of its axioms is known."""

    iri: str

    template = "Import: <{iri}>"


@term
class Unreadable(Term):
    """A statement in a file that is no OWL 2 axiom. It is kept so that the report can name it."""

    text: str
    reason: str

    template = "{text}"


@term
class Entailed(Term):
    """An axiom that nobody stated, but that follows from those that were."""

    axiom: Axiom

    template = "{axiom} (entailed)"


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
    | SwrlRule
    | MissingImport
    | Unreadable
    | Entailed
)


@dataclass(frozen=True)
class Header:
    """An ontology's IRI, and how it is read.

    Args:
        iri: what the ontology calls itself.
        reasoner: finds what it entails.
        time_limit: that reasoner's seconds.
        follow: the IRIs of the relations along which annotations go upward, or None to tell that from the ontology.
    """

    iri: str = ""
    reasoner: Reasoner | None = "rustdl"
    time_limit: float = 20.0
    follow: tuple[str, ...] | None = None


def checked_time_limit(seconds: float) -> float:
    """Return a reasoner's time limit, or raise `OntologyError` if it is none.

    Args:
        seconds: what the user gave.
    """
    if not (isinstance(seconds, Real) and 0 < seconds < inf):
        raise OntologyError(f"time_limit is a positive number of seconds, not {seconds!r}.")
    return float(seconds)
