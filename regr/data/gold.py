"""Gold labels from any file, as tables: a column a concept, or a column that names them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, tee
from json import dumps
from pathlib import Path
from typing import Any

from regr.data.cells import names_in
from regr.data.concept_table import ConceptTable, Rows
from regr.data.conll import Conll
from regr.data.corpus import EntityRelationCorpus
from regr.data.exchange import format_of
from regr.data.files import read_lines
from regr.data.formats import Sample, json_records
from regr.data.keys import note
from regr.data.matching import Vocabulary, folded, listed
from regr.data.opening import open_table, table_at
from regr.data.table import Block, Floats, Table
from regr.errors import InputError
from regr.graph import Concept

_CORPUS_KEYS = {"tokens", "pos", "entities", "relations"}
_USUAL_NAMES = ("label", "labels", "class", "classes", "concept", "concepts", "relation", "relations")


class GoldTable(ConceptTable):
    """Finds the columns that list labels by name, besides those that are a concept's.

    Args:
        naming: the former. By default, those with a usual name, and those in which most cells name concepts.
    """

    def __init__(
        self,
        table: Table,
        vocabulary: Vocabulary,
        roles: Mapping[str, str | None],
        naming: Sequence[str] = (),
        *,
        pairs: bool = False,
    ) -> None:
        super().__init__(table, vocabulary, roles, pairs=pairs)
        self._odd: dict[str, None] = {}
        self._first_odd = ""
        self.naming = [self.column(name, "--labels") for name in naming]
        for column in self.naming:
            self.concepts.pop(column, None)
            self.roles = {role: own for role, own in self.roles.items() if own != column}
        self.numeric = list(self.concepts)
        self.naming = self.naming or [column for column in self.strangers if self._names_concepts(column)]
        unread = [column for column in self.strangers if column not in self.naming]
        if strays := [self.titles[column] for column in unread if self.is_misspelt(column)]:
            raise self.unknown(strays, f"The header of {table.path}", "--ignore a column that is no label")
        if not self.concepts and not self.naming:
            raise InputError(
                f"{table.path} has no labels: none of its columns, {listed(self.titles)}, is a concept of "
                f"{vocabulary.graph.name} or names some. Give that column as --labels, or use --map NAME=CONCEPT."
            )
        if unread:
            note(f"Not checked, as they are no labels: {listed(self.titles[c] for c in unread)} of {table.path}.")

    @property
    def complaint(self) -> str:
        """What is wrong with the names that `named` has met, all at once, or else nothing."""
        return str(self.unknown(self._odd, self._first_odd, "--ignore a name that is no concept")) if self._odd else ""

    def read(self, block: Block) -> Floats:
        return self.table.truths(block, self.numeric)

    def named(self, rows: Rows) -> list[list[Concept] | None]:
        """Return the concepts that each row lists, or None where it does not say."""
        found: list[list[Concept] | None] = [None] * len(rows)
        for column in self.naming:
            cells = rows.texts[column]
            lists = names_in(cells, self._is_name)
            names = dict.fromkeys(name for some in lists.values() for name in some or ())
            concepts = {name: self.vocabulary.find(name, relation=self.is_pairs) for name in names}
            if (odd := [name for name in names if not self._is_name(name)]) and not self._odd:
                row = next(row for row, cell in enumerate(cells) if odd[0] in (lists[cell] or ()))
                self._first_odd = self.table.where(rows.lines[row])
            self._odd |= dict.fromkeys(odd)
            known = {cell: some for cell, some in lists.items() if some is not None}
            meant = {cell: [c for name in some if (c := concepts[name])] for cell, some in known.items()}
            for row, cell in enumerate(cells):
                if cell in meant:
                    found[row] = [*(found[row] or ()), *meant[cell]]
        return found

    def _is_name(self, name: str) -> bool:
        return self.vocabulary.is_set_aside(name) or self.vocabulary.find(name, relation=self.is_pairs) is not None

    def _names_concepts(self, column: int) -> bool:
        if folded(self.titles[column]) in _USUAL_NAMES:
            return True
        cells = list(islice(filter(None, self.table.first.texts(column)), 200))
        lists = names_in(cells, self._is_name)
        hits = [any(map(self._is_name, names)) for cell in cells if (names := lists[cell])]
        return 2 * sum(hits) > len(hits)


def open_gold(path: Path) -> Table | tuple[Table, Table]:
    """Return a table or, for a corpus of sentences, one of its entities and one of its relations."""
    rest = read_lines(path)
    head = list(islice(rest, 200))
    kind, (lines, ahead) = format_of(path, "".join(head)), tee(chain(head, rest))
    if kind == "json" and "tokens" not in next(json_records(ahead, path), {}):
        kind = "table"
    del ahead  # or it would hold every line
    if kind in ("table", "text", None):
        return open_table(path, lines)
    sentences = (Conll() if kind == "conll" else EntityRelationCorpus()).parse("".join(lines), path)
    rows, pairs = list[tuple[list[str], Sample]](), list[tuple[list[str], Sample]]()
    for number, sentence in enumerate(sentences):
        for cells in _rows_of(sentence):
            (rows if len(cells) == 2 else pairs).append(([str(number), *cells], sentence))
    if not rows:
        raise InputError(f"{path} has no labels to check.")
    records = (sentence.get("record", {}) for sentence in sentences)
    if unread := {key for each in records for key in each if isinstance(each[key], list)} - _CORPUS_KEYS:
        note(f"Not checked: {listed(sorted(unread))} of {path}. A corpus has its labels in 'entities' and 'relations'.")
    entities = _table(path, ["sample", "id", "labels"], rows)
    return entities, _table(path, ["sample", "subject", "object", "labels"], pairs)


def _table(path: Path, names: list[str], rows: list[tuple[list[str], Sample]]) -> Table:
    return table_at(path, names, [cells for cells, _ in rows], [sentence for _, sentence in rows])


def _rows_of(sentence: Sample) -> Iterator[list[str]]:
    """Yield the words and the labels of each entity, and then the two entities and the label of each relation."""
    labels: dict[tuple[int, int], Any] = {}
    if record := sentence.get("record"):  # whole spans, which may nest
        spans = [(each["start"], each["end"], each["type"]) for each in record.get("entities") or ()]
        links = [(spans[r["head"]][:2], spans[r["tail"]][:2], r["type"]) for r in record.get("relations") or ()]
    elif "spans" in sentence:
        spans, links = sentence["spans"], []
    else:
        types = sentence.get("entities") or ()
        spans = [(place, place + 1, name) for place, names in enumerate(types) for name in names or ()]
        links = [((head, head + 1), (tail, tail + 1), name) for head, tail, name in sentence.get("relations") or ()]
        labels = {end: None if types[end[0]] is None else [] for link in links for end in link[:2]}
    for start, end, name in spans:
        labels.setdefault((start, end), []).append(name)
    ids, seen = {}, Counter[str]()
    for (start, end), names in sorted(labels.items()):
        words = " ".join(sentence["tokens"][start:end])
        seen[words] += 1
        ids[start, end] = words if seen[words] == 1 else f"{words} #{seen[words]}"
        yield [ids[start, end], "?" if names is None else dumps(names)]
    yield from ([ids[head], ids[tail], dumps([name])] for head, tail, name in links)
