"""Evaluating properties over a batch of samples: on demand, and each once.

A *kind* is a table of rows, such as the words of all the batch's sentences. A *column* holds a property's value for
each row of a kind. A *node* is a sensor in its place in the program.

The rows of a kind lie in a *whole*, as words do in a sentence, and a kind's `lineage` is itself, its whole and so on,
up to the samples, the `root`. A kind of tuples has `arguments`: the kind of each member. The `plan` is the program's
wiring. Its `sources` are the nodes that give a property its value, and its `makers` make each kind's rows.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import islice
from reprlib import repr as brief
from typing import Any

import numpy as np
import torch
from torch import Tensor

from regr.errors import InputError, RegrError
from regr.graph import Property
from regr.sensor.base import Node, RowSensor, SensorError
from regr.sensor.columns import NUMERIC_DTYPES, Column, as_tensor, split, take
from regr.sensor.plan import Source, Wiring
from regr.sensor.rows import Indices, Kind, RowIndex

_CPU = torch.device("cpu")


class Batch:
    """Some samples, and whatever has been computed from them so far.

    Attributes:
        numbers: each sample's place in its data set, for messages.
        training: whether dropout and noise are on.
        drops_words: whether word vectors are hidden at random too, as they are in self-training.
        device: where the tensors that it hands out are. That is the CPU, unless it came from `to`.
        missed: by kind, the gold labels of tuples and spans that are no candidates.
        pseudo_labels: what self-training puts in the place of gold labels, by the reader of those.
    """

    def __init__(
        self,
        plan: Wiring,
        samples: Sequence[Mapping[str, Any]],
        numbers: Sequence[int] | None = None,
        *,
        training: bool = False,
    ) -> None:
        self.plan = plan
        self.samples = samples
        self.numbers = range(len(samples)) if numbers is None else numbers
        self.training = training
        self.drops_words = False
        self.missed: dict[Kind, dict[tuple[Hashable, ...], set[Property]]] = defaultdict(lambda: defaultdict(set))
        self.pseudo_labels: dict[Hashable, Tensor] = {}
        self._rows = {plan.root: RowIndex(np.ones(len(samples), dtype=np.int64))}
        self._outputs: dict[Node, Column] = {}
        self.device = _CPU
        self._moved: dict[tuple[Node, torch.device], Tensor] = {}
        self._values: dict[tuple[Property, torch.device], Column] = {}
        self._tensors: dict[tuple[Property, torch.device, bool], Tensor] = {}
        for place, sample in enumerate(samples):
            if not isinstance(sample, Mapping):
                raise InputError(f"A sample must be a dict of named values, but {self.name(place)} is {brief(sample)}.")

    def __getitem__(self, source: Property) -> Column:
        """Return a property on the rows of its own concept: the mean of its learners, and never its label."""
        key = (source, self.device)
        if key not in self._values:
            columns = [self.column(found) for found in self.plan.sources(source)]
            self._values[key] = _mean(source, columns, self.device)
        return self._values[key]

    def to(self, device: torch.device) -> "Batch":
        """Return the same batch with its tensors on a device. The two share all that either computes.

        A sensor's output stays where it was made, and is copied only when it is read from another device.
        """
        if device == self.device:
            return self
        view = copy(self)
        view.device = device
        return view

    def tensor(self, source: Property, *, gaps: bool = False, double: bool = False) -> Tensor:
        """Return a property as numbers, on the rows of its own concept.

        Args:
            source: the property.
            gaps: read None as NaN.
            double: keep float64, which is otherwise rounded to float32.
        """
        column = self[source]
        if gaps and isinstance(column, list):
            filled = [np.nan if value is None else value for value in column]
            return self._numbers(source, filled, double)
        key = (source, self.device, double)
        if key not in self._tensors:
            self._tensors[key] = self._numbers(source, column, double)
        return self._tensors[key]

    def require_finite(self, source: Property) -> None:
        """Raise if the property holds NaN or infinity, and name the sample."""
        fault = _first_not_finite(self.tensor(source))
        if fault:
            row, value = fault
            raise InputError(
                f"{source} must hold finite numbers, but {self.name(row, self.plan.kind_of(source))} has {value}. "
                "Correct it; for what is missing, a ScaleSensor gives the mean."
            )

    def aligned(
        self, source: Property, kind: Kind, column: Column | None = None, arguments: Indices | None = None
    ) -> list[Column]:
        """Return a property as the rows of `kind` see it.

        A part sees the value of its whole, and a whole the values of all its parts. A tuple sees a column for each
        argument that has the property; every other answer is one column.

        Args:
            source: the property.
            kind: the rows that read it.
            column: values to use in place of the property's own.
            arguments: tuples to use in place of the rows of `kind`, [tuples, arity].
        """
        home = self.plan.kind_of(source)
        if column is None:
            column = self[source]
        if home is kind:
            return [column]
        # The arguments that have the property, themselves or through one of their wholes.
        places = [place for place, argument in enumerate(kind.arguments) if home in argument.lineage]
        if not places:
            if home in kind.lineage:
                return [take(column, self.enclosing(kind, home))]
            return [split(column, self.bounds(home, kind))]
        if arguments is None:
            arguments = self.rows(kind).arguments
        if home in kind.lineage:  # all the arguments lie in the same row of it, so one column is enough
            places = places[:1]
        columns = []
        for place in places:
            home_rows = self.enclosing(kind.arguments[place], home)
            columns.append(take(column, home_rows[arguments[:, place]]))
        return columns

    def tensors(
        self, sources: Sequence[Property], kind: Kind, *, gaps: bool = False, double: bool = False
    ) -> list[Tensor]:
        """Return properties as numbers, as the rows of `kind` see them. The options are those of `tensor`."""
        found = []
        for source in sources:
            for column in self.aligned(source, kind, self.tensor(source, gaps=gaps, double=double)):
                if not isinstance(column, Tensor):
                    raise ValueError(f"each {kind} has many values of {source}. Reduce them with a PoolSensor")
                found.append(column)
        return found

    def features(self, sources: Sequence[Property], kind: Kind, *, gaps: bool = False) -> Tensor:
        """Return properties side by side, [rows, width]."""
        tables = []
        for tensor in self.tensors(sources, kind, gaps=gaps):
            if tensor.ndim != 2:
                tensor = tensor.reshape(len(tensor), -1)
            tables.append(tensor.float())
        if len(tables) == 1:
            return tables[0]
        return torch.cat(tables, dim=1)

    def rows(self, kind: Kind) -> RowIndex:
        """Return the rows of a kind, which are made when they are first asked for."""
        if kind not in self._rows:
            self.output(self.plan.makers[kind])
        return self._rows[kind]

    def take_rows_of(self, other: "Batch") -> None:
        """Take the rows that another batch of the same samples has made. Call it before anything is computed."""
        self._rows.update(other._rows)
        for maker in self.plan.makers.values():
            if maker in other._outputs:
                self._outputs[maker] = other._outputs[maker]

    def enclosing(self, kind: Kind, whole: Kind) -> Indices:
        """Return, for each row of `kind`, the row of `whole` that it lies in, however deep."""
        rows = self.rows(kind)
        if kind is whole or kind.whole is None:
            return np.arange(len(rows))
        if kind.whole is whole:
            return rows.wholes
        return self.enclosing(kind.whole, whole)[rows.wholes]

    def bounds(self, kind: Kind, whole: Kind | None = None) -> Indices:
        """Return where the rows of `kind` start in each row of `whole`, by default each sample, and where they end."""
        whole = whole or self.plan.root
        if kind.whole is whole:
            return self.rows(kind).bounds
        wholes = np.arange(len(self.rows(whole)) + 1)
        return np.searchsorted(self.enclosing(kind, whole), wholes)

    def name(self, row: int, kind: Kind | None = None) -> str:
        """Return what a message calls a sample, or the sample that a row of `kind` lies in."""
        place = row
        if kind:
            place = int(self.enclosing(kind, self.plan.root)[row])
        origin = getattr(self.samples[place], "origin", None)  # a sample from a file knows its line
        return origin or f"sample {self.numbers[place]}"

    def column(self, source: Source) -> Column:
        """Return what one assignment gives one property."""
        output = self.output(source.node)
        if len(source.node.properties) == 1:
            return output
        assert isinstance(output, Tensor)
        return output[:, source.column]

    def output(self, node: Node) -> Column:
        """Return what a node gives all its properties."""
        if node not in self._outputs:
            own_view = self.to(self.plan.device if node.sensor.runs_on_device else _CPU)
            try:
                self._outputs[node] = own_view._compute(node)
            except RegrError:
                raise
            except Exception as error:
                shapes = own_view._input_shapes(node)
                message = f"{node} failed{shapes}: {type(error).__name__}: {error}"
                raise SensorError(message + _device_advice(error, own_view.device)) from error
        output = self._outputs[node]
        if not isinstance(output, Tensor) or output.device == self.device:
            return output
        key = (node, self.device)
        if key not in self._moved:
            self._moved[key] = output.to(self.device)
        return self._moved[key]

    def not_a_number(self, node: Node) -> SensorError:
        """Return an error that names the first sensor on the way to `node` whose output is not finite."""
        needed = self.plan.upstream([node])
        for earlier in self.plan.nodes:
            if earlier not in needed or earlier not in self._outputs:
                continue
            output = as_tensor(self._outputs[earlier])
            fault = None if output is None else _first_not_finite(output)
            if fault:
                row, value = fault
                return SensorError(
                    f"{earlier} gives {value} for {self.name(row, earlier.kind)}. "
                    "Fill in missing values; if that is a learner, lower the learning rate or scale its inputs."
                )
        return SensorError(f"The output of {node} is finite, so look at the scale of its label and its loss function.")

    def _compute(self, node: Node) -> Column:
        """Run a node's sensor. One that makes rows also leaves those in the batch."""
        if isinstance(node.sensor, RowSensor):
            rows, values = node.sensor.make(self, node.kind)
            self._rows[node.kind] = rows
            return values
        size = len(self.rows(node.kind))
        width = len(node.properties)
        if not size and not node.is_label:  # labels are read even so, since they may name rows that are missing
            return torch.zeros((0, width) if width > 1 else 0)
        return _as_column(node.sensor.compute(self, node), node, size)

    def _input_shapes(self, node: Node) -> str:
        """Describe, for an error, the shapes of those of a node's inputs that were read as numbers."""
        read = {source for source, device, _ in self._tensors if device == self.device}
        known = [source for source in node.sensor.inputs if source in read]
        if not known:
            return ""
        return " on " + ", ".join(f"{source} of shape {list(self.tensor(source).shape)}" for source in known)

    def _numbers(self, source: Property, column: Column, double: bool) -> Tensor:
        tensor = as_tensor(column, double=double)
        if tensor is None:
            raise self._not_numbers(source, list(column))
        return tensor.to(self.device)

    def _not_numbers(self, source: Property, values: list[Any]) -> InputError:
        """Return an error that names the first row that is no number, or else the first whose shape differs."""
        kind = self.plan.kind_of(source)
        for row, value in enumerate(values):
            if as_tensor([value]) is None:
                return InputError(
                    f"{source} must hold numbers, but {self.name(row, kind)} has {brief(value)}. Fill in what is "
                    "missing, and pass text through an EmbedderLearner."
                )
        differing = (row for row, value in enumerate(values) if as_tensor([values[0], value]) is None)
        row = next(differing, 0)
        return InputError(
            f"{source} must have one shape and type, but it is {list(np.shape(values[0]))} in {self.name(0, kind)} "
            f"and {list(np.shape(values[row]))} in {self.name(row, kind)}."
        )


