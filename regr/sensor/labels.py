"""Gold labels that the data gives by name.

All the LabelSensors of one key are computed together, into a table [rows, concepts] of 1, 0, or NaN for unknown. The
data either gives each row its names, or lists *entries*, which say where a row is and then name its label.

A *node* is those sensors in their place in the program, with a column for each of its `properties`. A kind of row has
`arguments` if its rows are tuples. `batch.enclosing(kind, batch.plan.root)` gives each row's sample. A *choice* is a
property with one of a few values.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from math import isnan
from reprlib import repr as brief
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import torch

from regr.errors import DeclarationError, InputError, UnknownConceptError, suggestion
from regr.graph import Concept, Property
from regr.sensor.base import Node, Sensor
from regr.sensor.batch import Batch
from regr.sensor.choices import BilouFromBio, settle_choice
from regr.sensor.columns import Column, as_list, is_sequence
from regr.sensor.fields import argument_rows, field_by_row, field_by_sample, find_tuples, not_a_list
from regr.sensor.rows import Kind

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_TRUTHS = ("true", "false", "1", "0", "1.0", "0.0")


class _ListedLabel(NamedTuple):
    """An entry such as (0, 3, "Work_For"): `where` is (0, 3), and `sample` is its sample's place in the batch."""

    sample: int
    where: tuple[Any, ...]
    name: Hashable


