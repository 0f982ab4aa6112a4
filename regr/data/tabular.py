"""Tables as a program's data: each row is a sample, and each column goes under the key that the program reads.

Of the program's `Keys`, the `plain` ones are read as they stand, the `named` ones hold the names of labels, and the
`required` ones must be there. Names are compared `folded`: without their letter case and their spacing. A *nominal*
column of ARFF has one of some declared values.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from math import isnan
from typing import Any

import numpy as np

from regr.data.arff import ArffTable
from regr.data.cells import MINUS, as_list, as_number, is_missing, joined_labels, names_in
from regr.data.keys import ColumnType, Keys, note
from regr.data.matching import folded, listed
from regr.data.samples import FilePosition, JoinedCells, Sample
from regr.data.table import Table, joined
from regr.errors import InputError

FEATURES = "features"

_INTEGER = re.compile(rf"[-+{MINUS}]?\d{{1,300}}")  # longer than any id, and still within the range of a float


def table_samples(table: Table, keys: Keys, vectors: Mapping[str, Sequence[str]]) -> list[Sample]:
    """Return a sample for each row.

    Args:
        keys: what the program reads. If it reads nothing, every column goes under its own name.
        vectors: the columns to put side by side under each of these keys: as numbers, or as one list of labels.
    """
    reader = _ColumnReader(table, keys.nominal)
    fields = _fields_of_program(reader, keys, vectors)
    _add_other_columns(fields, reader, keys)
    for message in table.notes:
        note(message)

    # The keys keep the order of the file's columns, so that an output lines up with its input.
    columns = {folded(name): column for column, name in enumerate(table.names)}
    order = sorted({**fields, **reader.joined}, key=lambda key: columns.get(folded(key), len(columns)))
    ordered = [key for key in order if key in fields]
    rows = zip(*(fields[key] for key in ordered), strict=True)
    samples = []
    for row, line in zip(rows, reader.block.lines, strict=True):
        values = dict(zip(ordered, row, strict=True))
        samples.append(Sample(values, FilePosition(table.path, line, table.unit)))
    if reader.joined:
        titles = list(reader.joined)
        for sample, numbers in zip(samples, np.column_stack(list(reader.joined.values())), strict=True):
            sample.joined = JoinedCells(order, titles, numbers)
    if isinstance(table, ArffTable) and table.weights:
        for sample, weight in zip(samples, table.weights, strict=True):
            sample.weight = weight
    return samples


def _fields_of_program(
    reader: "_ColumnReader", keys: Keys, vectors: Mapping[str, Sequence[str]]
) -> dict[str, list[Any]]:
    """Return the value in each row of each key that the program reads and the table has."""
    table = reader.table
    fields = {}
    for key in keys.plain:
        column = reader.take(key)
        if column is not None:
            fields[key] = reader.values(column, keys.types.get(key))
    for key, names in keys.named.items():
        column = reader.take(key)
        if column is not None:
            labels: Sequence[Any] = reader.listed_labels(column, names)
        elif key in vectors:
            labels = reader.labels_of_columns(vectors[key], names)
        else:
            labels = reader.memberships(names)
        if labels:
            fields[key] = list(labels)
    for key, members in vectors.items():
        if key not in fields and key not in keys.named:
            columns = [table.require(name, f"a part of {key!r}") for name in members]
            is_input = key in keys.required  # gold must not come back as columns, beside what was predicted
            fields[key] = reader.vector(columns, keys.vector_type, members if is_input else ())
    if isinstance(table, ArffTable) and FEATURES in keys.plain and FEATURES not in fields:
        features = _feature_columns(table, reader.unread, keys.features)
        fields[FEATURES] = reader.vector(features, keys.vector_type)
    for key in keys.required:
        if key not in fields:
            table.require(key, f"an input. To make it of several columns, give Program Tabular({key}=[...])")
    return fields


def _feature_columns(table: ArffTable, unread: list[int], first: list[str]) -> list[int]:
    """Return the attributes to make `features` of. `first` has their names in the first file, or is filled now."""
    columns = [column for column in unread if table.attributes[column].kind in ("numeric", "nominal")]
    namesakes = defaultdict(list)
    for column in columns:
        namesakes[table.names[column]].append(column)
    if first and all(times <= len(namesakes[name]) for name, times in Counter(first).items()):
        return [namesakes[name].pop(0) for name in first]

    # A label that the program does not learn is still unknown in the data to predict, and gives the others away.
    inputs = [column for column in columns if column not in table.label_columns]
    if first:
        note(f"{table.path} has other attributes than the program's first data. They are taken in the file's order.")
    else:
        first += [table.names[column] for column in inputs]
    return inputs


def _add_other_columns(fields: dict[str, list[Any]], reader: "_ColumnReader", keys: Keys) -> None:
    """Carry along the columns that the program does not read, so that its output has them as they were."""
    unread_titles = []
    has_id_column = "id" in reader.table.names
    for column in reader.unread:
        title = reader.table.title(column)
        is_id_taken = "id" in fields or has_id_column
        if title == "id" or (folded(title) == "id" and not is_id_taken):
            title = "id"
        else:
            unread_titles.append(title)
        fields.setdefault(title, reader.block.texts(column) if keys else reader.values(column))
    if keys and unread_titles:
        note(f"The program does not read the column(s) {listed(unread_titles)} of {reader.table.path}.")


class _ColumnReader:
    """Reads the columns of a whole table as Python values, and keeps track of those that have been read.

    Args:
        nominal: the values of each one-hot column in earlier files, to which this one's are added.

    Attributes:
        joined: by title, the numbers of each column that went into a vector and that an output is to have again.
    """

    def __init__(self, table: Table, nominal: dict[str, list[str]]) -> None:
        self.table = table
        self.block = joined(table)
        self._earlier_nominal = nominal
        self._taken: set[int] = set()
        self.joined: dict[str, Any] = {}

    @property
    def unread(self) -> list[int]:
        return [column for column in range(len(self.table.names)) if column not in self._taken]

    def take(self, name: str) -> int | None:
        """Return the column of this name, if there is one, and count it as read."""
        column = self.table.find(name)
        if column is not None:
            self._taken.add(column)
        return column

    def values(self, column: int, trained_on: ColumnType | None = None) -> list[Any]:
        """Return a column's cells as the type that the model was trained on, or else as what most of them hold."""
        texts = self.block.texts(column)
        if not trained_on and not any(texts):  # a spreadsheet may export thousands of empty columns
            return [None] * len(texts)
        column_type = trained_on or self._guessed_type(column, texts)
        if column_type == "text":
            return texts
        if column_type == "text or list":
            return list(map(_text_or_list, texts))
        advice = " If the column holds codes, read it with ReaderSensor(..., as_text=True)."
        if trained_on:
            plural = {"truth": "truth values", "list": "lists"}.get(trained_on, "numbers")
            advice = f" The model was trained on {plural} here."
        if column_type == "list":
            return self._lists(column, texts, advice)
        if column_type == "truth":
            truths = self.table.truths(self.block, [column], advice)
            return list(map(_truth, truths.ravel().tolist()))
        numbers = self.table.numbers(self.block, [column], advice=advice).ravel().tolist()
        if column_type == "integer":
            return list(map(_integer, texts, numbers))
        return [None if isnan(number) else number for number in numbers]

    def listed_labels(self, column: int, names: Collection[Hashable]) -> list[list[Hashable] | None]:
        """Return the labels that each cell lists, spelt as the program's `names`, or None where they are unknown."""
        by_folded = {folded(str(name)): name for name in names}
        spellings = by_folded | {str(name): name for name in names}

        def label(name: str) -> Hashable:
            if name in spellings:
                return spellings[name]
            return spellings.get(folded(name), name)

        texts = self.block.texts(column)
        names_by_cell = names_in(texts, lambda name: folded(name) in spellings)
        if names_by_cell.get("") == []:
            where = self.table.where(self.block.lines[texts.index("")], column)
            note(f"{where}: an empty cell says that no label holds. Write ? where the labels are unknown.")
        labels_by_cell = {}
        for cell, given in names_by_cell.items():
            labels_by_cell[cell] = None if given is None else list(map(label, given))
        return [labels_by_cell[text] for text in texts]

    def labels_of_columns(self, titles: Sequence[str], names: Collection[Hashable]) -> list[list[Hashable] | None]:
        """Read several columns of labels as one list. Data to predict may have none of them, and the list is empty."""
        if all(self.take(title) is None for title in titles):
            return []
        columns = [self.table.require(title, "one of the columns of labels") for title in titles]
        self._taken.update(columns)
        by_column = [self.listed_labels(column, names) for column in columns]
        return [joined_labels(cells) for cells in zip(*by_column, strict=True)]

    def memberships(self, names: Iterable[Hashable]) -> list[dict[Hashable, bool | None]]:
        """Read labels that have a column each. Without any such column, the list is empty."""
        columns = {name: self.take(str(name)) for name in names}
        present = {name: column for name, column in columns.items() if column is not None}
        if not present:
            return []
        absent = [str(name) for name in columns if name not in present]
        if absent:
            note(f"{self.table.path} has no column for {listed(absent)}, which hold only where a subclass does.")
        rows = self.table.truths(self.block, list(present.values())).tolist()
        return [dict(zip(present, map(_truth, row), strict=True)) for row in rows]

    def vector(self, columns: Sequence[int], dtype: str, titles: Sequence[str] = ()) -> list[Any]:
        """Return the columns side by side, with NaN for what is missing. ARFF's nominal ones are one-hot.

        Args:
            titles: what the program calls the columns, if an output is to have them again.
        """
        if not columns:
            raise InputError(f"{self.table.path} has no column to make a vector of.")
        self._taken.update(columns)
        nominal = self._nominal_values(columns)
        numeric = [column for column in columns if column not in nominal]
        numbers = self.table.numbers(self.block, numeric)
        # Only ARFF declares a nominal column's values, so any other output could not be read again without the vector.
        if titles and not nominal:
            self.joined.update(zip(titles, numbers.T, strict=True))
        parts: dict[int, Any] = dict(zip(numeric, numbers.T, strict=True))
        for column, values in nominal.items():
            cells = self.block.cells[column].to_pylist()  # untrimmed, since quoted spaces tell two values apart
            parts[column] = np.equal.outer(np.array(cells, str), np.array(values, str))
        vectors = np.column_stack([parts[column] for column in columns])
        return list(vectors.astype(dtype))

    def _guessed_type(self, column: int, texts: list[str]) -> ColumnType:
        """Return the type that a column's cells look like, where training has not settled it."""
        declared = self.table.attributes[column].values if isinstance(self.table, ArffTable) else ()
        declares_words = any(as_number(value) is None and not is_missing(value) for value in declared)  # {2, 4, more}
        if self.block.is_numeric(column) and not declares_words:
            are_whole = all(_INTEGER.fullmatch(text) or is_missing(text) for text in texts)
            return "integer" if are_whole else "number"
        filled = [text for text in texts if text]
        if all(text.lower() in ("true", "false") for text in filled):
            return "truth"
        if all(as_list(text) is not None for text in filled):
            return "list"
        return "text"

    def _lists(self, column: int, texts: list[str], advice: str) -> list[list[Any] | None]:
        lists = list(map(as_list, texts))
        is_wrong = [items is None and not is_missing(text) for items, text in zip(lists, texts, strict=True)]
        self.table.refuse(self.block, [column], np.array(is_wrong, bool), f"is no list, such as [1, 2].{advice}")
        return lists

    def _nominal_values(self, columns: Sequence[int]) -> dict[int, list[str]]:
        """Return the declared values of those columns that are nominal. They must be those of earlier files."""
        if not isinstance(self.table, ArffTable):
            return {}
        nominal = {}
        times: Counter[str] = Counter()
        for column in columns:
            attribute = self.table.attributes[column]
            if attribute.kind != "nominal":
                continue
            # Sorted, since a file for testing may declare the values in another order than that for training.
            values = sorted(attribute.values)
            name = folded(self.table.title(column))
            times[name] += 1  # "Size" and "size" are two columns, with one folded name
            earlier = self._earlier_nominal.setdefault(name if times[name] == 1 else f"{name} {times[name]}", values)
            if values != earlier:
                raise InputError(
                    f"{self.table.path} declares {listed(values)} for {self.table.title(column)!r}, but the program's "
                    f"earlier data had {listed(earlier)}. Declare the same values in every file."
                )
            nominal[column] = values
        return nominal


def _text_or_list(text: str) -> str | list[Any]:
    items = as_list(text)
    return text if items is None else items


def _truth(number: float) -> bool | None:
    return None if isnan(number) else bool(number)


def _integer(text: str, number: float) -> int | float | None:
    """Return a cell of a column of whole numbers. One that is not whole keeps its fraction."""
    if isnan(number):
        return None
    if _INTEGER.fullmatch(text):
        return int(text.replace(MINUS, "-"))  # from the text, since a float has only 16 digits
    return int(number) if number.is_integer() else number
