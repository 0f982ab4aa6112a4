"""States in whichever form a caller has them, as columns and as codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from reprlib import repr as brief
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regr.errors import InputError, suggestion
from regr.rules.symbols import Symbol, is_pandas_gap, order, plain

Indices: TypeAlias = NDArray[np.intp]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Column: TypeAlias = NDArray[Any] | Sequence[Any]
State: TypeAlias = Sequence[Any] | NDArray[Any] | Mapping[str, Any]


class States:
    """Rows, dicts, a 2-D array or a DataFrame. A column is made only when it is asked for.

    Args:
        sensors: the names that the columns have or must have. By default their own, or else s1, s2 and so on.
    """

    count: int
    sensors: tuple[str, ...]

    def __init__(self, data: Any, sensors: Sequence[str] | None = None) -> None:
        self._columns: dict[str, Column] = {}
        self._rows: Any = ()
        self._by_name = False
        own: list[Any] | None = None
        if isinstance(data, States):
            self.count, own = data.count, list(data.sensors)
            self._columns = {name: data[name] for name in own}
        elif hasattr(data, "iloc") and hasattr(data, "columns") and any(isinstance(c, str) for c in data.columns):
            self.count, own = len(data), list(map(str, data.columns))
            self._columns = {name: column_of(data.iloc[:, place]) for place, name in enumerate(own)}
        else:
            self._rows = _rows(data)
            self.count = len(self._rows)
            self._by_name = bool(self.count) and isinstance(self._rows[0], Mapping)
            if self._by_name:
                own = list({name: None for row in self._rows for name in row})
        if own is None:
            self.sensors = names(sensors, _width(self._rows, sensors))
            return
        self.sensors = names(own if sensors is None else sensors)
        refuse_unknown(names(own), self.sensors)
        if self._columns and (absent := [name for name in self.sensors if name not in self._columns]):
            raise InputError(f"The states have no column {absent[0]!r}.")

    @classmethod
    def of_columns(cls, columns: Mapping[str, Column], count: int) -> States:
        states = cls((), list(columns))
        states.count, states._columns = count, dict(columns)
        return states

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, sensor: str) -> Column:
        if sensor in self._columns:
            return self._columns[sensor]
        if self._by_name:
            return [row.get(sensor) for row in self._rows]
        place = self.sensors.index(sensor)
        if isinstance(self._rows, np.ndarray):
            return self._rows[:, place]
        return list(map(itemgetter(place), self._rows))

    def take(self, rows: Indices) -> States:
        return States.of_columns({sensor: take(self[sensor], rows) for sensor in self.sensors}, len(rows))

    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(self[sensor] for sensor in self.sensors), strict=True)) or [()] * self.count


def _rows(data: Any) -> Any:
    if hasattr(data, "__array__") and (array := np.asarray(data)).ndim == 2:
        return array
    if isinstance(data, str | Mapping) or not isinstance(data, Iterable):
        raise InputError(f"The states must be rows, a 2-D array or a DataFrame, not {brief(data)}.")
    rows = data if isinstance(data, list) else list(data)
    kinds = set(map(type, rows))
    if not all(issubclass(kind, Mapping) for kind in kinds):
        for kind in kinds:
            if issubclass(kind, str | bytes) or not issubclass(kind, Sequence | np.ndarray):
                example = next(row for row in rows if type(row) is kind)
                raise InputError(f"Each state must be a row of symbols, or each a dict. {brief(example)} is no row.")
    return rows


def _width(rows: Any, sensors: Sequence[str] | None) -> int:
    if isinstance(rows, np.ndarray):
        return int(rows.shape[1])
    if len(widths := set(map(len, rows))) > 1:
        odd = next(number for number, row in enumerate(rows) if len(row) != len(rows[0]))
        raise InputError(f"State {odd} has {len(rows[odd])} values, but state 0 has {len(rows[0])}.")
    return widths.pop() if widths else len(sensors or ())


def names(sensors: Iterable[str] | None, width: int | None = None) -> tuple[str, ...]:
    if sensors is None:
        return tuple(f"s{number + 1}" for number in range(width or 0))
    given = tuple(sensors)
    if isinstance(sensors, str) or not all(isinstance(name, str) for name in given) or len(set(given)) < len(given):
        raise InputError(f"Each sensor needs a name of its own, as text. These are {brief(sensors)}.")
    if width not in (None, len(given)):
        raise InputError(f"A state has {width} values, but there are {len(given)} sensors: {brief(given)}.")
    return given


def refuse_unknown(given: Iterable[str], sensors: Iterable[str]) -> None:
    known = set(sensors)
    for name in given:
        if name not in known:
            raise InputError(f"There is no sensor {name!r}.{suggestion(str(name), known)}")


def column_of(values: Any) -> Column:
    if hasattr(values, "iloc") and values.ndim == 1:
        is_native = isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "biuf"
        values = values.to_numpy() if is_native else values.astype(object).to_numpy(na_value=None)
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"There must be a value for each state, not {brief(values)}.")
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        return array.reshape(len(array)) if array.shape[1:] in ((), (1,)) else list(map(plain, array))
    return values if isinstance(values, list) else list(values)


def actions_of(actions: Any, states: States) -> Column:
    column = column_of(actions)
    if len(column) != len(states):
        raise InputError(f"There are {len(states)} states but {len(column)} actions.")
    if not len(states):
        raise InputError("There are no examples. At least one state with its action is needed.")
    return column


def take(column: Column, rows: Indices) -> Column:
    return column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows.tolist()]


def encode(column: Column) -> tuple[Indices, list[Symbol]]:
    """Return each value's place among the sorted symbols, and those symbols."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and len(column):
        column = np.ascontiguousarray(column)
        if column.dtype.kind == "i" and int(column.max()) - (low := int(column.min())) < len(column):
            shifted = np.subtract(column, low, dtype=np.intp)
            is_present = np.bincount(shifted) > 0
            places = shifted if is_present.all() else (np.cumsum(is_present) - 1)[shifted]
            return places, [low + offset for offset in np.flatnonzero(is_present).tolist()]
        values, places = np.unique(column, return_inverse=True)
        return places, list(map(plain, values.tolist()))
    listed = column.tolist() if isinstance(column, np.ndarray) else column
    try:
        symbol_of = {value: plain(value) for value in dict.fromkeys(listed)}
    except TypeError:
        return encode(list(map(plain, listed)))
    symbols = sorted(dict.fromkeys(symbol_of.values()), key=order)
    place_of = {symbol: place for place, symbol in enumerate(symbols)}
    codes = {value: place_of[symbol] for value, symbol in symbol_of.items()}
    return np.fromiter(map(codes.__getitem__, listed), np.intp, len(listed)), symbols


def numbers(column: Column, sensor: str) -> Floats:
    """Return the values of a numeric sensor, with NaN for a missing one. The infinities become the largest floats."""
    try:
        values = np.asarray(column, dtype=np.float64).reshape(len(column))
    except (TypeError, ValueError, OverflowError) as error:
        if any(map(is_pandas_gap, column)):
            return numbers([None if is_pandas_gap(value) else value for value in column], sensor)
        raise InputError(f"The sensor {sensor!r} takes numbers: {error}.") from None
    largest = np.finfo(np.float64).max
    return values.clip(-largest, largest)
