"""Data that is read many times, and the order in which an epoch takes it.

A sample is a mapping from keys to values. Training goes through its samples once an epoch, and several times before
that. So it needs a `SampleSet`: a list, a data set with an index, or a stream that starts anew each time.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from math import ceil
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader, IterableDataset

from regr.data import Sample
from regr.errors import InputError

Record: TypeAlias = Mapping[str, Any]
WINDOW = 4096  # the samples of a stream that are held, and shuffled, at once
_BATCHES_SORTED_TOGETHER = 16


class SampleSet(Protocol):
    """Samples that can be counted, and read any number of times."""

    def __iter__(self) -> Iterator[Record]: ...

    def __len__(self) -> int: ...


class IndexedSamples:
    """A data set with a length and an index, as torch's are. A sample is fetched when it is needed."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def __getitem__(self, number: int) -> Record:
        try:
            sample: Record = self._dataset[number]
        except LookupError as error:
            raise InputError(
                f"The data has a length of {len(self)}, but data[{number}] raised {error!r}. If its samples are "
                "not numbered from 0, pass a list of them."
            ) from error
        return sample

    def __iter__(self) -> Iterator[Record]:
        return (self[number] for number in range(len(self)))

    def __len__(self) -> int:
        return len(self._dataset)


class StreamedSamples:
    """An iterable that starts anew each time, and must then give the same number of samples."""

    def __init__(self, source: Iterable[Record], count: int) -> None:
        self._source = source
        self._count = count

    def __iter__(self) -> Iterator[Record]:
        seen = 0
        for sample in self._source:
            if seen == self._count:
                raise self._changed("more")
            seen += 1
            yield sample
        if seen < self._count:
            raise self._changed(str(seen))

    def __len__(self) -> int:
        return self._count

    def _changed(self, now: str) -> InputError:
        return InputError(
            f"The data gave {self._count} samples at first, but now {now}. "
            "It is read again for each epoch, so it must start anew each time. Otherwise pass list(data)."
        )


def as_samples(data: Any) -> Iterable[Record]:
    """Return the samples of a collection, a stream or a torch data set."""
    has_index = hasattr(data, "__getitem__")
    if not isinstance(data, Iterable) and not has_index:
        raise InputError(f"Data is a file, a DataFrame or a list of samples, not {data!r}.")
    if isinstance(data, Mapping):
        raise InputError("Data is a file or a list of samples, not one sample. Put it in a list.")
    if isinstance(data, DataLoader) and data.batch_sampler is not None:
        raise InputError("This DataLoader gives batches, and regr makes its own from samples. Pass its `dataset`.")
    # An IterableDataset has `__getitem__` too, but only to refuse it.
    if has_index and hasattr(data, "__len__") and not isinstance(data, IterableDataset | list):
        return IndexedSamples(data)
    samples: Iterable[Record] = data
    return samples


def rereadable(data: Iterable[Record]) -> SampleSet:
    """Return samples that can be read many times, holding them only if they are few or can be read only once."""
    if isinstance(data, IndexedSamples | list):
        return data
    remaining = iter(data)
    first_window = list(islice(remaining, WINDOW))
    is_read_once = remaining is data
    if is_read_once or len(first_window) < WINDOW:
        return [*first_window, *remaining]
    count = len(first_window) + sum(1 for _ in remaining)
    return StreamedSamples(data, count)


def batch_count(samples: int, batch_size: int) -> int:
    """Return how many batches so many samples fill. The last may be short."""
    return ceil(samples / batch_size)


def shuffled(
    samples: SampleSet, lengths: NDArray[np.int64], batch_size: int, random: np.random.Generator, fewest: int = 1
) -> Iterator[tuple[list[int], Any]]:
    """Yield random batches: the numbers of their samples, and a table in which to look those numbers up.

    The caller fetches the samples, so that each of several processes fetches only its share.

    Args:
        lengths: how many parts each sample has, [samples].
        fewest: a last batch with fewer samples than this joins the one before it.
    """
    if not isinstance(samples, StreamedSamples):
        drawn = _drawn_by_weight(samples, random)
        for places in _random_batches(lengths[drawn], batch_size, random, fewest):
            yield drawn[places].tolist(), samples
        return

    # A stream has no index, so it is shuffled a window at a time.
    window_size = batch_count(WINDOW, batch_size) * batch_size
    remaining = enumerate(samples)
    while window := dict(islice(remaining, window_size)):
        in_window = np.array(list(window))
        for places in _random_batches(lengths[in_window], batch_size, random, fewest):
            yield in_window[places].tolist(), window


def has_weights(samples: SampleSet) -> bool:
    """Whether a file gave the samples different weights."""
    # A data set fetches each sample anew, and comes from no file of regr's.
    return isinstance(samples, list) and len(set(_weights(samples))) > 1


def resampled_by_weight(samples: SampleSet) -> SampleSet:
    """Return each sample about as often as its weight says, and the same ones at every call."""
    if not has_weights(samples):
        return samples
    listed = list(samples)
    return [listed[number] for number in np.sort(_drawn_by_weight(samples, np.random.default_rng(0)))]


def _weights(samples: SampleSet) -> list[float]:
    return [sample.weight if isinstance(sample, Sample) else 1.0 for sample in samples]


def _drawn_by_weight(samples: SampleSet, random: np.random.Generator) -> NDArray[np.int64]:
    """Return the numbers of an epoch's samples: each once, unless a file gave them different weights.

    Then as many evenly spaced points as there are samples are laid over the weights, from a random start. A sample is
    taken once for each point that falls on it, which on average is its weight over the mean weight. So every loss is
    weighted, without having to know of weights.
    """
    numbers = np.arange(len(samples))
    if not has_weights(samples):
        return numbers
    order = random.permutation(numbers)  # or weights that repeat a pattern would all be rounded the same way
    ends = np.cumsum(np.array(_weights(samples))[order])
    points = (numbers + random.random()) * (ends[-1] / len(samples))
    drawn: NDArray[np.int64] = order[np.searchsorted(ends[:-1], points, side="right")]
    return drawn


def _random_batches(
    lengths: NDArray[np.int64], batch_size: int, random: np.random.Generator, fewest: int
) -> list[list[int]]:
    """Shuffle, sort pools of a few batches by length so that little is wasted on padding, and shuffle the batches."""
    order = random.permutation(len(lengths))
    # A pool is at most a quarter of the data. With one pool for all, every epoch would have the same batches.
    batches_in_quarter = max(len(lengths) // (4 * batch_size), 1)
    pool_size = batch_size * min(_BATCHES_SORTED_TOGETHER, batches_in_quarter)

    batches = []
    for pool in np.split(order, range(pool_size, len(order), pool_size)):
        by_length = pool[np.argsort(lengths[pool], kind="stable")]
        batches += np.split(by_length, range(batch_size, len(pool), batch_size))
    if len(batches) > 1 and len(batches[-1]) < fewest:
        batches[-2:] = [np.concatenate(batches[-2:])]
    return [batches[place].tolist() for place in random.permutation(len(batches))]
