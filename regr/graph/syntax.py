"""The immutable trees that constraints written in Python are made of. Variables are their names."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class _Node:
    __slots__ = ()

    def __str__(self) -> str:
        return _render(self)


@dataclass(frozen=True, slots=True)
class Row(_Node):
    """The individual that a variable stands for. Rows compare by their order in the sample."""

    variable: str


@dataclass(frozen=True, slots=True)
class Observed(_Node):
    """An observed property of the individual that a variable stands for."""

    variable: str
    name: str


@dataclass(frozen=True, slots=True)
class Constant(_Node):
    value: float | str


@dataclass(frozen=True, slots=True)
class Arithmetic(_Node):
    operator: str
    operands: tuple[Quantity, ...]


@dataclass(frozen=True, slots=True)
class Counted(_Node):
    """The number of bindings of `variables`, within the sample, for which `body` holds."""

    variables: tuple[str, ...]
    body: Statement


Quantity: TypeAlias = Row | Observed | Constant | Arithmetic | Counted


@dataclass(frozen=True, slots=True)
class Holds(_Node):
    iri: str
    name: str
    variables: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Comparison(_Node):
    operator: str
    left: Quantity
    right: Quantity


@dataclass(frozen=True, slots=True)
class Negation(_Node):
    body: Statement


@dataclass(frozen=True, slots=True)
class Connective(_Node):
    operator: str  # "&", "|", ">>" or "=="
    operands: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Quantified(_Node):
    quantifier: str  # "forall" or "exists"
    variables: tuple[str, ...]
    body: Statement


Statement: TypeAlias = Holds | Comparison | Negation | Connective | Quantified
Tree: TypeAlias = Statement | Quantity
AnyTree = TypeVar("AnyTree", bound=Tree)


@dataclass(frozen=True, slots=True)
class Requirement:
    """A declared constraint. With a weight it is soft: each binding that breaks it costs that much."""

    statement: Statement
    weight: float | None = None
    name: str | None = None

    def __str__(self) -> str:
        return f"{self.name}: {self.statement}" if self.name else str(self.statement)


def children(tree: Tree) -> tuple[Tree, ...]:
    match tree:
        case Arithmetic(_, operands) | Connective(_, operands):
            return operands
        case Counted(_, body) | Negation(body) | Quantified(_, _, body):
            return (body,)
        case Comparison(_, left, right):
            return left, right
    return ()


def subtrees(tree: Tree) -> Iterator[Tree]:
    yield tree
    for child in children(tree):
        yield from subtrees(child)


def variables_of(tree: Tree) -> tuple[str, ...]:
    """Return the free variables, in the order of their first use."""
    match tree:
        case Row(variable) | Observed(variable, _):
            return (variable,)
        case Holds(_, _, variables):
            return tuple(dict.fromkeys(variables))
    bound = tree.variables if isinstance(tree, Counted | Quantified) else ()
    return tuple(dict.fromkeys(name for child in children(tree) for name in variables_of(child) if name not in bound))


def uses(variable: str, tree: Tree) -> Iterator[Row | Observed | Holds]:
    """Yield the leaves in which a variable occurs free."""
    if isinstance(tree, Row | Observed | Holds) and variable in variables_of(tree):
        yield tree
    elif not (isinstance(tree, Counted | Quantified) and variable in tree.variables):
        for child in children(tree):
            yield from uses(variable, child)


def renamed(tree: AnyTree, names: Mapping[str, str]) -> AnyTree:
    """Give free variables new names, which must not occur in the tree."""
    match tree:
        case Row(variable) | Observed(variable):
            return replace(tree, variable=names.get(variable, variable))
        case Holds(_, _, variables):
            return replace(tree, variables=tuple(names.get(variable, variable) for variable in variables))
        case Arithmetic() | Connective():
            changes: dict[str, Any] = {"operands": tuple(renamed(operand, names) for operand in children(tree))}
            return replace(tree, **changes)
        case Comparison(_, left, right):
            return replace(tree, left=renamed(left, names), right=renamed(right, names))
        case Negation(body):
            return replace(tree, body=renamed(body, names))
        case Counted(bound, body) | Quantified(_, bound, body):
            return replace(tree, body=renamed(body, {old: new for old, new in names.items() if old not in bound}))
    return tree


def _render(tree: object, *, nested: bool = False) -> str:
    """Write a tree as the Python that builds it."""
    match tree:
        case Row(variable):
            return variable
        case Observed(variable, name):
            return f"{variable}[{name!r}]"
        case Constant(value):
            return repr(value)
        case Holds(_, name, variables):
            return f"{name}({', '.join(variables)})"
        case Negation(body):
            return f"~{_render(body, nested=True)}"
        case Arithmetic("abs", (operand,)):
            return f"abs({operand})"
        case Counted((), body):
            return _render(body, nested=nested)
        case Counted(variables, body):
            return f"count({', '.join([*variables, str(body)])})"
        case Quantified(quantifier, variables, body):
            return f"{quantifier}({', '.join([*variables, str(body)])})"
        case Connective(">>", (premise, conclusion)) if nested:  # the language refuses a bare >> beside & or |
            return f"({premise}).implies({conclusion})"
        case Arithmetic(symbol) | Connective(symbol) | Comparison(symbol):
            text = f" {symbol} ".join(_render(child, nested=True) for child in children(tree))
            return f"({text})" if nested else text
    raise AssertionError(f"{tree!r} is no constraint")
