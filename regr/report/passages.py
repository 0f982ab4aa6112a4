"""A sample as the reader sees it: its words, where its rows lie among them, and its other inputs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate, pairwise
from numbers import Integral
from typing import Any, TypeAlias

from regr.program.layout import Layout, shown
from regr.sensor.batch import Batch
from regr.sensor.columns import is_sequence
from regr.sensor.readers import ReaderSensor
from regr.sensor.rows import Kind
from regr.sensor.spans import Mention, is_token

Thing: TypeAlias = tuple[str] | tuple[str, int, int]  # a row's text, and its first and last word if it has a place

MOST_FIELDS = 12
LONGEST_FIELD = 1000
LONGEST_NAME = 60
FIRST_ITEMS = 3


class Passages:
    """The texts of one batch.

    Attributes:
        keys: the fields that may be shown. A report is passed around, so it holds none that the program does not read.
        tokens: the finest kind of part whose rows are text, if there is one.
        spans: the kinds whose rows are (start, end), or hold such a pair, with each row's pair.
    """

    def __init__(self, batch: Batch, outcome: Layout) -> None:
        plan = batch.plan
        self.batch, self.outcome = batch, outcome
        readers = (node.sensor for node in plan.nodes if not node.is_label)
        self.keys = {"id", *(sensor.key for sensor in readers if isinstance(sensor, ReaderSensor))}
        self.parts = Layout(batch, [kind for kind in plan.makers if not kind.arguments and plan.is_fixed(kind)])
        textual = (kind for kind, texts in self.parts.texts.items() if all(map(is_token, texts)))
        filled = (kind for kind in textual if self.parts.texts[kind])
        self.tokens = max(filled, key=lambda kind: (len(kind.lineage), len(self.parts.texts[kind])), default=None)
        bounds = {kind: texts for kind, texts in outcome.texts.items() if kind is not self.tokens}
        self.spans = {kind: list(map(_bounds, texts)) for kind, texts in bounds.items() if all(map(_bounds, texts))}


class Passage:
    """One sample's text.

    Attributes:
        words: each with the space that follows it.
    """

    def __init__(self, passages: Passages, place: int) -> None:
        self._passages, self._place, self._sample = passages, place, passages.batch.samples[place]
        self.words: list[str] = []
        self._first_token, self._starts = 0, list[int]()  # where each token's words start
        self._cuts: list[int] = []  # where each word starts, if spans count characters
        spans = [(k, own) for k, bounds in passages.spans.items() for own in bounds[passages.outcome.span(k, place)]]
        reach = max((own[1] for _, own in spans if own), default=0)
        if passages.tokens:
            span = passages.parts.span(passages.tokens, place)
            pieces = [token.split() or [""] for token in passages.parts.texts[passages.tokens][span]]
            self.words = [f"{word} " for piece in pieces for word in piece]
            self._first_token, self._starts = span.start, [0, *accumulate(map(len, pieces))]
        if passages.spans and (not passages.tokens or reach >= len(self._starts)):
            text = max((value for value in self._visible().values() if isinstance(value, str)), key=len, default="")
            if reach <= len(text):
                self._cut(text, [own for _, own in spans if own])

    def thing(self, kind: Kind, row: int) -> Thing:
        """Return a part by its row in the batch."""
        passages = self._passages
        value, tokens = passages.outcome.texts[kind][row], passages.tokens
        if kind in passages.spans:
            return self.span(kind, passages.spans[kind][row], int(passages.outcome.rows[kind].wholes[row]))
        if tokens and not self._cuts and kind in tokens.lineage:
            start, end = (row, row + 1) if kind is tokens else passages.batch.bounds(tokens, kind)[row : row + 2]
            if start < end:
                return self._located(*(self._starts[token - self._first_token] for token in (start, end)))
        if is_sequence(value) and not all(isinstance(item, str) for item in value):  # its first numbers say nothing
            return (f"{kind} {row - passages.outcome.span(kind, self._place).start}",)
        return (_brief(value, LONGEST_NAME),)

    def span(self, kind: Kind, value: Any, whole: int | None = None) -> Thing:
        """Return a part by its value. One that is (start, end) counts the tokens of its whole, or else characters."""
        tokens = self._passages.tokens
        start, end = _bounds(value) or (0, 0)
        if self._cuts and start < end <= self._cuts[-1] and len(kind.lineage) == 2:
            return self._located(bisect_right(self._cuts, start) - 1, bisect_left(self._cuts, end))
        if tokens and not self._cuts and tokens.whole is kind.whole and (whole is not None or len(kind.lineage) == 2):
            skip = 0 if whole is None else int(self._passages.parts.rows[tokens].bounds[whole]) - self._first_token
            if start < end < len(self._starts) - skip:
                return self._located(self._starts[skip + start], self._starts[skip + end])
        return (_brief(value, LONGEST_NAME),)

    def fields(self) -> tuple[list[tuple[str, str]], int]:
        """Return the first of the id and the inputs, and how many more there are. A text is not repeated."""
        fields = list(self._visible().items())
        if self.words:
            text = "".join("".join(self.words).split())
            scalars = ((key, value) for key, value in fields if type(value) in (str, int, float))
            fields = [(key, value) for key, value in scalars if "".join(str(value).split()) != text]
        if len(fields) > MOST_FIELDS:
            fields.sort(key=lambda field: not isinstance(field[1], str))  # names and texts say more than numbers
        first = fields[:MOST_FIELDS]
        return [(str(key), _brief(value, LONGEST_FIELD)) for key, value in first], len(fields) - len(first)

    def _visible(self) -> dict[str, Any]:
        return {key: value for key, value in self._sample.items() if key in self._passages.keys}

    def _cut(self, text: str, spans: list[tuple[int, int]]) -> None:
        ends = (end for _, end in spans if not text[end : end + 1].isspace())
        after_spaces = (space.end() for space in re.finditer(r"\s+", text))
        self._cuts = sorted({0, len(text), *after_spaces, *ends, *(start for start, _ in spans)})
        self.words = [re.sub(r"\s+", " ", text[start:end]) for start, end in pairwise(self._cuts)]

    def _located(self, start: int, end: int) -> Thing:
        return _brief("".join(self.words[start:end]).strip(), LONGEST_NAME), start, end - 1


def _bounds(value: Any) -> tuple[int, int] | None:
    if isinstance(value, Mention):
        return value.bounds
    if not isinstance(value, tuple | list):
        return None
    if len(value) == 2 and all(isinstance(end, Integral) for end in value):
        return (int(value[0]), int(value[1])) if 0 <= value[0] < value[1] else None
    return next(filter(None, map(_bounds, value)), None) if value and isinstance(value[0], str) else None


def _brief(value: Any, longest: int) -> str:
    text = value_text(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def value_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, float):
        return f"{value:.6g}"
    if not is_sequence(value):
        return "" if value is None else shown(value) if isinstance(value, Mapping) else str(value)
    if all(isinstance(item, str) for item in value):
        return " ".join(value)
    rest = f", … ({len(value)})" if len(value) > FIRST_ITEMS else ""
    return f"[{', '.join(map(value_text, value[:FIRST_ITEMS]))}{rest}]"
