"""Evaluating the conditions of a constraint, such as `x["end"] <= y["start"]`, for many bindings at once.

A condition compares row numbers, constants and observed properties, so it is known before decoding. Throughout,
`rows` gives each variable's row in each binding, and `observed` each property's value in each row of the batch.
Missing values are masked.

A *binding* gives each variable a row. A *quantity* is one side of a condition.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError
from regr.graph.syntax import OPERATIONS, Arithmetic, Comparison, Constant, Observed, Quantity, Row, variables_of
from regr_solvers.arrays import Bools, Ints

Observations: TypeAlias = Mapping[str, NDArray[Any]]

_ORDERINGS = ("<", "<=", ">", ">=")


def holds(condition: Comparison, rows: Mapping[str, Ints], observed: Observations) -> Bools:
    """Mark the bindings that meet a condition. Where a value is missing, neither it nor its opposite holds."""
    left = measure(condition.left, rows, observed)
    right = measure(condition.right, rows, observed)
    sides = _comparable(condition, left, right)
    met: Bools = np.ma.filled(OPERATIONS[condition.operator](*sides), False)
    if condition.operator in _ORDERINGS and _is_text(sides[0]):
        _require_one_order(condition, sides, met)
    return met


def measure(quantity: Quantity, rows: Mapping[str, Ints], observed: Observations) -> Any:
    """Return a quantity's value in each binding, or one value if it has no variable."""
    match quantity:
        case Row(variable):
            return rows[variable]
        case Observed(variable, name):
            return observed[name][rows[variable]]
        case Constant(value):
            return value
        case Arithmetic(operator, operands):
            values = [measure(operand, rows, observed) for operand in operands]
            if any(map(_is_text, values)):
                raise InputError(f"{quantity} does arithmetic on text.")
            if operator in ("/", "//", "%") and np.ma.filled(values[1] == 0, False).any():
                raise InputError(f"{quantity} divides by zero.")
            if operator == "abs":
                return abs(values[0])
            return reduce(OPERATIONS[operator], values)
    raise AssertionError(f"{quantity} is not observed")


def join_values(
    conditions: Iterable[Comparison], left: Mapping[str, Ints], right: Mapping[str, Ints], observed: Observations
) -> Iterator[NDArray[Any]]:
    """Yield the values on which two tables of bindings must agree, [left's bindings + right's bindings].

    There is one array for each equation that has a side from each table, such as `x["place"] + 1 == y["place"]`.
    """
    for condition in conditions:
        if condition.operator != "==":
            continue
        for one, other in ((condition.left, condition.right), (condition.right, condition.left)):
            if _varies_within(one, left) and _varies_within(other, right):
                sides = _comparable(condition, measure(one, left, observed), measure(other, right, observed))
                # A missing value may match by chance here. The condition itself rejects that pair later.
                yield np.concatenate([np.ma.getdata(side) for side in sides])


def _varies_within(quantity: Quantity, rows: Mapping[str, Ints]) -> bool:
    """Whether the quantity has variables, and this table binds them all."""
    variables = set(variables_of(quantity))
    return bool(variables) and variables <= rows.keys()


def _comparable(condition: Comparison, *sides: Any) -> tuple[Any, ...]:
    """Return a condition's two sides in a form that NumPy can compare, or refuse text beside a number."""
    if any(np.ma.is_masked(side) and not np.ma.count(side) for side in sides):
        # A side whose values are all missing has no type, so it can clash with nothing.
        return tuple(np.ma.MaskedArray(np.zeros(np.shape(side)), True) for side in sides)
    if len(set(map(_is_text, sides))) > 1:
        raise InputError(f"The condition {condition} compares text with a number.")
    return sides


def _require_one_order(condition: Comparison, texts: tuple[Any, ...], met: Bools) -> None:
    """Refuse texts that are all numbers if they are ordered otherwise as such: "10" comes before "9"."""
    try:
        numbers = [np.ma.filled(side, "0").astype(float) for side in texts]
    except ValueError:
        return
    is_given = ~(np.ma.getmaskarray(texts[0]) | np.ma.getmaskarray(texts[1]))
    if np.any(is_given & (OPERATIONS[condition.operator](*numbers) != met)):
        raise InputError(
            f"The condition {condition} orders numbers that are given as text, where '10' comes before '9'. "
            "Give them as numbers."
        )


def _is_text(values: Any) -> bool:
    return np.asarray(values).dtype.kind == "U"
