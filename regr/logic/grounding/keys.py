"""Ground atoms as integers, so that sets of them are sorted arrays and joins are binary searches."""

from collections.abc import Iterable, Sequence

import numpy as np

from regr.logic.form import Predicate
from regr_solvers.arrays import Bools, Ints, ranges


class Keys:
    """The layout of a key: the atom's rows in the high bits, and its predicate's number in the low ones.

    Predicates are numbered by arity, so the atoms of a sample sort the same way wherever it stands in a batch.

    Args:
        spare: how many numbers the low bits must hold, if more than there are predicates.
    """

    def __init__(self, predicates: Iterable[Predicate], spare: int = 0) -> None:
        self.predicates = sorted(dict.fromkeys(predicates), key=lambda predicate: predicate.arity)
        self.number = {predicate: number for number, predicate in enumerate(self.predicates)}
        width = max([2, *(predicate.arity for predicate in self.predicates[-1:])])
        low_bits = max(len(self.predicates), spare).bit_length()
        row_bits = (62 - low_bits) // width
        self.shifts = [low_bits + row_bits * place for place in reversed(range(width))]
        self.low_mask = (1 << low_bits) - 1
        self.most_rows = 1 << row_bits

    def encode(self, predicate: Ints | int, rows: Iterable[Ints]) -> Ints:
        return sum((column << shift for column, shift in zip(rows, self.shifts, strict=False)), np.asarray(predicate))

    def row(self, keys: Ints, place: int) -> Ints:
        return keys >> self.shifts[0] if place == 0 else keys >> self.shifts[place] & self.most_rows - 1

    def mask(self, places: Iterable[int]) -> int:
        """The bits of the rows at these places."""
        return sum(self.most_rows - 1 << self.shifts[place] for place in places)

    def decode(self, key: int) -> tuple[Predicate, tuple[int, ...]]:
        predicate = self.predicates[key & self.low_mask]
        return predicate, tuple(key >> shift & self.most_rows - 1 for shift in self.shifts[: predicate.arity])


class ByPredicate:
    """Finds the entries of a table that each atom's predicate takes part in."""

    def __init__(self, keys: Keys, predicates: Sequence[Predicate]) -> None:
        numbers = np.array([keys.number[predicate] for predicate in predicates], np.int64)
        self.order = numbers.argsort(kind="stable")
        self._low_mask = keys.low_mask
        self._counts = np.bincount(numbers, minlength=len(keys.predicates))
        self._starts = self._counts.cumsum() - self._counts

    def arranged(self, column: Sequence[int]) -> Ints:
        """Put a column of the table in the order that `entries` refers to."""
        return np.array(column, np.int64)[self.order]

    def entries(self, atoms: Ints) -> tuple[Ints, Ints]:
        """Return each match as a position in `atoms` and an entry."""
        predicates = atoms & self._low_mask
        return ranges(self._starts[predicates], self._counts[predicates])


def contains(ordered: Ints, keys: Ints) -> Bools:
    if not len(ordered):
        return np.zeros(len(keys), bool)
    found: Bools = ordered.take(ordered.searchsorted(keys), mode="clip") == keys
    return found


def matches(ordered: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Return every pair of equal elements, as positions in `keys` and in `ordered`."""
    first = ordered.searchsorted(keys)
    return ranges(first, ordered.searchsorted(keys, "right") - first)
