"""What every sensor and learner is.

A *sensor* gives a property one value for each row of its concept. A *learner* is a sensor that is trained. A *node* is
a sensor in its place in a program: it knows its rows and the properties that it is assigned to.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

from regr.errors import DeclarationError, RegrError
from regr.graph import Concept, Property
from regr.graph.names import LABEL as LABEL
from regr.sensor.columns import Column
from regr.sensor.rows import Kind, RowIndex
from regr.storage.arguments import Declared
from regr.storage.state import SavedState

InputType: TypeAlias = Literal["text", "number"]
_Batch: TypeAlias = Any  # a regr.sensor.batch.Batch. That class is built on these, so this file cannot import it.


class SensorError(RegrError):
    """A sensor or a learner failed, or gave a value of the wrong shape."""


class Sensor(Declared):
    """Gives a property one value for each row of its concept. A subclass overrides `compute`.

    Args:
        inputs: the properties that it reads.

    Attributes:
        reads_text: whether the text of a whole, as its first input, is split into one word a row.
        reads_numbers: whether every input must be numbers, which is then checked before training.
        runs_on_device: whether `compute` gets its tensors on the program's device. Otherwise they are on the CPU.
        covered: the inputs that it finds by its rows' bounds, and not by containment.
    """

    reads_text: ClassVar[bool] = False
    reads_numbers: ClassVar[bool] = False
    runs_on_device: ClassVar[bool] = False
    covered: tuple[Property, ...] = ()

    def __init__(self, *inputs: Property) -> None:
        for source in inputs:
            if not isinstance(source, Property):
                raise DeclarationError(
                    f"{type(self).__name__} reads properties, such as phrase['text'], not {source!r}."
                )
        self.inputs = inputs

    def compute(self, batch: _Batch, node: Node) -> Column:
        """Return a tensor or a list, with an entry for each of `batch.rows(node.kind)`.

        Args:
            batch: the samples. It gives the inputs, by `batch.aligned` or `batch.features`.
            node: the sensor's place in the program.
        """
        raise NotImplementedError(f"{type(self).__name__} must define compute(batch, node).")

    def sharing(self) -> Hashable | None:
        """Return a key: assignments with equal keys are computed together, a column each. None keeps each apart."""
        return None

    def bind(self, node: Node) -> None:
        """Check the place that this was assigned to. It is called when a program is made.

        Args:
            node: the sensor's place in the program.
        """

    def prepare(self, batches: Iterable[_Batch], node: Node) -> None:
        """Look at the training data before the first training, as a vocabulary must.

        Args:
            batches: all the training data.
            node: the sensor's place in the program.
        """

    @property
    def ready(self) -> bool:
        """Whether it has seen enough data to be saved and to predict."""
        return True

    def settings(self) -> dict[str, Any]:
        """Return the arguments, as JSON, that must be the same for a saved state to fit."""
        return {}

    def input_types(self) -> dict[Property, InputType]:
        """Return what its learned state shows its inputs to have been, for a model that recorded no column types."""
        return {}

    def state(self) -> SavedState:
        """Return what it has learned, as JSON values and tensors, to be saved with the model."""
        return SavedState()

    def restore(self, state: SavedState) -> None:
        """Take back what it had learned.

        Args:
            state: what `state` returned.
        """


class RowSensor(Sensor):
    """Makes the rows of its concept, and gives each one a value."""

    def make(self, batch: _Batch, kind: Kind) -> tuple[RowIndex, Column]:
        """Return the new rows, and a value for each.

        Args:
            batch: the samples.
            kind: the kind whose rows are made.
        """
        raise NotImplementedError(f"{type(self).__name__} must define make(batch, kind).")


class Learner(Sensor):
    """Predicts a property. A sensor on the same property is its gold label.

    One learner that is assigned to several properties gives a column for each: in the order of `columns`, or else
    sorted by the concepts' names.

    Args:
        inputs: the properties that it reads.
    """

    columns: tuple[Concept, ...] = ()

    def sharing(self) -> Hashable:
        return id(self)

    def for_value(self, value: int | str) -> Learner:
        """Return itself: on a property that `one_of` declared, it gives a column for each value, in their order.

        Args:
            value: one of the property's.
        """
        return self


@dataclass(eq=False)
class Node:
    """A sensor in its place in a program.

    Attributes:
        kind: the rows that it gives values for.
        properties: what it is assigned to. With several, its output has a column for each.
        members: the sensor assigned to each of them. The first computes for all.
        is_label: whether its values are gold labels.
    """

    kind: Kind
    properties: tuple[Property, ...]
    members: tuple[Sensor, ...]
    is_label: bool = False

    @property
    def sensor(self) -> Sensor:
        return self.members[0]

    def require_parts(self) -> None:
        """Raise unless its rows stand in an order within a whole, as words do in a sentence."""
        if self.kind.whole is None or self.kind.arguments:
            name = self.properties[0].concept.name
            raise DeclarationError(f"{self} runs along the parts of a whole. Declare one: sentence.contains({name}).")

    def __str__(self) -> str:
        if not self.properties:
            return f"the rows of {self.kind}"
        text = f"{type(self.sensor).__name__} on {self.properties[0]}"
        if len(self.properties) > 1:
            text += f" and {len(self.properties) - 1} more"
        return text


def assignments(concept: Concept) -> list[tuple[Property, Sensor]]:
    """Return each sensor that is assigned to the concept itself, with its property."""
    found = []
    for name, sensors in concept.properties.items():
        for sensor in sensors:
            if not isinstance(sensor, Sensor):
                raise DeclarationError(f"{concept[name]} has a {type(sensor).__name__}, which is no regr Sensor.")
            found.append((concept[name], sensor))
    return found
