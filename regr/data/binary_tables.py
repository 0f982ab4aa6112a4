"""Parquet files and Excel workbooks, read as the lines of CSV that they would be saved as.

So every rule for tables holds for them too, and is written once. A reader fails with an `OSError` that gives the cause.

`check_expansion` refuses a file that unpacks to too many times its size. Readers of CSV take the apostrophe off a text
such as '=1, which regr writes to guard a formula. So such a text is *shielded* here with one more.
"""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from regr.data.keys import note
from regr.data.writing import cell, shielded
from regr.storage.compression import check_expansion

_BATCH_CELLS = 1 << 20
_ROWS_TO_JUDGE_BY = 200
_BATCH_ROWS = 200
_PANDAS_INDEX = "__index_level_0__"  # the column of an index that has no name
# A cell with a formula and no value, as libraries write it. An empty value is a result only if its type is text.
_UNCALCULATED = re.compile(
    rb'<c r="(\w++)"(?=([^<>]*t="str")?)[^<>]*+><f[^<>]*+>(?:[^<]*+</f>)?(?(2)|(?:<v ?/>|<v></v>)?)</c>'
)


def parquet_lines(path: Path) -> Iterator[str]:
    """Yield the header and then the rows, a batch at a time. The fields of a struct are columns, as in JSON."""
    if path.is_dir():
        raise OSError("it is a folder. Join its parts, as with pandas.read_parquet(folder).to_parquet(file)")
    try:
        with path.open("rb") as stream:
            for text in _parquet_texts(stream, path.stat().st_size):
                yield from io.StringIO(text, newline=None)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise OSError(f"it is no whole Parquet table of text and numbers ({error})") from None


def workbook_lines(path: Path) -> Iterator[str]:
    """Yield the rows of the first visible sheet. A formula gives the value that was saved with it."""
    size = path.stat().st_size
    rows = _sheet_rows(path, size)
    top = list(islice(rows, _ROWS_TO_JUDGE_BY))
    width = max(map(len, top), default=0)
    characters = 0
    for row in chain(top, rows):
        line = ",".join(row + [""] * (width - len(row)))  # a sheet does not store a row's last empty cells
        characters += len(line)
        check_expansion(characters, size)
        yield from io.StringIO(line + "\n", newline=None)


