"""OWL entities and expressions. They are immutable and refer to entities by IRI.

Data ranges share the connectives of class expressions, and data properties share their restrictions.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, TypeVar, dataclass_transform, get_args
from urllib.parse import unquote

OWL = "http://www.w3.org/2002/07/owl#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"

_FORBIDDEN = re.compile(r'[\x00-\x20<>"{}|^`\\]')

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def term(cls: type[T]) -> type[T]:
    return dataclass(frozen=True, slots=True, repr=False)(cls)


class Term:
    """An expression or an axiom. `str` gives Manchester syntax, and `repr` the Python that builds it."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]] = ()

    @property
    def parts(self) -> list[Any]:
        return [getattr(self, name) for name in self.__match_args__]

    def entities(self) -> list[Entity]:
        """Return the classes, properties, datatypes and individuals that it mentions."""
        found = []
        queue: list[Any] = [self]
        for part in queue:
            kind = type(part)
            if kind in _ENTITIES:
                found.append(part)
            elif kind is tuple:
                queue += part
            elif isinstance(part, Term):
                queue += part.parts
        return found

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"

    def __str__(self) -> str:
        from regr.graph.manchester import render

        return render(self)


class Unordered(Term):
    """A term whose `members` are kept sorted, named classes first, so that the order in a file has no effect."""

    __slots__ = ()
    members: tuple[Any, ...]

    def __post_init__(self) -> None:
        ordered = sorted(self.members, key=lambda member: f" {member.iri}" if type(member) is Named else repr(member))
        object.__setattr__(self, "members", tuple(ordered))


@term
class Named(Term):
    """A class."""

    iri: str


@term
class Role(Term):
    """An object property, or its inverse."""

    iri: str
    inverse: bool = False

    def __invert__(self) -> Role:
        return Role(self.iri, not self.inverse)


@term
class DataRole(Term):
    """A data property."""

    iri: str


@term
class Datatype(Term):
    iri: str


@term
class Individual(Term):
    """A named individual, or an anonymous one if its IRI starts with `_:`."""

    iri: str


@term
class Value(Term):
    """A literal."""

    text: str
    datatype: str = XSD + "string"
    language: str = ""


@term
class And(Unordered):
    members: tuple[Expression, ...]


@term
class Or(Unordered):
    members: tuple[Expression, ...]


@term
class Not(Term):
    operand: Expression


@term
class OneOf(Unordered):
    members: tuple[Individual | Value, ...]


@term
class Some(Term):
    role: AnyRole
    filler: Expression


@term
class Only(Term):
    role: AnyRole
    filler: Expression


@term
class HasValue(Term):
    role: AnyRole
    value: Individual | Value


@term
class HasSelf(Term):
    role: Role


@term
class AtLeast(Term):
    count: int
    role: AnyRole
    filler: Expression


@term
class AtMost(Term):
    count: int
    role: AnyRole
    filler: Expression


@term
class Exactly(Term):
    count: int
    role: AnyRole
    filler: Expression


@term
class Facets(Term):
    """The values of a datatype within limits, each the IRI of a facet and its bound."""

    datatype: Datatype
    limits: tuple[tuple[str, Value], ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "limits", tuple(sorted(self.limits, key=repr, reverse=True)))  # min, then max


AnyRole: TypeAlias = Role | DataRole
Entity: TypeAlias = Named | Role | DataRole | Datatype | Individual
Restriction: TypeAlias = Some | Only | HasValue | HasSelf | AtLeast | AtMost | Exactly
Expression: TypeAlias = Named | Datatype | Facets | And | Or | Not | OneOf | Restriction

_ENTITIES = frozenset(get_args(Entity))

THING = Named(OWL + "Thing")
NOTHING = Named(OWL + "Nothing")
ANY_VALUE = Datatype(RDFS + "Literal")
TOP_ROLES = (OWL + "topObjectProperty", OWL + "topDataProperty")
BOTTOM_ROLES = (OWL + "bottomObjectProperty", OWL + "bottomDataProperty")


def anything(role: AnyRole) -> Expression:
    """Return the filler of an unqualified restriction."""
    return THING if isinstance(role, Role) else ANY_VALUE


def is_data(expression: Term) -> bool:
    """Whether an expression stands for data values, not individuals."""
    if isinstance(expression, (And, Or, OneOf)):
        return any(map(is_data, expression.members))
    if isinstance(expression, Not):
        return is_data(expression.operand)
    return isinstance(expression, (Datatype, Facets, Value, DataRole))


def local_name(iri: str) -> str:
    """Return what follows the last `#` or `/`, or the last `:` of an IRI with neither."""
    trimmed = iri.rstrip("#/")
    separator = "#" if "#" in trimmed else "/" if "/" in trimmed else ":"
    return unquote(trimmed.rpartition(separator)[2]) or iri


def escape_iri(iri: str) -> str:
    """Percent-encode the characters that no syntax allows in an IRI."""
    return _FORBIDDEN.sub(lambda found: f"%{ord(found[0]):02X}", iri)
