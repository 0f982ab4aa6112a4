"""A whole table, as columns of text that can be judged one by one."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regr.data.arff import ArffTable
from regr.data.cells import as_number, is_missing
from regr.data.table import Block, Table, joined

_CELLS_TO_JUDGE_BY = 500
_TRUTHS = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False, "false": False, "no": False}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")


@dataclass(eq=False)
class TableColumn:
    """One column.

    Attributes:
        place: its number, from 0.
        block: all the table's rows.
    """

    table: Table
    block: Block
    place: int

    @property
    def title(self) -> str:
        return self.table.title(self.place)

    @property
    def words(self) -> list[str]:
        """The words of its title, in small letters: "user" and "id" for both userID and user_id."""
        return words_of_title(self.title)

    @property
    def declared(self) -> str | None:
        """The kind of attribute that ARFF declares it to be, or None in any other file."""
        return self.table.attributes[self.place].kind if isinstance(self.table, ArffTable) else None

    @property
    def is_declared_label(self) -> bool:
        """Whether the file itself says that it holds labels."""
        return isinstance(self.table, ArffTable) and self.place in self.table.label_columns

    @cached_property
    def cells(self) -> list[str]:
        # Each distinct cell is tidied once, and its text is shared by all the rows that have it.
        coded = self.block.cells[self.place].dictionary_encode()
        distinct = Block([coded.dictionary], []).texts(0)
        return list(map(distinct.__getitem__, np.from_dlpack(coded.indices).tolist()))

    @cached_property
    def values(self) -> Counter[str]:
        """How often each cell occurs that is not missing."""
        counts = Counter(self.cells)
        return Counter({cell: count for cell, count in counts.items() if not is_missing(cell)})

    @cached_property
    def some_values(self) -> list[str]:
        """A few hundred cells that are not missing, from all over the file, since it may be sorted."""
        values = self.values
        filled = [cell for cell in self.cells if cell in values]
        return filled[:: max(len(filled) // _CELLS_TO_JUDGE_BY, 1)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the reader of tables takes it for numbers."""
        return self.block.is_numeric(self.place)

    @cached_property
    def texts_among_numbers(self) -> list[str]:
        """The different cells that are no numbers, if most are."""
        if not self.is_numeric:
            return []
        return [value for value in self.values if as_number(value) is None]

    @cached_property
    def truths(self) -> list[bool | None] | None:
        """Each cell as true, false or None for missing. None if it is no column of truth values."""
        if not self.values or any(value.lower() not in _TRUTHS for value in self.values):
            return None
        return [_TRUTHS.get(cell.lower()) for cell in self.cells]


def columns_of(table: Table) -> list[TableColumn]:
    """Read all the rows of a table, and return its columns."""
    block = joined(table)
    return [TableColumn(table, block, place) for place in range(len(table.names))]


def named_columns(columns: list[TableColumn], names: Iterable[str], option: str) -> list[TableColumn]:
    """Return the columns that an option names. One value may list several, with commas between them."""
    table = columns[0].table
    places = []
    for name in names:
        parts = name.split(",") if table.find(name) is None else [name]
        places += [table.require(part.strip(), f"named by {option}") for part in parts]
    return [columns[place] for place in dict.fromkeys(places)]


def words_of_title(title: str) -> list[str]:
    """Split a name at its spacing and at its capitals."""
    return [word.lower() for word in _WORD.findall(title)]
