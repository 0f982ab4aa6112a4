"""Constraints in Python: variables, and the operators that build statements from them."""

from __future__ import annotations

from collections.abc import Callable
from math import isnan
from numbers import Integral, Real
from typing import NoReturn

import numpy as np

from regr.errors import DeclarationError
from regr.graph.syntax import (
    Arithmetic,
    Comparison,
    Connective,
    Constant,
    Counted,
    Negation,
    Observed,
    Quantified,
    Quantity,
    Row,
    Statement,
    subtrees,
    variables_of,
)

_BRACKETS = "In Python, &, | and >> bind more tightly than comparisons: put each comparison in brackets."


def _arithmetic(operator: str, *, swapped: bool = False) -> Callable[[_Operand, object], Term]:
    def method(self: _Operand, other: object) -> Term:
        left, right = map(_quantity, (other, self) if swapped else (self, other))
        if operator == "+" and left == Constant(0) and isinstance(right, Counted):  # as sum() starts
            return Term(right)
        chained = operator == "+" and isinstance(left, Arithmetic) and left.operator == "+"  # sum() stays shallow
        return _calculated(operator, *(left.operands if chained else (left,)), right)  # type: ignore[union-attr]

    return method


def _comparison(operator: str) -> Callable[[_Operand, object], Formula]:
    def method(self: _Operand, other: object) -> Formula:
        if isinstance(self, Formula):
            self._refuse_if(self._arrow, operator, other)
        left, right = _quantity(self), _quantity(other)
        comparison = Comparison(operator, left, right)
        if isinstance(left, Row) != isinstance(right, Row):
            raise DeclarationError(f"{comparison} compares a row with a value. Did you mean a property, as in x['id']?")
        if any(_is_text(one) and not isinstance(two, Observed) for one, two in ((left, right), (right, left))):
            raise DeclarationError(f"{comparison} compares a number with text.")
        return Formula(comparison)

    return method


class _Operand:
    """What formulas and terms share: as a number, a formula is 1 where it holds and 0 elsewhere."""

    __array_ufunc__ = None  # so that a NumPy number on the left defers to these operators
    node: Statement | Quantity

    __add__, __radd__ = _arithmetic("+"), _arithmetic("+", swapped=True)
    __sub__, __rsub__ = _arithmetic("-"), _arithmetic("-", swapped=True)
    __mul__, __rmul__ = _arithmetic("*"), _arithmetic("*", swapped=True)

    def __bool__(self) -> NoReturn:
        raise DeclarationError(
            f"{self} has no truth value yet. Write &, | and ~ for and, or and not, and (a < b) & (b < c) for a < b < c."
        )

    def __repr__(self) -> str:
        return str(self.node)


class Term(_Operand):
    """A number or a text that depends on variables: an observed property, a count, or arithmetic on those."""

    node: Quantity

    def __init__(self, node: Quantity) -> None:
        self.node = node

    __truediv__, __rtruediv__ = _arithmetic("/"), _arithmetic("/", swapped=True)
    __floordiv__, __rfloordiv__ = _arithmetic("//"), _arithmetic("//", swapped=True)
    __mod__, __rmod__ = _arithmetic("%"), _arithmetic("%", swapped=True)
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")

    def __abs__(self) -> Term:
        return _calculated("abs", self.node)

    def __neg__(self) -> Term:
        return _calculated("*", Constant(-1), self.node)

    def __and__(self, other: object) -> NoReturn:
        _not_a_formula(self)

    __rand__ = __or__ = __ror__ = __rshift__ = __rrshift__ = __and__

    def __invert__(self) -> NoReturn:
        _not_a_formula(self)


class Variable(Term):
    """Stands for each row of a sample in turn. `x["start"]` is that row's observed property."""

    def __init__(self, name: str) -> None:
        super().__init__(Row(name))
        self.name = name

    def __getitem__(self, name: str) -> Term:
        if not isinstance(name, str):
            raise DeclarationError(f"A property of {self.name} is named by text, not by {name!r}.")
        return Term(Observed(self.name, name))


