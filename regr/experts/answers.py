"""Checking spans and labels, whether an expert or the gold gave them."""

from collections.abc import Hashable
from numbers import Real
from reprlib import repr as brief
from typing import Any

from regr.errors import InputError
from regr.experts.fingerprints import plain

Path = tuple[Any, ...]
"""An answer: a span's start and end if the process begins with spans, then a label for each step that gives one."""


def read_label(label: Any) -> Hashable:
    """Return a label as text, a number, a truth value or a tuple of those."""
    if isinstance(label, str | int) or (isinstance(label, float) and label == label):
        return label.item() if hasattr(label, "item") else label
    if isinstance(label, list | tuple):
        return tuple(map(read_label, label))
    if hasattr(label, "tolist"):
        return read_label(plain(label))
    raise InputError(f"{brief(label)} is no label. A label is text or a number, or False for none")


def read_spans(text: str, spans: Any, labels: int) -> list[Path]:
    """Return distinct spans of a text, each with this many labels."""
    form = f"[{', '.join(['start', 'end', *['label'] * labels])}]"
    spans = spans.tolist() if hasattr(spans, "tolist") else spans
    if not isinstance(spans, list | tuple | set | frozenset):
        raise InputError(f"{brief(spans)} is not a list of {form}")
    found = []
    for span in spans:
        if not isinstance(span, list | tuple) or len(span) != 2 + labels or not all(map(_is_whole, span[:2])):
            raise InputError(f"{brief(span)} is not {form} with whole numbers as offsets")
        if not 0 <= span[0] < span[1] <= len(text):
            raise InputError(
                f"{brief(span)} is no span of a text of {len(text)} characters. Offsets count characters from 0, and "
                "the end is exclusive"
            )
        if any(label is False for label in span[2:]):
            raise InputError(f"{brief(span)} has the label False. Leave out a span that has no label")
        found.append((int(span[0]), int(span[1]), *map(read_label, span[2:])))
    return list(dict.fromkeys(found))


def is_number(value: object) -> bool:
    return isinstance(value, Real)


def _is_whole(offset: Any) -> bool:
    return type(offset) is int or (isinstance(offset, Real) and not isinstance(offset, bool) and offset % 1 == 0)


def read_paths(answers: Any, labels: int) -> list[Path]:
    """Return answers of this many labels each. For one step, a bare label will do, and False is none."""
    if labels == 1 and not isinstance(answers, list):
        label = read_label(answers)
        return [] if label is False else [(label,)]
    if not isinstance(answers, list) or not all(isinstance(a, list | tuple) and len(a) == labels for a in answers):
        raise InputError(f"{brief(answers)} is not a list of answers, each a tuple with a label for each step")
    return [tuple(map(read_label, answer)) for answer in answers]
