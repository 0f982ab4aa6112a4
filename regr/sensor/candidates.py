"""The pairs, triples and other tuples that a relation might hold of."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from math import inf, log
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from regr.errors import DeclarationError, InputError
from regr.graph import Concept, Property
from regr.sensor.base import LABEL, Node, RowSensor, Sensor
from regr.sensor.columns import Column, as_list, as_tensor, is_sequence
from regr.sensor.fields import argument_rows, field_by_sample, not_a_list
from regr.sensor.rows import Indices, Kind, Rows

if TYPE_CHECKING:
    from collections.abc import Callable

    from regr.sensor.batch import Batch


class CandidateSensor(RowSensor):
    """Makes the rows of a concept with arguments: by default, every ordered tuple of different rows in one whole.

    Its value is each argument's row in the batch, [tuples, arity]. Gold tuples that it leaves out count as misses.

    Args:
        keep, inputs: a filter, called with each input's value for each argument, as by a FunctionSensor.
        batched: call `keep` once a batch, with whole columns.
        among: a property that is true of the rows that may be arguments, or one (or None) for each argument. This is
            the cheap filter: the other rows are never paired.
        within: the whole that the arguments must share, if it is wider than the nearest one.
        repeats: whether one row may be two arguments.
        listed: take the tuples, as row numbers, from this key of the sample instead.
        limit: the most tuples that a batch may have before `keep` is applied.
    """

    def __init__(
        self,
        keep: Callable[..., Any] | None = None,
        *inputs: Property,
        batched: bool = False,
        among: Property | Sequence[Property | None] = (),
        within: Concept | None = None,
        repeats: bool = False,
        listed: str | None = None,
        limit: int = 20_000_000,
    ) -> None:
        self.among = [among] if isinstance(among, Property) else list(among)
        super().__init__(*inputs, *(mask for mask in self.among if mask is not None))
        if (keep is not None or inputs or batched) and not (callable(keep) and inputs):
            raise DeclarationError("A filter is a function and what it reads: CandidateSensor(f, phrase['pos']).")
        if listed is not None and (self.inputs or repeats):
            raise DeclarationError("Listed candidates are taken as they are. Leave out the filter and `repeats`.")
        self.keep, self.filter_inputs, self.batched = keep, inputs, batched
        self.within, self.repeats, self.listed, self.limit = within, repeats, listed, limit

    def bind(self, node: Node) -> None:
        if len(self.among) not in (0, 1, len(node.kind.arguments)):
            raise DeclarationError(
                f"{node} needs one `among`, or one for each of {len(node.kind.arguments)} arguments."
            )

    def make(self, batch: Batch, kind: Kind) -> tuple[Rows, Column]:
        arguments = self._product(batch, kind) if self.listed is None else self._read(batch, kind, self.listed)
        if self.keep and len(arguments):
            arguments = arguments[self._kept(self.keep, batch, kind, arguments)]
        return tuple_rows(batch, kind, arguments)

    def _product(self, batch: Batch, kind: Kind) -> Indices:
        assert kind.whole
        masks = self.among * len(kind.arguments) if len(self.among) == 1 else self.among
        eligible, tables = [], []
        for place, argument in enumerate(kind.arguments):
            rows = np.arange(len(batch.rows(argument)))
            if masks and (mask := masks[place]) is not None:
                rows = rows[_booleans(batch.aligned(mask, argument)[0], len(rows), str(mask))]
            eligible.append(rows)
            wholes = batch.enclosing(argument, kind.whole)[rows]
            tables.append(Rows(np.bincount(wholes, minlength=len(batch.rows(kind.whole)))))
        sizes = np.prod([table.counts for table in tables], axis=0, dtype=np.float64)
        if sizes.sum() > self.limit:
            raise InputError(
                f"A batch has {sizes.sum():,.0f} candidates for {kind}, {sizes.max():,.0f} of them in "
                f"{batch.name(int(sizes.argmax()), kind.whole)}, and the limit is {self.limit:,}. Split the sample, "
                "use smaller batches, or give CandidateSensor `among` or a higher `limit`."
            )
        tuples = Rows(sizes.astype(np.int64))
        arguments, rest = np.empty((len(tuples), len(tables)), dtype=np.int64), tuples.positions
        for place in reversed(range(len(tables))):  # a tuple's place in its whole, read as a number of mixed radix
            rest, digit = np.divmod(rest, tables[place].counts[tuples.wholes])
            arguments[:, place] = eligible[place][tables[place].bounds[tuples.wholes] + digit]
        for first, second in combinations(range(len(tables)), 2):
            if not self.repeats and kind.arguments[first] is kind.arguments[second]:
                arguments = arguments[arguments[:, first] != arguments[:, second]]
        return arguments

    def _read(self, batch: Batch, kind: Kind, key: str) -> Indices:
        assert kind.whole
        entries = []
        for place, value in enumerate(field_by_sample(batch, key, kind)):
            if not is_sequence(value):
                raise not_a_list(batch.name(place), key, value, kind)
            entries += [(place, numbers) for numbers in value]
        arguments = argument_rows(batch, kind, key, entries)
        wholes = batch.enclosing(kind.arguments[0], kind.whole)[arguments[:, 0]]
        faulty = np.ones(len(arguments), dtype=bool)
        faulty[np.unique(arguments, axis=0, return_index=True)[1]] = False
        faulty[1:] |= np.diff(wholes) < 0
        if faulty.any():
            place, numbers = entries[int(faulty.argmax())]
            raise InputError(f"{key!r} of {batch.name(place)} lists {numbers} twice, or after a later {kind.whole}'s.")
        return arguments

    def _kept(self, keep: Callable[..., Any], batch: Batch, kind: Kind, arguments: Indices) -> Any:
        columns = []
        for source in self.filter_inputs:
            column = as_tensor(batch[source], exact=True) if self.batched else None
            columns += batch.aligned(source, kind, column, arguments)
        answers = keep(*columns) if self.batched else [bool(answer) for answer in map(keep, *map(as_list, columns))]
        return _booleans(answers, len(arguments), "the filter")


class LikelySensor(Sensor):
    """Whether any of the log-odds that it reads gives a row at least this probability: a learned `among`.

    Args:
        least, most: how many rows of each whole to take, the likeliest first, whatever their probability.
    """

    def __init__(self, *scores: Property, probability: float = 0.02, least: int = 0, most: float = inf) -> None:
        super().__init__(*scores)
        if not scores or not 0 < probability < 1:
            raise DeclarationError("LikelySensor needs one or more properties, and a probability between 0 and 1.")
        if not 0 <= least <= most:
            raise DeclarationError(f"LikelySensor needs 0 <= least <= most, not {least} and {most}.")
        self.probability, self.least, self.most = probability, least, most

    def compute(self, batch: Batch, node: Node) -> Column:
        scores = [tensor.detach().float().numpy() for tensor in batch.tensors(self.inputs, node.kind)]
        if all(source.name == LABEL for source in self.inputs):  # two numbers are then the logits of no and yes
            scores = [own[:, 1] - own[:, 0] if own.shape[1:] == (2,) else own for own in scores]
        best = np.maximum.reduce([own if own.ndim == 1 else own.reshape(len(own), -1).max(axis=1) for own in scores])
        likely = best >= log(self.probability / (1 - self.probability))
        if self.least or self.most < inf:
            rows = batch.rows(node.kind)
            rank = rows.positions[np.lexsort((-best, rows.wholes)).argsort()]
            likely = (rank < self.least) | (likely & (rank < self.most))
        return torch.from_numpy(likely)


def tuple_rows(batch: Batch, kind: Kind, arguments: Indices) -> tuple[Rows, Column]:
    """Return the rows and the value of tuples that are in the order of their wholes."""
    assert kind.whole
    wholes = batch.enclosing(kind.arguments[0], kind.whole)[arguments[:, 0]]
    return Rows(np.bincount(wholes, minlength=len(batch.rows(kind.whole))), arguments), torch.from_numpy(arguments)


def _booleans(column: Column, size: int, name: str) -> Any:
    mask = np.asarray(column.detach() if isinstance(column, Tensor) else column)
    if mask.shape != (size,) or not (mask.dtype == bool or np.isin(mask, (0, 1)).all()):
        raise ValueError(f"{name} must be true or false for each of {size} rows")
    return mask.astype(bool)
