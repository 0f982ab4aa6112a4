"""A table whose columns are concepts and whose rows are individuals, or pairs of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from shlex import quote

import numpy as np
from numpy.typing import NDArray

from regr.data.keys import note
from regr.data.matching import Vocabulary, folded, listed
from regr.data.table import Block, Floats, Table
from regr.errors import InputError, printable, suggestion
from regr.graph import Concept

# The columns that are known by their names, unless the ontology has a concept of that name.
_ROW_ROLES = {"id": ("id",), "sample": ("sample",), "text": ("text",)}
_PAIR_ROLES = {
    "subject": ("subject", "head", "source", "from", "arg1"),
    "object": ("object", "tail", "target", "to", "arg2"),
    "sample": ("sample",),
}


@dataclass
class Rows:
    """Some rows of a table.

    Attributes:
        values: the numbers that were read, [rows, columns].
        texts: the cells of each other column.
        start: how many rows of the table come before these.
    """

    values: Floats
    lines: NDArray[np.int64]
    texts: dict[int, list[str]]
    start: int = 0

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "Rows":
        texts = {column: cells[part] for column, cells in self.texts.items()}
        return Rows(self.values[part], self.lines[part], texts, self.start + (part.start or 0))


class ConceptTable:
    """Sorts the columns of a table into concepts, roles such as the id, and others.

    Args:
        roles: the column for "id", "sample", "subject" or "object", where it has another name.

    Attributes:
        numeric: the columns that are read as numbers: the concepts', and any that a subclass adds.
        titles: the header, with the concepts and the roles in their usual spelling.
    """

    def __init__(
        self, table: Table, vocabulary: Vocabulary, roles: Mapping[str, str | None], *, pairs: bool = False
    ) -> None:
        self.table, self.vocabulary, self.is_pairs = table, vocabulary, pairs
        self.titles = [table.title(column) for column in range(len(table.names))]
        known = _PAIR_ROLES if pairs else _ROW_ROLES
        given = {role: name for role, name in roles.items() if name and role in known}
        # A table of pairs needs no sample column, where the ids tell the rows apart.
        found = {role: self.column(name, f"--{role}", pairs and role == "sample") for role, name in given.items()}
        self.roles = {role: column for role, column in found.items() if column >= 0}
        self.concepts = self._concepts()
        self.numeric = list(self.concepts)
        for role in (role for role in known if role not in given):
            self._find_role(role, known[role])
        if not pairs and "id" not in self.roles and not table.names[0]:  # pandas gives its index no name
            self.roles["id"], self.titles[0] = 0, "id"
        times = Counter(self.titles)  # "p_dog" keeps its name beside a column "dog" that is copied
        self.titles = [table.title(column) if times[title] > 1 else title for column, title in enumerate(self.titles)]
        if pairs and (absent := [role for role in ("subject", "object") if role not in self.roles]):
            raise InputError(
                f"{table.path} has no column {absent[0]!r}, which says what each pair links. Name it with "
                f"--{absent[0]}. The columns are {listed(self.titles)}."
            )
        for message in table.notes:
            note(message)

    @property
    def others(self) -> list[int]:
        """The columns that have no meaning so far."""
        used = {*self.numeric, *self.roles.values()}
        return [column for column in range(len(self.titles)) if column not in used]

    @property
    def strangers(self) -> list[int]:
        """Those of `others` that the user has not set aside."""
        return [column for column in self.others if not self.vocabulary.is_set_aside(self.titles[column])]

    def column(self, name: str, option: str, optional: bool = False) -> int:
        """Return the column that an option names, or -1 for an optional one that is not there."""
        names = self.table.names
        found = [names.index(name)] if name in names else [c for c, n in enumerate(names) if folded(n) == folded(name)]
        if len(found) != 1 and (found or not optional):
            hint = suggestion(name, names) or f" It has {listed(names)}."
            raise InputError(f"{option} names {name!r}, but {self.table.path} has no such column.{hint}")
        return found[0] if found else -1

    def unknown(self, names: Iterable[str], where: str, way_out: str) -> InputError:
        """Return the error for names that should be concepts, with the options that would mend them."""
        every, noun = list(names), "relation" if self.is_pairs else "class"
        guesses = ((name, self.vocabulary.guess(name, relation=self.is_pairs)) for name in every[:12])
        options = " ".join(
            f"--map {quote(f'{printable(name[:80])}={guess or noun.upper()}')}" for name, guess in guesses
        )
        graph = self.vocabulary.graph
        if any(self.vocabulary.find(name, relation=not self.is_pairs) for name in every[:1]):
            other, place = ("class", "table of rows") if self.is_pairs else ("relation", "table that --pairs names")
            return InputError(f"{where}: {every[0]!r} is a {other} of {graph.name}, so it belongs in the {place}.")
        return InputError(f"{where}: {graph.name} has no {noun} {listed(every)}. Add {options}, or {way_out}.")

    def is_misspelt(self, column: int) -> bool:
        """Whether a column of ones and zeros is called nearly as a concept is."""
        name, cells = self.titles[column], {cell.lower() for cell in self.table.first.texts(column)} - {""}
        is_binary = bool(cells) and cells <= {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}
        return is_binary and any(self.vocabulary.guess(name, relation=sort) for sort in (False, True))

    def read(self, block: Block) -> Floats:
        """Return the numeric columns, checked."""
        raise NotImplementedError

    def chunks(self) -> Iterator[Rows]:
        """Yield all rows, some at a time and never splitting a sample."""
        if "sample" not in self.roles:
            yield from self._blocks()
            return
        column, done, held = self.roles["sample"], set[str](), list[Rows]()
        for rows in self._blocks():
            samples = rows.texts[column]
            if late := next((row for row, sample in enumerate(samples, 1) if sample in done), 0):
                raise InputError(
                    f"{self.table.where(rows.lines[late - 1], column)}: {samples[late - 1]!r} is far from the other "
                    "rows of that sample. Sort by this column or, if it does not group the rows, set it aside."
                )
            cut = samples.index(samples[-1]) if samples else 0
            if cut and not set(samples[cut:]) - {samples[-1]} and samples[-1] not in (held and held[-1].texts[column]):
                yield (complete := _joined([*held, rows[:cut]]))
                done.update(complete.texts[column])
                held, rows = [], rows[cut:]
            held.append(rows)
        yield _joined(held)

    def whole(self) -> Rows:
        return _joined(list(self._blocks()))

    def cells(self, rows: Rows, role: str) -> list[str] | None:
        return rows.texts[self.roles[role]] if role in self.roles else None

    def _blocks(self) -> Iterator[Rows]:
        start, columns = 0, [*self.roles.values(), *self.others]
        for block in self.table:
            yield Rows(self.read(block), np.array(block.lines, np.int64), {c: block.texts(c) for c in columns}, start)
            start += len(block)

    def _concepts(self) -> dict[int, Concept]:
        found: dict[int, Concept] = {}
        for column, name in enumerate(self.table.names):
            if column not in self.roles.values() and (concept := self.vocabulary.find(name, relation=self.is_pairs)):
                found[column] = concept
                self.titles[column] = self.vocabulary.spelling(name, concept)
        for concept, times in Counter(found.values()).most_common(1):
            if times > 1:
                rivals = listed(self.table.names[column] for column in found if found[column] is concept)
                raise InputError(f"{self.table.path} has {times} columns for {concept.name}: {rivals}. Keep one.")
        return found

    def _find_role(self, role: str, names: tuple[str, ...]) -> None:
        for name in names:
            for column in self.strangers:
                if folded(self.titles[column]) == name:
                    self.roles[role], self.titles[column] = column, name
                    return


def _joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    texts = {column: list(chain.from_iterable(part.texts[column] for part in parts)) for column in parts[0].texts}
    values, lines = np.concatenate([part.values for part in parts]), np.concatenate([part.lines for part in parts])
    return Rows(values, lines, texts, parts[0].start)
