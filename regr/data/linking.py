"""Rows as individuals: what each is called, which sample it is in, and which rows a table of pairs links."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from regr.data.concept_table import ConceptTable, Rows
from regr.data.keys import note
from regr.data.rdf import iri_of
from regr.errors import InputError

_IRI = re.compile(r"(?i)([a-z][a-z0-9+.-]*://|urn:)\S+\Z")
_ARGUMENTS = re.compile(r"(?<=\()\d+(, \d+)?(?=\)\Z)")


class Individuals:
    """Whole samples of a table, with their pairs.

    Attributes:
        links: the two rows of each line of `pairs`, [pairs, 2].
    """

    def __init__(self, table: ConceptTable, rows: Rows, pairs: tuple[ConceptTable, Rows] | None = None) -> None:
        self.table, self.rows = table, rows
        self.pair_table, self.pairs = pairs[0] if pairs else None, pairs[1] if pairs else None
        self.sample_names = table.cells(rows, "sample")
        # Where both tables name the sample, an id or a row number need only be unique within it.
        self._is_scoped = self.sample_names is not None and (pairs is None or "sample" in pairs[0].roles)
        self.links = self._linked(*pairs) if pairs else np.empty((0, 2), np.int64)

    @cached_property
    def ids(self) -> list[str]:
        """Each row's id, or else its number from 0."""
        if (given := self.table.cells(self.rows, "id")) is not None:
            return given
        if not self._is_scoped:
            return list(map(str, range(self.rows.start, self.rows.start + len(self.rows))))
        seen, numbers = Counter[str](), []
        for sample in self.sample_names or ():
            numbers.append(str(seen[sample]))
            seen[sample] += 1
        return numbers

    @cached_property
    def keys(self) -> list[str]:
        """What tells each row from all others of the table."""
        return list(map("{}/{}".format, self.sample_names or (), self.ids)) if self._is_scoped else self.ids

    @cached_property
    def samples(self) -> NDArray[np.int64] | None:
        if self.sample_names is None:
            return None
        if "" in self.sample_names:
            line = self.rows.lines[self.sample_names.index("")]
            raise InputError(f"{self.table.table.where(line, self.table.roles['sample'])}: every row needs a sample.")
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(name, len(numbers)) for name in self.sample_names], np.int64)

    def iri(self, row: int, base: str | None) -> str | None:
        """Return the IRI that the row's id is, or that it has under `base`."""
        return self.ids[row] if _IRI.match(self.ids[row]) else base and iri_of(self.keys[row], base)

    def among(self, named: set[str], base: str | None = None) -> dict[int, str]:
        """Return the rows that are these named individuals of the ontology."""
        rows = range(len(self.rows) if named and "id" in self.table.roles else 0)
        return {row: iri for row in rows if (iri := self.iri(row, base)) in named}

    def where(self, row: int) -> str:
        return self.table.table.where(self.rows.lines[row])

    def named(self, fact: str) -> str:
        """Put the rows' ids into a fact such as "not people(3)"."""
        return _ARGUMENTS.sub(lambda _: ", ".join(self.ids[row] for row in rows_of(fact)), fact)

    def repeated(self, row: int) -> InputError:
        return InputError(f"{self.where(row)}: an earlier row has the id {self.ids[row]!r} too. Give each its own.")

    def _linked(self, table: ConceptTable, pairs: Rows) -> NDArray[np.int64]:
        own_samples, where = table.cells(pairs, "sample"), table.table.where
        if own_samples is not None and self.sample_names is None:
            raise InputError(f"{table.table.path} has a sample column, so {self.table.table.path} needs it too.")
        places: dict[tuple[str, str], int] = {}
        scopes = self.sample_names if self._is_scoped and self.sample_names else [""] * len(self.rows)
        for row, key in enumerate(zip(scopes, self.ids, strict=True)):
            if places.setdefault(key, row) != row:
                raise self.repeated(row)
        ends = [pairs.texts[table.roles[role]] for role in ("subject", "object")]
        if "id" not in self.table.roles:
            self._require_row_numbers({*ends[0], *ends[1]}, table)
        found = [[places.get(key, -1) for key in zip(own_samples or [""] * len(end), end, strict=True)] for end in ends]
        links = np.array(found, np.int64).T.copy()
        for pair, end in np.argwhere(links < 0)[:1]:
            noun = "id" if "id" in self.table.roles else "number, counted from 0,"
            raise InputError(
                f"{where(pairs.lines[pair])}: no row of {self.table.table.path} has the {noun} {ends[end][pair]!r}"
                + (f" in the sample {own_samples[pair]!r}." if own_samples else ".")
            )
        if self.samples is not None and (across := np.diff(self.samples[links]).ravel().nonzero()[0]).size:
            raise InputError(f"{where(pairs.lines[across[0]])} links two samples. A pair must lie within one.")
        return links

    def _require_row_numbers(self, ends: set[str], table: ConceptTable) -> None:
        for column, cells in self.rows.texts.items():
            if ends and column != self.table.roles.get("sample") and cells != self.ids and ends <= set(cells):
                title = self.table.titles[column]
                raise InputError(
                    f"{table.table.path} may refer to the column {title!r} of {self.table.table.path}. If so, name it "
                    "with --id. If it gives row numbers, add a column 'id' that has them."
                )
        note(f"{self.table.table.path} has no column 'id', so the pairs are read as row numbers, counted from 0.")


def individuals(table: ConceptTable, pairs: ConceptTable | None) -> Iterator[Individuals]:
    """Stream a table alone. With pairs, which may link any two rows, hold both whole."""
    if pairs is None:
        yield from (Individuals(table, rows) for rows in table.chunks())
    else:
        yield Individuals(table, table.whole(), (pairs, pairs.whole()))


def rows_of(fact: str) -> tuple[int, ...]:
    """Return the row numbers in a fact of the decoder's, such as "work_for(0, 1)"."""
    found = _ARGUMENTS.search(fact)
    return tuple(map(int, found[0].split(","))) if found else ()
