"""Sensors that read the samples, and sensors that call a function.

A *field* is `sample[key]`. A *whole* is the row that parts lie in, as words do in a sentence. A kind of row has
`arguments` if its rows are tuples, and those tuples are its *candidates*. A `RowIndex` is made from the number of parts
in each whole. `batch.aligned` gives a property's values as the rows of some kind see them.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from numbers import Real
from reprlib import repr as brief
from typing import Any

import numpy as np
import torch

from regr.errors import DeclarationError, InputError, RegrError
from regr.graph import Property
from regr.sensor.base import Node, RowSensor, Sensor, SensorError
from regr.sensor.batch import Batch
from regr.sensor.candidates import CandidateSensor
from regr.sensor.columns import Column, as_list, as_tensor, is_sequence
from regr.sensor.fields import field_by_row, field_by_sample, find_tuples, not_a_list
from regr.sensor.rows import Kind, RowIndex
from regr.sensor.text import as_word

_REQUIRED: Any = object()


class ReaderSensor(Sensor):
    """Reads `sample[key]`. On a property that also has a learner, it is the label, and None or absence is unknown.

    For a part the value is a list, nested once for each containment. For tuples it lists the row numbers of those that
    hold, such as [(0, 3)], or maps them to values. With a `default` for the others, an entry may end in its value:
    [(0, 3, "near")]. Candidates that the data lists take a list with a value for each.

    Args:
        key: the field of the sample.
        default: what each row gets where the key is absent or None.
        dtype: makes the values a tensor of this type. Without it, a learner sees Python numbers as float32, or
            as float64 if its module is in that.
        as_text: the values are codes, such as "01067" or "5more", however much they look like numbers. A table's
            cells stay as they are written, and a number becomes text.
    """

    def __init__(
        self, key: str, *, default: Any = _REQUIRED, dtype: torch.dtype | None = None, as_text: bool = False
    ) -> None:
        super().__init__()
        if as_text and dtype:
            raise DeclarationError(f"ReaderSensor({key!r}) gives either text or a tensor. Leave out as_text or dtype.")
        self.key = key
        self.optional = default is not _REQUIRED
        self.default = default if self.optional else None
        self.dtype = dtype
        self.as_text = as_text

    def compute(self, batch: Batch, node: Node) -> Column:
        may_be_absent = self.optional or node.is_label
        fields = field_by_sample(batch, self.key, needed_by=None if may_be_absent else node)
        if _has_generated_tuples(batch, node.kind):
            values = self._by_tuple(batch, node, fields)
        else:
            values = field_by_row(batch, node.kind, self.key, fields)
        if self.optional:
            values = [self.default if value is None else value for value in values]
        if self.as_text:
            return [as_word(value) if isinstance(value, Real) else value for value in values]
        if self.dtype and not node.is_label:
            return torch.as_tensor(np.asarray(values), dtype=self.dtype)
        return values

    def settings(self) -> dict[str, Any]:
        if self.as_text:  # only then, so that a model that was saved without this setting still fits
            return {"key": self.key, "as_text": True}
        return {"key": self.key}

    def _by_tuple(self, batch: Batch, node: Node, fields: list[Any]) -> list[Any]:
        """Return a value for each candidate tuple, from the entries of each sample's field."""
        unlisted = [self._value_of_unlisted(field) for field in fields]
        samples = batch.enclosing(node.kind, batch.plan.root).tolist()
        values: list[Any] = [unlisted[sample] for sample in samples]
        entries = list(self._entries(batch, node, fields))
        rows = find_tuples(batch, node.kind, self.key, [(sample, numbers) for sample, numbers, _ in entries])
        for row, (sample, numbers, value) in zip(rows.tolist(), entries, strict=True):
            if row >= 0:
                values[row] = value
            elif node.is_label and np.ndim(value) == 0 and value == 1:  # a true tuple that is no candidate
                batch.missed[node.kind][sample, *map(int, numbers)].add(node.properties[0])
        return values

    def _value_of_unlisted(self, field: Any) -> bool | None:
        """A plain list names the tuples that hold, so the others are false. Any other field says nothing of them."""
        if self.optional or field is None or isinstance(field, Mapping):
            return None
        return False

    def _entries(self, batch: Batch, node: Node, fields: list[Any]) -> Iterator[tuple[int, Any, Any]]:
        """Yield the sample, the row numbers and the value of each tuple that the data names."""
        arity = len(node.kind.arguments)
        for sample, field in enumerate(fields):
            if isinstance(field, Mapping):
                for numbers, value in field.items():
                    yield sample, numbers, value
            elif is_sequence(field):
                for entry in field:
                    if self.optional and is_sequence(entry) and len(entry) == arity + 1:
                        yield sample, entry[:-1], entry[-1]
                    else:
                        yield sample, entry, True
            elif field is not None:
                raise not_a_list(batch.name(sample), self.key, field, node.kind)


