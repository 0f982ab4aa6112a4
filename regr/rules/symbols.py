"""The values that rules speak of, and how they are spelled."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable
from dataclasses import dataclass
from math import inf, isnan, nextafter
from reprlib import repr as brief
from typing import Any, TypeAlias

import numpy as np

from regr.errors import InputError

Symbol: TypeAlias = Hashable

WORD = r"[^\W\d](?:[\w.+/]|-(?!>))*"
CONSTANTS: dict[str, Symbol] = {"missing": None, "true": True, "false": False, "inf": inf}
_is_word = re.compile(WORD).fullmatch


@dataclass(frozen=True, slots=True)
class Interval:
    """The numbers from `low` up to, but not including, `high`."""

    low: float = -inf
    high: float = inf

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"No number is at least {self.low} and below {self.high}.")

    def __contains__(self, number: float) -> bool:
        return self.low <= number < self.high or number == self.high == inf

    def about(self, sensor: str) -> str:
        """Return the condition, such as `2 <= x < 5`. An edge that was given as `> 2` reads so again."""
        (low, is_closed), (high, is_open) = _edge(self.low), _edge(self.high)
        if self.high == inf:
            return f"{sensor} {'>=' if is_closed else '>'} {low}"
        upper = f"{sensor} {'<' if is_open else '<='} {high}"
        return upper if self.low == -inf else f"{low} {'<=' if is_closed else '<'} {upper}"


def _edge(bound: float) -> tuple[str, bool]:
    exact, below = (spelled(float(number)).removesuffix(".0") for number in (bound, nextafter(bound, -inf)))
    return (below, False) if len(below) < len(exact) else (exact, True)


def is_pandas_gap(value: Any) -> bool:
    """Whether it is `pandas.NA` or `pandas.NaT`, without importing pandas."""
    return type(value).__name__ in ("NAType", "NaTType")


def plain(value: Any) -> Symbol:
    """Return a value as a symbol: NumPy's scalars become Python's, NaN becomes None and a list becomes a tuple."""
    if type(value) in (str, int):
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if (isinstance(value, float) and isnan(value)) or is_pandas_gap(value):
        return None
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if not isinstance(value, Hashable):
        raise InputError(f"{brief(value)} cannot be a symbol. Use text, a number, None or a tuple of those.")
    return value


def order(symbol: Symbol) -> tuple[Any, ...]:
    """Return a key that sorts symbols of any types, so that no result depends on the order of the examples."""
    if isinstance(symbol, str):
        return 1, symbol
    if isinstance(symbol, int | float):
        return 0, symbol
    if isinstance(symbol, Interval):
        return 2, symbol.low, symbol.high
    if isinstance(symbol, tuple):
        return 3, *map(order, symbol)
    return 4, repr(symbol)


def spelled(symbol: Symbol) -> str:
    """Return a symbol as the text form has it: in quotes, unless it is a number or a word with no other meaning."""
    if isinstance(symbol, str):
        if _is_word(symbol) and symbol.lower() not in (*CONSTANTS, "and"):
            return str.__str__(symbol)
        return json.dumps(symbol, ensure_ascii=not symbol.isprintable())
    if isinstance(symbol, tuple):
        return f"({', '.join(map(spelled, symbol))})"
    if symbol is None or isinstance(symbol, bool):
        return "missing" if symbol is None else str(symbol).lower()
    return int.__repr__(symbol) if isinstance(symbol, int) else repr(symbol)
