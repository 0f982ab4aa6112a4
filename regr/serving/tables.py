"""Decoding a request's table of scores, as `regr decode` does a file's. A table comes as a JSON object for each row.

The *headers* are the keys of the rows and of the pairs. Constraints are compiled for a request's columns, so the
decoders of the latest few headers are kept.
"""

import warnings
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeAlias

from regr.data.matching import ConceptFinder
from regr.data.opening import table_of_records
from regr.data.samples import FilePosition, Sample
from regr.data.table import Table
from regr.errors import InputError
from regr.graph import Graph
from regr.serving.bodies import solved
from regr.serving.explanations import explained
from regr.serving.operations import Content
from regr.tables.concept_table import KeyColumns
from regr.tables.decoding import TableDecoder, add_softmax
from regr.tables.labels import LabelledRows, label_records
from regr.tables.options import concept_finder
from regr.tables.scores import ScoreTable
from regr.tuning import Tuned

_DECODERS_KEPT = 16
_Headers: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]


class ServedTables:
    """Answers requests that have rows. `ontology_app` describes the arguments."""

    def __init__(
        self,
        graph: Graph,
        tuned: Tuned | None,
        softmax: Sequence[Sequence[str]],
        allow_missing: bool,
        keep: Sequence[str],
        *,
        log_odds: bool,
        mapping: Mapping[str, str] | None,
        base: str | None,
    ) -> None:
        for names in softmax:
            _refuse_misspelt(names, concept_finder(graph, mapping, keep))
        self._graph = graph
        self._tuned = tuned
        self.softmax = softmax
        self._allow_missing = allow_missing
        self._keep = keep
        self.log_odds = log_odds
        self._mapping = mapping
        self._base = base
        self._decoders: OrderedDict[_Headers, tuple[TableDecoder, list[warnings.WarningMessage]]] = OrderedDict()

    def decode(self, request: Content) -> Content:
        decoder = self._decoder(request, why=())
        parts = list(decoder.decoded())
        tables = {"rows": _labelled(request["rows"], [part.of_rows for part in parts])}
        if "pairs" in request:
            tables["pairs"] = _labelled(request["pairs"], [part.of_pairs for part in parts if part.of_pairs])
        return solved(decoder.result.gap, **tables)

    def why(self, request: Content) -> Content:
        decoder = self._decoder(request, why=[request["atom"]])
        for _ in decoder.decoded():  # the question is answered on the way
            pass
        return explained(decoder.result.explanations, decoder.result.gap)

    def _decoder(self, request: Content, why: Sequence[str]) -> TableDecoder:
        """Return a decoder of the request's tables, which is compiled only if their headers are new."""
        rows = _table(request["rows"], "rows")
        pairs = _table(request["pairs"], "pairs") if request.get("pairs") else None
        headers = (tuple(rows.names), tuple(pairs.names if pairs else ()))
        if headers not in self._decoders:
            with warnings.catch_warnings(record=True, action="always") as caught:
                self._decoders[headers] = (self._compiled(rows, pairs), caught)
        self._decoders.move_to_end(headers)
        if len(self._decoders) > _DECODERS_KEPT:
            self._decoders.popitem(last=False)
        decoder, caught = self._decoders[headers]
        for warning in caught:  # every request with these headers is told, and not only the first
            warnings.warn(warning.message, stacklevel=1)
        return decoder.for_rows(rows, pairs, why, request["time_limit"])

    def _compiled(self, rows: Table, pairs: Table | None) -> TableDecoder:
        graph = deepcopy(self._graph) if self.softmax else self._graph  # a softmax adds a constraint
        finder = concept_finder(graph, self._mapping, self._keep)
        meaning = {"log_odds": self.log_odds, "allow_missing": self._allow_missing}
        table = ScoreTable(rows, finder, KeyColumns(), **meaning)
        pair_table = ScoreTable(pairs, finder, KeyColumns(), **meaning, pairs=True) if pairs else None
        for names in self.softmax:
            add_softmax(names, table, pair_table)
        return TableDecoder(table, pair_table, base=self._base, tuned=self._tuned)


def _refuse_misspelt(softmax: Sequence[str], finder: ConceptFinder) -> None:
    """Raise at the start for a softmax that every table would fail on. One of its columns may stand for no concept."""
    is_of_pairs = any(finder.find(name, relation=True) for name in softmax)
    for name in softmax:
        if name == "*" or finder.is_set_aside(name) or finder.find(name, relation=is_of_pairs):
            continue
        meant = finder.guess(name, relation=is_of_pairs)
        if meant:
            raise InputError(
                f"--softmax names {name!r}, which {finder.graph.name} does not have. Did you mean {meant!r}? "
                "If it stands for no concept, --keep it."
            )


def _labelled(given: list[dict[str, Any]], parts: list[LabelledRows]) -> list[dict[str, Any]]:
    """Return a request's records with labels for their scores. A table has all else as text, so 7 is put back as 7."""
    records = label_records(parts)
    numbers = [number for part in parts for number in part.rows.lines.tolist()]  # of the given records, from 1
    if not records:
        return records
    table = parts[0].table
    copied = [(table.titles[column], table.table.names[column]) for column in parts[0].rows.texts]
    for record, number in zip(records, numbers, strict=True):
        for title, key in copied:
            record[title] = given[number - 1].get(key, record[title])
    return records


def _table(records: list[dict[str, Any]], name: str) -> Table:
    """Return a table that messages call by its key in the request, as in "rows, record 2"."""
    path = Path(name)
    samples = (Sample(record, FilePosition(path, number, "record")) for number, record in enumerate(records, 1))
    return table_of_records(samples, path)
