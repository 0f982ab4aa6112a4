"""Cells that hold no value, or a list: of label names, or of any values."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

MISSING = r"(?i)^(|\?|na|n/a|nan|null)$"
_BETWEEN_NAMES = re.compile(r"[|;,@]")
_UNKNOWN = re.compile(MISSING)


def as_list(cell: str) -> list[Any] | None:
    """Read a list as JSON has it, or as pandas writes it."""
    for parse in (json.loads, ast.literal_eval) if cell.startswith("[") and cell.endswith("]") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(cell), list):
                return value
    return None


def names_in(cells: Sequence[str], is_name: Callable[[str], bool]) -> dict[str, list[str] | None]:
    """Return the names that each distinct cell lists, or None where they are unknown.

    An empty cell lists none, unless the column writes its lists in brackets, and so has another way to say that.
    """
    found: dict[str, list[str] | None] = {}
    for cell in dict.fromkeys(cells):
        if cell and is_name(cell):
            found[cell] = [cell]
        elif cell and _UNKNOWN.match(cell):
            found[cell] = None
        else:
            items = as_list(cell)
            names = (str(item).strip() for item in (_BETWEEN_NAMES.split(cell) if items is None else items))
            found[cell] = [name for name in names if name]
    return found | {"": None} if any(cell.startswith("[") for cell in found) else found


def joined_names(names: Any) -> Any:
    """Return a list of names as "dog|tame", if that reads back as the same list."""
    is_plain = isinstance(names, list) and all(isinstance(n, str) and not _BETWEEN_NAMES.search(n) for n in names)
    return "|".join(names) if is_plain else names
