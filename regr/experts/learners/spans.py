"""Rows for the spans that systems marked in a text."""

from collections.abc import Mapping
from operator import attrgetter
from reprlib import repr as brief
from typing import Any

from regr.errors import InputError
from regr.experts.answers import read_spans
from regr.graph import Concept, Property
from regr.sensor import FunctionSensor
from regr.sensor.spans import Mention, mention_rows

answers_of = attrgetter("answers")  # named, so that a saved model can refer to it


class _MarkedSpan(Mention):
    """A stretch of text, with each system's labels for it. A system that did not mark it has an empty list."""

    answers: dict[str, list[Any]]


def recorded_spans(span: Concept, text: Property, experts: Property) -> None:
    """Make a row of `span` for each stretch of the text that some system marked.

    The rows get "phrase", "bounds", "start", "end" and "answers", which has each system's labels for the row.

    Args:
        span: the concept whose rows are made.
        text: a property of the whole that holds its text.
        experts: a property of the whole that holds {name: [[start, end, label], ...]}.
    """
    mention_rows(span, marked_spans, text, experts)
    span["answers"] = FunctionSensor(answers_of, span["mention"])


def marked_spans(text: str, experts: Any) -> list[_MarkedSpan]:
    """Return the spans in the order of the text. A system whose list is None abstains on them all."""
    if not isinstance(text, str) or not isinstance(experts, Mapping):
        raise InputError(
            f"Spans need a text and a dict of systems' spans by name, not {brief(text)}, {brief(experts)}."
        )
    answering = [name for name, spans in experts.items() if spans is not None]
    rows: dict[tuple[int, int], _MarkedSpan] = {}
    for name in answering:
        try:
            spans = read_spans(text, experts[name], 1)
        except InputError as error:
            raise InputError(f"expert {name!r}: {error}.") from None
        for start, end, label in spans:
            if (start, end) not in rows:
                rows[start, end] = _MarkedSpan.of(text, start, end)
                rows[start, end].answers = {other: [] for other in answering}
            rows[start, end].answers[name].append(label)
    return [rows[bounds] for bounds in sorted(rows)]
