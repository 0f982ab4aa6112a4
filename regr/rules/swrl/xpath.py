"""The XPath functions that SWRL's built-ins refer to, where Python's own behave otherwise.

Regular expressions are Python's. A function raises TypeError for a value of the wrong type.
"""

import math
import re
from datetime import datetime, time
from typing import Any

from regr.graph.expressions import Value
from regr.rdf.regex import compile_pattern
from regr.rules.swrl.values import show

_IN_REPLACEMENT = re.compile(r"\\(?P<escaped>[\\$])|\$(?P<group>\d)")


def text_of(value: Any) -> str:
    """Return a string, or the text of a literal with a language."""
    if isinstance(value, Value):
        return value.text
    if not isinstance(value, str):
        raise TypeError
    return value


def concat(*values: Any) -> str:
    """Join values of any type as text. A whole number has no ".0", and a time is spelt as in XML Schema."""
    texts = []
    for value in values:
        if isinstance(value, str | Value):
            texts.append(text_of(value))
        elif isinstance(value, datetime | time):
            texts.append(value.isoformat().replace("+00:00", "Z"))
        else:
            texts.append(show(value).removesuffix(".0"))
    return "".join(texts)


def round_half_up(number: float) -> int:
    below = math.floor(number)
    return below + 1 if number - below >= 0.5 else below


def integer_divide(dividend: float, divisor: float) -> int:
    """Round towards zero, where Python rounds down."""
    magnitude = int(abs(dividend) // abs(divisor))
    have_same_sign = (dividend < 0) == (divisor < 0)
    return magnitude if have_same_sign else -magnitude


def remainder(dividend: float, divisor: float) -> float:
    """Take the sign of the dividend, where Python takes the divisor's."""
    magnitude = abs(dividend) % abs(divisor)
    return -magnitude if dividend < 0 else magnitude


def power(base: float, exponent: float) -> float:
    approximate = math.pow(base, exponent)  # overflows at once where the exact power would fill the memory
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        exact: int = base**exponent
        return exact
    return approximate


def substring(text: Any, start: float, length: float | None = None) -> str:
    """Positions count from 1. Those before the text count towards the length."""
    first = round_half_up(start) - 1
    end = None if length is None else max(first + round_half_up(length), 0)
    return text_of(text)[max(first, 0) : end]


def substring_before(text: str, mark: str) -> str:
    position = text.find(mark)
    return text[:position] if position >= 0 else ""


def substring_after(text: str, mark: str) -> str:
    if not mark:
        return text
    _, _, after = text.partition(mark)
    return after


def translate(text: str, old: str, new: str) -> str:
    """Replace each character of `old` by the one at its place in `new`, or drop it if `new` is too short."""
    replacements: dict[int, str] = {}
    for place, character in enumerate(old):
        replacements.setdefault(ord(character), new[place : place + 1])
    return text.translate(replacements)


def matches(text: str, pattern: str, flags: str = "") -> bool:
    return compile_pattern(pattern, flags).search(text) is not None


def replace(text: str, pattern: str, replacement: str, flags: str = "") -> str:
    """Replace each match. In the replacement `$1` is a group, and a group that the pattern lacks is empty."""

    def replacement_for(match: re.Match[str]) -> str:
        groups = dict(enumerate([match[0], *match.groups("")]))

        def expand(mark: re.Match[str]) -> str:
            if mark["escaped"]:
                return mark["escaped"]
            return groups.get(int(mark["group"]), "")

        return _IN_REPLACEMENT.sub(expand, replacement)

    return compile_pattern(pattern, flags).sub(replacement_for, text)


def tokenize(text: str, pattern: str, flags: str = "") -> list[str]:
    separator = compile_pattern(pattern, flags)
    if not text:
        return []
    return separator.split(text)[:: separator.groups + 1]  # Python puts the separator's groups between the parts
