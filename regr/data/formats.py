"""What a program needs of a file format, and the default one."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from typing import Any, TextIO

from regr.data.files import parse_json, read_text, text_output
from regr.data.keys import Keys
from regr.data.writing import as_rows, write_json, write_rows
from regr.errors import DeclarationError, InputError

_GAP = re.compile(r"\s*[\[,]\s*")


class Sample(dict[str, Any]):
    """A dict that knows where it came from, so that an error can name the file and the line."""

    def __init__(self, values: Mapping[str, Any], origin: str) -> None:
        super().__init__(values)
        self.origin = origin


class Format:
    """Reads samples from a file, and writes them back with predicted labels. A subclass defines `parse` and `dump`."""

    def read(self, path: str | PathLike[str]) -> list[Sample]:
        return self.parse(read_text(Path(path)), Path(path))

    def write(self, path: str | PathLike[str], samples: Iterable[Mapping[str, Any]]) -> None:
        """Write all of the samples or, after any failure, leave the path as it was."""
        with text_output(Path(path)) as stream:
            self.dump(samples, stream)

    def parse(self, text: str, path: Path) -> list[Sample]:
        raise NotImplementedError(f"{type(self).__name__} must define parse(text, path).")

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define dump(samples, stream).")

    def record(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        """Return a sample as the object that stands for it in a JSON file."""
        return dict(sample)

    def compare(self, gold: Iterable[Mapping[str, Any]], predicted: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        """Return the measures that are usual for this format, by name. An evaluation shows them below its table."""
        return {}


class JsonLines(Format):
    """A JSON object on each line. A file that holds one list of objects is read as well."""

    def parse(self, text: str, path: Path) -> list[Sample]:
        return list(json_records(io.StringIO(text), path))

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        write_json(stream, map(self.record, samples), as_list=False)


class Tabular(Format):
    """A row a sample. Each keyword makes a vector of some columns: `Tabular(size=["height", "weight"])`."""

    def __init__(self, **vectors: Sequence[str]) -> None:
        if odd := [key for key, names in vectors.items() if isinstance(names, str) or not names]:
            raise DeclarationError(f"Tabular({odd[0]}=...) takes a list of column names, not {vectors[odd[0]]!r}.")
        self.vectors = vectors

    def parse(self, text: str, path: Path, keys: Keys | None = None) -> list[Sample]:
        from regr.data.opening import open_table  # Arrow is slow to import
        from regr.data.tabular import table_samples

        return table_samples(open_table(path, io.StringIO(text)), keys or Keys(), self.vectors)

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        names, rows = as_rows(samples)
        write_rows(stream, [names, *rows])


def json_records(text: Iterable[str], path: Path) -> Iterator[Sample]:
    """Yield the object on each line as it is read, or else the objects of the file's one list."""
    lines, head = iter(text), list[str]()
    for line in lines:
        head.append(line)
        if line.strip():
            break
    records: Iterable[tuple[str, Any]]
    if "".join(head).lstrip().startswith("["):
        listed = parse_json(whole := "".join([*head, *lines]), path)
        records = zip(_origins(whole, len(listed), path), listed, strict=True)
    else:
        filled = ((number, line.rstrip()) for number, line in enumerate(chain(head, lines), 1) if line.strip())
        records = ((f"{path}, line {number}", parse_json(line, path, number)) for number, line in filled)
    for origin, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{origin} must be a JSON object, not {brief(record)}.")
        yield Sample(record, origin)


def _origins(text: str, count: int, path: Path) -> list[str]:
    """Name the items of a JSON list by the lines that they start on or, where two share a line, by their numbers."""
    lines, line, counted, end, decoder = list[int](), 1, 0, 0, json.JSONDecoder()
    while len(lines) < count and (gap := _GAP.match(text, end)):
        line += text.count("\n", counted, gap.end())
        if line in lines[-1:]:
            return [f"{path}, record {number}" for number in range(1, count + 1)]
        lines.append(line)
        counted, (_, end) = gap.end(), decoder.raw_decode(text, gap.end())
    return [f"{path}, line {line}" for line in lines]
