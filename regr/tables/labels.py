"""Decoded tables, written as tables again or described as statements for RDF.

A table's *numeric* columns are its concepts', and those of a softmax that stand for no concept. `rows.texts` has all
the others, by their places. `Individuals` are rows that make up whole samples, with the `links` of their pairs, [pairs,
2]. A `Thing` is a row as RDF will name it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, repeat
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regr.data.probabilities import as_texts, shortened
from regr.data.statements import STATUS_KEY, Description, Statement, Thing
from regr.data.writing import JSON_SUFFIXES, SEPARATORS, cell, write_json, write_rows
from regr.tables.concept_table import TableRows
from regr.tables.linking import Individuals
from regr.tables.scores import ScoreTable
from regr_solvers.arrays import components


class LabelledRows(NamedTuple):
    """Rows of a table, with what was decoded for them.

    Attributes:
        labels: truth values, or else probabilities, [rows, concepts].
        changed: where the labels overrule the model, [rows, concepts].
        status: "optimal", or "feasible" if time ran out while these rows were decoded.
    """

    table: ScoreTable
    rows: TableRows
    labels: NDArray[Any]
    changed: NDArray[np.bool_]
    status: str

    def numeric(self) -> NDArray[Any]:
        """Return what goes into the table's numeric columns, [rows, numeric columns]."""
        if self.labels.dtype == bool:
            return self.table.numeric_labels(self.labels)
        return self.table.numeric_probabilities(self.labels, self.rows.values)


class LabelledSamples(NamedTuple):
    """The labels of some whole samples."""

    individuals: Individuals
    of_rows: LabelledRows
    of_pairs: LabelledRows | None


def write_labels(
    stream: TextIO, suffix: str, table: ScoreTable, parts: Iterable[LabelledRows], *, with_status: bool
) -> None:
    """Write the table with a label in place of each score, as JSON, JSON Lines, TSV or else CSV.

    Args:
        with_status: add a last column that says whether time ran out.
    """
    titles = _titles(table, with_status)
    if suffix in JSON_SUFFIXES:
        write_json(stream, _records(parts, titles, with_status), as_list=suffix == ".json")
        return
    separator = SEPARATORS.get(suffix, ",")
    write_rows(stream, [titles], separator)
    for part in parts:
        if not len(part.rows):
            continue
        pieces = list(_pieces_of_lines(part, separator))
        if with_status:
            pieces.append(repeat(part.status, len(part.rows)))
        lines = map(separator.join, zip(*pieces, strict=True))
        stream.write("\n".join(lines) + "\n")


def label_records(parts: Sequence[LabelledRows]) -> list[dict[str, Any]]:
    """Return the objects that `write_labels` writes as JSON."""
    if not parts:
        return []
    return list(_records(parts, parts[0].table.titles, with_status=False))


def write_parquet_labels(path: Path, table: ScoreTable, parts: Iterable[LabelledRows], *, with_status: bool) -> None:
    """Like `write_labels`, as Parquet."""
    from regr.data.parquet_output import write_parquet  # only this output pays for the import

    batches = (_columns(part, _answers(part).T, with_status) for part in parts if len(part.rows))
    write_parquet(path, _titles(table, with_status), batches)


def descriptions(decoded: Iterable[LabelledSamples], base: str | None) -> Iterator[Description]:
    """Describe what holds in each sample. Without a sample column, the rows that pairs link form one."""
    seen: set[str] = set()
    for individuals, of_rows, of_pairs in decoded:
        things = _things(individuals, base, seen)
        links = individuals.links
        samples = individuals.samples
        if samples is None:
            samples = components(links[:, 0], links[:, 1], len(things))
        sample_of_row = samples.tolist()

        statements: dict[int, list[Statement]] = defaultdict(list)
        for row, statement in _statements(of_rows, [(thing,) for thing in things]):
            statements[sample_of_row[row]].append(statement)
        if of_pairs:
            ends = [(things[first], things[second]) for first, second in links.tolist()]
            for pair, statement in _statements(of_pairs, ends):
                statements[sample_of_row[links[pair, 0]]].append(statement)
        for sample, own in statements.items():
            yield Description(sample, None, own, of_rows.status)
        if not statements:  # nothing holds, but the file must still show a time-out
            yield Description(None, None, [], of_rows.status)


