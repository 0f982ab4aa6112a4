"""OWL class and property expressions. They are immutable and refer to entities by IRI."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Role:
    """An object property, or its inverse."""

    iri: str
    inverse: bool = False


@dataclass(frozen=True, slots=True)
class Named:
    iri: str


@dataclass(frozen=True, slots=True)
class Only:
    role: Role
    filler: "ClassExpression"


ClassExpression: TypeAlias = Named | Only
