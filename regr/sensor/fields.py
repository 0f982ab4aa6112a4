"""Matching a field of the samples to the rows of a kind."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from numbers import Integral
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

import numpy as np

from regr.errors import InputError, suggestion
from regr.sensor.columns import is_sequence
from regr.sensor.rows import Indices, Kind

if TYPE_CHECKING:
    from regr.sensor.batch import Batch


def field_by_sample(batch: Batch, key: str, needed_by: object = None) -> list[Any]:
    """Return each sample's value. An absent one is None, unless something needs it."""
    if needed_by is not None:
        for place, sample in enumerate(batch.samples):
            if key not in sample:
                hint = suggestion(str(key), map(str, sample)) or f" It has {brief(list(sample))}."
                raise InputError(f"{batch.name(place)} has no {key!r}, which is read for {needed_by}.{hint}")
    return [sample.get(key) for sample in batch.samples]


def field_by_row(batch: Batch, kind: Kind, key: str, values: list[Any]) -> list[Any]:
    """Unnest each sample's value into one for each row. None stands for all the rows below it."""
    # Listed tuples are numbered through the sample, whatever holds them.
    levels = [kind] if kind.arguments else list(reversed(kind.lineage[:-1]))
    whole = batch.plan.root
    for level in levels:
        flat: list[Any] = []
        counts = np.diff(batch.bounds(level)) if level.arguments else batch.rows(level).counts
        for row, (value, count) in enumerate(zip(values, counts.tolist(), strict=True)):
            if value is None:
                value = repeat(None, count)
            elif not is_sequence(value):
                raise not_a_list(batch.name(row, whole), key, value, level)
            elif len(value) != count:
                raise InputError(
                    f"{key!r} needs an item for each {level}, but {batch.name(row, whole)} has {len(value)} items and "
                    f"{count} {level} rows."
                )
            flat.extend(value)
        values, whole = flat, level
    return values


def not_a_list(where: str, key: str, value: object, kind: Kind) -> InputError:
    return InputError(f"{key!r} must be a list, with an item for each {kind}, but {where} has {brief(value)}.")


def argument_rows(batch: Batch, kind: Kind, key: str, entries: Sequence[tuple[int, Any]]) -> Indices:
    """Turn (sample, row numbers within it) into rows of the batch, [entries, arity]."""
    bounds = [batch.bounds(argument).tolist() for argument in kind.arguments]
    found = []
    for place, numbers in entries:
        sizes = [starts[place + 1] - starts[place] for starts in bounds]
        fits = is_sequence(numbers) and len(numbers) == len(sizes)
        if not fits or not all(
            isinstance(n, Integral) and 0 <= int(n) < m for n, m in zip(numbers, sizes, strict=True)
        ):
            counts = ", ".join(f"{size} {argument}" for size, argument in zip(sizes, kind.arguments, strict=True))
            raise InputError(
                f"{key!r} of {batch.name(place)} lists {brief(numbers)}, but a {kind} is {len(sizes)} row numbers, "
                f"counted from 0, among ({counts}) rows."
            )
        found.append([starts[place] + number for starts, number in zip(bounds, numbers, strict=True)])
    return np.array(found, dtype=np.int64).reshape(len(entries), len(bounds))


def find_tuples(batch: Batch, kind: Kind, key: str, entries: Sequence[tuple[int, Any]]) -> Indices:
    """Return the candidate that each (sample, row numbers within it) is, or -1."""
    wanted, candidates = argument_rows(batch, kind, key, entries), batch.rows(kind).arguments
    if not len(wanted) or not len(candidates):
        return np.full(len(wanted), -1)
    sizes = [len(batch.rows(argument)) for argument in kind.arguments]
    keys, codes = (np.ravel_multi_index(tuple(rows.T), sizes) for rows in (wanted, candidates))
    order = np.argsort(codes, kind="stable")  # linear on the sorted codes that most candidates have
    nearest = order[np.searchsorted(codes, keys, sorter=order).clip(max=len(codes) - 1)]
    return np.where(codes[nearest] == keys, nearest, -1)
