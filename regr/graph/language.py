"""Constraints in Python: variables, and the operators that build statements from them.

A `Formula` is true or false, and a `Measure` is a number or a text. Both only wrap a tree of syntax.py. Their
operators build a larger tree, and refuse what cannot be meant or what Python would group in a surprising way.
"""

from __future__ import annotations

from collections.abc import Callable
from math import isnan
from numbers import Integral, Real
from typing import NoReturn

import numpy as np

from regr.errors import DeclarationError
from regr.graph.syntax import (
    POSITION,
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
    Summed,
    subtrees,
    variables_of,
)


def _arithmetic(operator: str, *, swapped: bool = False) -> Callable[[_Operand, object], Measure]:
    """Return the method for an operator such as `+`. Python calls the swapped one for `3 + x`."""

    def method(self: _Operand, other: object) -> Measure:
        if swapped:
            return _combined(operator, _quantity(other), _quantity(self))
        return _combined(operator, _quantity(self), _quantity(other))

    return method


def _comparison(operator: str) -> Callable[[_Operand, object], Formula]:
    """Return the method for an operator such as `<`."""

    def method(self: _Operand, other: object) -> Formula:
        return _compared(operator, self, other)

    return method


class _Operand:
    """What formulas and measures share: as a number, a formula is 1 where it holds and 0 elsewhere."""

    __array_ufunc__ = None  # so that a NumPy number on the left defers to these operators
    node: Statement | Quantity

    __add__ = _arithmetic("+")
    __radd__ = _arithmetic("+", swapped=True)
    __sub__ = _arithmetic("-")
    __rsub__ = _arithmetic("-", swapped=True)
    __mul__ = _arithmetic("*")
    __rmul__ = _arithmetic("*", swapped=True)
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")

    def __bool__(self) -> NoReturn:
        raise DeclarationError(
            f"{self} has no truth value yet. Write &, | and ~ for and, or and not, and (a < b) & (b < c) for a < b < c."
        )

    def __repr__(self) -> str:
        return str(self.node)


class Measure(_Operand):
    """A number or a text that depends on variables: an observed property, a count, or arithmetic on those."""

    node: Quantity

    def __init__(self, node: Quantity) -> None:
        self.node = node

    __truediv__ = _arithmetic("/")
    __rtruediv__ = _arithmetic("/", swapped=True)
    __floordiv__ = _arithmetic("//")
    __rfloordiv__ = _arithmetic("//", swapped=True)
    __mod__ = _arithmetic("%")
    __rmod__ = _arithmetic("%", swapped=True)
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __abs__(self) -> Measure:
        return _calculated("abs", self.node)

    def __neg__(self) -> Measure:
        return _calculated("*", Constant(-1), self.node)

    def _refuse_logic(self, other: object = None) -> NoReturn:
        """A logical operator reaches a measure when brackets are missing, as in `x["a"] < 3 & p(x)`."""
        _not_a_formula(self)

    __and__ = _refuse_logic
    __rand__ = _refuse_logic
    __or__ = _refuse_logic
    __ror__ = _refuse_logic
    __rshift__ = _refuse_logic
    __rrshift__ = _refuse_logic
    __invert__ = _refuse_logic


class RowVariable(Measure):
    """Stands for each row of a sample in turn. `x["start"]` is that row's property."""

    def __init__(self, name: str) -> None:
        super().__init__(Row(name))
        self.name = name

    def __getitem__(self, name: str) -> Measure:
        if not isinstance(name, str):
            raise DeclarationError(f"A property of {self.name} is named by text, not by {name!r}.")
        return Measure(Observed(self.name, name))

    def follows(self, other: RowVariable) -> Formula:
        """State that this row comes directly after another: in its sample, or for a `Program`'s parts in its whole.

        Args:
            other: the row before it.
        """
        names_of("follows", (other,))
        return other[POSITION] + 1 == self[POSITION]


