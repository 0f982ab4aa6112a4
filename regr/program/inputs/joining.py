"""Samples that are given as dicts, with the columns that `Tabular(size=["height", "width"])` joins under one key.

A dict with those columns is then read as a row of a table with them is. One that has the key itself stays as it is.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from regr.data import Sample
from regr.data.cells import joined_labels
from regr.data.keys import Keys
from regr.errors import InputError, suggestion
from regr.program.inputs.samples import IndexedSamples, Record


class ColumnJoiner:
    """Adds the joined keys to samples.

    Args:
        vectors: the columns that each key is made of.
        keys: what the program reads. The columns under a key of labels make one list of them.
    """

    def __init__(self, vectors: Mapping[str, Sequence[str]], keys: Keys) -> None:
        self._vectors = vectors
        self._keys = keys

    def all_of(self, samples: Iterable[Record]) -> Iterable[Record]:
        """Return the joined samples. They can be indexed, and read again, if the given ones can."""
        if isinstance(samples, list):
            return list(map(self, samples, range(len(samples))))
        if isinstance(samples, IndexedSamples):
            return IndexedSamples(_JoinedDataset(samples, self))
        stream = _JoinedStream(samples, self)
        return iter(stream) if isinstance(samples, Iterator) else stream

    def __call__(self, sample: Record, number: int) -> Record:
        """Return a copy with the joined keys, or the sample itself if it lacks none. Messages use its `number`."""
        if not isinstance(sample, Mapping):
            return sample  # its batch will refuse it
        absent = [key for key in self._vectors if key not in sample]
        if not absent:
            return sample
        joined = sample.with_values(sample) if isinstance(sample, Sample) else Sample(sample, f"sample {number}")
        for key in absent:
            columns = self._vectors[key]
            if not any(column in sample for column in columns):
                continue  # data to predict has no labels, and a reader may have a default
            if key in self._keys.named:
                joined[key] = joined_labels([joined.pop(column, None) for column in columns])
            else:
                numbers = [_number(joined, column, key) for column in columns]
                joined[key] = np.array(numbers, self._keys.vector_type)
        return joined


class _JoinedDataset:
    def __init__(self, samples: IndexedSamples, joiner: ColumnJoiner) -> None:
        self._samples = samples
        self._joiner = joiner

    def __getitem__(self, number: int) -> Record:
        return self._joiner(self._samples[number], number)

    def __len__(self) -> int:
        return len(self._samples)


class _JoinedStream:
    def __init__(self, samples: Iterable[Record], joiner: ColumnJoiner) -> None:
        self._samples = samples
        self._joiner = joiner

    def __iter__(self) -> Iterator[Record]:
        for number, sample in enumerate(self._samples):
            yield self._joiner(sample, number)


def _number(sample: Sample, column: str, key: str) -> float:
    if column not in sample:
        hint = suggestion(column, map(str, sample))
        raise InputError(f"{sample.origin} has no {column!r}, which is a part of {key!r}. None stands for a gap.{hint}")
    cell: Any = sample[column]
    try:
        return np.nan if cell is None else float(cell)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{sample.origin} has {cell!r} as {column!r}. That is a part of {key!r}, so it must be a number or None."
        ) from None
