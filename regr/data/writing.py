"""Rows written as CSV, TSV or JSON, so that text stays text in whatever opens them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import Any, TextIO

from regr.data.files import text_output

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

# Any apostrophes before a formula get one more, so that reading can always take one away.
_FORMULA = re.compile(r"'*\s*(?![-+]?\d+([.,]\d+)?([eE][-+]?\d+)?\Z)[-=+@\uff1d\uff0b\uff0d\uff20].", re.DOTALL)
# Every separator gets quotes, since the spreadsheet that opens the file may split at another than ours.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def unguarded(text: str) -> str:
    """Take away the apostrophe that `cell` puts before a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def cell(value: Any) -> str:
    """Return a value as a cell of CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str):
        text = f"'{value}" if _FORMULA.match(value) else value
    elif type(value) is float and isfinite(value):  # JSON's form, without the cost of an encoder for each cell
        return repr(value)
    else:
        text = "" if value is None else json.dumps(value, ensure_ascii=False, default=_plain)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def as_rows(records: Iterable[Mapping[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """Return every key that any record has, and each record's values for them."""
    held = list(records)
    names = list({name: None for record in held for name in record})
    return names, [[record.get(name) for name in names] for record in held]


def write_rows(stream: TextIO, rows: Iterable[Sequence[Any]], separator: str = ",") -> None:
    stream.writelines(separator.join(map(cell, row)) + "\n" for row in rows)


def write_json(stream: TextIO, records: Iterable[Any], *, as_list: bool) -> None:
    """Write a record a line, as JSON Lines or inside one list."""
    texts = map(json.JSONEncoder(default=_plain).encode, records)
    if as_list:
        stream.write("[")
        stream.writelines((",\n" if place else "\n") + text for place, text in enumerate(texts))
        stream.write("\n]\n")
    else:
        stream.writelines(text + "\n" for text in texts)


def write_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write TSV, JSON or JSON Lines, by the extension, or else CSV. The file appears whole or not at all."""
    suffix = path.suffix.lower()
    with text_output(path) as stream:
        if suffix in JSON_SUFFIXES:
            write_json(stream, (dict(zip(names, row, strict=True)) for row in rows), as_list=suffix == ".json")
        else:
            write_rows(stream, chain([names], rows), SEPARATORS.get(suffix, ","))


def _plain(array: Any) -> Any:
    return array.tolist()