def _things(individuals: Individuals, base: str | None, seen: set[str]) -> list[Thing]:
    """Return each row as an individual. Two with one name, here or in `seen`, would become one, which is an error."""
    texts = individuals.table.cells(individuals.rows, "text")
    things = []
    for row, key in enumerate(individuals.keys):
        iri = individuals.iri(row, base)
        name = iri or key
        if name in seen:
            raise individuals.repeated_id_error(row)
        seen.add(name)
        things.append(Thing(key, texts[row] if texts else None, iri=iri))
    return things


def _statements(part: LabelledRows, arguments: Sequence[tuple[Thing, ...]]) -> Iterator[tuple[int, Statement]]:
    """Yield each label that holds, with its row. `arguments` has the things that each row is about."""
    concepts = list(part.table.concepts.values())
    rows, columns = part.labels.nonzero()
    probabilities = part.table.probabilities(part.rows.values)[rows, columns]
    changes = part.changed[rows, columns]
    facts = zip(rows.tolist(), columns.tolist(), probabilities.tolist(), changes.tolist(), strict=True)
    for row, column, probability, changed in facts:
        confidence = None if isnan(probability) else probability
        yield row, Statement(concepts[column], arguments[row], True, confidence, changed)


def _titles(table: ScoreTable, with_status: bool) -> list[str]:
    titles = list(table.titles)
    if with_status:
        title = STATUS_KEY
        while title in titles:
            title += "_"
        titles.append(title)
    return titles


def _answers(part: LabelledRows) -> NDArray[Any]:
    """Return the numeric columns as they are written: truth values, or probabilities with few digits."""
    answers = part.numeric()
    return answers if answers.dtype == bool else shortened(answers)


def _columns(part: LabelledRows, label_columns: Iterable[Any], with_status: bool) -> list[Any]:
    """Return all the columns in order, given the numeric ones."""
    cells: dict[int, Any] = part.rows.texts | dict(zip(part.table.numeric, label_columns, strict=True))
    columns = [cells[column] for column in sorted(cells)]
    if with_status:
        columns.append([part.status] * len(part.rows))
    return columns


def _records(parts: Iterable[LabelledRows], titles: list[str], with_status: bool) -> Iterator[dict[str, Any]]:
    for part in parts:
        columns = _columns(part, _answers(part).T.tolist(), with_status)
        for row in zip(*columns, strict=True):
            yield dict(zip(titles, row, strict=True))


def _pieces_of_lines(part: LabelledRows, separator: str) -> Iterator[Iterable[str]]:
    """Yield, from left to right, each row's text for one text column or for a whole run of label columns."""
    places = {column: place for place, column in enumerate(part.table.numeric)}
    labels = part.numeric()
    joined = _joined_digits if labels.dtype == bool else _joined_numbers
    all_columns = range(len(part.table.titles))
    for are_labels, run in groupby(all_columns, key=lambda column: column in places):
        if are_labels:
            yield joined(labels[:, [places[column] for column in run]], separator)
        else:
            for column in run:
                yield map(cell, part.rows.texts[column])


def _joined_numbers(probabilities: NDArray[Any], separator: str) -> list[str]:
    """Return a text such as "0.9,0.25" for each row."""
    rows, columns = probabilities.shape
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * columns, as_texts(probabilities))
    lines: list[str] = pc.binary_join(lists, separator).to_pylist()
    return lines


def _joined_digits(labels: NDArray[np.bool_], separator: str) -> list[str]:
    """Return a text such as "1,0,1" for each row. An array of the characters spares a Python call for each cell."""
    rows, columns = labels.shape
    characters = np.full((rows, 2 * columns), ord(separator), np.uint8)
    characters[:, ::2] = labels + np.uint8(ord("0"))
    characters[:, -1] = ord("\n")
    return characters.tobytes().decode().splitlines()
