"""Examples as arrays of codes, with their numbers cut into intervals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from regr.errors import InputError
from regr.rules.discretising import binned, cluster_cuts, entropy_cuts
from regr.rules.states import Column, Indices, States, actions_of, encode, numbers, refuse_unknown
from regr.rules.symbols import Symbol

Bins: TypeAlias = int | Mapping[str, int | Sequence[float]] | None
Cutting: TypeAlias = Literal["entropy", "kmeans"]

MOST_WHOLE_NUMBERS = 20  # a sensor with more different ones is taken to measure something


@dataclass
class Coded:
    """Examples, with each symbol replaced by its place in a sorted list.

    Attributes:
        values: places among each sensor's `symbols`, [sensors, examples].
        actions: places among the `conclusions`, [examples].
    """

    symbols: dict[str, list[Symbol]]
    values: Indices
    conclusions: list[Symbol]
    actions: Indices

    @property
    def sizes(self) -> Indices:
        return np.array([len(symbols) for symbols in self.symbols.values()], np.intp)


def coded(
    states: Any, actions: Any, sensors: Sequence[str] | None = None, bins: Bins = None, cutting: Cutting = "entropy"
) -> Coded:
    given = States(states, sensors)
    wanted, conclusions = encode(actions_of(actions, given))
    if conclusions[-1] is None:
        row = int((wanted == len(conclusions) - 1).argmax())
        raise InputError(f"The action of example {row} is missing. Give it one, or leave the example out.")
    if cutting not in ("entropy", "kmeans"):
        raise InputError(f"`cutting` is 'entropy' or 'kmeans', not {cutting!r}.")
    if isinstance(bins, Mapping):
        refuse_unknown(bins, given.sensors)
    elif bins is not None:
        require_whole("bins", bins, 2)
    symbols, values = {}, np.empty((len(given.sensors), len(given)), np.intp)
    for place, sensor in enumerate(given.sensors):
        column = given[sensor]
        choice = bins.get(sensor) if isinstance(bins, Mapping) else bins if bins and is_measure(column) else None
        if choice is None:
            values[place], symbols[sensor] = encode(column)
            continue
        measured = numbers(column, sensor)
        is_known = ~np.isnan(measured)
        if isinstance(choice, Iterable):
            cuts = np.unique(numbers(list(choice), sensor)).tolist()
        else:
            require_whole("bins", choice, 2)
            known = measured[is_known]
            cuts = cluster_cuts(known, choice) if cutting == "kmeans" else entropy_cuts(known, wanted[is_known], choice)
        values[place], symbols[sensor] = binned(measured, cuts)
    return Coded(symbols, values, conclusions, wanted)


def is_measure(column: Column) -> bool:
    """Whether the values are numbers that are better cut than taken one by one: fractions, or many whole ones."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        distinct = np.unique(column[~np.isnan(column)])
    else:
        symbols = [symbol for symbol in encode(column)[1] if symbol is not None]
        if not all(isinstance(symbol, int | float) for symbol in symbols):
            return False
        distinct = numbers(symbols, "")
    return len(distinct) > MOST_WHOLE_NUMBERS or (len(distinct) > 1 and bool((distinct != distinct.round()).any()))


def require_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
