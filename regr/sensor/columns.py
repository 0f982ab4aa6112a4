"""Columns: the values of one property over a batch, as a list or as a tensor whose first axis is the rows."""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from regr.sensor.rows import Indices

Column: TypeAlias = Tensor | list[Any]
NUMERIC_DTYPES = "biuf"  # NumPy's codes for booleans, signed and unsigned integers, and floats
_SEQUENCES = (list, tuple, range)
_ARRAYS = (np.ndarray, Tensor)


def take(column: Column, rows: Indices) -> Column:
    """Return the values of these rows, in their order."""
    if isinstance(column, Tensor):
        return column.index_select(0, torch.from_numpy(rows).to(column.device))
    return [column[row] for row in rows.tolist()]


def split(column: Column, bounds: Indices) -> list[Any]:
    """Return the stretch of the column between each two bounds."""
    return [column[start:end] for start, end in pairwise(bounds.tolist())]


def as_tensor(column: Column, *, exact: bool = False, double: bool = False) -> Tensor | None:
    """Return the column as one tensor, or None unless it holds numbers of one shape.

    Python's whole numbers and booleans become float32 unless `exact`, so that a module's input never depends on which
    samples share a batch. Those in arrays and tensors keep their type. Doubles become float32 too. With `double`,
    float64 takes the place of float32 in all this, so that nothing is rounded.
    """
    try:
        tensor = _stacked(column, exact, double)
    except (ValueError, TypeError, RuntimeError):  # the rows differ in shape
        return None
    if tensor is not None and tensor.dtype == torch.float64 and not double:
        return tensor.float()
    return tensor


def _stacked(column: Column, exact: bool, double: bool) -> Tensor | None:
    """Do the work of `as_tensor`, but raise if the rows differ in shape."""
    if isinstance(column, Tensor):
        return column
    first = column[0] if column else None
    if isinstance(first, Tensor):
        return torch.stack(column)
    array = np.asarray(column)
    if array.dtype.kind not in NUMERIC_DTYPES:
        return None
    if not exact and not isinstance(first, np.ndarray):
        array = array.astype(np.float64 if double else np.float32)
    return torch.from_numpy(array)


def as_list(column: Column) -> list[Any]:
    """Return a value for each row: plain numbers from a flat tensor, and otherwise its rows."""
    if not isinstance(column, Tensor):
        return column
    if column.ndim == 1:
        return column.tolist()
    return list(column)


def is_sequence(value: object) -> bool:
    """Whether the value is a list, or an array with at least one axis. Text is not."""
    return isinstance(value, _SEQUENCES) or (isinstance(value, _ARRAYS) and value.ndim > 0)


def with_zero_row(table: Tensor) -> Tensor:
    """Return [rows + 1, width]: the table and then a row of zeros, which stands for a row that is not there."""
    return torch.nn.functional.pad(table, (0, 0, 0, 1))
