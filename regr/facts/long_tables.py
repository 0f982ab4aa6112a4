"""Facts from a long table, which has a line for each fact: a file, a DataFrame or a list of tuples.

A `CodedColumn` holds each distinct cell once, in `values`, and each line's position among those, in `codes`. A `Block`
is some rows of a file. Titles are compared `folded`: without their letter case and their spacing.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from numbers import Real
from reprlib import repr as brief
from typing import Any

import numpy as np

from regr.data.cells import as_number, is_missing
from regr.data.keys import note
from regr.data.matching import folded, listed
from regr.data.probabilities import log_odds
from regr.data.table import Block, Table
from regr.errors import InputError
from regr.facts.rdf_input import rdflib_node
from regr.facts.table import PARTS, TUPLE_TITLES, CodedColumn, FactTable
from regr.graph.expressions import Value
from regr.owl.document import Node
from regr.rdf.xsd import to_lexical
from regr_solvers.arrays import Floats, Ints

# Where there is no predicate, an object with one of these titles is its subject's class.
_CLASS_TITLES = ("term", "goid", "goterm", "gotermid")
# What each column may be called, best first. In regr's own output, `probability` supersedes `confidence`.
TITLES = {
    "sample": ("sample",),
    "subject": ("subject", "headlabel", "head", "subj", "sub", "s", "protein", "proteinid", "entryid", "source"),
    "predicate": ("predicate", "relationlabel", "relation", "property", "pred", "rel", "p", "r"),
    "object": ("object", "taillabel", "tail", "obj", "o", *_CLASS_TITLES, "target"),
    "confidence": ("probability", "confidence", "score", "prob", "conf", "logodds", "logit", "prediction"),
    "holds": ("holds",),
}
_CELLS_TO_JUDGE_BY = 200
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_TYPED_TEXT = re.compile(r'"(?P<text>.*)"(?:\^\^<?(?P<datatype>[^\s<>"]+)>?|@(?P<language>[A-Za-z0-9-]+))', re.DOTALL)


def find_titles(names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Return the title of each column that has a meaning, by that meaning.

    Args:
        chosen: the titles that the user gave for some meanings.
    """
    title_of = {folded(name): name for name in reversed(list(names))}
    titles = {}
    for meaning, usual in TITLES.items():
        spellings = [folded(chosen[meaning])] if meaning in chosen else usual
        found = [title_of[spelling] for spelling in spellings if spelling in title_of]
        if found:
            titles[meaning] = found[0]
    return titles


def has_fact_columns(titles: Mapping[str, str]) -> bool:
    """Whether the titles that `find_titles` found are those of a long table."""
    if "subject" not in titles or "object" not in titles:
        return False
    return "predicate" in titles or folded(titles["object"]) in _CLASS_TITLES


def facts_of_file(table: Table, chosen: Mapping[str, str], *, are_log_odds: bool) -> FactTable:
    """Read an open table to its end."""
    names = [table.title(column) for column in range(len(table.names))]
    titles = _checked_titles(names, chosen, str(table.path))
    for title in titles.values():
        table.find(title)  # it refuses a name that two columns have
    numeric = {meaning: names.index(titles[meaning]) for meaning in ("confidence", "holds") if meaning in titles}
    parts: list[list[CodedColumn]] = [[] for _ in names]
    numbers: dict[str, list[Floats]] = {meaning: [] for meaning in numeric}
    places = []
    for block in table:
        for column, held in enumerate(parts):
            held.append(_coded(block, column))
        if "confidence" in numeric:
            numbers["confidence"].append(table.numbers(block, [numeric["confidence"]])[:, 0])
        if "holds" in numeric:
            numbers["holds"].append(table.truths(block, [numeric["holds"]])[:, 0])
        places.append(np.array(block.lines, np.int64))
    for message in table.notes:
        note(message)
    columns = {name: CodedColumn.stacked(held).mapped(str) for name, held in zip(names, parts, strict=True)}
    joined = {meaning: np.concatenate(blocks) for meaning, blocks in numbers.items()}
    return assembled(str(table.path), table.unit, np.concatenate(places), columns, titles, joined, are_log_odds)


def facts_of_columns(
    cells: Mapping[str, Sequence[Any]], name: str, chosen: Mapping[str, str], *, are_log_odds: bool
) -> FactTable:
    """Read columns of Python values, by their titles."""
    titles = _checked_titles(list(cells), chosen, name)
    size = len(cells[titles["subject"]])
    # These are not encoded, since Python takes 1, 1.0 and True for one value, and cannot hash a list.
    columns = {title: CodedColumn(np.arange(size), list(values)) for title, values in cells.items()}
    numbers: dict[str, Floats] = {}
    for meaning in ("confidence", "holds"):
        if meaning in titles:
            numbers[meaning] = _numbers(cells[titles[meaning]], f"{name}, row {{}}, under {meaning!r}")
    return assembled(name, "row", np.arange(1, size + 1), columns, titles, numbers, are_log_odds)


def columns_of_records(records: Iterable[Any], name: str) -> dict[str, Sequence[Any]]:
    """Return tuples, or dictionaries with the titles as keys, as columns. A tuple may lack its confidence."""
    held = list(records)
    if held and all(isinstance(record, Mapping) for record in held):
        titles = dict.fromkeys(title for record in held for title in record)
        return {str(title): [record.get(title) for record in held] for title in titles}
    for place, record in enumerate(held, 1):
        if not isinstance(record, tuple | list | np.ndarray) or len(record) not in TUPLE_TITLES:
            raise InputError(
                f"{name}, row {place}: {brief(record)} is no fact. Give (subject, predicate, object), with a "
                "confidence after them if there is one, or (sample, subject, predicate, object, confidence)."
            )
    widths = set(map(len, held)) or {len(PARTS)}
    if len(widths) > 1 and max(widths) == max(TUPLE_TITLES):
        raise InputError(f"Some of {name} have a sample and some have none. Give each all five parts.")
    own_titles = getattr(held[0], "_fields", None) if held else None  # a named tuple's
    return {
        title: [record[place] if place < len(record) else None for record in held]
        for place, title in enumerate(own_titles or TUPLE_TITLES[max(widths)])
    }


