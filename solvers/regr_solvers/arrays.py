"""Array types, and the few operations on runs and ranges that NumPy lacks."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

NO_INTS: Ints = np.zeros(0, np.int64)
NO_FLOATS: Floats = np.zeros(0)


def run_starts(values: Ints) -> Bools:
    """Mark each element that differs from the one before it."""
    starts = np.empty(len(values), bool)
    starts[:1] = True
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def sorted_set(values: Ints) -> Ints:
    """`np.unique`, at a fifth of its overhead on short arrays."""
    ordered = values.copy()
    ordered.sort()
    return ordered[run_starts(ordered)]


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Lay the ranges end to end, and return for each element the range that it is from, and its value."""
    owner = np.arange(len(starts)).repeat(lengths)
    return owner, (starts + lengths - lengths.cumsum())[owner] + np.arange(len(owner))


def totals(owner: Ints, values: Floats | Bools, size: int) -> Floats:
    """Sum the values of each owner."""
    return np.bincount(owner, values, size).astype(float, copy=False)  # with no owner, bincount gives integers


def marks(positions: Ints, size: int) -> Bools:
    marked = np.zeros(size, bool)
    marked[positions] = True
    return marked


def components(first: Ints, second: Ints, size: int) -> Ints:
    """Label each node with the lowest node that edges connect it to.

    SciPy's `connected_components` spends longer on checking its input than a whole sentence may take to decode.
    """
    label = np.arange(size)
    while len(first):
        np.minimum.at(label, np.maximum(first, second), np.minimum(first, second))
        while np.count_nonzero((jumped := label[label]) != label):
            label = jumped[jumped]
        first, second = label[first], label[second]
        apart = (first != second).nonzero()[0]
        first, second = first[apart], second[apart]
    return label


def cycles(tails: Ints, heads: Ints, size: int) -> tuple[int, Ints]:
    """Number the sets of atoms that imply each other, in the order of their first atoms. Return also how many."""
    from scipy.sparse import csr_array  # slow to import, and decoding never needs it
    from scipy.sparse.csgraph import connected_components

    edges = csr_array((np.ones(len(tails), bool), (tails, heads)), (size, size))
    count, label = connected_components(edges, connection="strong")
    if count == size:
        return size, np.arange(size)
    return count, np.unique(label, return_index=True)[1].argsort().argsort()[label]
