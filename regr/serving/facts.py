"""Decoding a request's scored facts, as `regr decode` does a file's.

*Known* facts are trusted, and fall only to each other. A request may bring its own, unless the server has some. The
server's, and what they imply by themselves, are the same for every request, so no answer repeats them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from regr.data.statements import rounded
from regr.errors import InputError
from regr.facts import DecidedFact, DecodedFacts, FactDecoder, FactTable, read_facts
from regr.facts.decoding import solved as solved_facts
from regr.facts.long_tables import columns_of_records, facts_of_columns
from regr.facts.own_files import is_one_of, taken_from
from regr.facts.schema import FactSchema
from regr.graph import Graph
from regr.serving.bodies import solved
from regr.serving.operations import Content
from regr.tuning import Tuned


class ServedFacts:
    """Answers requests that have facts. `ontology_app` describes the arguments.

    Args:
        own_files: those that the graph was loaded from.
    """

    def __init__(
        self,
        graph: Graph,
        tuned: Tuned | None,
        known: Any,
        own_files: Sequence[Any],
        *,
        log_odds: bool,
        mapping: Mapping[str, str] | None,
        base: str | None,
    ) -> None:
        self._tuned = tuned
        self._log_odds = log_odds
        self._base = base
        self.known: FactTable | None = None
        if known is not None:
            table = read_facts(known, log_odds=log_odds)
            if is_one_of(known, own_files):
                table = taken_from(graph, table)
            self.known = replace(table, name="the server's known facts")  # messages would otherwise name its file
        self._schema = FactSchema(graph, mapping, None if self.known is None else self.known.prefixes)
        self._implied_by_known: set[tuple[Any, Any, Any]] = set()
        if self.known is not None:
            alone = FactDecoder(self._schema, None, self.known, base=base)
            self._implied_by_known = set(DecodedFacts(alone, alone.solve()).triples)

    def decode(self, request: Content) -> Content:
        gap, facts = self._decoded(request)
        return solved(gap, facts=list(map(_fact_body, facts)))

    def why(self, request: Content) -> Content:
        gap, facts = self._decoded(request)
        asked = list(map(str, request["fact"]))
        fitting = [fact for fact in facts if list(map(str, fact[:3])) == asked]
        if not fitting:
            raise InputError(
                f"{' '.join(asked)!r} is no fact of the request, and was not added. Spell it as /decode does."
            )
        return solved(gap, facts=list(map(_fact_body, fitting)))

    def _decoded(self, request: Content) -> tuple[float, list[DecidedFact]]:
        """Return the gap, and what became of the request's facts and of those that they imply."""
        candidates = self._table(request["facts"], "facts")
        known = self._table(request["known"], "known") if request.get("known") else self.known
        decoder = FactDecoder(self._schema, candidates, known, base=self._base)
        decoded = solved_facts(decoder, self._tuned, request["time_limit"], None)
        facts = list(decoded)
        if self.known is None:
            return decoded.gap, facts
        # They come in the order: the request's, the known ones, and those that inference added.
        of_request = facts[: len(candidates)]
        added = [fact for fact in facts[decoder.line_count :] if fact[:3] not in self._implied_by_known]
        return decoded.gap, of_request + added

    def _table(self, records: list[Any], name: str) -> FactTable:
        """Return facts that messages call by their key in the request."""
        return facts_of_columns(columns_of_records(records, name), name, {}, are_log_odds=self._log_odds)


def _fact_body(fact: DecidedFact) -> Content:
    body = {
        "subject": str(fact.subject),
        "predicate": str(fact.predicate),
        "object": str(fact.object),
        "confidence": None if fact.confidence is None else rounded(fact.confidence),
        "holds": fact.holds,
        "outcome": fact.outcome,
        "known": fact.is_known,
        "axioms": fact.axioms,
        "given": list(map(str, fact.facts)),
        "text": str(fact),
    }
    if fact.sample is None:
        return body
    return {"sample": str(fact.sample), **body}