def _has_generated_tuples(batch: Batch, kind: Kind) -> bool:
    """Whether the rows are tuples that regr makes, so that the data cannot know their order."""
    if not kind.arguments:
        return False
    maker = batch.plan.makers[kind].sensor
    return isinstance(maker, CandidateSensor) and maker.listed is None


class ListedParts(RowSensor):
    """Makes a row for each item of a list in the sample. A part gets this where it has a reader and nothing better."""

    def __init__(self, key: str) -> None:
        super().__init__()
        self.key = key

    def make(self, batch: Batch, kind: Kind) -> tuple[RowIndex, Column]:
        assert kind.whole
        fields = field_by_sample(batch, self.key, needed_by=kind)
        lists = field_by_row(batch, kind.whole, self.key, fields)
        for row, value in enumerate(lists):
            if not is_sequence(value):
                raise not_a_list(batch.name(row, kind.whole), self.key, value, kind)
        return _parts(lists)


class FunctionSensor(Sensor):
    """Calls a function with a row's value of each input.

    A whole gets a list of its parts' values, and a tuple gets one value for each argument.

    Args:
        function: returns the row's value.
        inputs: the properties that it is called with.
        batched: call it once a batch, with whole columns: tensors where they hold numbers, and otherwise lists.
    """

    def __init__(self, function: Callable[..., Any], *inputs: Property, batched: bool = False) -> None:
        super().__init__(*inputs)
        _require_plain_function(function, self)
        self.function = function
        self.batched = batched

    def compute(self, batch: Batch, node: Node) -> Column:
        if not self.batched:
            return _call_by_row(self.function, batch, node.kind, node)
        columns = []
        for source in self.inputs:
            numbers = as_tensor(batch[source], exact=True)
            columns += batch.aligned(source, node.kind, numbers)
        result: Column = self.function(*columns)
        return result


class SplitSensor(RowSensor):
    """Makes the parts of each whole.

    Args:
        function: gets a whole's value of each input, and returns a list with a value for each new row.
        inputs: properties of the whole or its other parts. One may be a learner's output, so this can propose spans
            from the scores of words.
    """

    def __init__(self, function: Callable[..., Any], *inputs: Property) -> None:
        super().__init__(*inputs)
        _require_plain_function(function, self)
        self.function = function

    def make(self, batch: Batch, kind: Kind) -> tuple[RowIndex, Column]:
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


def _parts(lists: list[Any]) -> tuple[RowIndex, Column]:
    """Return a row for each item of each whole's list, and the items."""
    counts = np.fromiter(map(len, lists), np.int64, len(lists))
    return RowIndex(counts), list(chain.from_iterable(lists))


def _require_plain_function(function: Callable[..., Any], sensor: Sensor) -> None:
    """Raise unless there is a function, with inputs to call it on and with no weights to train."""
    name = type(sensor).__name__
    if not callable(function) or not sensor.inputs:
        raise DeclarationError(f"{name} takes a function and then the properties it reads: {name}(f, phrase['text']).")
    if isinstance(function, torch.nn.Module) and any(weight.requires_grad for weight in function.parameters()):
        raise DeclarationError(
            f"A {name} would neither train nor save the weights of its {type(function).__name__}. "
            "Give it to a ModuleLearner."
        )


def _call_by_row(function: Callable[..., Any], batch: Batch, kind: Kind, node: Node) -> list[Any]:
    """Return the function's result for each row of `kind`. An error names the sample that it failed on."""
    columns = []
    for source in node.sensor.inputs:
        columns += [_row_values(column) for column in batch.aligned(source, kind)]
    results: list[Any] = []
    try:
        results.extend(map(function, *columns))  # what was appended before a failure tells which row it was
    except InputError as error:
        raise InputError(f"{node}, in {batch.name(len(results), kind)}: {error}") from error
    except RegrError:
        raise
    except Exception as error:
        where = batch.name(len(results), kind)
        raise SensorError(f"{node} failed on {where}: {type(error).__name__}: {error}") from error
    return results


def _row_values(column: Column) -> list[Any]:
    """Return a value for each row. Real numbers stay tensors, so that gradients pass through a function of them."""
    if isinstance(column, torch.Tensor) and column.is_floating_point():
        return list(column)
    return as_list(column)
