"""Spans: rows that each cover a stretch of a text, such as the candidates for named entities."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Self

from regr.errors import DeclarationError
from regr.graph import Concept, Property
from regr.sensor.readers import FunctionSensor, SplitSensor

WORD = re.compile(r"\w+|[^\w\s]+")

bounds_of = attrgetter("bounds")  # named, so that a saved model can refer to it


class Mention(str):
    """A phrase that knows its place. It is text, so that a prediction shows it as such."""

    bounds: tuple[int, int]

    @classmethod
    def of(cls, text: str | Sequence[str], start: int, end: int) -> Self:
        """Return the characters of a text, or the words of a list, from `start` up to `end`."""
        covered = text[start:end]
        mention = cls(covered if isinstance(covered, str) else " ".join(covered))
        mention.bounds = (start, end)
        return mention


def is_token(value: object) -> bool:
    """Whether it is text that, with the rows beside it, spells out their whole. Mentions overlap and leave gaps."""
    return isinstance(value, str) and not isinstance(value, Mention)


def word_spans(span: Concept, text: Property, longest: int) -> None:
    """Make a row for each run of words, with the properties "phrase", "bounds", "start" and "end".

    Args:
        span: the concept that gets the rows.
        text: a whole's text, in which the bounds count characters; or its tokens, which they then count.
        longest: the most words in a run.
    """
    if not isinstance(longest, int) or longest < 1:
        raise DeclarationError(f"longest is a number of words, 1 or more, not {longest!r}.")
    mention_rows(span, partial(runs_of_words, longest), text)


def mention_rows(span: Concept, split: Callable[..., Sequence[Mention]], *inputs: Property) -> None:
    """Make a row of `span` for each mention that `split` finds in a whole's inputs."""
    span["mention"] = SplitSensor(split, *inputs)
    span["phrase"] = FunctionSensor(str, span["mention"])
    span["bounds"] = FunctionSensor(bounds_of, span["mention"])
    span["start"] = FunctionSensor(min, span["bounds"])
    span["end"] = FunctionSensor(max, span["bounds"])


def runs_of_words(longest: int, text: str | Sequence[str]) -> list[Mention]:
    """Return every run of 1 to `longest` neighbouring words, by its start and then by its length."""
    if isinstance(text, str):
        word_bounds = [word.span() for word in WORD.finditer(text)]
    else:
        word_bounds = [(place, place + 1) for place in range(len(text))]
    mentions = []
    for first, (start, _) in enumerate(word_bounds):
        for _, end in word_bounds[first : first + longest]:
            mentions.append(Mention.of(text, start, end))
    return mentions
