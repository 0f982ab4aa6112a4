"""Rows written as CSV, TSV or JSON, so that text stays text in whatever opens them.

To *guard* a text is to put an apostrophe before it, so that a spreadsheet does not run it as a formula.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import Any, TextIO

from regr.data.json_forms import json_form
from regr.storage.files import replacing, text_output

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
PARQUET = ".parquet"
# The tables that are written, and those that are read, apart from JSON.
WRITTEN_TABLES = (*SEPARATORS, PARQUET)
READ_TABLES = (*WRITTEN_TABLES, ".xlsx", ".arff")

_JSON_TYPES = (int, float, list, tuple, dict)
_FORMULA = re.compile(
    r"""
    '*\s*                                      # apostrophes get one more, so that reading can always take one away
    (?![-+]?\d+([.,]\d+)?([eE][-+]?\d+)?\Z)    # a signed number is harmless
    [-=+@\uff1d\uff0b\uff0d\uff20].            # what starts a formula, also in its full-width form
    """,
    re.DOTALL | re.VERBOSE,
)
# Every separator gets quotes, since the spreadsheet that opens the file may split at another than ours.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def cell(value: Any) -> str:
    """Return a value as a cell of CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str):
        text = f"'{value}" if _FORMULA.match(value) else value
    elif type(value) is float and isfinite(value):  # JSON's form, without the cost of an encoder for each cell
        text = repr(value)
    elif value is None:
        text = ""
    elif isinstance(value, _JSON_TYPES) or hasattr(value, "tolist"):
        text = json.dumps(value, ensure_ascii=False, default=json_form)
    else:
        return cell(json_form(value))
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def unguarded(text: str) -> str:
    """Take away the apostrophe that `cell` puts before a formula."""
    is_guarded = text.startswith("'") and _FORMULA.match(text)
    return text[1:] if is_guarded else text


def shielded(text: str) -> str:
    """Return a text from a format that guards nothing, in the form that `unguarded` turns back into it."""
    return text if unguarded(text) == text else f"'{text}"


def as_rows(records: Iterable[Mapping[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """Return every key that any record has, and each record's values for them."""
    held = list(records)
    names = list(dict.fromkeys(chain.from_iterable(held)))
    rows = [list(map(record.get, names)) for record in held]
    return names, rows


def write_rows(stream: TextIO, rows: Iterable[Sequence[Any]], separator: str = ",") -> None:
    """Write each row as a line of CSV."""
    for row in rows:
        stream.write(separator.join(map(cell, row)) + "\n")


def write_json(stream: TextIO, records: Iterable[Any], *, as_list: bool) -> None:
    """Write a record a line, as JSON Lines or inside one list."""
    encoder = json.JSONEncoder(default=json_form)
    texts = map(encoder.encode, records)
    if not as_list:
        stream.writelines(text + "\n" for text in texts)
        return
    stream.write("[")
    lead = "\n"
    for text in texts:
        stream.write(lead + text)
        lead = ",\n"
    stream.write("\n]\n")


def write_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write TSV, JSON, JSON Lines or Parquet, by the extension, or else CSV. The file appears whole or not at all."""
    suffix = path.suffix.lower()
    if suffix == PARQUET:
        from regr.data.parquet_output import write_parquet  # Arrow is slow to import

        columns = list(map(list, zip(*rows, strict=True)))
        with replacing(path) as draft:
            write_parquet(draft, names, [columns] if columns else [])
        return
    with text_output(path) as stream:
        if suffix in JSON_SUFFIXES:
            records = (dict(zip(names, row, strict=True)) for row in rows)
            write_json(stream, records, as_list=suffix == ".json")
        else:
            write_rows(stream, chain([names], rows), SEPARATORS.get(suffix, ","))