class LabelSensor(Sensor):
    """The gold label of a concept: true where `sample[key]` has `name`, or the name of one of its descendants.

    A row's labels are a name, a list of names, or a dict from names to True and False. Tuples are listed as their row
    numbers and then a name, such as (0, 3, "Work_For"). None, or an absent key, is unknown. A name that no LabelSensor
    of this key has and that is no concept is an error.

    Args:
        key: the field of the sample that holds the labels.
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
        inputs = [] if by is None else [by]
        super().__init__(*inputs)
        self.key = key
        self.name = name
        self.complete = complete
        self.ignore = {ignore} if isinstance(ignore, str) else set(ignore)
        self._columns_of_name: dict[Hashable, list[int]] = {}
        self._columns_of_concept: dict[Concept, list[int]] = {}
        self._implied_columns: dict[Hashable, list[int]] = {}  # filled as names are met
        self._unlisted = np.empty(0, dtype=np.float32)  # each column's value where the data does not name it

    def sharing(self) -> Hashable:
        return self.key, self.inputs

    def for_value(self, value: int | str) -> "LabelSensor":
        """Return the label of one value's concept, where this is assigned to a property that `one_of` declared.

        Args:
            value: one of the property's.
        """
        if self.name is not None:
            raise DeclarationError(f"The data names each value as it is declared, so leave out {self.name!r}.")
        return ValueLabelSensor(self, value)

    def bind(self, node: Node) -> None:
        if self.inputs and node.kind.arguments and self.inputs[0].resolve().concept.is_relation:
            raise DeclarationError(f"{node}: `by` must be a property of the arguments of {node.kind}.")
        members = [member for member in node.members if isinstance(member, LabelSensor)]
        self._unlisted = np.array([0 if member.complete else np.nan for member in members], dtype=np.float32)
        ignored: set[Hashable] = {""}
        for member in members:
            ignored |= member.ignore
        self._implied_columns = {name: [] for name in ignored}
        self._columns_of_name = {}
        self._columns_of_concept = {}
        for column, (name, target) in enumerate(zip(self.names(node), node.properties, strict=True)):
            self._columns_of_name.setdefault(name, []).append(column)
            self._columns_of_concept.setdefault(target.concept, []).append(column)

    @staticmethod
    def names(node: Node) -> list[Hashable]:
        """Return what the data calls each column.

        Args:
            node: the LabelSensors of one key, in their place in the program.
        """
        names = []
        for member, target in zip(node.members, node.properties, strict=True):
            if isinstance(member, LabelSensor) and member.name is not None:
                names.append(member.name)
            else:
                names.append(target.concept.name)
        return names

    def check(self, batch: Batch, node: Node) -> None:
        """Raise for an unknown name among listed labels, without making rows that need a trained learner.

        Args:
            batch: the samples.
            node: the sensor's place in the program.
        """
        if not self._is_listed(node):
            return
        entries = list(self._entries(batch, node, field_by_sample(batch, self.key)))
        for entry in entries:
            self._implied_by(entry.name, batch, node, entry.sample)
        if not self.inputs and all(map(batch.plan.is_fixed, node.kind.arguments)):
            argument_rows(batch, node.kind, self.key, [(entry.sample, entry.where) for entry in entries])

    def compute(self, batch: Batch, node: Node) -> Column:
        fields = field_by_sample(batch, self.key)
        gold = np.tile(self._unlisted, (len(batch.rows(node.kind)), 1))
        if self._is_listed(node):
            self._mark_listed(gold, batch, node, fields)
        else:
            self._mark_rows(gold, batch, node, field_by_row(batch, node.kind, self.key, fields))
        if len(node.properties) == 1:
            return torch.from_numpy(gold[:, 0])
        return torch.from_numpy(gold)

    def identities(self, batch: Batch, node: Node) -> list[tuple[Hashable, ...]]:
        """Return each row's sample, followed by its `by` value or those of its arguments.

        Args:
            batch: the samples.
            node: the sensor's place in the program.
        """
        samples = batch.enclosing(node.kind, batch.plan.root).tolist()
        if not samples:
            return []
        columns = [as_list(column) for column in batch.aligned(self.inputs[0], node.kind)]
        return [_flat(identity) for identity in zip(samples, *columns, strict=True)]

    @staticmethod
    def rows_by_identity(batch: Batch, kind: Kind, by: Property | None) -> dict[tuple[Hashable, ...], int]:
        """Return each row of the batch by its sample, followed by what identifies it there.

        Args:
            batch: the samples.
            kind: the rows.
            by: the property that identifies a row. With None, its number in the sample does.
        """
        samples = batch.enclosing(kind, batch.plan.root)
        values: Iterable[Any] = np.arange(len(samples)) - batch.bounds(kind)[samples]
        if by is not None:
            values = batch.aligned(by, kind)[0]
        identities = zip(samples.tolist(), values, strict=True)
        return {_flat(identity): row for row, identity in enumerate(identities)}

    def _is_listed(self, node: Node) -> bool:
        """Whether the data lists entries: for tuples, and for rows that `by` identifies."""
        return bool(node.kind.arguments or self.inputs)

    def _mark_rows(self, gold: npt.NDArray[np.float32], batch: Batch, node: Node, values: list[Any]) -> None:
        """Fill in `gold` from a value for each row."""
        samples = batch.enclosing(node.kind, batch.plan.root).tolist()
        true_rows: list[int] = []
        true_columns: list[int] = []
        for row, names in enumerate(values):
            if isinstance(names, torch.Tensor):  # a tensor hashes by its identity
                names = names.tolist()
            if names is None:
                gold[row] = np.nan
                continue
            if not isinstance(names, _COLLECTIONS):
                if isinstance(names, Mapping):
                    names = self._mark_stated(gold[row], names, batch, node, samples[row])
                else:
                    names = [names]
            for name in names:
                columns = self._implied_by(name, batch, node, samples[row])
                true_columns += columns
                true_rows += [row] * len(columns)
        gold[true_rows, true_columns] = 1

    def _mark_stated(
        self, gold_row: npt.NDArray[np.float32], stated: Mapping[Any, Any], batch: Batch, node: Node, sample: int
    ) -> list[Hashable]:
        """Mark what a dict from names to True, False and None leaves unknown or denies. Return its true names."""
        for name, holds in stated.items():
            columns = self._implied_by(name, batch, node, sample)
            if holds is None:  # what may be a dog may be an animal
                gold_row[columns] = np.nan
        for name, holds in stated.items():
            if holds is not None:
                gold_row[self._columns_of_name.get(name, [])] = 0
        return [name for name, holds in stated.items() if holds]

    def _mark_listed(self, gold: npt.NDArray[np.float32], batch: Batch, node: Node, fields: list[Any]) -> None:
        """Fill in `gold` from each sample's entries. One that names no row goes to `batch.missed`."""
        unlabelled_samples = np.array([field is None for field in fields], dtype=bool)
        gold[unlabelled_samples[batch.enclosing(node.kind, batch.plan.root)]] = np.nan
        entries = list(self._entries(batch, node, fields))
        if self.inputs:
            row_of = {identity: row for row, identity in enumerate(self.identities(batch, node))}
            rows = [row_of.get((entry.sample, *entry.where), -1) for entry in entries]
        else:
            wanted = [(entry.sample, entry.where) for entry in entries]
            rows = find_tuples(batch, node.kind, self.key, wanted).tolist()
        for row, entry in zip(rows, entries, strict=True):
            columns = self._implied_by(entry.name, batch, node, entry.sample)
            if row >= 0:
                gold[row, columns] = 1
            else:
                missed = batch.missed[node.kind][entry.sample, *entry.where]
                missed.update(node.properties[column] for column in columns)

    def _entries(self, batch: Batch, node: Node, fields: list[Any]) -> Iterator[_ListedLabel]:
        """Yield the entries in each sample's field, after checking their form."""
        for sample, field in enumerate(fields):
            if field is None:
                continue
            if not is_sequence(field):
                raise not_a_list(batch.name(sample), self.key, field, node.kind)
            for entry in field:
                if not is_sequence(entry) or len(entry) < 2:
                    raise InputError(
                        f"{self.key!r} of {batch.name(sample)} lists {brief(entry)}, but an entry is where the "
                        f"{node.kind} is and then its label, such as (0, 3, {self.names(node)[0]!r})."
                    )
                yield _ListedLabel(sample, _flat(entry[:-1]), entry[-1])

    def _implied_by(self, name: Hashable, batch: Batch, node: Node, sample: int) -> list[int]:
        """Return the columns that a name makes true: its own, and those of its concept's superclasses."""
        try:
            return self._implied_columns[name]
        except (KeyError, TypeError):  # a name that is new, or a value such as a list, which is refused below
            pass
        columns: set[int] = set()
        for concept in self._concepts_named(name, batch, node, sample):
            for implied in (concept, *batch.plan.superclasses(concept)):
                columns.update(self._columns_of_concept.get(implied, ()))
        self._implied_columns[name] = sorted(columns)
        return self._implied_columns[name]

    def _concepts_named(self, name: Hashable, batch: Batch, node: Node, sample: int) -> list[Concept]:
        """Return the concepts whose LabelSensors have this name, or else the graph's concept of that name."""
        if isinstance(name, Hashable) and name in self._columns_of_name:
            return [node.properties[column].concept for column in self._columns_of_name[name]]
        try:
            return [batch.plan.graph[str(name)]]
        except UnknownConceptError:
            remedy = "Give a concept a LabelSensor for it"
            if str(name).lower() in _TRUTHS:
                remedy = (
                    "A LabelSensor reads names. If the key says whether one concept holds, use "
                    f"ReaderSensor({self.key!r}). Otherwise give a concept a LabelSensor for this label"
                )
            raise self._unknown(name, batch.name(sample), remedy) from None

    def _unknown(self, name: Hashable, where: str, remedy: str) -> InputError:
        known = list(self._columns_of_name)
        texts = [each for each in known if isinstance(each, str)]
        hint = suggestion(str(name), texts) or f" The known ones are {brief(known)}."
        return InputError(
            f"{self.key!r} of {where} has the unknown label {brief(name)}.{hint} {remedy}, or list it in `ignore`."
        )


