"""The values of one property over a batch: a tensor whose first axis is the rows, or a list."""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from regr.sensor.rows import Indices

Column: TypeAlias = Tensor | list[Any]
_SEQUENCES, _ARRAYS = (list, tuple, range), (np.ndarray, Tensor)


def take(column: Column, rows: Indices) -> Column:
    if isinstance(column, Tensor):
        return column.index_select(0, torch.from_numpy(rows))
    return [column[row] for row in rows.tolist()]


def split(column: Column, bounds: Indices) -> list[Any]:
    """Return the stretch of the column between each two bounds."""
    return [column[start:end] for start, end in pairwise(bounds.tolist())]


def as_tensor(column: Column, *, exact: bool = False) -> Tensor | None:
    """Return the column as one tensor, or None unless it holds numbers of one shape.

    Python's whole numbers and booleans become float32 unless `exact`, so that a module's input never depends on which
    samples share a batch. Those in arrays and tensors keep their type.
    """
    try:
        if isinstance(column, Tensor):
            tensor = column
        elif column and isinstance(column[0], Tensor):
            tensor = torch.stack(column)
        else:
            array = np.asarray(column)
            if array.dtype.kind not in "biuf":
                return None
            typed = exact or (bool(column) and isinstance(column[0], np.ndarray))
            tensor = torch.from_numpy(array if typed else array.astype(np.float32))
    except (ValueError, TypeError, RuntimeError):
        return None
    return tensor.float() if tensor.dtype == torch.float64 else tensor


def as_list(column: Column) -> list[Any]:
    """Return a value for each row: plain numbers from a flat tensor, and otherwise its rows."""
    if not isinstance(column, Tensor):
        return column
    return column.tolist() if column.ndim == 1 else list(column)


def is_sequence(value: object) -> bool:
    return isinstance(value, _SEQUENCES) or (isinstance(value, _ARRAYS) and value.ndim > 0)
