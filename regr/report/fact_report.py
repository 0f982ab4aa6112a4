"""The report on decoded facts: what was dropped and added, and why, beside the ontology's picture."""

from collections.abc import Mapping
from math import isnan, nan
from pathlib import Path

from regr.facts import DecidedFact, DecodedFacts, GraphFact
from regr.facts.tuned import TunedFacts
from regr.report.page import Record, page
from regr.report.picture import GRAPH_ASSETS, graph_record

MOST_LISTED = 10_000  # facts of each outcome, so that the page stays quick to open
_ASSETS = (*GRAPH_ASSETS, "report.css", "fact_report.css", "pager.js", "fact_report.js")
_OUTCOMES = ("dropped", "added", "unusable", "kept", "rejected")


def fact_page(decoded: DecodedFacts, title: str | None) -> str:
    """Return the whole page."""
    graph = decoded.decoder.schema.graph
    counts = dict.fromkeys(_OUTCOMES, 0)
    listed: dict[str, list[Record]] = {outcome: [] for outcome in _OUTCOMES}
    is_tuned = isinstance(decoded, TunedFacts)
    tuned = decoded.tuned_probabilities.tolist() if isinstance(decoded, TunedFacts) else [nan] * len(decoded)
    for fact, probability in zip(decoded, tuned, strict=True):
        counts[fact.outcome] += 1
        if counts[fact.outcome] <= MOST_LISTED:
            listed[fact.outcome].append(_fact_record(fact, probability, decoded.decoder.schema.prefixes))

    notes = [f"{len(table):,} facts of {Path(table.name).name}" for table in decoded.decoder.tables]
    if is_tuned:
        notes.append("tuned")
    if decoded.gap:
        notes.append("time ran out, so the graph is consistent but may not be the best")
    report = {
        "title": title or graph.name,
        "subtitle": " · ".join(notes),
        "graph": graph_record(graph),
        "outcomes": [{"name": name, "count": counts[name], "facts": listed[name]} for name in _OUTCOMES],
        "axioms": decoded.dropped_by().most_common(),
        "isTuned": is_tuned,
    }
    return page(title or graph.name, report, _ASSETS)


def _fact_record(fact: DecidedFact, tuned: float, prefixes: Mapping[str, str]) -> Record:
    """`tuned` is the fact's probability under a tuning, or NaN."""
    own = GraphFact(fact.subject, fact.predicate, fact.object).shortened(prefixes)
    causes = [cause.shortened(prefixes) for cause in fact.facts]
    record: Record = {
        "parts": [own.subject, own.predicate, own.object],
        "axioms": fact.axioms,
        "causes": [fact.fault] if fact.fault else list(map(str, causes)),
    }
    if fact.is_known:
        record["known"] = True
    if fact.confidence is not None and not isnan(fact.confidence):
        record["confidence"] = fact.confidence
    if not isnan(tuned):
        record["tuned"] = tuned
    if fact.sample is not None:
        record["sample"] = str(fact.sample)
    return record