def assembled(
    name: str,
    unit: str,
    places: Ints,
    columns: dict[str, CodedColumn],
    titles: Mapping[str, str],
    numbers: Mapping[str, Floats],
    are_log_odds: bool,
) -> FactTable:
    """Make a table of facts from its columns. `numbers` has the values under "confidence" and "holds", if any.

    `places` says where each line stands in the source, and `unit` is what it counts. `titles` is as `find_titles` gives
    it.
    """
    size = len(places)
    nodes = {part: columns[titles[part]].mapped(_node) for part in (*PARTS, "sample") if part in titles}
    unknown = np.full(size, np.nan)
    confidences = numbers.get("confidence", unknown)
    holds = numbers.get("holds", unknown)
    are_log_odds = are_log_odds or folded(titles.get("confidence", "")) in ("logodds", "logit")
    facts = FactTable(
        name,
        nodes["subject"],
        nodes.get("predicate", CodedColumn.constant("type", size)),
        nodes["object"],
        nodes.get("sample"),
        confidences if are_log_odds else log_odds(confidences),
        holds,
        places,
        columns,
        {part: titles[part] for part in nodes},
        unit,
    )
    if "confidence" not in numbers:
        _note_unread_confidences(facts)
    if not are_log_odds:
        advice = "is no probability. Give numbers from 0 to 1 or, for logits, add --log-odds."
        _refuse(facts, confidences, (confidences < 0) | (confidences > 1), advice)
    _refuse(facts, holds, (holds != 0) & (holds != 1) & ~np.isnan(holds), "under 'holds' is not 1 or 0.")
    return facts


def _note_unread_confidences(facts: FactTable) -> None:
    """Say so if a column with some other title seems to hold them."""
    for title, column in facts.columns.items():
        numbers = [as_number(str(cell)) for cell in column.values[:_CELLS_TO_JUDGE_BY]]
        fractions = [number for number in numbers if number is not None and 0 < number < 1]
        if title not in facts.titles.values() and len(fractions) > len(numbers) / 2:
            note(f"The column {title!r} of {facts.name} is only copied. If it has confidences, call it 'confidence'.")


def _refuse(facts: FactTable, numbers: Floats, wrong: Any, reason: str) -> None:
    """Raise for the first line that is marked as `wrong`, if there is one."""
    if wrong.any():
        line = int(wrong.argmax())
        raise InputError(f"{facts.where(line)}: {numbers[line]:g} {reason}")


def _checked_titles(names: list[str], chosen: Mapping[str, str], source: str) -> dict[str, str]:
    """Do as `find_titles`, but raise if a column that was chosen, or that facts need, is missing."""
    titles = find_titles(names, chosen)
    for meaning, title in chosen.items():
        if meaning not in TITLES:
            raise InputError(f"A column of facts is one of {listed(TITLES)}, not {meaning!r}.")
        if meaning not in titles:
            raise InputError(f"{source} has no column {title!r}. It has {listed(names)}.")
    if not has_fact_columns(titles):
        missing = next(part for part in PARTS if part not in titles)
        raise InputError(
            f"{source} has no column {missing!r}. It has {listed(names)}. "
            "A table of facts starts with a header such as subject,predicate,object,confidence."
        )
    return titles


def _coded(block: Block, column: int) -> CodedColumn:
    """Encode a column in Arrow, so that only its distinct cells become Python's strings."""
    encoded = block.cells[column].dictionary_encode()
    codes = np.from_dlpack(encoded.indices).astype(np.int64) if len(block) else np.zeros(0, np.int64)
    return CodedColumn(codes, Block([encoded.dictionary], ()).texts(0))


def _node(cell: Any) -> Node:
    """Return the node in a cell. A number or a date is its text, which its property's range will give a type."""
    if type(cell) is str:
        typed = _TYPED_TEXT.fullmatch(cell) if cell.startswith('"') else None
        if typed is None:
            return cell.strip()
        if typed["language"]:
            return Value(typed["text"], "rdf:langString", typed["language"])
        return Value(typed["text"], typed["datatype"])
    if isinstance(cell, Value):
        return cell
    if type(cell).__module__.startswith("rdflib"):
        return rdflib_node(cell)
    if cell is None or (isinstance(cell, float | np.floating) and isnan(cell)):
        return ""
    if isinstance(cell, np.generic):
        cell = cell.item()
    # A column of whole numbers with a gap in it becomes one of floats.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    lexical = to_lexical(cell)
    if lexical is None:
        raise InputError(f"{brief(cell)} cannot be part of a fact. Give a text, a number, a date or a truth value.")
    return lexical[0].strip()


def _numbers(cells: Sequence[Any], place: str) -> Floats:
    """Return a column as numbers, with NaN for what is missing. `place` has a gap for the number of a row."""
    numbers = []
    for row, cell in enumerate(cells, 1):
        number: float | None
        if isinstance(cell, Real | np.bool_):
            number = float(cell)
        else:
            text = "" if cell is None else str(cell).strip()
            number = np.nan if is_missing(text) else _TRUTHS.get(text.lower(), as_number(text))
        if number is None:
            raise InputError(f"{place.format(row)}: {brief(cell)} is not a number.")
        numbers.append(number)
    return np.array(numbers, np.float64)
