"""Sensors that read the samples, and sensors that call a function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import chain
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from regr.errors import DeclarationError, InputError, RegrError
from regr.graph import Property
from regr.sensor.base import Node, RowSensor, Sensor, SensorError
from regr.sensor.candidates import CandidateSensor
from regr.sensor.columns import Column, as_list, as_tensor, is_sequence
from regr.sensor.fields import field_by_row, field_by_sample, find_tuples, not_a_list
from regr.sensor.rows import Kind, Rows

if TYPE_CHECKING:
    from regr.sensor.batch import Batch

_REQUIRED: Any = object()


class ReaderSensor(Sensor):
    """Reads `sample[key]`. On a property that also has a learner, it is the label, and None or absence is unknown.

    For a part the value is a list, nested once for each containment. For tuples it lists the row numbers of those that
    hold, such as [(0, 3)], or maps them to values. With a `default` for the others, an entry may end in its value:
    [(0, 3, "near")]. Candidates that the data lists take a list with a value for each.

    Args:
        default: what each row gets where the key is absent or None.
        dtype: makes the values a tensor of this type. Without it, a learner sees Python numbers as float32.
    """

    def __init__(self, key: str, *, default: Any = _REQUIRED, dtype: torch.dtype | None = None) -> None:
        super().__init__()
        self.key = key
        self.optional = default is not _REQUIRED
        self.default = default if self.optional else None
        self.dtype = dtype

    def compute(self, batch: Batch, node: Node) -> Column:
        found = field_by_sample(batch, self.key, None if self.optional or node.is_label else node)
        maker = batch.plan.makers[node.kind].sensor if node.kind.arguments else None
        if isinstance(maker, CandidateSensor) and maker.listed is None:
            values = self._by_tuple(batch, node, found)
        else:
            values = field_by_row(batch, node.kind, self.key, found)
        if self.optional:
            values = [self.default if value is None else value for value in values]
        return torch.as_tensor(np.asarray(values), dtype=self.dtype) if self.dtype and not node.is_label else values

    def settings(self) -> dict[str, Any]:
        return {"key": self.key}

    def _by_tuple(self, batch: Batch, node: Node, found: list[Any]) -> list[Any]:
        unlisted = [None if self.optional or value is None or isinstance(value, Mapping) else False for value in found]
        arity = len(node.kind.arguments)
        values: list[Any] = [unlisted[place] for place in batch.enclosing(node.kind, batch.plan.root).tolist()]
        entries = []
        for place, value in enumerate(found):
            if isinstance(value, Mapping):
                entries += [(place, key, item) for key, item in value.items()]
            elif is_sequence(value):
                for entry in value:
                    valued = self.optional and is_sequence(entry) and len(entry) == arity + 1
                    entries.append((place, entry[:-1], entry[-1]) if valued else (place, entry, True))
            elif value is not None:
                raise not_a_list(batch.name(place), self.key, value, node.kind)
        rows = find_tuples(batch, node.kind, self.key, [entry[:2] for entry in entries])
        for row, (place, key, item) in zip(rows.tolist(), entries, strict=True):
            if row >= 0:
                values[row] = item
            elif node.is_label and np.ndim(item) == 0 and item == 1:
                batch.missed[node.kind][place, *map(int, key)].add(node.properties[0])
        return values


class ListedParts(RowSensor):
    """Makes a row for each item of a list in the sample. A part gets this where it has a reader and nothing better."""

    def __init__(self, key: str) -> None:
        super().__init__()
        self.key = key

    def make(self, batch: Batch, kind: Kind) -> tuple[Rows, Column]:
        assert kind.whole
        lists = field_by_row(batch, kind.whole, self.key, field_by_sample(batch, self.key, kind))
        for row, value in enumerate(lists):
            if not is_sequence(value):
                raise not_a_list(batch.name(row, kind.whole), self.key, value, kind)
        return _parts(lists)


class FunctionSensor(Sensor):
    """Calls `function` with a row's value of each input.

    A whole gets a list of its parts' values, and a tuple gets one value for each argument.

    Args:
        batched: call it once a batch, with whole columns: tensors where they hold numbers, and otherwise lists.
    """

    def __init__(self, function: Callable[..., Any], *inputs: Property, batched: bool = False) -> None:
        super().__init__(*inputs)
        self.function = _checked(function, self)
        self.batched = batched

    def compute(self, batch: Batch, node: Node) -> Column:
        if not self.batched:
            return _call_by_row(self.function, batch, node.kind, node)
        columns = []
        for source in self.inputs:
            columns += batch.aligned(source, node.kind, as_tensor(batch[source], exact=True))
        result: Column = self.function(*columns)
        return result


class SplitSensor(RowSensor):
    """Makes the parts of each whole: `function` gets the whole's inputs, and returns a value for each new row.

    An input may be a learner's output, so this can propose spans from the scores of words.
    """

    def __init__(self, function: Callable[..., Any], *inputs: Property) -> None:
        super().__init__(*inputs)
        self.function = _checked(function, self)

    def make(self, batch: Batch, kind: Kind) -> tuple[Rows, Column]:
        assert kind.whole
        node = batch.plan.makers[kind]
        results = _call_by_row(self.function, batch, kind.whole, node)
        for row, result in enumerate(results):
            if isinstance(result, str) or not hasattr(result, "__iter__"):
                raise SensorError(
                    f"{node} must give a list for each {kind.whole}, but gave {brief(result)} for "
                    f"{batch.name(row, kind.whole)}."
                )
        return _parts([list(result) for result in results])


def _parts(lists: list[Any]) -> tuple[Rows, Column]:
    return Rows(np.fromiter(map(len, lists), np.int64, len(lists))), list(chain.from_iterable(lists))


def _checked(function: Callable[..., Any], sensor: Sensor) -> Callable[..., Any]:
    if not callable(function) or not sensor.inputs:
        name = type(sensor).__name__
        raise DeclarationError(f"{name} takes a function and then the properties it reads: {name}(f, phrase['text']).")
    if isinstance(function, torch.nn.Module) and any(weight.requires_grad for weight in function.parameters()):
        raise DeclarationError(
            f"A {type(sensor).__name__} would neither train nor save the weights of its {type(function).__name__}. "
            "Give it to a ModuleLearner."
        )
    return function


def _call_by_row(function: Callable[..., Any], batch: Batch, kind: Kind, node: Node) -> list[Any]:
    inputs = [column for source in node.sensor.inputs for column in batch.aligned(source, kind)]
    # Real numbers stay tensors, so that gradients pass through the function.
    columns = [list(c) if isinstance(c, torch.Tensor) and c.is_floating_point() else as_list(c) for c in inputs]
    results: list[Any] = []
    try:
        results.extend(map(function, *columns))  # what was appended before a failure tells which row it was
    except InputError as error:
        raise InputError(f"{node}, in {batch.name(len(results), kind)}: {error}") from error
    except RegrError:
        raise
    except Exception as error:
        raise SensorError(
            f"{node} failed on {batch.name(len(results), kind)}: {type(error).__name__}: {error}"
        ) from error
    return results
