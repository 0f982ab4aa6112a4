"""Evaluating conditions on observed properties."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError
from regr.graph.syntax import OPERATIONS, Arithmetic, Comparison, Constant, Observed, Quantity, Row, variables_of
from regr_solvers.arrays import Bools, Ints

Values = Mapping[str, NDArray[Any]]


def holds(condition: Comparison, rows: Mapping[str, Ints], observed: Values) -> Bools:
    """Where a row lacks the property that is read, neither the condition nor its opposite holds."""
    sides = _sides(condition, measure(condition.left, rows, observed), measure(condition.right, rows, observed))
    met: Bools = np.ma.filled(OPERATIONS[condition.operator](*sides), False)
    return met


def equated(
    conditions: Iterable[Comparison], one: Mapping[str, Ints], other: Mapping[str, Ints], observed: Values
) -> Iterator[NDArray[Any]]:
    """For each equation with a side from each table of bindings, yield the first's values and then the other's."""
    for condition in conditions:
        for first, second in permutations((condition.left, condition.right)) if condition.operator == "==" else ():
            if set() < set(variables_of(first)) <= one.keys() and set() < set(variables_of(second)) <= other.keys():
                sides = _sides(condition, measure(first, one, observed), measure(second, other, observed))
                yield np.concatenate([np.ma.getdata(side) for side in sides])


def _sides(condition: Comparison, *sides: Any) -> tuple[Any, ...]:
    if any(np.ma.is_masked(side) and not np.ma.count(side) for side in sides):  # missing values have no type
        return tuple(np.ma.MaskedArray(np.zeros(np.shape(side)), True) for side in sides)
    if len({np.asarray(side).dtype.kind == "U" for side in sides}) > 1:
        raise InputError(f"The condition {condition} compares text with a number.")
    return sides


def measure(quantity: Quantity, rows: Mapping[str, Ints], observed: Values) -> Any:
    match quantity:
        case Row(variable):
            return rows[variable]
        case Observed(variable, name):
            return observed[name][rows[variable]]
        case Constant(value):
            return value
        case Arithmetic(operator, operands):
            values = [measure(operand, rows, observed) for operand in operands]
            if any(np.asarray(value).dtype.kind == "U" for value in values):
                raise InputError(f"{quantity} does arithmetic on text.")
            if operator in ("/", "//", "%") and np.ma.filled(values[1] == 0, False).any():
                raise InputError(f"{quantity} divides by zero.")
            return abs(values[0]) if operator == "abs" else reduce(OPERATIONS[operator], values)
    raise AssertionError(f"{quantity} is not observed")
