"""Evaluating conditions on observed properties."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError
from regr.graph.syntax import OPERATIONS, Arithmetic, Comparison, Constant, Observed, Quantity, Row
from regr_solvers.arrays import Bools, Ints

Values = Mapping[str, NDArray[Any]]


def holds(condition: Comparison, rows: Mapping[str, Ints], observed: Values) -> Bools:
    """Where a row lacks the property that is read, neither the condition nor its opposite holds."""
    sides = [measure(side, rows, observed) for side in (condition.left, condition.right)]
    if len({np.asarray(side).dtype.kind == "U" for side in sides}) > 1:
        raise InputError(f"The condition {condition} compares text with a number.")
    met: Bools = np.ma.filled(OPERATIONS[condition.operator](*sides), False)
    return met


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
