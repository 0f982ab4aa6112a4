"""Rows for the spans of a text: those that systems marked, or all short ones."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from reprlib import repr as brief
from typing import Any, Self

from regr.errors import DeclarationError, InputError
from regr.experts.answers import read_spans
from regr.experts.words import WORD
from regr.graph import Concept, Property
from regr.sensor import FunctionSensor, SplitSensor


class _Mention(str):
    """A phrase that knows its place. It is text, so that a prediction shows it as such."""

    bounds: tuple[int, int]
    answers: dict[str, list[Any]]

    @classmethod
    def of(cls, text: str, start: int, end: int) -> Self:
        mention = cls(text[start:end])
        mention.bounds = start, end
        return mention


def recorded_spans(span: Concept, text: Property, experts: Property) -> None:
    """Make a row of `span` for each stretch of the text that some system marked.

    The rows get "phrase", "bounds", "start", "end" and "answers", which has each system's labels for the row.

    Args:
        experts: a property of the whole that holds {name: [[start, end, label], ...]}.
    """
    _make_rows(span, _marked, text, experts)
    span["answers"] = FunctionSensor(attrgetter("answers"), span["mention"])


def word_spans(span: Concept, text: Property, longest: int) -> None:
    """Make a row of `span` for each run of up to `longest` words, with "phrase", "bounds", "start" and "end"."""
    if not isinstance(longest, int) or longest < 1:
        raise DeclarationError(f"longest is a number of words, 1 or more, not {longest!r}.")
    _make_rows(span, partial(_runs, longest), text)


def _make_rows(span: Concept, split: Callable[..., list[_Mention]], *inputs: Property) -> None:
    span["mention"] = SplitSensor(split, *inputs)
    span["phrase"] = FunctionSensor(str, span["mention"])
    span["bounds"] = FunctionSensor(attrgetter("bounds"), span["mention"])
    span["start"], span["end"] = FunctionSensor(min, span["bounds"]), FunctionSensor(max, span["bounds"])


def _runs(longest: int, text: str) -> list[_Mention]:
    words = list(WORD.finditer(text))
    return [
        _Mention.of(text, word.start(), last.end()) for k, word in enumerate(words) for last in words[k : k + longest]
    ]


def _marked(text: str, experts: Any) -> list[_Mention]:
    if not isinstance(text, str) or not isinstance(experts, Mapping):
        raise InputError(
            f"Spans need a text and a dict of systems' spans by name, not {brief(text)}, {brief(experts)}."
        )
    answering = [name for name, spans in experts.items() if spans is not None]
    rows: dict[tuple[int, int], _Mention] = {}
    for name in answering:
        try:
            spans = read_spans(text, experts[name], 1)
        except InputError as error:
            raise InputError(f"expert {name!r}: {error}.") from None
        for start, end, label in spans:
            if (start, end) not in rows:
                rows[start, end] = _Mention.of(text, start, end)
                rows[start, end].answers = {other: [] for other in answering}
            rows[start, end].answers[name].append(label)
    return [rows[bounds] for bounds in sorted(rows)]
