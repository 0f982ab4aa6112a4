"""Tables as a program's data: a row a sample."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from math import isnan
from typing import Any

import numpy as np

from regr.data.arff import ArffTable
from regr.data.cells import as_list, names_in
from regr.data.formats import Sample
from regr.data.keys import Keys, note
from regr.data.matching import folded, listed
from regr.data.table import Table, joined
from regr.errors import InputError, suggestion

FEATURES = "features"


def table_samples(table: Table, keys: Keys, vectors: Mapping[str, Sequence[str]]) -> list[Sample]:
    """Return a sample for each row, with each column under the key that the program reads it by."""
    columns = _Columns(table, keys.nominal)
    fields: dict[str, list[Any]] = {}
    for key in keys.plain:
        if (column := columns.take(key)) is not None:
            fields[key] = columns.values(column)
    for key, names in keys.named.items():
        column = columns.take(key)
        if labels := columns.memberships(names) if column is None else columns.labels(column, names):
            fields[key] = labels
    for key, members in vectors.items():
        if key not in fields:
            fields[key] = columns.vector([columns.require(name, f"a part of {key!r}") for name in members])
    if isinstance(table, ArffTable) and FEATURES in keys.plain and FEATURES not in fields:
        kinds = [each.kind for each in table.attributes]
        fields[FEATURES] = columns.vector([c for c in columns.rest if kinds[c] in ("numeric", "nominal")])
    for key in (key for key in keys.required if key not in fields):
        columns.require(key, f"an input. To make it of several columns, give Program Tabular({key}=[...])")
    if keys and (unread := [table.title(c) for c in columns.rest if folded(table.title(c)) != "id"]):
        note(f"The program does not read the column(s) {listed(unread)} of {table.path}.")
    for column in columns.rest:
        title = "id" if folded(table.title(column)) == "id" else table.title(column)
        fields.setdefault(title, columns.block.texts(column) if keys else columns.values(column))
    for message in table.notes:
        note(message)
    places = {folded(name): column for column, name in enumerate(table.names)}
    fields = dict(sorted(fields.items(), key=lambda field: places.get(folded(field[0]), len(places))))
    rows = zip(zip(*fields.values(), strict=True), columns.block.lines, strict=True)
    return [Sample(dict(zip(fields, row, strict=True)), table.where(line)) for row, line in rows]


class _Columns:
    """A whole table, which keeps track of the columns that have been read."""

    def __init__(self, table: Table, nominal: dict[str, list[str]]) -> None:
        self.table, self.block, self._nominal = table, joined(table), nominal
        self._taken: set[int] = set()
        self._exact = {name: column for column, name in enumerate(table.names) if name}
        self._folded: dict[str, list[int]] = {}
        for name, column in self._exact.items():
            self._folded.setdefault(folded(name), []).append(column)

    @property
    def rest(self) -> list[int]:
        return [column for column in range(len(self.table.names)) if column not in self._taken]

    def take(self, name: str) -> int | None:
        found = [self._exact[name]] if name in self._exact else self._folded.get(folded(name), [])
        if len(found) > 1:
            rivals = listed(map(self.table.title, found))
            raise InputError(f"{self.table.path} has several columns that could be {name!r}: {rivals}. Rename one.")
        self._taken.update(found)
        return found[0] if found else None

    def require(self, name: str, role: str) -> int:
        if (column := self.take(name)) is None:
            hint = suggestion(name, self._exact) or f" It has {listed(self._exact)}."
            raise InputError(f"{self.table.path} has no column {name!r}, which is {role}.{hint}")
        return column

    def values(self, column: int) -> list[Any]:
        """Return numbers, truth values, lists or text, whichever the column holds. What is missing is None."""
        if self.block.is_numeric(column):
            numbers = self.table.numbers(self.block, [column])[:, 0].tolist()
            given = list(zip(self.block.texts(column), numbers, strict=True))
            is_whole = all(re.fullmatch(r"[-+]?\d{1,30}", text) for text, number in given if not isnan(number))
            return [None if isnan(number) else int(text) if is_whole else number for text, number in given]
        texts = self.block.texts(column)
        if set(map(str.lower, texts)) <= {"true", "false", ""}:
            return [text.lower() == "true" if text else None for text in texts]
        if all(text[:1] in "[" for text in texts):
            lists = [as_list(text) for text in texts]
            if all(items is not None or not text for items, text in zip(lists, texts, strict=True)):
                return lists
        return list(texts)

    def labels(self, column: int, names: Collection[Hashable]) -> list[Any]:
        known = {spell(str(name)): name for spell in (folded, str) for name in names}
        texts = self.block.texts(column)
        found = names_in(texts, lambda name: folded(name) in known)
        if found.get("") == []:
            where = self.table.where(self.block.lines[texts.index("")], column)
            note(f"{where}: an empty cell says that no label holds. Write ? where the labels are unknown.")
        spelled = {
            cell: None if given is None else [known.get(name, known.get(folded(name), name)) for name in given]
            for cell, given in found.items()
        }
        return [spelled[text] for text in texts]

    def memberships(self, names: Iterable[Hashable]) -> list[dict[Hashable, bool | None]]:
        """Read labels that have a column each. Without any such column, there are none."""
        columns = {name: self.take(str(name)) for name in names}
        present = {name: column for name, column in columns.items() if column is not None}
        if present and (absent := [str(name) for name in columns if name not in present]):
            note(f"{self.table.path} has no column for {listed(absent)}, which hold only where a subclass does.")
        rows = self.table.truths(self.block, list(present.values())).tolist() if present else []
        return [{name: None if isnan(n) else bool(n) for name, n in zip(present, row, strict=True)} for row in rows]

    def vector(self, columns: Sequence[int]) -> list[Any]:
        """Return the columns side by side, with NaN for what is missing. ARFF's nominal ones are one-hot."""
        self._taken.update(columns)
        declared = self.table.attributes if isinstance(self.table, ArffTable) else []
        # Sorted, since a file for testing may declare the values in another order than that for training.
        nominal = {c: sorted(declared[c].values) for c in columns if declared and declared[c].kind == "nominal"}
        for column, values in nominal.items():
            if values != (earlier := self._nominal.setdefault(folded(self.table.names[column]), values)):
                raise InputError(
                    f"{self.table.path} declares {listed(values)} for {self.table.title(column)!r}, but the program's "
                    f"earlier data had {listed(earlier)}. Declare the same values in every file."
                )
        numeric = iter(self.table.numbers(self.block, [c for c in columns if c not in nominal]).T)
        parts = [
            np.equal.outer(np.array(self.block.texts(c), str), nominal[c]) if c in nominal else next(numeric)
            for c in columns
        ]
        if not parts:
            raise InputError(f"{self.table.path} has no column to make a vector of.")
        return list(np.column_stack(parts).astype(np.float32))
