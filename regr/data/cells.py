"""What the text of one cell means: nothing, a number, a list of values, or the names of labels.

The patterns here are written so that both Python and Arrow can match them.
"""

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

MINUS = "\N{MINUS SIGN}"  # what typesetting programs and some locales write in place of "-"
MISSING = r"(?i)^(|\?|na|n/a|nan|null)$"
NUMBER = rf"(?i)^[-+{MINUS}]?((\d+([.,]\d*)?|[.,]\d+)(e[-+{MINUS}]?\d+)?|inf|infinity)$"

_MISSING = re.compile(MISSING)
_NUMBER = re.compile(NUMBER, re.ASCII)
_BETWEEN_NAMES = re.compile(r"[|;,@]")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that its value is unknown."""
    return _MISSING.match(cell) is not None


def as_number(cell: str) -> float | None:
    """Return the number in a cell, with a decimal point or comma and either minus sign, or None if it is none."""
    if not _NUMBER.match(cell):
        return None
    return float(cell.replace(",", ".").replace(MINUS, "-"))


def as_list(cell: str) -> list[Any] | None:
    """Return the list in a cell, as JSON has it or as pandas writes it, or None if it is none."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    has_text = "'" in cell or '"' in cell
    if not has_text:
        cell = cell.replace(MINUS, "-")
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell)
            if isinstance(value, list):
                return value
    return None


def names_in(cells: Sequence[str], is_name: Callable[[str], bool]) -> dict[str, list[str] | None]:
    """Return the names that each distinct cell lists, or None where they are unknown.

    An empty cell lists none, unless the column writes its lists in brackets, and so has another way to say that.

    Args:
        is_name: whether a text is one known name, which is then not split at its commas or taken for missing.
    """
    names = {cell: _names_of(cell, is_name) for cell in dict.fromkeys(cells)}
    if any(cell.startswith("[") for cell in names):
        names[""] = None
    return names


def can_be_joined(name: object) -> bool:
    """Whether a name reads back from a cell such as "dog|tame"."""
    return isinstance(name, str) and not _BETWEEN_NAMES.search(name) and not name.startswith("[")


def joined_labels(cells: Iterable[Any]) -> list[Any] | None:
    """Return the labels of one row's cells, each a name, a list of names or None, as one list. None if all are."""
    known = [cell for cell in cells if cell is not None]
    if not known:
        return None
    labels = []
    for cell in known:
        labels += cell if isinstance(cell, list) else [cell]
    return labels


def _names_of(cell: str, is_name: Callable[[str], bool]) -> list[str] | None:
    """Return the names in one cell, which is one name, a list in brackets or such as "dog|tame". None is unknown."""
    if not cell:
        return []
    if is_name(cell):
        return [cell]
    if is_missing(cell):
        return None
    items = as_list(cell)
    if items is None:
        items = _BETWEEN_NAMES.split(cell)
    names = [str(item).strip() for item in items]
    return [name for name in names if name]
