"""A pandas DataFrame as samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regr.data.cells import joined_labels
from regr.data.keys import Keys
from regr.errors import InputError, suggestion


def frame_samples(frame: Any, vectors: Mapping[str, Sequence[str]], keys: Keys) -> list[dict[str, Any]]:
    """Return a sample for each row. What pandas marks as missing becomes None, or NaN within a vector.

    Args:
        frame: a DataFrame, or a Series of samples.
        vectors: the keys to make by putting columns side by side, each with its columns.
        keys: what the program reads. The columns under a key of labels make one list of them.
    """
    if frame.ndim != 2:
        return list(frame)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()]
        raise InputError(f"The DataFrame has several columns {repeated[0]!r}.")

    with_none = frame.astype(object).where(frame.notna(), None)
    samples: list[dict[str, Any]] = with_none.to_dict("records")
    for key, columns in vectors.items():
        if key in frame:
            continue
        if key in keys.named:
            for sample in samples:
                sample[key] = joined_labels([sample.pop(column, None) for column in columns])
            continue
        table = np.column_stack([_numbers(frame, column, key, keys.vector_type) for column in columns])
        for sample, vector in zip(samples, table, strict=True):
            sample[key] = vector
    return samples


def _numbers(frame: Any, column: str, key: str, dtype: str) -> Any:
    if column not in frame:
        hint = suggestion(column, map(str, frame.columns))
        raise InputError(f"The DataFrame has no column {column!r}, which is a part of {key!r}.{hint}")
    try:
        return frame[column].to_numpy(dtype, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column!r} is a part of {key!r}, so it must hold numbers: {error}.") from None