class Formula(_Operand):
    """A statement about variables. Combine them with `&`, `|`, `~`, `>>` (implies), `==` and `!=`.

    Args:
        node: its tree.
        arrow: whether `>>` made it. Python binds that more tightly than readers expect: `a & b >> c` is `a & (b >> c)`.
            So an operator that is handed an arrow refuses it, where the reader could have meant something else.
    """

    node: Statement

    def __init__(self, node: Statement, *, arrow: bool = False) -> None:
        self.node = node
        self._is_arrow = arrow

    def implies(self, other: Formula) -> Formula:
        """State that wherever this holds, another formula does. Unlike `>>`, it can stand beside any operator.

        Args:
            other: the conclusion.
        """
        return Formula(Connective(">>", (self.node, statement_of(other))))

    def __rshift__(self, other: Formula) -> Formula:
        if self._is_arrow:
            self._refuse_grouping(">>", other)
        return Formula(self.implies(other).node, arrow=True)

    def __and__(self, other: Formula) -> Formula:
        conjunction = self._joined("&", other)
        if self._is_arrow != other._is_arrow:
            self._refuse_grouping("&", other)
        return conjunction

    def __or__(self, other: Formula) -> Formula:
        disjunction = self._joined("|", other)
        # With the arrow on the left, `a >> b | c` means the same however it is grouped.
        if other._is_arrow and not self._is_arrow:
            self._refuse_grouping("|", other)
        return disjunction

    def __rand__(self, other: object) -> NoReturn:
        _not_a_formula(other)

    __ror__ = __rand__
    __rrshift__ = __rand__

    def __invert__(self) -> Formula:
        return Formula(Negation(self.node))

    def __eq__(self, other: object) -> Formula:  # type: ignore[override]
        if not isinstance(other, Formula):
            return _compared("==", self, other)
        if self._is_arrow:
            self._refuse_grouping("==", other)
        return Formula(Connective("==", (self.node, other.node)))

    def __ne__(self, other: object) -> Formula:  # type: ignore[override]
        return ~(self == other)

    def _joined(self, operator: str, other: Formula) -> Formula:
        """Join by & or |. A run of the same operator becomes one node, so that long ones stay shallow."""
        operands: list[Statement] = []
        for node in (self.node, statement_of(other)):
            if isinstance(node, Connective) and node.operator == operator:
                operands += node.operands
            else:
                operands.append(node)
        return Formula(Connective(operator, tuple(operands)), arrow=self._is_arrow and other._is_arrow)

    def _refuse_grouping(self, operator: str, other: object) -> NoReturn:
        raise DeclarationError(
            f"Python reads this as ({self}) {operator} ({other}), because >> binds tightly and from the left. "
            "Put each side of >> in brackets, or write a.implies(b) if that reading is what you mean."
        )


def variables(names: str) -> tuple[RowVariable, ...]:
    """Return variables for constraints. Each stands for every row of a sample in turn.

    Args:
        names: their names, apart by spaces or commas, such as "x y". Variables of one name are the same variable.
    """
    listed = names.replace(",", " ").split()
    if not listed or not all(name.isidentifier() for name in listed):
        raise DeclarationError(f"Variables are named like Python's, as in variables('x y'), not {names!r}.")
    return tuple(RowVariable(name) for name in listed)


def forall(*variables_then_body: RowVariable | Formula) -> Formula:
    """`forall(y, body)`: the body holds for every row y of the sample.

    Args:
        variables_then_body: one or more variables, and then a formula that uses them.
    """
    names, body = _scope("forall", variables_then_body)
    return Formula(Quantified("forall", names, body))


def exists(*variables_then_body: RowVariable | Formula) -> Formula:
    """`exists(y, body)`: the body holds for some row y of the sample.

    Args:
        variables_then_body: one or more variables, and then a formula that uses them.
    """
    names, body = _scope("exists", variables_then_body)
    return Formula(Quantified("exists", names, body))


def count(*variables_then_body: RowVariable | Formula) -> Measure:
    """`count(y, body)`: the number of rows y of the sample for which the body holds.

    Args:
        variables_then_body: one or more variables, and then a formula that uses them.
    """
    names, body = _scope("count", variables_then_body)
    return Measure(Counted(names, body))


def total(*variables_then_amount: Measure, where: Formula | None = None) -> Measure:
    """`total(y, y["digit"])`: the sum of an amount over the rows y of the sample that have it.

    Args:
        variables_then_amount: one or more variables, and then a property that `one_of` declared, or arithmetic on such.
        where: a formula that the rows must meet, such as `has(x, y)`.
    """
    if len(variables_then_amount) < 2 or not isinstance(variables_then_amount[-1], Measure):
        raise DeclarationError("total takes one or more variables and then an amount: total(y, y['digit']).")
    names = names_of("total", variables_then_amount[:-1])
    amount = variables_then_amount[-1].node
    condition = None if where is None else statement_of(where)
    for name in names:
        if name not in variables_of(Summed((), amount, condition)) or names.count(name) > 1:
            raise DeclarationError(f"total over {name} needs it listed once, and used in {amount}.")
    return Measure(Summed(names, amount, condition))


def statement_of(formula: object) -> Statement:
    """Return a formula's tree, or raise if it is no formula."""
    if not isinstance(formula, Formula):
        _not_a_formula(formula)
    return formula.node


