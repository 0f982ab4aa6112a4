"""What `regr check` does: finding the gold labels that contradict an ontology."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regr.data.concept_table import Rows
from regr.data.gold import GoldTable
from regr.data.linking import Individuals, individuals, rows_of
from regr.errors import InputError
from regr.graph import Concept
from regr.inference import Decoder, Violation
from regr.logic.ontology.taxonomy import Taxonomy, named_individuals

_CELLS_AT_ONCE = 1 << 22

Lists = Sequence[list[Concept] | None]


class Finding(NamedTuple):
    """One instance of an axiom that the labels break. `origin` is the file and the line."""

    origin: str
    axiom: str
    facts: tuple[str, ...]


class _Matrix:
    """Makes a table's labels into 1, 0 and NaN for unknown, closed upward: a dog is an animal.

    Args:
        named: the concepts that its cells name, anywhere.
        complete: whether those are false where a row neither lists them nor a subclass.
    """

    def __init__(self, table: GoldTable, named: Iterable[Concept], *, complete: bool) -> None:
        listed = dict.fromkeys(named)
        own = {**dict.fromkeys(table.concepts.values()), **listed}
        taxonomy = None if table.is_pairs else Taxonomy(table.vocabulary.graph, own)
        above = {each: [*each.ancestors, *(taxonomy.superclasses(each) if taxonomy else ())] for each in own}
        self.concepts = list(own | dict.fromkeys(parent for parents in above.values() for parent in parents))
        self._places = {concept: place for place, concept in enumerate(self.concepts)}
        self._above = [np.array([self._places[parent] for parent in parents], np.int64) for parents in above.values()]
        self._closed = [self._places[concept] for concept in listed if complete]
        self._table = table

    def __call__(self, rows: Rows, lists: Lists) -> NDArray[np.float32]:
        labels = np.full((len(rows), len(self.concepts)), np.nan, np.float32)
        labels[:, : rows.values.shape[1]] = rows.values
        cells = [(row, self._places[concept]) for row, some in enumerate(lists) for concept in some or ()]
        named = tuple(np.array(cells, np.int64).reshape(-1, 2).T)
        for clash in (labels[named] == 0).nonzero()[0][:1]:
            row, place = cells[clash]
            where = self._table.table.where(rows.lines[row])
            raise InputError(f"{where} lists {self.concepts[place].name}, but has 0 in its column. Mend one of them.")
        labels[named] = 1
        holding, implied = (labels == 1).T.copy(), np.zeros(labels.shape[::-1], bool)
        for place in holding.any(axis=1).nonzero()[0]:
            implied[self._above[place]] |= holding[place]
        labels[implied.T & np.isnan(labels)] = 1
        closed = np.ix_([row for row, some in enumerate(lists) if some is not None], self._closed)
        labels[closed] = np.nan_to_num(labels[closed])
        return labels


class TableChecker:
    """Checks a table of gold labels, and counts its rows.

    Args:
        complete: whether a class that the file uses is false where a row does not list it. A relation never is.
    """

    def __init__(self, table: GoldTable, pairs: GoldTable | None, *, complete: bool) -> None:
        self._table, self._pairs, self._complete = table, pairs, complete
        self.rows = self.links = 0

    def __iter__(self) -> Iterator[Finding]:
        table, graph = self._table, self._table.vocabulary.graph
        parts: Iterable[tuple[Individuals, Lists]] = ((k, table.named(k.rows)) for k in individuals(table, self._pairs))
        # Which classes the cells name is known only at the end of the file.
        held = list(parts) if table.naming or self._pairs else []
        matrix = _Matrix(table, _concepts(lists for _, lists in held), complete=self._complete)
        given: dict[str, Any] = {}
        relations: list[Concept] = []
        if self._pairs and (pairs := held[0][0].pairs) is not None:
            listed = self._pairs.named(pairs)
            pair_matrix = _Matrix(self._pairs, _concepts([listed]), complete=False)
            relations, given = pair_matrix.concepts, _merged(held[0][0], pair_matrix(pairs, listed))
        if complaints := [own.complaint for own in (table, self._pairs) if own and own.complaint]:
            raise InputError("\n".join(complaints))
        decoder, named = Decoder(graph, matrix.concepts, relations), named_individuals(graph.axioms)
        seen: set[str] = set()
        for whole, whole_lists in held or parts:
            _refuse_repeated_ids(whole, seen)
            self.rows, self.links = self.rows + len(whole.rows), self.links + len(whole.links)
            for known, lists in _pieces(whole, whole_lists, _CELLS_AT_ONCE // max(len(matrix.concepts), 1)):
                found = decoder.check(
                    matrix(known.rows, lists), samples=known.samples, individuals=known.among(named), **given
                )
                yield from _findings(found, known)


def _refuse_repeated_ids(known: Individuals, seen: set[str]) -> None:
    """Labels that contradict each other would pass if each had a line of its own."""
    table = known.table
    is_named = "id" in table.roles and table.table.names[table.roles["id"]]  # pandas' index may start again
    for row, key in enumerate(known.keys if is_named else ()):
        if key in seen and known.ids[row]:
            raise InputError(
                f"{known.where(row)}: an earlier row has the id {known.ids[row]!r} too. List all its labels on one "
                "line, as in 'dog|tame'. If the rows are different individuals, --ignore that column."
            )
        seen.add(key)


def _concepts(parts: Iterable[Lists]) -> Iterator[Concept]:
    return (concept for lists in parts for some in lists for concept in some or ())


def _pieces(known: Individuals, lists: Lists, size: int) -> Iterator[tuple[Individuals, Lists]]:
    """Divide rows that stand alone, so that thousands of concepts fit in memory."""
    if known.samples is not None or known.pairs is not None:
        yield known, lists
        return
    for start in range(0, len(lists), size):
        yield Individuals(known.table, known.rows[start : start + size]), lists[start : start + size]


def _merged(known: Individuals, labels: NDArray[np.float32]) -> dict[str, Any]:
    """A pair may have a line for each of its relations."""
    links, places = np.unique(known.links, axis=0, return_inverse=True)
    merged = np.full((len(links), labels.shape[1]), np.nan, np.float32)
    np.fmax.at(merged, places.ravel(), labels)
    return {"pairs": links, "pair_labels": merged}


def _findings(violations: list[Violation], known: Individuals) -> Iterator[Finding]:
    """Place each on the line of a pair that it is about, or else of its first row."""
    lines = {tuple(link): pair for pair, link in reversed(list(enumerate(known.links.tolist())))} if violations else {}
    for violation in violations:
        pair = next((lines[rows] for rows in map(rows_of, violation.facts) if rows in lines), None)
        if pair is not None and known.pair_table and known.pairs:
            origin = known.pair_table.table.where(known.pairs.lines[pair])
        else:
            origin = known.where(violation.rows[0])
        yield Finding(origin, violation.axiom, tuple(map(known.named, violation.facts)))
