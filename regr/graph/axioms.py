"""OWL axioms. Files and Python declarations both become these."""

from dataclasses import dataclass
from typing import TypeAlias

from regr.graph.expressions import ClassExpression, Role


@dataclass(frozen=True, slots=True)
class SubClassOf:
    child: ClassExpression
    parent: ClassExpression


@dataclass(frozen=True, slots=True)
class DisjointClasses:
    members: tuple[ClassExpression, ...]


@dataclass(frozen=True, slots=True)
class SubPropertyOf:
    child: Role
    parent: Role


@dataclass(frozen=True, slots=True)
class DisjointProperties:
    members: tuple[Role, ...]


@dataclass(frozen=True, slots=True)
class Domain:
    role: Role
    domain: ClassExpression


@dataclass(frozen=True, slots=True)
class Range:
    role: Role
    range: ClassExpression


Axiom: TypeAlias = SubClassOf | DisjointClasses | SubPropertyOf | DisjointProperties | Domain | Range