def names_of(caller: str, given: tuple[object, ...]) -> tuple[str, ...]:
    """Return the names of the variables that `caller` was given, or raise if one is no variable."""
    names = []
    for variable in given:
        if not isinstance(variable, RowVariable):
            raise DeclarationError(
                f"{caller} takes variables, not {variable!r}. Make them with x, y = variables('x y')."
            )
        names.append(variable.name)
    return tuple(names)


def _scope(caller: str, given: tuple[RowVariable | Formula, ...]) -> tuple[tuple[str, ...], Statement]:
    """Split a quantifier's arguments into its variables' names and its body."""
    if len(given) < 2:
        raise DeclarationError(f"{caller} takes one or more variables and then a formula: {caller}(y, people(y)).")
    names = names_of(caller, given[:-1])
    body = statement_of(given[-1])
    for name in names:
        if name not in variables_of(body) or names.count(name) > 1:
            raise DeclarationError(f"{caller} over {name} needs it listed once, and used in {body}.")
    return names, body


def _quantity(value: object) -> Quantity:
    """Return the tree of anything that can be added or compared."""
    match value:
        case Measure():
            return value.node
        case Formula():
            return Counted((), value.node)  # over no variable, a count is 1 or 0
        case str():
            return Constant(str.__str__(value))  # NumPy's or an enum's text would show as its own class
        case Integral() | np.bool_():
            return Constant(int(value))
        case Real() if not isnan(value):
            return Constant(float(value))
    raise DeclarationError(f"A constraint can compare numbers, text, properties and counts, but not {value!r}.")


def _compared(operator: str, operand: _Operand, other: object) -> Formula:
    """Build a comparison. Refuse a row beside a value, and text beside a number."""
    if isinstance(operand, Formula) and operand._is_arrow:
        operand._refuse_grouping(operator, other)
    left = _quantity(operand)
    right = _quantity(other)
    comparison = Comparison(operator, left, right)
    if isinstance(left, Row) != isinstance(right, Row):
        raise DeclarationError(f"{comparison} compares a row with a value. Did you mean a property, as in x['id']?")
    for one_side, other_side in ((left, right), (right, left)):
        if _is_text(one_side) and not isinstance(other_side, Observed):  # only a property can be text too
            raise DeclarationError(f"{comparison} compares a number with text.")
    return Formula(comparison)


def _combined(operator: str, left: Quantity, right: Quantity) -> Measure:
    """Build arithmetic on two quantities."""
    if operator == "+":
        # Python's sum() starts from 0 and adds one item at a time. Drop the 0, and keep the sum one flat node.
        if left == Constant(0) and isinstance(right, Counted | Summed):
            return Measure(right)
        if isinstance(left, Arithmetic) and left.operator == "+":
            return _calculated("+", *left.operands, right)
    return _calculated(operator, left, right)


def _calculated(operator: str, *operands: Quantity) -> Measure:
    """Build arithmetic. Counts are decided by the solver, so they must stay linear, with whole factors."""
    node = Arithmetic(operator, operands)
    if any(isinstance(operand, Row) or _is_text(operand) for operand in operands):
        raise DeclarationError(f"{node} does arithmetic on a row or on text. Did you mean a property, as in x['id']?")
    if operator in ("+", "-"):
        return Measure(node)
    has_count = any(isinstance(subtree, Counted | Summed) for subtree in subtrees(node))
    is_whole_multiple = operator == "*" and any(map(_is_whole_number, operands))
    if has_count and not is_whole_multiple:
        raise DeclarationError(
            f"{node} is not linear. Counts can be added, subtracted and multiplied by whole numbers: "
            "write 2 * count(...) <= n for count(...) <= n / 2."
        )
    return Measure(node)


def _is_text(quantity: Quantity) -> bool:
    return isinstance(quantity, Constant) and isinstance(quantity.value, str)


def _is_whole_number(quantity: Quantity) -> bool:
    return isinstance(quantity, Constant) and isinstance(quantity.value, int)


def _not_a_formula(value: object) -> NoReturn:
    """Raise the error for something that stands where a formula should, with its likeliest cause."""
    if isinstance(value, Measure | Real | str):
        hint = "In Python, &, | and >> bind more tightly than comparisons: put each comparison in brackets."
    else:
        hint = "Apply a concept to variables, as in people(x)."
    if isinstance(value, Measure) and isinstance(value.node, Observed):
        hint += f" If it is a flag, write ({value} == 1)."
    raise DeclarationError(f"{value!r} is not a formula. {hint}")
