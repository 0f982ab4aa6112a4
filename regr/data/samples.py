"""A sample that knows where in its file it lies, and the samples of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import isnan
from pathlib import Path
from reprlib import repr as brief
from typing import Any, NamedTuple

from regr.data.files import parse_json
from regr.errors import InputError

_BEFORE_ITEM = re.compile(r"\s*[\[,]\s*")
_EXACT_INTEGERS = 2**53  # a double has every integer below this


class FilePosition(NamedTuple):
    """A place in a file, which prints as "pets.csv, line 3".

    Attributes:
        number: counted from 1.
        unit: what `number` counts: "line", or "record" in a JSON list that has several items on a line.
    """

    path: Path
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.path}, {self.unit} {self.number}"


class JoinedCells(NamedTuple):
    """The cells of a table's row that were joined into vectors, so that an output can have them as columns again.

    They are kept as one array, since a wide table has too many cells for a Python object each.

    Attributes:
        order: the sample's keys and those columns, as the file has them. All the rows share it.
        titles: the columns. All the rows share them.
        numbers: the cells, [titles], at double precision, which a vector mostly lacks.
    """

    order: Sequence[str]
    titles: Sequence[str]
    numbers: Any

    def among(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return a sample's values with these cells in their places. Keys that the file lacked come last."""
        cells = dict(zip(self.titles, map(_as_written, self.numbers.tolist()), strict=True))
        merged = {**cells, **values}
        return {key: merged[key] for key in self.order if key in merged} | merged


class Sample(dict[str, Any]):
    """A dict that knows where it came from, so that an error can name the file and the line.

    Args:
        values: the sample's fields.
        origin: where it lies, as a position or as any text for messages.

    Attributes:
        origin: that place as text.
        position: that place as a file and a number, or None if it was given as text.
        weight: how much it counts in training, beside the other samples. ARFF's instance weights set it.
        joined: the cells that its vectors were made of, if it is a row of a table.
    """

    weight = 1.0
    joined: JoinedCells | None = None

    def __init__(self, values: Mapping[str, Any], origin: str | FilePosition) -> None:
        super().__init__(values)
        self.origin = str(origin)
        self.position = origin if isinstance(origin, FilePosition) else None

    def with_values(self, values: Mapping[str, Any]) -> "Sample":
        """Return a sample that lies at the same place, and has the same weight.

        Args:
            values: its fields.
        """
        sample = Sample(values, self.position or self.origin)
        sample.weight = self.weight
        sample.joined = self.joined
        return sample


def json_records(text: Iterable[str], path: Path) -> Iterator[Sample]:
    """Yield the object on each line as it is read, or else the objects of the file's one list."""
    rest = iter(text)
    head = []  # up to the first line that is not blank
    for line in rest:
        head.append(line)
        if line.strip():
            break
    lines = chain(head, rest)
    is_list = "".join(head).lstrip().startswith("[")
    records = _items_of_list("".join(lines), path) if is_list else _values_of_lines(lines, path)
    for position, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{position} must be a JSON object, not {brief(record)}.")
        yield Sample(record, position)


def _as_written(number: float) -> float | int | None:
    if isnan(number):
        return None
    is_whole = number.is_integer() and abs(number) < _EXACT_INTEGERS
    return int(number) if is_whole else number


def _values_of_lines(lines: Iterable[str], path: Path) -> Iterator[tuple[FilePosition, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield FilePosition(path, number), parse_json(line.rstrip(), path, number)


def _items_of_list(text: str, path: Path) -> Iterator[tuple[FilePosition, Any]]:
    items = parse_json(text, path)
    lines = _starting_lines(text, len(items))
    if lines is None:
        positions = [FilePosition(path, number, "record") for number in range(1, len(items) + 1)]
    else:
        positions = [FilePosition(path, line) for line in lines]
    return zip(positions, items, strict=True)


def _starting_lines(text: str, count: int) -> list[int] | None:
    """Return the line on which each of the `count` items of a JSON list starts, or None if two share a line."""
    decoder = json.JSONDecoder()
    lines: list[int] = []
    line = 1
    start = 0  # of the latest item
    end = 0
    while len(lines) < count:
        gap = _BEFORE_ITEM.match(text, end)
        assert gap is not None  # the text has been parsed as a list of so many items
        line += text.count("\n", start, gap.end())
        if lines and lines[-1] == line:
            return None
        lines.append(line)
        start = gap.end()
        _, end = decoder.raw_decode(text, start)
    return lines