def _parquet_texts(stream: Any, size: int) -> Iterator[str]:
    """Yield the header, and then each batch of rows, as CSV. `size` is that of the file."""
    metadata = pyarrow.parquet.read_metadata(stream)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    # A run of equal values takes no room in the file, so each cell counts as a byte. The columns' own metadata would
    # say more, but Arrow aborts the process when it is asked for that of a damaged file.
    check_expansion(sum(max(group.total_byte_size, group.num_rows * group.num_columns) for group in groups), size)
    # Texts stay in their dictionaries until they are counted, since a long one may stand in every row.
    leaves = [metadata.schema.column(number).path for number in range(metadata.num_columns)]
    file = pyarrow.parquet.ParquetFile(stream, metadata=metadata, read_dictionary=leaves)

    no_rows = [pa.nulls(0, field.type) for field in file.schema_arrow]
    names = [name for name, _ in _flattened(file.schema_arrow.names, no_rows)]
    index = _range_index(file.schema_arrow, metadata.num_rows)
    names = [*index, *names]
    # pandas stores its index last, and in CSV puts it first.
    order = sorted(range(len(names)), key=lambda column: names[column] != _PANDAS_INDEX)
    yield ",".join("" if names[column] == _PANDAS_INDEX else cell(names[column]) for column in order) + "\n"
    characters = 0
    for batch in file.iter_batches(batch_size=1 + _BATCH_CELLS // (len(leaves) + 1), use_threads=False):
        columns = [pa.array(islice(numbers, len(batch)), pa.int64()) for numbers in index.values()]
        columns += [column for _, column in _flattened(batch.schema.names, batch.columns)]
        characters += sum(map(_text_size, columns))
        check_expansion(characters, size)
        text = io.BytesIO()
        plain = pa.record_batch(list(map(_as_cells, columns)), names=names).select(order)
        pyarrow.csv.write_csv(plain, text, pyarrow.csv.WriteOptions(include_header=False))
        yield text.getvalue().decode()


def _range_index(schema: Any, rows: int) -> dict[str, Iterator[int]]:
    """Return an index of evenly spaced numbers, by its name. pandas stores only its ends, and no column."""
    try:
        [index] = schema.pandas_metadata["index_columns"]
        numbers = range(index["start"], index["stop"], index["step"])
        name = index["name"]
    except (TypeError, KeyError, ValueError, RecursionError):  # pandas did not write the file, or stored a column
        return {}
    only_counts_rows = name is None and numbers == range(rows)
    is_outdated = len(numbers) != rows  # another tool has changed the rows since
    if only_counts_rows or is_outdated or name in schema.names:
        return {}
    return {_PANDAS_INDEX if name is None else str(name): iter(numbers)}


def _flattened(names: Sequence[str], columns: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Yield each column with its name, and in place of a struct its fields."""
    for name, column in zip(names, columns, strict=True):
        if isinstance(column.type, pa.BaseExtensionType) and column.type.extension_name == "arrow.uuid":
            texts = [value and str(UUID(bytes=value)) for value in column.storage.to_pylist()]
            yield name, pa.array(texts, pa.string())
        elif isinstance(column.type, pa.BaseExtensionType):  # such as JSON, which is text, or a tensor, which is a list
            yield from _flattened([name], [column.storage])
        elif pa.types.is_struct(column.type):
            yield from _flattened([field.name for field in column.type], column.flatten())
        else:
            yield name, column


def _text_size(column: Any) -> int:
    """Return the bytes of the texts in a column, once each is spelt out wherever it stands. A list's item adds one."""
    if pa.types.is_struct(column.type):
        return sum(map(_text_size, column.flatten()))
    if pa.types.is_nested(column.type):
        return len(column.values) + _text_size(column.values)
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes) if pa.types.is_string(column.type) else 0
    lengths = pc.binary_length(_as_texts(column.dictionary))
    return int(pc.sum(lengths.take(column.indices), min_count=0).as_py())


def _as_cells(column: Any) -> Any:
    """Return a column in a type that Arrow writes as CSV. A list becomes JSON."""
    if pa.types.is_nested(column.type):
        lists = column.to_pylist()
        texts = [None if items is None else json.dumps(items, ensure_ascii=False, default=str) for items in lists]
        return pa.array(texts, pa.string())
    if pa.types.is_fixed_size_binary(column.type):
        return _as_texts(column)
    if not pa.types.is_dictionary(column.type):
        return column
    distinct = _as_texts(column.dictionary)
    if pc.any(pc.starts_with(distinct, "'")).as_py():
        distinct = pa.array(map(shielded, distinct.to_pylist()), pa.string())
    return distinct.take(column.indices)


def _as_texts(values: Any) -> Any:
    """Return an array as text. Bytes that are no text, such as those of a hash, are escaped."""
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        texts = [value and value.decode(errors="backslashreplace") for value in values.cast(pa.binary()).to_pylist()]
        return pa.array(texts, pa.string())


def _sheet_rows(path: Path, size: int) -> Iterator[list[str]]:
    """Yield each row as cells of CSV, up to its last value."""
    import openpyxl  # slow to import

    try:
        with path.open("rb") as stream:
            check_expansion(sum(part.file_size for part in zipfile.ZipFile(stream).infolist()), size)
            with warnings.catch_warnings(action="ignore"):  # about styles, which hold no data
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet, *others = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if others:
                note(f"Only the first sheet of {path} is read, which is {sheet.title!r}.")
            _refuse_uncalculated(sheet)
            for values in _sheet_values(sheet):
                end = len(values)
                while end and values[end - 1] is None:
                    end -= 1
                yield list(map(_sheet_cell, values[:end]))
    except (OSError, Warning):
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise OSError(f"it is no whole Excel workbook ({error})") from None


def _refuse_uncalculated(sheet: Any) -> None:
    """openpyxl gives a formula without a saved value as an empty cell, so only the sheet's XML tells them apart."""
    with sheet._get_source() as xml:
        formula = _UNCALCULATED.search(xml.read())
    if formula:
        raise OSError(f"the formula in {formula[1].decode()} has no saved value. Open it in a spreadsheet, and save it")


def _sheet_values(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    rows = sheet.iter_rows(values_only=True)
    while True:
        with warnings.catch_warnings(action="ignore"):  # about extensions, such as drop-down lists
            batch = list(islice(rows, _BATCH_ROWS))
        if not batch:
            return
        yield from batch


def _sheet_cell(value: Any) -> str:
    if value is None or isinstance(value, int | float):
        return cell(value)
    if hasattr(value, "date"):
        return str(value).removesuffix(" 00:00:00")  # a day has no time
    return cell(str(value).replace("_x000D_", "\r"))  # Excel's escape, which openpyxl leaves in
