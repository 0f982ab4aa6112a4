"""Pictures for a notebook. Graphs and predictions reach them through `regr.drawable`."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, cast

from regr.graph import Graph
from regr.report.page import SAMPLE_ASSETS, page
from regr.report.picture import GRAPH_ASSETS, graph_record

if TYPE_CHECKING:
    from regr.program import Prediction

SECONDS_TO_EXPLAIN = 1.0
SECONDS_TO_REASON = 3.0  # a cell should not wait for the ontology's whole time limit


def draw(subject: object) -> str:
    """Return the HTML of a graph or of a prediction."""
    if isinstance(subject, Graph):
        return draw_graph(subject)
    return draw_prediction(cast("Prediction", subject))


def draw_graph(graph: Graph) -> str:
    record = graph_record(graph, min(SECONDS_TO_REASON, graph.ontology.time_limit))
    document = page("Concept graph", {"graph": record}, (*GRAPH_ASSETS, "notebook.js"))
    return _framed(document, repr(graph))


def draw_prediction(prediction: Prediction) -> str:
    from regr.report.samples import SampleRecorder  # it needs torch

    recorder = SampleRecorder(prediction.outcome.plan, prediction.outcome.targets, SECONDS_TO_EXPLAIN)
    recorder.add_prediction(prediction)
    document = page("Prediction", recorder.record(), (*SAMPLE_ASSETS, "notebook.js"))
    return _framed(document, str(prediction))


def _framed(document: str, text: str) -> str:
    """A frame keeps our styles and the notebook's apart. Viewers that strip frames are left with the text."""
    return (
        f'<div><pre>{escape(text)}</pre><iframe title="regr" style="border: 0; width: 100%; height: 24rem" '
        f'srcdoc="{escape(document)}"></iframe></div>'
    )
