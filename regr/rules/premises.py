"""Finding which premises each of many states satisfies, in time that does not grow with the number of premises."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from regr.rules.states import Indices

_BLOCK = 1 << 16  # keys at a time, so that they stay in the cache


class Premises:
    """An index of premises of one length.

    A condition is a number, and no two columns share one. For each combination of columns that some premise has, a
    state's conditions are hashed and looked up. Each hit is then compared in full, so collisions only cost time.

    Args:
        columns: the column of each condition, [premises, length].
        conditions: [premises, length].
    """

    def __init__(self, columns: Indices, conditions: Indices) -> None:
        self._columns, self._conditions = columns.T.copy(), conditions.T.copy()
        keys = _hashed(conditions).sum(axis=1, dtype=np.uint64)
        self._order = keys.argsort(kind="stable")
        self._keys, self._starts, self._counts = np.unique(keys[self._order], return_index=True, return_counts=True)
        bits = max(12, (32 * len(keys)).bit_length())
        self._shift = np.uint64(64 - bits)
        self._may_be_key = np.zeros(1 << bits, bool)
        self._first_key = np.zeros(1 << bits, np.int32)
        slots, firsts = np.unique(self._keys >> self._shift, return_index=True)
        self._may_be_key[slots], self._first_key[slots] = True, firsts
        # Combinations that begin alike share the sum over that beginning.
        self._steps: list[tuple[Indices, Indices]] = []
        beginnings, width = np.zeros(len(keys), np.intp), int(columns.max(initial=0)) + 1
        for column in self._columns:
            distinct, beginnings = np.unique(beginnings * width + column, return_inverse=True)
            self._steps.append(np.divmod(distinct, width))
        self._combinations = beginnings

    def matches(self, states: Indices) -> tuple[Indices, Indices]:
        """Return the premise and the state of each match. `states` holds conditions, [columns, states]."""
        count = states.shape[1]
        if not self._steps or not count:
            premises, rows = np.indices((len(self._order), count)).reshape(2, -1)
            return premises, rows
        premises, rows = map(np.concatenate, zip(*self._blocks(states), strict=True))
        return premises, rows

    def _blocks(self, states: Indices) -> Iterator[tuple[Indices, Indices]]:
        hashes = _hashed(np.arange(states.max() + 1))
        step = max(256, _BLOCK // len(self._steps[-1][0]))
        for start in range(0, states.shape[1], step):
            block = np.ascontiguousarray(states[:, start : start + step])
            hashed = hashes.take(block)
            keys = hashed[self._steps[0][1]]
            for beginnings, columns in self._steps[1:]:
                keys = keys[beginnings]
                keys += hashed[columns]
            hits = np.flatnonzero(self._may_be_key.take((keys >> self._shift).view(np.int64)))
            premises, hits = self._with_key(keys.take(hits), hits)
            combinations, rows = np.divmod(hits, block.shape[1])
            found = block.take(self._columns.take(premises, axis=1) * block.shape[1] + rows)
            holds = (found == self._conditions.take(premises, axis=1)).all(axis=0)
            holds &= combinations == self._combinations[premises]
            yield premises[holds], rows[holds] + start

    def _with_key(self, keys: NDArray[np.uint64], hits: Indices) -> tuple[Indices, Indices]:
        places = self._first_key.take((keys >> self._shift).view(np.int64)).astype(np.intp)
        later = np.flatnonzero(self._keys[places] < keys)
        places[later] = np.searchsorted(self._keys, keys[later]).clip(max=len(self._keys) - 1)
        is_key = self._keys[places] == keys
        places, hits = places[is_key], hits[is_key]
        if len(self._keys) == len(self._order):
            return self._order[places], hits
        counts = self._counts[places]
        offsets = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return self._order[np.repeat(self._starts[places], counts) + offsets], np.repeat(hits, counts)


def _hashed(numbers: Indices) -> NDArray[np.uint64]:
    """Scatter numbers over 64 bits, so that sums of different ones differ."""
    mixed = numbers.astype(np.uint64) + np.uint64(1)
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed
