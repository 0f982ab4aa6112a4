"""Spans: rows that each cover a stretch of a text."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Self

from regr.errors import DeclarationError
from regr.graph import Concept, Property
from regr.sensor.readers import FunctionSensor, SplitSensor

WORD = re.compile(r"\w+|[^\w\s]+")


class Mention(str):
    """A phrase that knows its place. It is text, so that a prediction shows it as such."""

    bounds: tuple[int, int]

    @classmethod
    def of(cls, text: str | Sequence[str], start: int, end: int) -> Self:
        mention = cls(text[start:end] if isinstance(text, str) else " ".join(text[start:end]))
        mention.bounds = start, end
        return mention


def is_token(value: object) -> bool:
    """Whether it is text that, with the rows beside it, spells out their whole. Mentions overlap and leave gaps."""
    return isinstance(value, str) and not isinstance(value, Mention)


def word_spans(span: Concept, text: Property, longest: int) -> None:
    """Make a row of `span` for each run of up to `longest` words, with "phrase", "bounds", "start" and "end".

    Args:
        text: a whole's text, in which the bounds count characters; or its tokens, which they then count.
    """
    if not isinstance(longest, int) or longest < 1:
        raise DeclarationError(f"longest is a number of words, 1 or more, not {longest!r}.")
    mention_rows(span, partial(_runs, longest), text)


def mention_rows(span: Concept, split: Callable[..., Sequence[Mention]], *inputs: Property) -> None:
    span["mention"] = SplitSensor(split, *inputs)
    span["phrase"] = FunctionSensor(str, span["mention"])
    span["bounds"] = FunctionSensor(attrgetter("bounds"), span["mention"])
    span["start"], span["end"] = FunctionSensor(min, span["bounds"]), FunctionSensor(max, span["bounds"])


def _runs(longest: int, text: str | Sequence[str]) -> list[Mention]:
    is_text = isinstance(text, str)
    words = [word.span() for word in WORD.finditer(str(text))] if is_text else [(k, k + 1) for k in range(len(text))]
    return [Mention.of(text, start, end) for k, (start, _) in enumerate(words) for _, end in words[k : k + longest]]
