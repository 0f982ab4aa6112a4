"""A table from any file: named columns of text, a block of rows at a time, each row knowing its line."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from reprlib import repr as brief
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regr.data.cells import MISSING
from regr.data.writing import unguarded
from regr.errors import InputError

Floats: TypeAlias = NDArray[np.float64]

NUMBER = r"(?i)^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")


@dataclass
class Block:
    """Some rows of a table.

    Attributes:
        cells: an Arrow array of text for each column.
        lines: where each row starts in the file.
    """

    cells: Sequence[Any]
    lines: Sequence[int]

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> Self:
        return cls([_array(column) for column in zip(*rows, strict=True)], lines)

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, column: int) -> list[str]:
        return [unicodedata.normalize("NFC", unguarded(cell.strip())) for cell in self.cells[column].to_pylist()]

    def is_numeric(self, column: int) -> bool:
        """Whether most of a column's values are numbers, so that any others are likely to be mistakes."""
        cells = pc.utf8_trim_whitespace(self.cells[column])
        return 2 * _count(cells, NUMBER) > len(cells) - _count(cells, MISSING)


@dataclass
class Table:
    """A table that is read once, from top to bottom.

    Attributes:
        names: the header. A column without a name has "".
        first: the first block, to judge the columns by. It has no rows only if the table has none.
        notes: what was skipped, for the user to see.
        unit: what the numbers of its rows count: lines, or the records of a JSON file that is all one line.
        decimal_comma: whether a number such as 1,234 is known to have a decimal comma.
        empty_rows: the lines, so far, that were skipped because all their cells are empty.
    """

    path: Path
    names: list[str]
    rest: Iterator[Block]
    notes: list[str] = field(default_factory=list)
    decimal_comma: bool = False
    unit: str = "line"
    empty_rows: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        if twice := [name for name, times in Counter(self.names).items() if name and times > 1]:
            raise InputError(f"{self.path} has two columns called {twice[0]!r}. Its header must name each one once.")
        self.first = next(self.rest, Block([pa.nulls(0, pa.string())] * len(self.names), []))
        self._marks: set[str] = set()
        self._sums: dict[tuple[int, ...], Floats] = {}

    def __iter__(self) -> Iterator[Block]:
        return chain([self.first], self.rest)

    def rows(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Yield each row's line and its cells."""
        for block in self:
            yield from zip(block.lines, zip(*map(block.texts, range(len(self.names))), strict=True), strict=True)

    def title(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def where(self, line: int, column: int | None = None) -> str:
        return f"{self.path}, {self.unit} {line}" + ("" if column is None else f", under {self.title(column)!r}")

    def numbers(self, block: Block, columns: Sequence[int], *, truths: bool = False) -> Floats:
        """Return [rows, columns], with NaN for what is missing. Give it each block once, in order.

        Args:
            truths: also read true and yes as 1, and false and no as 0.
        """
        if not len(block) or not columns:
            return np.empty((len(block), len(columns)))
        cells = pa.concat_arrays([block.cells[column] for column in columns])
        if "." not in self._marks and b"." in cells.buffers()[2].to_pybytes():
            self._marks.add(".")
            if self.decimal_comma and _count(cells, r"\.") == _count(cells, _THOUSANDS) < len(cells):
                reason = "has a decimal point or a thousands one. Use a decimal comma, or no mark."
                self._refuse_cells(block, columns, pc.match_substring(cells, "."), reason)
        try:
            values = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            values = self._tidied(cells, block, columns, truths).cast(pa.float64())
        numbers = np.from_dlpack(values).reshape(len(columns), len(block)).T.astype(np.float64, order="C")
        if len(self._marks) > 1:
            raise InputError(
                f"{self.path} has numbers with a point and numbers with a comma, between lines {self.first.lines[0]} "
                f"and {block.lines[-1]}. Use one decimal mark, and no thousands separator."
            )
        self._refuse_totals(block, tuple(columns), numbers)
        return numbers

    def truths(self, block: Block, columns: Sequence[int]) -> Floats:
        """Like `numbers`, for columns of 1 and 0, true and false, or yes and no."""
        values = self.numbers(block, columns, truths=True)
        self.refuse(block, columns, (values != 0) & (values != 1) & ~np.isnan(values), "is not 1, 0, true or false.")
        return values

    def refuse(self, block: Block, columns: Sequence[int], wrong: NDArray[np.bool_], reason: str) -> None:
        """Raise for the first cell that `wrong`, [rows, columns], marks."""
        if wrong.any():
            row, place = divmod(int(wrong.argmax()), len(columns))
            given = block.cells[columns[place]][row].as_py().strip()
            raise InputError(f"{self.where(block.lines[row], columns[place])}: {brief(given)} {reason}")

    def _refuse_cells(self, block: Block, columns: Sequence[int], wrong: Any, reason: str) -> None:
        """Like `refuse`, for an Arrow array that runs down each column in turn."""
        self.refuse(block, columns, np.from_dlpack(wrong.cast(pa.uint8())).reshape(-1, len(block)).T > 0, reason)

    def _tidied(self, cells: Any, block: Block, columns: Sequence[int], truths: bool) -> Any:
        cells = pc.utf8_trim_whitespace(cells)
        if _count(cells, ","):
            if not self.decimal_comma and _count(cells, ",") <= _count(cells, _THOUSANDS):
                reason = "has a decimal comma or a thousands one. Use a point or none."
                self._refuse_cells(block, columns, pc.match_substring(cells, ","), reason)
            self.decimal_comma = True
            self._marks.add(",")
        tidy = pc.replace_substring(cells, ",", ".")
        try:
            return tidy.cast(pa.float64())
        except pa.ArrowInvalid:
            spellings = {"\u2212": "-"} | ({r"(?i)^(true|yes)$": "1", r"(?i)^(false|no)$": "0"} if truths else {})
        for pattern, replacement in spellings.items():
            tidy = pc.replace_substring_regex(tidy, pattern, replacement)
        missing = pc.match_substring_regex(tidy, MISSING)
        wanted = "1, 0, true or false" if truths else "a number"
        wrong = pc.invert(pc.or_(missing, pc.match_substring_regex(tidy, NUMBER)))
        self._refuse_cells(block, columns, wrong, f"is not {wanted}.")
        return pc.replace_substring_regex(tidy, MISSING, "nan", max_replacements=1)

    def _refuse_totals(self, block: Block, columns: tuple[int, ...], numbers: Floats) -> None:
        """A spreadsheet's row of totals would pass for data."""
        with np.errstate(all="ignore"):
            sums = self._sums[columns] = self._sums.get(columns, 0) + numbers.sum(axis=0, where=np.isfinite(numbers))
        is_named = any(_TOTAL.fullmatch(cells[-1].as_py().strip()) for cells in block.cells[:3])
        if is_named and np.allclose(sums / 2, np.nan_to_num(numbers[-1]), rtol=1e-3):
            raise InputError(f"{self.where(block.lines[-1])} holds the totals of the rows above it. Remove it.")


def joined(blocks: Iterable[Block]) -> Block:
    """Return one block with the rows of all."""
    listed = list(blocks)
    cells = [pa.concat_arrays(parts) for parts in zip(*(block.cells for block in listed), strict=True)]
    return Block(cells, [line for block in listed for line in block.lines])


def _array(texts: Sequence[str]) -> Any:
    """Do what `pa.array` does, without its import of pandas. JSON can spell half a surrogate pair, which is escaped."""
    cells = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, cells)])
    buffers = pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(b"".join(cells))
    return pa.LargeStringArray.from_buffers(len(cells), *buffers)


def _count(cells: Any, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py())
