"""The report: one HTML file that needs no network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regr.errors import InputError
from regr.facts import DecodedFacts
from regr.graph import Concept, Graph
from regr.report.fact_report import fact_page
from regr.report.page import SAMPLE_ASSETS, Record, page
from regr.report.picture import GRAPH_ASSETS, graph_record
from regr.storage.files import refuse_overwriting, text_output

if TYPE_CHECKING:
    from regr.program import Program

SECONDS_TO_EXPLAIN = 30.0
_OVERVIEW_ASSETS = ("curves.js", "scores.js", "overview.js")
_BROWSER_ASSETS = ("pager.js", "filters.js", "browser.js")
_ASSETS = (*GRAPH_ASSETS, *SAMPLE_ASSETS, "report.css", *_OVERVIEW_ASSETS, *_BROWSER_ASSETS, "report.js")


def write_report(
    source: Program | Graph | Concept | DecodedFacts,
    data: str | PathLike[str] | Iterable[Mapping[str, Any]] | None = None,
    *,
    output: str | PathLike[str],
    title: str | None = None,
    explain_for: float = SECONDS_TO_EXPLAIN,
    time_limit: float | None = None,
) -> None:
    """Write a program's graph and learning curves, and with `data` its scores and its explained predictions.

    Args:
        source: a program; what `decode_facts` returned; or a graph, or any concept in it, for the picture alone.
        data: a file in the program's format, or any iterable of dicts. It needs no gold labels.
        output: the HTML file. It appears whole or not at all.
        title: the page's heading. By default, the graph's name.
        explain_for: the seconds to spend on explanations. After that, only what inference changed is explained.
        time_limit: the seconds for decoding each batch, as in `Program.evaluate`. A batch that it cuts short is shown,
            but not explained.

    Raises:
        InputError: the output is no HTML file or is the data, or there is data but no program.
    """
    output = Path(output)
    data_file = Path(data) if isinstance(data, str | PathLike) else None
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so its name must end in .html, unlike {output}.")
    if not explain_for >= 0:  # NaN too
        raise InputError(f"The time for explanations is a number of seconds, not {explain_for}.")
    refuse_overwriting(output, [data_file], "The report")
    if isinstance(source, DecodedFacts):
        if data is not None or time_limit is not None:
            raise InputError("These facts are decoded already, so their report takes no data and no time limit.")
        with text_output(output) as stream:
            stream.write(fact_page(source, title))
        return
    graph = _graph_of(source)
    program = None if isinstance(source, Graph | Concept) else source
    if data is not None and program is None:
        raise InputError("A graph alone predicts nothing. Give a Program for a report on data.")

    report: Record = {"graph": graph_record(graph), "history": [], "columns": [], "axioms": [], "samples": []}
    with text_output(output) as stream:  # first, so that a folder that cannot be written to fails at once
        if program is not None:
            report["history"] = [_finite_only(asdict(epoch)) for epoch in program.history]
        if program is not None and data is not None:
            from regr.report.survey import survey  # it needs torch

            report |= survey(program, data, explain_for, time_limit)
        report["title"] = title or _default_title(graph)
        report["subtitle"] = _subtitle(report, graph, data_file)
        stream.write(page(report["title"], report, _ASSETS))


def _graph_of(source: object) -> Graph:
    graph = source if isinstance(source, Graph) else getattr(source, "graph", None)
    if not isinstance(graph, Graph):
        raise InputError(f"A report is of a Program or a Graph, not of {type(source).__name__}.")
    return graph


def _default_title(graph: Graph) -> str:
    is_unnamed = graph.name == Graph().name
    return "Report" if is_unnamed else graph.name


def _subtitle(report: Record, graph: Graph, data_file: Path | None) -> str:
    """Return a line such as "10 samples of test.json · 5 concepts · 2 relations"."""
    notes = []
    if report["samples"]:
        samples = _counted(len(report["samples"]), "sample")
        notes.append(f"{samples} of {data_file.name}" if data_file else samples)
    if graph.concepts:
        notes.append(_counted(len(graph.concepts), "concept"))
    if graph.relations:
        notes.append(_counted(len(graph.relations), "relation"))
    if report.get("timedOut"):
        notes.append(f"time ran out to decode {_counted(report['timedOut'], 'sample')}, so labels may not be the best")
    if report.get("unexplained"):
        notes.append(f"time ran out to explain {_counted(report['unexplained'], 'unchanged label')}")
    return " · ".join(notes)


def _counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def _finite_only(figures: Record) -> Record:
    """Put None for NaN and infinity, which JSON lacks."""
    return {
        name: None if isinstance(value, float) and not isfinite(value) else value for name, value in figures.items()
    }
