"""A table whose columns are concepts and whose rows are individuals, or pairs of them.

Each column is one of three things. A *concept column* holds a score or a label of one concept. A column with a *role*
says what the row is: its id, sample or text, or a pair's subject or object. Any *other* column is text. If it is named
as a data property, it is a *value column*, and otherwise it has no meaning to regr.

The `ConceptFinder` tells which concept a name means, and knows the names that the user has *set aside* as meaning none.
A `Block` is some rows of the file, and `table.first` is the first.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from shlex import quote

import numpy as np
from numpy.typing import NDArray

from regr.data.keys import note
from regr.data.matching import ConceptFinder, listed
from regr.data.probabilities import Floats
from regr.data.table import Block, Table
from regr.errors import InputError, printable
from regr.graph import Concept
from regr.graph.axioms import Declaration
from regr.graph.expressions import DataRole
from regr.graph.shapes import shape_properties
from regr.rdf.iris import local_name

# The names by which the column of each role is known, unless the ontology has a concept of that name.
_ROW_ROLES = {"id": ("id",), "sample": ("sample",), "text": ("text",)}
_PAIR_ROLES = {
    "subject": ("subject", "head", "source", "from", "arg1"),
    "object": ("object", "tail", "target", "to", "arg2"),
    "sample": ("sample",),
}
_BINARY_CELLS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}
_MOST_GUESSES = 12


@dataclass(frozen=True)
class KeyColumns:
    """The columns that say what a row is, where they do not have their usual names.

    Args:
        id: names each row.
        sample: groups the rows into samples.
        subject: holds the id of each pair's first row.
        object: holds the id of its second row.
    """

    id: str | None = None
    sample: str | None = None
    subject: str | None = None
    object: str | None = None


@dataclass
class TableRows:
    """Some neighbouring rows of a table.

    Attributes:
        values: the numbers that were read, [rows, numeric columns].
        lines: where each row starts in the file, [rows].
        texts: the cells of each column that is not numeric.
        start: how many rows of the table come before these.
    """

    values: Floats
    lines: NDArray[np.int64]
    texts: dict[int, list[str]]
    start: int = 0

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "TableRows":
        texts = {column: cells[part] for column, cells in self.texts.items()}
        skipped = part.start or 0
        return TableRows(self.values[part], self.lines[part], texts, self.start + skipped)


class ConceptTable(ABC):
    """Sorts the columns of a table into concepts, roles and others, and reads its rows.

    Args:
        pairs: the rows are pairs, and so the concepts are relations.

    Attributes:
        roles: the column of each role that the table has.
        concepts: the concept of each concept column.
        value_columns: the IRI of the data property of each value column.
        numeric: the columns that are read as numbers: the concepts', and any that a subclass adds.
        titles: the header, with the concepts and the roles in their usual spelling.
    """

    def __init__(self, table: Table, finder: ConceptFinder, columns: KeyColumns, *, pairs: bool = False) -> None:
        self.table = table
        self.finder = finder
        self.is_pairs = pairs
        self.titles = [table.title(column) for column in range(len(table.names))]
        self.roles: dict[str, int] = {}
        self.concepts: dict[int, Concept] = {}
        self.value_columns: dict[int, str] = {}

        # The order settles rival claims to a column: the user's word, then a concept's name, then a role's usual name.
        usual_names = _PAIR_ROLES if pairs else _ROW_ROLES
        given = {role: name for role, name in asdict(columns).items() if name and role in usual_names}
        self._take_given_roles(given)
        self._take_concepts()
        self.numeric = list(self.concepts)
        for role, names in usual_names.items():
            if role not in given:
                self._take_usual_role(role, names)
        if not pairs and "id" not in self.roles:
            self._take_nameless_id()

        self._keep_titles_distinct()
        if pairs:
            self._require_both_ends()
        else:
            self._take_value_columns()
        for message in table.notes:
            note(message)

    @property
    def others(self) -> list[int]:
        """The columns that are no concept's and have no role, so far."""
        used = {*self.numeric, *self.roles.values()}
        return [column for column in range(len(self.titles)) if column not in used]

    @property
    def unexplained(self) -> list[int]:
        """Those of `others` that are no value columns, and that the user has not set aside."""
        others = [column for column in self.others if column not in self.value_columns]
        return [column for column in others if not self.finder.is_set_aside(self.titles[column])]

    def named_column(self, name: str, option: str) -> int:
        """Return the column that an option names."""
        column = self.table.find(name)
        if column is None:
            raise InputError(
                f"{option} names {name!r}, but {self.table.path} has no such column.{self.table.hint(name)}"
            )
        return column

    def unknown_names_error(self, names: Iterable[str], where: str, way_out: str) -> InputError:
        """Return the error for names that should be concepts, with the options that would mend them."""
        unknown = list(names)
        ontology = self.finder.graph.name
        is_pipe = self.table.path.exists() and not self.table.path.is_file()  # which is not looked into for facts
        if is_pipe and not self.concepts and not self.is_pairs:
            way_out += ". If it holds facts, add --facts"
        if self.finder.find(unknown[0], relation=not self.is_pairs):
            kind = "class" if self.is_pairs else "relation"
            home = "table of rows" if self.is_pairs else "table of pairs (in a command, --pairs)"
            return InputError(f"{where}: {unknown[0]!r} is a {kind} of {ontology}, so it belongs in the {home}.")
        kind = "relation" if self.is_pairs else "class"
        options = []
        for name in unknown[:_MOST_GUESSES]:
            guess = self.finder.guess(name, relation=self.is_pairs) or kind.upper()
            options.append("--map " + quote(f"{printable(name[:80])}={guess}"))
        return InputError(
            f"{where}: {ontology} has no {kind} {listed(unknown)}. Add {' '.join(options)}, or {way_out}."
        )

    def is_misspelt(self, column: int) -> bool:
        """Whether a column of ones and zeros is called nearly as a concept is."""
        cells = {cell.lower() for cell in self.table.first.texts(column) if cell}
        if not cells or not cells <= _BINARY_CELLS:
            return False
        name = self.titles[column]
        return bool(self.finder.guess(name) or self.finder.guess(name, relation=True))

    @abstractmethod
    def read(self, block: Block) -> Floats:
        """Return the numeric columns, checked, [rows, numeric columns]."""

    def cells(self, rows: TableRows, role: str) -> list[str] | None:
        """Return the cells of a role's column, or None if the table has none."""
        return rows.texts[self.roles[role]] if role in self.roles else None

    def whole(self) -> TableRows:
        """Read all the rows at once."""
        return joined_rows(list(self._blocks()))

    def chunks(self) -> Iterator[TableRows]:
        """Yield all the rows, some at a time and never splitting a sample."""
        if "sample" not in self.roles:
            yield from self._blocks()
            return
        column = self.roles["sample"]
        finished: set[str] = set()  # the samples that have been yielded
        held: list[TableRows] = []
        for rows in self._blocks():
            self._refuse_finished_samples(rows, finished)
            # A block's last sample may go on in the next block, so it is held back.
            cut = _start_of_last_sample(rows.texts[column], held[-1].texts[column] if held else [])
            if not cut:
                held.append(rows)
                continue
            complete = joined_rows([*held, rows[:cut]])
            yield complete
            finished.update(complete.texts[column])
            held = [rows[cut:]]
        yield joined_rows(held)

    def _blocks(self) -> Iterator[TableRows]:
        """Yield the rows as the file's blocks hold them, which may split a sample."""
        text_columns = [*self.roles.values(), *self.others]
        start = 0
        for block in self.table:
            values = self.read(block)
            texts = {column: block.texts(column) for column in text_columns}
            yield TableRows(values, np.array(block.lines, np.int64), texts, start)
            start += len(block)

    def _refuse_finished_samples(self, rows: TableRows, finished: set[str]) -> None:
        """Raise if a row belongs to a sample that was already yielded as complete."""
        column = self.roles["sample"]
        for row, sample in enumerate(rows.texts[column]):
            if sample in finished:
                raise InputError(
                    f"{self.table.where(rows.lines[row], column)}: {sample!r} is far from the other rows of that "
                    "sample. Sort by this column or, if it does not group the rows, set it aside."
                )

    def _take_given_roles(self, given: dict[str, str]) -> None:
        for role, name in given.items():
            # A table of pairs needs no sample column, where the ids tell the rows apart.
            if self.is_pairs and role == "sample" and self.table.find(name) is None:
                continue
            self.roles[role] = self.named_column(name, f"--{role}")

    def _take_concepts(self) -> None:
        """Find the concept columns. Raise if two stand for one concept, unless they may."""
        for column, name in enumerate(self.table.names):
            if column in self.roles.values():
                continue
            concept = self.finder.find(name, relation=self.is_pairs)
            if concept:
                self.concepts[column] = concept
                self.titles[column] = self.finder.spelling(name, concept)
        for concept, times in Counter(self.concepts.values()).items():
            if times == 1:
                continue
            rivals = [self.table.names[column] for column, own in self.concepts.items() if own is concept]
            if not self._may_share(concept, rivals):
                raise InputError(
                    f"{self.table.path} has {times} columns for {concept.name}: {listed(rivals)}. Keep one."
                )

    def _may_share(self, concept: Concept, names: list[str]) -> bool:
        """Whether several columns may stand for one concept."""
        return False

    def _take_usual_role(self, role: str, names: tuple[str, ...]) -> None:
        """Give a role to the first column that has one of its usual names and no other meaning."""
        unexplained = self.unexplained
        for name in names:
            column = self.table.find(name, among=unexplained)
            if column is not None:
                self.roles[role] = column
                self.titles[column] = name
                return

    def _take_nameless_id(self) -> None:
        """pandas gives its index no name. An empty column, such as a sheet's left margin, is no index."""
        for column, name in enumerate(self.table.names):
            if name:
                return
            cells = self.table.first.texts(column)
            if any(cells) or not cells:
                self.roles["id"] = column
                self.titles[column] = "id"
                return

    def _take_value_columns(self) -> None:
        """Find the columns that are named as a data property, or as a property that a shape reads."""
        unexplained = self.unexplained
        if not unexplained:
            return
        graph = self.finder.graph
        declared = [axiom.entity for axiom in graph.axioms if isinstance(axiom, Declaration)]
        properties = [entity.iri for entity in declared if isinstance(entity, DataRole)]
        for iri in (*shape_properties(graph.shapes), *properties):
            for name in (iri, local_name(iri)):
                column = self.table.find(name, among=unexplained)
                if column is not None:
                    self.value_columns[column] = iri

    def _keep_titles_distinct(self) -> None:
        """Give back its own name to a column such as "p_dog", where a column "dog" is copied beside it."""
        times = Counter(self.titles)
        for column, title in enumerate(self.titles):
            if times[title] > 1:
                self.titles[column] = self.table.title(column)

    def _require_both_ends(self) -> None:
        for role in ("subject", "object"):
            if role not in self.roles:
                raise InputError(
                    f"{self.table.path} has no column {role!r}, which says what each pair links. Call it so, or in a "
                    f"command name it with --{role}. The columns are {listed(self.titles)}."
                )


def _start_of_last_sample(samples: list[str], earlier: list[str]) -> int:
    """Return where a block can be cut before its last sample, or 0 if that sample has rows anywhere else.

    Args:
        samples: each row's sample in the block.
        earlier: the same for the rows that are held from the block before.
    """
    if not samples:
        return 0
    last = samples[-1]
    start = samples.index(last)
    is_one_run = all(sample == last for sample in samples[start:])
    return start if is_one_run and last not in earlier else 0


def joined_rows(parts: list[TableRows]) -> TableRows:
    """Return neighbouring parts of a table as one."""
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    texts = {}
    for column in parts[0].texts:
        texts[column] = list(chain.from_iterable(part.texts[column] for part in parts))
    return TableRows(values, lines, texts, parts[0].start)
