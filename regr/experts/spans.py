"""Rows for the spans that systems marked in a document."""

from collections.abc import Mapping
from operator import itemgetter
from reprlib import repr as brief
from typing import Any

from regr.errors import InputError
from regr.experts.answers import read_spans
from regr.graph import Concept, Property
from regr.sensor import FunctionSensor, SplitSensor


def recorded_spans(span: Concept, text: Property, experts: Property) -> None:
    """Make a row of `span` for each stretch of the text that some system marked.

    The rows get "phrase", "bounds", "start", "end" and "answers", which has each system's labels for the row.

    Args:
        experts: a property of the whole that holds {name: [[start, end, label], ...]}.
    """
    span["marked"] = SplitSensor(_marked, text, experts)
    for place, name in enumerate(("phrase", "bounds", "answers")):
        span[name] = FunctionSensor(itemgetter(place), span["marked"])
    for place, name in enumerate(("start", "end")):
        span[name] = FunctionSensor(itemgetter(place), span["bounds"])


def _marked(text: str, experts: Any) -> list[tuple[str, tuple[int, int], dict[str, list[Any]]]]:
    if not isinstance(text, str) or not isinstance(experts, Mapping):
        raise InputError(
            f"Spans need a text and a dict of systems' spans by name, not {brief(text)}, {brief(experts)}."
        )
    answering = [name for name, spans in experts.items() if spans is not None]
    rows: dict[tuple[int, int], dict[str, list[Any]]] = {}
    for name in answering:
        try:
            spans = read_spans(text, experts[name], 1)
        except InputError as error:
            raise InputError(f"expert {name!r}: {error}.") from None
        for start, end, label in spans:
            rows.setdefault((start, end), {other: [] for other in answering})[name].append(label)
    return [(text[start:end], (start, end), answers) for (start, end), answers in sorted(rows.items())]
