"""Gold labels that the data gives by name."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from regr.errors import DeclarationError, InputError, UnknownConceptError, suggestion
from regr.graph import Concept, Property
from regr.sensor.base import Node, Sensor
from regr.sensor.columns import Column, as_list, is_sequence
from regr.sensor.fields import argument_rows, field_by_row, field_by_sample, find_tuples, not_a_list

if TYPE_CHECKING:
    from regr.sensor.batch import Batch
    from regr.sensor.rows import Kind


class LabelSensor(Sensor):
    """The gold label of a concept: true where `sample[key]` has `name`, or the name of one of its descendants.

    A row's labels are a name, a list of names, or a dict from names to True and False. Tuples are listed as their row
    numbers and then a name, such as (0, 3, "Work_For"). None, or an absent key, is unknown. A name that no LabelSensor
    of this key has and that is no concept is an error.

    Args:
        name: what the data calls the concept. By default, the concept's own name.
        complete: whether what is not listed is false. Otherwise it is unknown, and gives no loss.
        ignore: names in the data that stand for no concept, such as "O".
        by: a property that identifies a row, such as a span's (start, end). Labels are then listed as that value and a
            name, such as (2, 4, "Peop"), so they do not depend on which rows were proposed.
    """

    def __init__(
        self,
        key: str,
        name: Hashable = None,
        *,
        complete: bool = True,
        ignore: Iterable[Hashable] = (),
        by: Property | None = None,
    ) -> None:
        super().__init__(*([] if by is None else [by]))
        self.key, self.name, self.complete = key, name, complete
        self.ignore = {ignore} if isinstance(ignore, str) else set(ignore)
        self._columns: dict[Hashable, list[int]] = {}
        self._own: dict[Hashable, list[int]] = {}
        self._places: dict[Concept, list[int]] = {}
        self._unlisted = np.empty(0, dtype=np.float32)

    def sharing(self) -> Hashable:
        return self.key, self.inputs

    def bind(self, node: Node) -> None:
        if self.inputs and node.kind.arguments and self.inputs[0].resolve().concept.is_relation:
            raise DeclarationError(f"{node}: `by` must be a property of the arguments of {node.kind}.")
        members = [member for member in node.members if isinstance(member, LabelSensor)]
        self._unlisted = np.array([0 if member.complete else np.nan for member in members], dtype=np.float32)
        self._own, self._places = {}, {}
        self._columns = {name: [] for member in members for name in ("", *member.ignore)}
        for column, (name, target) in enumerate(zip(self.names(node), node.properties, strict=True)):
            self._own.setdefault(name, []).append(column)
            self._places.setdefault(target.concept, []).append(column)

    @staticmethod
    def names(node: Node) -> list[Hashable]:
        """Return what the data calls each column."""
        named = zip(node.members, node.properties, strict=True)
        return [
            member.name if isinstance(member, LabelSensor) and member.name is not None else target.concept.name
            for member, target in named
        ]

    def check(self, batch: Batch, node: Node) -> None:
        """Raise for an unknown name, without making rows that need a trained learner."""
        found = field_by_sample(batch, self.key)
        if node.kind.arguments or self.inputs:
            entries = list(self._entries(batch, node, found))
            for place, _, name in entries:
                self._look_up(name, batch, node, place)
            if not self.inputs and all(map(batch.plan.is_fixed, node.kind.arguments)):
                argument_rows(batch, node.kind, self.key, [entry[:2] for entry in entries])

    def compute(self, batch: Batch, node: Node) -> Column:
        found = field_by_sample(batch, self.key)
        gold = np.tile(self._unlisted, (len(batch.rows(node.kind)), 1))
        if node.kind.arguments or self.inputs:
            self._mark_listed(gold, batch, node, found)
        else:
            self._mark_rows(gold, batch, node, field_by_row(batch, node.kind, self.key, found))
        return torch.from_numpy(gold if len(node.properties) > 1 else gold[:, 0])

    def _mark_rows(self, gold: Any, batch: Batch, node: Node, values: list[Any]) -> None:
        places = batch.enclosing(node.kind, batch.plan.root).tolist()
        rows, columns = list[int](), list[int]()
        for row, given in enumerate(values):
            value = given.tolist() if isinstance(given, torch.Tensor) else given  # a tensor hashes by its identity
            if value is None:
                gold[row] = np.nan
                continue
            if type(value) is not list:
                if isinstance(value, Mapping):
                    for name in value:
                        implied = self._look_up(name, batch, node, places[row])
                        if value[name] is None:  # what may be a dog may be an animal
                            gold[row, implied] = np.nan
                    stated = (name for name in value if value[name] is not None)
                    gold[row, [column for name in stated for column in self._own.get(name, ())]] = 0
                    value = [name for name in value if value[name]]
                elif not isinstance(value, list | tuple | set | frozenset | np.ndarray):
                    value = [value]
            for name in value:
                true = self._look_up(name, batch, node, places[row])
                columns += true
                rows += [row] * len(true)
        gold[rows, columns] = 1

    def _mark_listed(self, gold: Any, batch: Batch, node: Node, found: list[Any]) -> None:
        unknown = np.array([value is None for value in found], dtype=bool)
        gold[unknown[batch.enclosing(node.kind, batch.plan.root)]] = np.nan
        entries = list(self._entries(batch, node, found))
        if self.inputs:
            known = {key: row for row, key in enumerate(self.identities(batch, node))}
            rows = [known.get((place, *key), -1) for place, key, _ in entries]
        else:
            rows = find_tuples(batch, node.kind, self.key, [entry[:2] for entry in entries]).tolist()
        for row, (place, key, name) in zip(rows, entries, strict=True):
            columns = self._look_up(name, batch, node, place)
            if row >= 0:
                gold[row, columns] = 1
            else:
                batch.missed[node.kind][place, *key].update(node.properties[column] for column in columns)

    def identities(self, batch: Batch, node: Node) -> list[tuple[Hashable, ...]]:
        """Return each row's sample, followed by its `by` value or those of its arguments."""
        places = batch.enclosing(node.kind, batch.plan.root).tolist()
        columns = [as_list(column) for column in batch.aligned(self.inputs[0], node.kind)] if places else []
        return [_flat(identity) for identity in zip(places, *columns, strict=True)]

    @staticmethod
    def rows_by_identity(batch: Batch, kind: Kind, by: Property | None) -> dict[tuple[Hashable, ...], int]:
        """Return each row of the batch by its sample, followed by its `by` value or else its number in the sample."""
        places = batch.enclosing(kind, batch.plan.root)
        values = np.arange(len(places)) - batch.bounds(kind)[places] if by is None else batch.aligned(by, kind)[0]
        return {_flat(identity): row for row, identity in enumerate(zip(places.tolist(), values, strict=True))}

    def _entries(self, batch: Batch, node: Node, found: list[Any]) -> Iterator[tuple[int, tuple[Any, ...], Hashable]]:
        for place, value in enumerate(found):
            if value is not None and not is_sequence(value):
                raise not_a_list(batch.name(place), self.key, value, node.kind)
            for entry in () if value is None else value:
                if not is_sequence(entry) or len(entry) < 2:
                    raise InputError(
                        f"{self.key!r} of {batch.name(place)} lists {brief(entry)}, but an entry is where the "
                        f"{node.kind} is and then its label, such as (0, 3, {self.names(node)[0]!r})."
                    )
                yield place, _flat(entry[:-1]), entry[-1]

    def _look_up(self, name: Hashable, batch: Batch, node: Node, place: int) -> list[int]:
        """Return the columns that a name makes true: its own, and those of its concept's ancestors."""
        if isinstance(name, Hashable) and name in self._columns:
            return self._columns[name]
        if isinstance(name, Hashable) and name in self._own:
            concepts = [node.properties[column].concept for column in self._own[name]]
        else:
            try:
                concepts = [batch.plan.graph[str(name)]]
            except UnknownConceptError:
                known = [str(known) for known in self._own]
                hint = suggestion(str(name), known) or f" The known ones are {brief(known)}."
                raise InputError(
                    f"{self.key!r} of {batch.name(place)} has the unknown label {brief(name)}.{hint} Give a concept a "
                    "LabelSensor for it, or list it in `ignore`."
                ) from None
        lineage = {kin for concept in concepts for kin in (concept, *batch.plan.superclasses(concept))}
        self._columns[name] = sorted(column for kin in lineage for column in self._places.get(kin, ()))
        return self._columns[name]


def _flat(value: Any) -> tuple[Any, ...]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(item for part in value for item in _flat(part)) if is_sequence(value) else (value,)
