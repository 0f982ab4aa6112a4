"""The immutable trees that constraints written in Python are made of. Variables are their names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Row:
    """The individual that a variable stands for. Rows compare by their order in the sample."""

    variable: str


@dataclass(frozen=True, slots=True)
class Observed:
    """An observed property of the individual that a variable stands for."""

    variable: str
    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    value: float | str


@dataclass(frozen=True, slots=True)
class Arithmetic:
    operator: str
    operands: tuple[Quantity, ...]


@dataclass(frozen=True, slots=True)
class Counted:
    """The number of bindings of `variables`, within the sample, for which `body` holds."""

    variables: tuple[str, ...]
    body: Statement


Quantity: TypeAlias = Row | Observed | Constant | Arithmetic | Counted


@dataclass(frozen=True, slots=True)
class Holds:
    iri: str
    name: str
    variables: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Comparison:
    operator: str
    left: Quantity
    right: Quantity


@dataclass(frozen=True, slots=True)
class Negation:
    body: Statement


@dataclass(frozen=True, slots=True)
class Connective:
    operator: str  # "&", "|", ">>" or "=="
    operands: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Quantified:
    quantifier: str  # "forall" or "exists"
    variables: tuple[str, ...]
    body: Statement


Statement: TypeAlias = Holds | Comparison | Negation | Connective | Quantified


@dataclass(frozen=True, slots=True)
class Requirement:
    """A declared constraint. With a weight it is soft: each binding that breaks it costs that much."""

    statement: Statement
    weight: float | None = None
    name: str | None = None