def _device_advice(error: Exception, device: torch.device) -> str:
    """Code that has never met a GPU may keep tensors on the CPU. Say so, where that may be the cause of an error."""
    is_about_devices = "device" in str(error) or device.type in str(error)
    if device == _CPU or not is_about_devices:
        return ""
    return (
        f"\nThe program runs it on {device}. Make its tensors on the device of its inputs, and register those that it "
        'keeps as buffers; or give the Program device="cpu".'
    )


def batches(
    plan: Wiring, samples: Iterable[Mapping[str, Any]], size: int, *, training: bool = False
) -> Iterator[Batch]:
    """Yield the samples in their order, `size` at a time."""
    remaining = iter(samples)
    start = 0
    while taken := list(islice(remaining, size)):
        end = start + len(taken)
        yield Batch(plan, taken, range(start, end), training=training)
        start = end


def _as_column(output: object, node: Node, size: int) -> Column:
    """Check that a sensor gave a value for each of `size` rows, and a column for each of its properties."""
    if isinstance(output, np.ndarray):
        is_numeric = output.dtype.kind in NUMERIC_DTYPES
        output = torch.from_numpy(output.copy()) if is_numeric else output.tolist()
    if isinstance(output, Tensor):
        shape = list(output.shape)
    elif type(output) is list:
        shape = [len(output)]
    else:
        raise SensorError(f"{node} must give a tensor or a list, but gave {brief(output)}.")
    width = len(node.properties)
    if width > 1 and shape != [size, width]:
        wanted = f"[{size}, {width}], a column for each property"
    elif shape[:1] != [size]:
        wanted = f"a value for each of {size}"
    else:
        return output
    raise SensorError(f"{node} gave the shape {shape}, but the rows of {node.kind} need {wanted}.")


def _mean(source: Property, columns: list[Column], device: torch.device) -> Column:
    """Return the mean of what a property's learners give. [rows] and [rows, 1] count as one shape."""
    if len(columns) == 1:
        return columns[0]
    tensors = [torch.as_tensor(column).float().to(device) for column in columns]
    tensors = [tensor.squeeze(1) if tensor.shape[1:] == (1,) else tensor for tensor in tensors]
    if len({tensor.shape for tensor in tensors}) > 1:
        shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors)
        raise SensorError(f"The learners on {source} must give one shape, but they give {shapes}.")
    return torch.stack(tensors).mean(dim=0)


def _first_not_finite(tensor: Tensor) -> tuple[int, float] | None:
    """Return the row and the value of the first NaN or infinity, if there is one."""
    faulty = (~tensor.isfinite()).nonzero()
    if not faulty.numel():
        return None
    place = tuple(faulty[0])
    return int(place[0]), tensor[place].item()
