"""The fields of a sample that a model reads, with their types as far as the model knows them.

A *reader* is a sensor that takes one key of the sample. Its rows are the sample itself, or parts, or tuples. For parts,
the value is a list, nested once for each containment. A *vector* is a key that a table's columns are joined into. A
request gives those columns, as the table does.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, NotRequired

import numpy as np
from pydantic import Field

from regr.data import Sample, Tabular
from regr.data.matching import listed
from regr.errors import suggestion
from regr.program import Program
from regr.sensor import ReaderSensor
from regr.sensor.base import Node
from regr.serving.bodies import Identifier, described, list_of, one_of, record_type

_CHARACTERS_AN_ITEM = 10


class _ValueType(NamedTuple):
    kind: Any
    example: Any


_PART_OF_VECTOR = _ValueType(one_of(float | bool, "a number, true or false") | None, 1)


class SampleFields:
    """Describes a model's samples, and makes them of what a request gives.

    Args:
        max_length: the most items in one list.

    Attributes:
        sample_type: checks a sample.
        example: a made-up sample with the required fields.
    """

    def __init__(self, program: Program, max_length: int) -> None:
        plan = program.model.plan
        self._keys = program.model.keys()
        self._max_length = max_length
        self._vectors = _vectors_of_numbers(program)
        self._word_types = {
            plan.sources(source)[0].node: word_type
            for node in plan.nodes
            for source, word_type in node.sensor.input_types().items()
        }
        readers = {
            node.sensor.key: node for node in plan.nodes if isinstance(node.sensor, ReaderSensor) and not node.is_label
        }

        self._fields: dict[str, Any] = {"id": NotRequired[described(Identifier, "It is copied to the prediction.")]}
        self.example: dict[str, Any] = {}
        for key in dict.fromkeys(self._keys.plain):
            if key in self._vectors:
                for column in self._vectors[key]:
                    self._add(column, _PART_OF_VECTOR, f"A part of {key!r}.", is_required=True)
            elif key in readers:
                node = readers[key]
                purpose = f"Read for {node.properties[0]}."
                self._add(key, self._type_of(node, key), purpose, is_required=key in self._keys.required)
            elif key not in plan.label_keys:
                self._add(key, _ValueType(self._list_of(Any), []), "Lists the candidate tuples.", is_required=True)
        self._gold_keys = set(plan.label_keys) - self._fields.keys()
        self.sample_type = record_type("Sample", self._fields, extra="allow")

    def sample(self, given: Mapping[str, Any], place: str) -> Sample:
        """Return a checked sample as the model takes it, without gold labels. Messages call it by its `place`."""
        sample = Sample(given, place)
        for key in self._gold_keys:
            sample.pop(key, None)
        for key, columns in self._vectors.items():
            sample[key] = np.array([given[column] for column in columns], self._keys.vector_type)  # None becomes NaN
        return sample

    def warnings(self, samples: Sequence[Mapping[str, Any]]) -> list[str]:
        """Name the fields that the model does not read. A misspelt one would otherwise pass for one that is absent."""
        keys = set().union(*samples)
        unread = sorted(keys - self._fields.keys() - self._gold_keys)
        if not unread:
            return []
        return [f"The model does not read {listed(unread)}.{suggestion(unread[0], self._fields)}"]

    def _add(self, key: str, value_type: _ValueType, purpose: str, *, is_required: bool) -> None:
        if is_required:
            self._fields[key] = described(value_type.kind, purpose)
            self.example[key] = value_type.example
        else:
            self._fields[key] = NotRequired[described(value_type.kind | None, purpose)]

    def _type_of(self, reader: Node, key: str) -> _ValueType:
        """Return the type of a reader's key."""
        if reader.kind.arguments:  # a list of tuples, or of their values
            return _ValueType(self._list_of(Any), [])
        if reader.kind.whole is None:
            return self._cell_type(self._keys.types.get(key))
        word_type = self._word_types.get(reader)
        kind, example = self._cell_type("text or list" if word_type == "text" else word_type)
        for _ in reader.kind.lineage[:-1]:
            kind = self._list_of(kind)
            example = [example, example]
        return _ValueType(kind, example)

    def _cell_type(self, trained_on: str | None) -> _ValueType:
        """Return the type of one row's value. Null stands for a missing one, which the sensors may or may not take."""
        most_characters = _CHARACTERS_AN_ITEM * self._max_length
        text = Annotated[str, Field(max_length=most_characters)]
        a_text = f"a text of up to {most_characters:,} characters"
        match trained_on:
            case "integer" | "number" | "truth":
                return _ValueType(one_of(int | float | bool, "a number, true or false") | None, 1)
            case "text":  # which may be a column of codes
                return _ValueType(one_of(text | int | float, a_text) | None, "word")
            case "list":
                return _ValueType(self._list_of(Any) | None, [1])
            case "text or list":
                kind = one_of(text | self._list_of(Any), f"{a_text}, or a list of up to {self._max_length:,} items")
                return _ValueType(kind | None, "word")
        return _ValueType(Any, "word")

    def _list_of(self, item: Any) -> Any:
        return list_of(item, self._max_length)


def _vectors_of_numbers(program: Program) -> dict[str, Sequence[str]]:
    """Return the columns of each vector. One with a one-hot column is left out, and is given as its list of numbers."""
    if not isinstance(program.format, Tabular):
        return {}
    one_hot = program.model.nominal.keys()
    return {key: columns for key, columns in program.format.vectors.items() if one_hot.isdisjoint(columns)}
