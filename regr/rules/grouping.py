"""Numbering the examples so that those that agree on some sensors share a number."""

import numpy as np

from regr.rules.states import Indices

_LARGEST_TABLE = 1 << 23


def groups(values: Indices, sizes: Indices, subsets: Indices, leading: int | None = None) -> tuple[Indices, int]:
    """Return a number for each subset of sensors and each example, [subsets, examples], and a bound on the numbers.

    No two subsets share a number, and the bound is in proportion to the result's size.

    Args:
        values: [sensors, examples], each below its sensor's size.
        subsets: [subsets, length].
        leading: if given, groups that hold none of so many first examples need not be told apart from each other.
    """
    keys = np.empty((len(subsets), values.shape[1]), np.intp)
    keys[:], bound = np.arange(len(subsets))[:, None], len(subsets)
    for sensors in subsets.T:
        size = int(sizes[sensors].max())
        if bound * size > _LARGEST_TABLE and bound > keys.size:
            keys, bound = _renumbered(keys, bound, leading)
        keys *= size
        keys += values[sensors[0]] if len(sensors) == 1 else values[sensors]
        bound *= size
    is_sparse = bound > max(1024, keys[:, :leading].size)
    return _renumbered(keys, bound, leading) if is_sparse else (keys, bound)


def _renumbered(keys: Indices, bound: int, leading: int | None) -> tuple[Indices, int]:
    if bound > min(_LARGEST_TABLE, 256 * keys.size):
        distinct, places = np.unique(keys, return_inverse=True)
        return places.reshape(keys.shape), len(distinct)
    wanted = keys[:, :leading].ravel()
    table = np.zeros(bound, np.int32)
    table[wanted] = np.arange(1, len(wanted) + 1, dtype=np.int32)
    return table.take(keys).astype(np.intp), len(wanted) + 1


def cells(numbers: Indices, bound: int, actions: Indices, width: int) -> tuple[Indices, Indices]:
    """Split groups by action. Return each example's cell, in the shape of `numbers`, and each cell's group."""
    keys = numbers * width + actions
    if bound * width <= max(4096, 8 * keys.size):
        return keys, np.arange(bound).repeat(width)
    distinct, places = np.unique(keys, return_inverse=True)
    return places.reshape(keys.shape), distinct // width


def identities(values: Indices, sizes: Indices) -> tuple[Indices, int]:
    """Return a number for each example that only those with the same values share, and a bound on the numbers."""
    numbers, bound = groups(values, sizes, np.arange(len(values))[None])
    return numbers[0], bound
