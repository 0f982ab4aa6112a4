"""What a program needs of a file format, and the default one."""

import json
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from typing import Any, TextIO

from regr.data.files import parse_json, read_text, replacing
from regr.errors import InputError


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
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8") as stream:
            self.dump(samples, stream)

    def parse(self, text: str, path: Path) -> list[Sample]:
        raise NotImplementedError(f"{type(self).__name__} must define parse(text, path).")

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define dump(samples, stream).")

    def compare(self, gold: Sequence[Mapping[str, Any]], predicted: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        """Return the measures that are usual for this format, by name. An evaluation shows them below its table."""
        return {}


class JsonLines(Format):
    """A JSON object on each line. A file that holds one list of objects is read as well."""

    def parse(self, text: str, path: Path) -> list[Sample]:
        if text.lstrip().startswith("["):
            records = {f"{path}, record {number}": record for number, record in enumerate(parse_json(text, path), 1)}
        else:
            lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
            records = {f"{path}, line {number}": parse_json(line, path, number) for number, line in lines}
        for origin, record in records.items():
            if not isinstance(record, dict):
                raise InputError(f"{origin} must be a JSON object, not {brief(record)}.")
        return [Sample(record, origin) for origin, record in records.items()]

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        stream.writelines(json.dumps(dict(sample), default=lambda array: array.tolist()) + "\n" for sample in samples)
