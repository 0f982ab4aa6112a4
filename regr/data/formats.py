"""What a program needs of a file format, and the two general formats: JSON Lines and tables."""

import io
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from regr.data.files import read_text
from regr.data.keys import Keys
from regr.data.samples import Sample, json_records
from regr.data.writing import PARQUET, as_rows, write_json, write_rows, write_table
from regr.errors import DeclarationError
from regr.storage.arguments import Declared
from regr.storage.files import text_output


class Format(Declared):
    """Reads samples from a file, and writes them back with predicted labels. A subclass defines `parse` and `dump`."""

    def read(self, path: str | PathLike[str]) -> list[Sample]:
        """Return the samples of a file.

        Args:
            path: a file of UTF-8 text.
        """
        file = Path(path)
        return self.parse(read_text(file), file)

    def write(self, path: str | PathLike[str], samples: Iterable[Mapping[str, Any]]) -> None:
        """Write all of the samples or, after any failure, leave the path as it was.

        Args:
            path: the file to make or replace.
            samples: what to write.
        """
        with text_output(Path(path)) as stream:
            self.dump(samples, stream)

    def parse(self, text: str, path: Path) -> list[Sample]:
        """Return the samples in a file's text.

        Args:
            text: the whole file.
            path: its name, for messages.
        """
        raise NotImplementedError(f"{type(self).__name__} must define parse(text, path).")

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        """Write samples in a form that `parse` reads.

        Args:
            samples: what to write.
            stream: an open text file.
        """
        raise NotImplementedError(f"{type(self).__name__} must define dump(samples, stream).")

    def record(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        """Return the object that stands for a sample in a JSON file.

        Args:
            sample: with gold or predicted labels.
        """
        return dict(sample)

    def compare(self, gold: Iterable[Mapping[str, Any]], predicted: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        """Return the measures that are usual for this format, by name. An evaluation shows them below its table.

        Args:
            gold: the samples as they were read.
            predicted: the same samples, in the same order, with predicted labels.
        """
        return {}


class JsonLines(Format):
    """A JSON object on each line. A file that holds one list of objects is read as well."""

    def parse(self, text: str, path: Path) -> list[Sample]:
        """Return each object as a sample.

        Args:
            text: the whole file.
            path: its name, for messages.
        """
        return list(json_records(io.StringIO(text), path))

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        """Write each sample on a line.

        Args:
            samples: what to write.
            stream: an open text file.
        """
        write_json(stream, map(self.record, samples), as_list=False)


class Tabular(Format):
    """A table in which each row is a sample.

    Args:
        **vectors: the columns to put side by side under each key, as in `Tabular(size=["height", "weight"])`.
            Under the key of a `LabelSensor`, the columns make one list of labels.
    """

    def __init__(self, **vectors: Sequence[str]) -> None:
        for key, names in vectors.items():
            if isinstance(names, str) or not names:
                raise DeclarationError(f"Tabular({key}=...) takes a list of column names, not {names!r}.")
        self.vectors = vectors

    def parse(self, text: str, path: Path, keys: Keys | None = None) -> list[Sample]:
        """Return each row as a sample.

        Args:
            text: the whole file.
            path: its name, whose extension tells ARFF and JSON from CSV.
            keys: what a program reads of each sample. By default, every column is read under its own name.
        """
        from regr.data.opening import open_table  # Arrow is slow to import
        from regr.data.tabular import table_samples

        table = open_table(path, io.StringIO(text))
        return table_samples(table, Keys() if keys is None else keys, self.vectors)

    def write(self, path: str | PathLike[str], samples: Iterable[Mapping[str, Any]]) -> None:
        """Write Parquet if the name ends in `.parquet`, or else CSV. After any failure, the path is as it was.

        Args:
            path: the file to make or replace.
            samples: what to write.
        """
        if Path(path).suffix.lower() == PARQUET:
            write_table(Path(path), *as_rows(samples))
        else:
            super().write(path, samples)

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        """Write CSV, with a column for each key that any sample has.

        Args:
            samples: what to write.
            stream: an open text file.
        """
        names, rows = as_rows(samples)
        write_rows(stream, [names, *rows])