class ValueLabelSensor(LabelSensor):
    """The gold label of one value of a choice. A row names its value, or lists those that it may have.

    Args:
        given: what was assigned to the choice.
        value: the one that this labels.
    """

    def __init__(self, given: LabelSensor, value: int | str) -> None:
        by = given.inputs[0] if given.inputs else None
        super().__init__(given.key, value, complete=given.complete, ignore=given.ignore, by=by)
        self._given = given

    def sharing(self) -> Hashable:
        return id(self._given)

    def bind(self, node: Node) -> None:
        super().bind(node)
        self._bilou = BilouFromBio(self.names(node))

    def compute(self, batch: Batch, node: Node) -> Column:
        gold = super().compute(batch, node)
        assert isinstance(gold, torch.Tensor)
        settle_choice(gold.numpy())
        if self._bilou.applies and node.kind.whole:
            self._bilou.rewrite(gold.numpy(), batch.rows(node.kind))
        return gold

    def _concepts_named(self, name: Hashable, batch: Batch, node: Node, sample: int) -> list[Concept]:
        if isinstance(name, float) and isnan(name):  # a table's empty cell
            return []
        if not isinstance(name, Hashable) or name not in self._columns_of_name:
            raise self._unknown(name, batch.name(sample), "Declare it as a value")
        return super()._concepts_named(name, batch, node, sample)


def _flat(value: Any) -> tuple[Any, ...]:
    """Return nested lists and arrays as one tuple of plain values: (0, [2, 4]) gives (0, 2, 4)."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not is_sequence(value):
        return (value,)
    items: list[Any] = []
    for part in value:
        items += _flat(part)
    return tuple(items)
