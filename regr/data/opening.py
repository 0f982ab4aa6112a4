"""The one way to open a table, whichever kind of file holds it.

A `Block` is some rows of a table, as text. A `Sample` is a dict that knows where in its file it lies.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from regr.data.arff import read_arff
from regr.data.delimited import read_delimited
from regr.data.files import read_lines
from regr.data.samples import FilePosition, Sample, json_records
from regr.data.table import Block, Table
from regr.data.writing import JSON_SUFFIXES, shielded
from regr.errors import InputError
from regr.storage.compression import format_suffix

BLOCK_RECORDS = 1 << 12
# A first line that opens an object, a list of objects, or a list whose items are on the next lines.
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\Z')


def open_table(path: Path, lines: Iterable[str] | None = None) -> Table:
    """Open ARFF, JSON or JSON Lines, and anything else as CSV. If `lines` is given, it stands for the file's text."""
    suffix = format_suffix(path)
    rest = read_lines(path) if lines is None else iter(lines)
    first = next(rest, "")
    lines = chain([first], rest)
    if suffix in JSON_SUFFIXES or _JSON_START.match(first):
        return table_of_records(json_records(lines, path), path)
    if suffix == ".arff":
        return read_arff(lines, path)
    return read_delimited(lines, path)


def table_of_rows(path: Path, names: list[str], rows: Sequence[Sequence[str]], sources: Sequence[Sample]) -> Table:
    """Make a table of cells that were taken from samples. Each row lies where its source does."""
    if not rows:
        return Table(path, names, iter([]))
    return Table(path, names, iter([_block(rows, sources)]), unit=_position(sources[0]).unit)


def table_of_records(records: Iterator[Sample], path: Path) -> Table:
    """Make a column of each key of the first records, also of those in nested objects."""
    rows = map(_flattened, records)
    first_rows = list(islice(rows, BLOCK_RECORDS))
    if not first_rows:
        raise InputError(f"{path} is empty. It needs a JSON object for each row.")
    names = list(dict.fromkeys(chain.from_iterable(first_rows)))
    if not names:
        raise InputError(f"{first_rows[0].origin} is an empty object. It needs a key for each column.")
    blocks = _json_blocks(chain(first_rows, rows), names)
    return Table(path, names, blocks, unit=_position(first_rows[0]).unit)


def _json_blocks(rows: Iterator[Sample], names: list[str]) -> Iterator[Block]:
    """Yield the records as blocks with these columns. A key that is new by then is an error."""
    known = set(names)
    while batch := list(islice(rows, BLOCK_RECORDS)):
        cells = []
        for row in batch:
            if not row.keys() <= known:
                raise InputError(
                    f"{row.origin} has the key {min(row.keys() - known)!r}, which none of the first "
                    f"{BLOCK_RECORDS} records has. Give it to the first one too, if only as null."
                )
            cells.append([row.get(name, "") for name in names])
        yield _block(cells, batch)


def _flattened(record: Sample) -> Sample:
    """Return a record with the keys of its nested objects at the top, and every value as text."""
    cells = list(_cells(record))
    row = record.with_values(dict(cells))
    if len(row) < len(cells):
        [(repeated, _)] = Counter(key for key, _ in cells).most_common(1)
        raise InputError(f"{record.origin} has the key {repeated!r} at two depths, but it can be only one column.")
    return row


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each key with its value as text. `shielded` keeps a leading apostrophe from being read as a guard."""
    for key, value in record.items():
        if type(value) in (float, int, str):
            yield key, shielded(str(value))
        elif isinstance(value, dict):
            yield from _cells(value)
        elif value is None:
            yield key, ""
        else:
            yield key, json.dumps(value)


def _block(rows: Sequence[Sequence[str]], sources: Sequence[Sample]) -> Block:
    return Block.of_rows(rows, [_position(source).number for source in sources])


def _position(source: Sample) -> FilePosition:
    assert source.position is not None  # regr's own readers give one
    return source.position
