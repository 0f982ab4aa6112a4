"""Features of the parts that a span covers, and of those that lie between a pair's two rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from regr.errors import DeclarationError, InputError
from regr.graph import Property
from regr.sensor.base import Node, Sensor
from regr.sensor.columns import Column
from regr.sensor.features import PairFeature

if TYPE_CHECKING:
    from regr.sensor.batch import Batch
    from regr.sensor.rows import Kind


class CoverSensor(Sensor):
    """For a span: its inputs on the first and on the last part that it covers, their maximum, and its log length.

    Args:
        bounds: each span's (start, end), counted in the parts of its whole that the inputs are on.
    """

    def __init__(self, *inputs: Property, bounds: Property) -> None:
        super().__init__(*inputs, bounds)
        self.covered, self.bounds = _some(self, inputs), bounds

    def compute(self, batch: Batch, node: Node) -> Column:
        parts = batch.plan.kind_of(self.covered[0])
        table, [(start, end)] = batch.features(self.covered, parts), _extents(batch, node, self.bounds, parts)
        ends = (table.index_select(0, rows) for rows in (start, end - 1))
        return torch.cat([*ends, _greatest(table, start, end - start), (end - start).log()[:, None]], dim=1)


class BetweenSensor(PairFeature):
    """The maximum of its inputs over the rows between a pair's two, or zeros where they are neighbours.

    Args:
        bounds: for a pair of spans, as for a CoverSensor. The inputs are then on the parts that those count.
    """

    def __init__(self, *inputs: Property, bounds: Property | None = None) -> None:
        super().__init__(*_some(self, inputs), *([] if bounds is None else [bounds]))
        self.covered, self.bounds = () if bounds is None else inputs, bounds

    def compute(self, batch: Batch, node: Node) -> Column:
        if self.bounds is None:
            table = batch.features(self.inputs, node.kind.arguments[0])
            first, second = ((row, row + 1) for row in self.ends(batch, node))
        else:
            parts = batch.plan.kind_of(self.covered[0])
            table, (first, second) = batch.features(self.covered, parts), _extents(batch, node, self.bounds, parts)
        start = torch.minimum(first[1], second[1])
        return _greatest(table, start, torch.maximum(first[0], second[0]) - start)


def _some(sensor: Sensor, inputs: tuple[Property, ...]) -> tuple[Property, ...]:
    if not inputs:
        raise DeclarationError(f"{type(sensor).__name__} needs a property to read, such as word['vector'].")
    return inputs


def _extents(batch: Batch, node: Node, bounds: Property, parts: Kind) -> list[tuple[Tensor, Tensor]]:
    """Return the rows of `parts` at which each row's span starts and ends; for a pair, those of each argument."""
    spans = batch.plan.kind_of(bounds)
    if spans.whole not in parts.lineage[1:]:
        raise DeclarationError(f"{node} counts {parts} rows by {bounds}, but those do not lie in one whole.")
    limits, wholes = torch.from_numpy(batch.bounds(parts, spans.whole)), torch.from_numpy(batch.rows(spans).wholes)
    own, counts = batch.tensor(bounds).long(), limits.diff()[wholes]
    start, end = own.T
    if len(outside := ((start < 0) | (start >= end) | (end > counts)).nonzero()):
        row = int(outside[0])
        raise InputError(
            f"{bounds} is {own[row].tolist()} in {batch.name(row, spans)}, which has {int(counts[row])} {parts} rows. "
            f"{node} needs a start and a later end that count those rows, and not characters."
        )
    columns = map(torch.as_tensor, batch.aligned(bounds, node.kind, own + limits[wholes, None]))
    return [(column[:, 0], column[:, 1]) for column in columns]


def _greatest(table: Tensor, start: Tensor, length: Tensor) -> Tensor:
    """Return the maximum over each stretch of the table's rows, and zeros for an empty one."""
    # Level k holds the maximum of the 2**k rows from each row on; any stretch is two of those, overlapping.
    levels = [table]
    while 2 ** len(levels) <= length.max():
        levels.append(torch.maximum(levels[-1], levels[-1].roll(-(2 ** (len(levels) - 1)), 0)))
    stacked = torch.cat([*levels, torch.zeros_like(table[:1])])
    level = length.clamp(min=1).double().log2().long()
    left = level * len(table) + start
    halves = (torch.where(length > 0, rows, len(stacked) - 1) for rows in (left, left + length - 2**level))
    return torch.maximum(*(stacked.index_select(0, rows) for rows in halves))
