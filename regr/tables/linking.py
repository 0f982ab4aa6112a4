"""Rows as individuals: what each is called, which sample it is in, and which rows a table of pairs links.

A table's `roles` give the columns that say what a row is: its "id" and "sample", or a pair's "subject" and "object".
`rows.lines` says where each row is in the file, and `rows.start` how many rows come before them.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regr.data.keys import note
from regr.errors import InputError
from regr.inference import MissingSamplesError
from regr.rdf.iris import iri_of, is_iri
from regr.tables.concept_table import ConceptTable, TableRows, joined_rows


class PairRows(NamedTuple):
    """A table of pairs, with all its rows."""

    table: ConceptTable
    rows: TableRows

    def where(self, pair: int) -> str:
        return self.table.table.where(self.rows.lines[pair])


class Individuals:
    """Rows of a table that make up whole samples, with their pairs.

    Attributes:
        sample_names: each row's sample as the file calls it, or None without such a column.
        links: the two rows of each pair, [pairs, 2].
    """

    def __init__(self, table: ConceptTable, rows: TableRows, pairs: PairRows | None = None) -> None:
        self.table = table
        self.rows = rows
        self.pairs = pairs
        self.sample_names = table.cells(rows, "sample")
        # Where both tables name the sample, an id or a row number need only be unique within it.
        pairs_name_samples = pairs is None or "sample" in pairs.table.roles
        self._scopes = self.sample_names if pairs_name_samples else None
        self.links = np.empty((0, 2), np.int64) if pairs is None else self._links_of(pairs)

    @cached_property
    def ids(self) -> list[str]:
        """Each row's id, or else its number from 0."""
        given = self.table.cells(self.rows, "id")
        if given is not None:
            return given
        if self._scopes is None:
            return list(map(str, range(self.rows.start, self.rows.start + len(self.rows))))
        rows_so_far = Counter[str]()
        numbers = []
        for sample in self._scopes:
            numbers.append(str(rows_so_far[sample]))
            rows_so_far[sample] += 1
        return numbers

    @cached_property
    def keys(self) -> list[str]:
        """What tells each row from all others of the table: its id, or "SAMPLE/ID"."""
        if self._scopes is None:
            return self.ids
        return [f"{sample}/{own}" for sample, own in zip(self._scopes, self.ids, strict=True)]

    @cached_property
    def samples(self) -> NDArray[np.int64] | None:
        """Each row's sample as a number, [rows], or None without such a column."""
        if self.sample_names is None:
            return None
        if "" in self.sample_names:
            line = self.rows.lines[self.sample_names.index("")]
            raise InputError(f"{self.table.table.where(line, self.table.roles['sample'])}: every row needs a sample.")
        numbers: dict[str, int] = {}
        for name in self.sample_names:
            numbers.setdefault(name, len(numbers))
        return np.array([numbers[name] for name in self.sample_names], np.int64)

    def iri(self, row: int, base: str | None) -> str | None:
        """Return the IRI that the row's id is, or that it has under `base`."""
        if is_iri(self.ids[row]):
            return self.ids[row]
        return iri_of(self.keys[row], base) if base else None

    def among(self, named: Collection[str], base: str | None = None) -> dict[int, str]:
        """Return the rows that are among these named individuals of the ontology, with their IRIs."""
        if not named or "id" not in self.table.roles:
            return {}
        iris = {row: self.iri(row, base) for row in range(len(self.rows))}
        return {row: iri for row, iri in iris.items() if iri and iri in named}

    def where(self, row: int) -> str:
        return self.table.table.where(self.rows.lines[row])

    def repeated_id_error(self, row: int, way_out: str = "Give each its own.") -> InputError:
        return InputError(f"{self.where(row)}: an earlier row has the id {self.ids[row]!r} too. {way_out}")

    def _links_of(self, pairs: PairRows) -> NDArray[np.int64]:
        """Return the rows that each pair's subject and object name, [pairs, 2]. An id's *scope* is its sample."""
        pair_samples = pairs.table.cells(pairs.rows, "sample")
        if pair_samples is not None and self.sample_names is None:
            raise InputError(f"{pairs.table.table.path} has a sample column, so {self.table.table.path} needs it too.")
        row_numbers = self._rows_by_scope_and_id()
        subjects = pairs.rows.texts[pairs.table.roles["subject"]]
        objects = pairs.rows.texts[pairs.table.roles["object"]]
        if "id" not in self.table.roles:
            self._check_row_numbers({*subjects, *objects}, pairs)

        scopes = pair_samples or [""] * len(pairs.rows)
        links = np.empty((len(pairs.rows), 2), np.int64)
        for end, ids in enumerate((subjects, objects)):
            links[:, end] = [row_numbers.get(key, -1) for key in zip(scopes, ids, strict=True)]
        if (links < 0).any():
            pair, end = np.argwhere(links < 0)[0]
            missing = objects[pair] if end else subjects[pair]
            noun = "id" if "id" in self.table.roles else "number, counted from 0,"
            scope = f" in the sample {pair_samples[pair]!r}" if pair_samples else ""
            raise InputError(
                f"{pairs.where(pair)}: no row of {self.table.table.path} has the {noun} {missing!r}{scope}."
            )
        if self.samples is not None:
            is_across = self.samples[links[:, 0]] != self.samples[links[:, 1]]
            if is_across.any():
                where = pairs.where(int(is_across.argmax()))
                raise InputError(f"{where} links two samples. A pair must lie within one.")
        return links

    def _rows_by_scope_and_id(self) -> dict[tuple[str, str], int]:
        """Index the rows as pairs refer to them. The scope is the sample, or "" where ids are unique in the table."""
        scopes = self._scopes or [""] * len(self.rows)
        rows = {}
        for row, key in enumerate(zip(scopes, self.ids, strict=True)):
            if key in rows:
                raise self.repeated_id_error(row)
            rows[key] = row
        return rows

    def _check_row_numbers(self, ends: set[str], pairs: PairRows) -> None:
        """Without an id column, pairs give row numbers. Raise if they might as well give the cells of some column."""
        path = self.table.table.path
        for column, cells in self.rows.texts.items():
            if column == self.table.roles.get("sample") or cells == self.ids:
                continue
            if ends and ends <= set(cells):
                raise InputError(
                    f"{pairs.table.table.path} may refer to the column {self.table.titles[column]!r} of {path}. If so, "
                    "call it 'id', or in a command name it with --id. "
                    "If it gives row numbers, add a column 'id' that has them."
                )
        note(f"{path} has no column 'id', so the pairs are read as row numbers, counted from 0.")