class Formula(_Operand):
    """A statement about variables. Combine them with `&`, `|`, `~`, `>>` (implies), `==` and `!=`."""

    node: Statement

    def __init__(self, node: Statement, *, arrow: bool = False) -> None:
        self.node = node
        self._arrow = arrow  # made by >>, which binds more tightly than readers expect

    def implies(self, other: Formula) -> Formula:
        return Formula(Connective(">>", (self.node, statement_of(other))))

    def __rshift__(self, other: Formula) -> Formula:
        self._refuse_if(self._arrow, ">>", other)
        return Formula(self.implies(other).node, arrow=True)

    def __and__(self, other: Formula) -> Formula:
        return self._joined("&", other)

    def __or__(self, other: Formula) -> Formula:
        return self._joined("|", other)

    def __rand__(self, other: object) -> NoReturn:
        _not_a_formula(other)

    __ror__ = __rrshift__ = __rand__

    def __invert__(self) -> Formula:
        return Formula(Negation(self.node))

    def __eq__(self, other: object) -> Formula:  # type: ignore[override]
        if not isinstance(other, Formula):
            return _comparison("==")(self, other)
        self._refuse_if(self._arrow, "==", other)
        return Formula(Connective("==", (self.node, other.node)))

    def __ne__(self, other: object) -> Formula:  # type: ignore[override]
        return ~(self == other)

    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")

    def _joined(self, operator: str, other: Formula) -> Formula:
        operands: list[Statement] = []
        for node in (self.node, statement_of(other)):
            operands += node.operands if isinstance(node, Connective) and node.operator == operator else (node,)
        # a >> b | c means the same under either reading.
        self._refuse_if(self._arrow != other._arrow and (other._arrow or operator == "&"), operator, other)
        return Formula(Connective(operator, tuple(operands)), arrow=self._arrow and other._arrow)

    def _refuse_if(self, misleading: bool, operator: str, other: object) -> None:
        if misleading:
            raise DeclarationError(
                f"Python reads this as ({self}) {operator} ({other}), because >> binds tightly and from the left. "
                "Put each side of >> in brackets, or write a.implies(b) if that reading is what you mean."
            )


def variables(names: str) -> tuple[Variable, ...]:
    """Return a variable for each name in a text such as "x y". Those of one name are the same variable."""
    listed = names.replace(",", " ").split()
    if not listed or not all(name.isidentifier() for name in listed):
        raise DeclarationError(f"Variables are named like Python's, as in variables('x y'), not {names!r}.")
    return tuple(map(Variable, listed))


def forall(*variables_then_body: Variable | Formula) -> Formula:
    """`forall(y, body)`: the body holds for every row y of the sample."""
    return Formula(Quantified("forall", *_scope("forall", variables_then_body)))


def exists(*variables_then_body: Variable | Formula) -> Formula:
    """`exists(y, body)`: the body holds for some row y of the sample."""
    return Formula(Quantified("exists", *_scope("exists", variables_then_body)))


def count(*variables_then_body: Variable | Formula) -> Term:
    """`count(y, body)`: the number of rows y of the sample for which the body holds."""
    return Term(Counted(*_scope("count", variables_then_body)))


def statement_of(formula: object) -> Statement:
    if not isinstance(formula, Formula):
        _not_a_formula(formula)
    return formula.node


def names_of(caller: str, given: tuple[object, ...]) -> tuple[str, ...]:
    for each in given:
        if not isinstance(each, Variable):
            raise DeclarationError(f"{caller} takes variables, not {each!r}. Make them with x, y = variables('x y').")
    return tuple(each.name for each in given if isinstance(each, Variable))


def _scope(caller: str, given: tuple[Variable | Formula, ...]) -> tuple[tuple[str, ...], Statement]:
    if len(given) < 2:
        raise DeclarationError(f"{caller} takes one or more variables and then a formula: {caller}(y, people(y)).")
    names, body = names_of(caller, given[:-1]), statement_of(given[-1])
    for name in names:
        if name not in variables_of(body) or names.count(name) > 1:
            raise DeclarationError(f"{caller} over {name} needs it listed once, and used in {body}.")
    return names, body


def _quantity(value: object) -> Quantity:
    match value:
        case Term():
            return value.node
        case Formula():
            return Counted((), value.node)
        case str():
            return Constant(value)
        case Integral() | np.bool_():
            return Constant(int(value))
        case Real() if not isnan(value):
            return Constant(float(value))
    raise DeclarationError(f"A constraint can compare numbers, text, properties and counts, but not {value!r}.")


def _calculated(operator: str, *operands: Quantity) -> Term:
    term = Arithmetic(operator, operands)
    if any(isinstance(operand, Row) or _is_text(operand) for operand in operands):
        raise DeclarationError(f"{term} does arithmetic on a row or on text. Did you mean a property, as in x['id']?")
    if operator not in ("+", "-") and any(isinstance(node, Counted) for node in subtrees(term)):
        whole = any(isinstance(each, Constant) and isinstance(each.value, int) for each in operands)
        if operator != "*" or not whole:
            raise DeclarationError(
                f"{term} is not linear. Counts can be added, subtracted and multiplied by whole numbers: "
                "write 2 * count(...) <= n for count(...) <= n / 2."
            )
    return Term(term)


def _is_text(quantity: Quantity) -> bool:
    return isinstance(quantity, Constant) and isinstance(quantity.value, str)


def _not_a_formula(value: object) -> NoReturn:
    hint = _BRACKETS if isinstance(value, Term | Real | str) else "Apply a concept to variables, as in people(x)."
    hint += f" If it is a flag, write ({value} == 1)." if isinstance(getattr(value, "node", None), Observed) else ""
    raise DeclarationError(f"{value!r} is not a formula. {hint}")
