"""Writing Parquet, in which each column has one type."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from regr.data.json_forms import json_form
from regr.errors import InputError


def write_parquet(path: Path, names: Sequence[str], batches: Iterable[Sequence[Any]]) -> None:
    """Write batches of rows, each as a list or an array for each column. The first batch sets the types."""
    rest = iter(batches)
    first = _table(names, next(rest, [[] for _ in names]))
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], (_table(names, columns) for columns in rest)):
            writer.write_table(table)


def _table(names: Sequence[str], columns: Sequence[Any]) -> Any:
    try:
        return pa.table(list(map(_typed, columns)), names=list(names))
    except UnicodeError as error:
        raise InputError(f"Parquet cannot be written: the data has text that is not Unicode ({error}).") from None


def _typed(values: Any) -> Any:
    """Return a column with the type that its values share. If they share none, each is text, as in CSV."""
    if not isinstance(values, list):
        return pa.array(values)
    types = set(map(type, values)) - {type(None)}
    if types == {int, float} or (len(types) == 1 and dict not in types):
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            pass  # lists of mixed items, or numbers beyond 64 bits
    return pa.array(map(_as_text, values), pa.string())


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=json_form)
