"""What is written in place of a value whose type JSON lacks."""

from typing import Any


def json_form(value: Any) -> Any:
    """Return an array or a set as a list, and any other value, such as a date, as text."""
    if hasattr(value, "tolist"):
        return array_as_list(value)
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def array_as_list(array: Any) -> Any:
    """Return an array or a tensor as JSON can hold it."""
    return array.tolist()
