"""The values of one property over a batch: a tensor whose first axis is the rows, or a list."""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from regr.sensor.rows import Indices

Column: TypeAlias = Tensor | list[Any]


def take(column: Column, rows: Indices) -> Column:
    if isinstance(column, Tensor):
        return column.index_select(0, torch.from_numpy(rows))
    return [column[row] for row in rows.tolist()]


def split(column: Column, bounds: Indices) -> list[Any]:
    """Return the stretch of the column between each two bounds."""
    return [column[start:end] for start, end in pairwise(bounds.tolist())]


def as_tensor(column: Column) -> Tensor | None:
    """Return the column as one tensor, or None unless it holds numbers of one shape.

    Python numbers become float32, so that the type never depends on which samples share a batch. Whole numbers in
    arrays and tensors stay whole.
    """
    if isinstance(column, Tensor):
        return column
    try:
        if column and isinstance(column[0], Tensor):
            tensor = torch.stack(column)
        else:
            array = np.asarray(column)
            if array.dtype.kind not in "biuf":
                return None
            typed = bool(column) and isinstance(column[0], np.ndarray)
            tensor = torch.from_numpy(array if typed else array.astype(np.float32))
    except (ValueError, TypeError, RuntimeError):
        return None
    return tensor.float() if tensor.dtype == torch.float64 else tensor


def as_list(column: Column) -> list[Any]:
    """Return a value for each row: plain numbers from a flat tensor, and otherwise its rows, with their gradients."""
    if not isinstance(column, Tensor):
        return column
    return column.tolist() if column.ndim == 1 and not column.requires_grad else list(column)


def is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray | Tensor) and value.ndim > 0)
