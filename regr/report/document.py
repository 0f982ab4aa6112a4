"""The report: one HTML file that needs no network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regr.data.files import refuse_overwriting, text_output
from regr.errors import InputError
from regr.graph import Concept, Graph
from regr.report.concepts import graph_record
from regr.report.page import GRAPH_ASSETS, SAMPLE_ASSETS, Record, page

if TYPE_CHECKING:
    from regr.program import Program

SECONDS_TO_EXPLAIN = 30.0
_ASSETS = (*GRAPH_ASSETS, *SAMPLE_ASSETS, "report.css", "curves.js", "overview.js", "browser.js", "report.js")


def write_report(
    source: Program | Graph | Concept,
    data: str | PathLike[str] | Iterable[Mapping[str, Any]] | None = None,
    *,
    output: str | PathLike[str],
    title: str | None = None,
    explain_for: float = SECONDS_TO_EXPLAIN,
) -> None:
    """Write a program's graph and learning curves, and with `data` its scores and its explained predictions.

    Args:
        source: a program; or a graph, or any concept in it, for the picture alone.
        data: a file in the program's format, or any iterable of dicts. It needs no gold labels.
        output: the HTML file. It appears whole or not at all.
        explain_for: the seconds to spend on explanations. After that, only what inference changed is explained.
    """
    output, file = Path(output), Path(data) if isinstance(data, str | PathLike) else None
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so its name must end in .html, unlike {output}.")
    if not explain_for >= 0:
        raise InputError(f"The time for explanations is a number of seconds, not {explain_for}.")
    refuse_overwriting(output, [file], "The report")
    graph = source if isinstance(source, Graph) else getattr(source, "graph", None)
    if not isinstance(graph, Graph):
        raise InputError(f"A report is of a Program or a Graph, not of {type(source).__name__}.")
    if data is not None and isinstance(source, Graph | Concept):
        raise InputError("A graph alone predicts nothing. Give a Program for a report on data.")

    report: Record = {"graph": graph_record(graph), "history": [], "columns": [], "axioms": [], "samples": []}
    sizes = {"concept": len(graph.concepts), "relation": len(graph.relations)}
    notes = [_counted(size, noun) for noun, size in sizes.items() if size]
    with text_output(output) as stream:  # first, so that a folder that cannot be written to fails at once
        if not isinstance(source, Graph | Concept):
            report["history"] = [_finite(asdict(epoch)) for epoch in source.history]
            if data is not None:
                from regr.report.survey import survey  # it needs torch

                report |= survey(source, data, explain_for)
                notes.insert(0, _counted(len(report["samples"]), "sample") + (f" of {file.name}" if file else ""))
                if report["unexplained"]:
                    notes.append(f"time ran out to explain {_counted(report['unexplained'], 'unchanged label')}")
        title = title or (graph.name if graph.name != Graph().name else "Report")
        stream.write(page(title, report | {"title": title, "subtitle": " · ".join(notes)}, _ASSETS))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _finite(values: Record) -> Record:
    return {name: value if value is None or isfinite(value) else None for name, value in values.items()}
