"""Decoded tables, written as tables again or described as statements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from regr.data.concept_table import Rows
from regr.data.linking import Individuals
from regr.data.scores import ScoreTable
from regr.data.statements import Description, Statement, Thing
from regr.data.writing import JSON_SUFFIXES, SEPARATORS, cell, write_json, write_rows


class Labelled(NamedTuple):
    """Rows of a table, with what was decoded for them and where that overruled the model, [rows, concepts]."""

    table: ScoreTable
    rows: Rows
    labels: NDArray[np.bool_]
    changed: NDArray[np.bool_]


class Answer(NamedTuple):
    """The labels of some whole samples. `samples` numbers each row's."""

    individuals: Individuals
    samples: NDArray[np.int64]
    of_rows: Labelled
    of_pairs: Labelled | None


def write_labels(stream: TextIO, suffix: str, table: ScoreTable, parts: Iterable[Labelled]) -> None:
    """Write the table with a label in place of each score, as JSON, JSON Lines, TSV or else CSV."""
    if suffix in JSON_SUFFIXES:
        rows = (row for part in parts for row in zip(*_columns(part), strict=True))
        write_json(stream, (dict(zip(table.titles, row, strict=True)) for row in rows), as_list=suffix == ".json")
        return
    separator = SEPARATORS.get(suffix, ",")
    write_rows(stream, [table.titles], separator)
    for part in parts:
        if len(part.rows):
            stream.write("\n".join(map(separator.join, zip(*_runs(part, separator), strict=True))) + "\n")


def descriptions(answers: Iterable[Answer], base: str | None) -> Iterator[Description]:
    """Describe each sample. Two rows with one id would become one individual, so that is an error."""
    seen: set[str] = set()
    for individuals, samples, of_rows, of_pairs in answers:
        texts, things = individuals.table.cells(individuals.rows, "text"), []
        for row, key in enumerate(individuals.keys):
            things.append(Thing(key, texts[row] if texts else None, iri=individuals.iri(row, base)))
            if (name := things[-1].iri or key) in seen:
                raise individuals.repeated(row)
            seen.add(name)
        found: dict[int, list[Statement]] = defaultdict(list)
        for part, ends in ((of_rows, np.arange(len(things))[:, None]), (of_pairs, individuals.links)):
            for rows, statement in _statements(part, ends.tolist(), things) if part else ():
                found[int(samples[rows[0]])].append(statement)
        yield from (Description(sample, None, statements) for sample, statements in found.items())


def _statements(part: Labelled, ends: list[list[int]], things: list[Thing]) -> Iterator[tuple[list[int], Statement]]:
    concepts, held = list(part.table.concepts.values()), part.labels.nonzero()
    confidences = part.table.probabilities(part.rows.values)[held]
    for line, column, confidence, changed in zip(
        *(a.tolist() for a in (*held, confidences, part.changed[held])), strict=True
    ):
        own = tuple(things[row] for row in ends[line])
        yield ends[line], Statement(concepts[column], own, True, None if np.isnan(confidence) else confidence, changed)


def _columns(part: Labelled) -> list[Any]:
    found = part.rows.texts | dict(zip(part.table.numeric, part.table.answers(part.labels).T.tolist(), strict=True))
    return [found[column] for column in sorted(found)]


def _runs(part: Labelled, separator: str) -> Iterator[Iterable[str]]:
    """Yield the cells of each text column, and of each run of label columns together."""
    places = {column: place for place, column in enumerate(part.table.numeric)}
    answers = part.table.answers(part.labels)
    for is_label, run in groupby(range(len(part.table.titles)), key=places.__contains__):
        if is_label:
            own = [places[column] for column in run]
            characters = np.full((len(answers), 2 * len(own)), ord(separator), np.uint8)
            characters[:, ::2], characters[:, -1] = answers[:, own] + np.uint8(ord("0")), ord("\n")
            yield characters.tobytes().decode().splitlines()
        else:
            yield from (map(cell, part.rows.texts[column]) for column in run)