def read_individuals(
    table: ConceptTable, pairs: ConceptTable | None, linked: Collection[str], base: str | None = None
) -> Iterator[Individuals]:
    """Yield a table in parts that can be decoded apart, holding in memory no more than that takes.

    Args:
        pairs: they may link any two rows, so with them the table is one part.
        linked: the IRIs of the individuals that the ontology's assertions link to others.
        base: what the rows' IRIs start with.
    """
    if pairs is not None:
        yield Individuals(table, table.whole(), PairRows(pairs, pairs.whole()))
        return
    chunks = table.chunks()
    for rows in chunks:
        individuals = Individuals(table, rows)
        if individuals.samples is None and individuals.among(linked, base):
            # The other end of an assertion may be on any later line.
            individuals = Individuals(table, joined_rows([rows, *chunks]))
        yield individuals


@contextmanager
def asking_for_samples(table: ConceptTable) -> Iterator[None]:
    """Reword the decoder's request for `samples=` for someone who has a file."""
    try:
        yield
    except MissingSamplesError as error:
        raise InputError(
            f"[{error.constraint}] is about several rows of one sample, and {table.table.path} does not say which rows "
            "belong together. Add a column 'sample', with the same value on every line if they all do, or in a command "
            "name that column with --sample."
        ) from None
