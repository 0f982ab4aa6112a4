"""A program's properties as states, and its labels as conclusions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.graph import Property
from regr.rules.states import Column, Mask, States, names
from regr.rules.symbols import Symbol


def sensor_names(inputs: Sequence[Property], columns: Sequence[int]) -> list[str]:
    """Name each property's columns. A tuple has one for each argument, and those are numbered."""
    times = Counter(source.name for source in inputs)
    titles = [source.name if times[source.name] == 1 else f"{source.concept.name}.{source.name}" for source in inputs]
    pairs = zip(titles, columns, strict=True)
    return list(names([title + f".{place + 1}" * (count > 1) for title, count in pairs for place in range(count)]))


def as_states(sensors: Sequence[str], inputs: Sequence[Any]) -> States:
    """Make a sensor of each input, and of each place in a vector of numbers."""
    columns: dict[str, Column] = {}
    for sensor, column in zip(sensors, inputs, strict=True):
        if len(column) and _is_vector(column[0]):
            try:
                vectors = np.asarray(column).reshape(len(column), -1)
            except ValueError:
                raise InputError(f"The vectors of {sensor!r} differ in length. Pool them, or pad them.") from None
            columns |= {f"{sensor}_{place}": values for place, values in enumerate(vectors.T)}
        else:
            columns[sensor] = column
    return States.of_columns(columns, len(inputs[0]))


def _is_vector(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(part, int | float) for part in value)
    return getattr(value, "ndim", 0) > 0


def label_sets(holds: Mask, labels: Sequence[str]) -> list[Symbol]:
    """Return for each row the one label that holds, or else a tuple of those that do."""
    packed = np.ascontiguousarray(np.packbits(holds, axis=1))
    _, firsts, places = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    sets = [tuple(sorted(labels[column] for column in np.flatnonzero(row).tolist())) for row in holds[firsts]]
    conclusions = [each[0] if len(each) == 1 else each for each in sets]
    return [conclusions[place] for place in places.tolist()]


def labels_in(conclusion: Symbol) -> tuple[Any, ...]:
    return conclusion if isinstance(conclusion, tuple) else (conclusion,)
