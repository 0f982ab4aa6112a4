"""Folders outside a model that its parts read, such as that of a language model.

A path would tell of the trainer's machine, and would not hold on another. So a blueprint has only a folder's *last
name*, and whoever loads the model says where that folder is now, by allowing it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from regr.program.errors import ModelError
from regr.storage.arguments import Access

UNKNOWN_PLACE = ".../"  # stands before the last name of a folder that nobody has allowed


@dataclass(frozen=True)
class OutsideFolder:
    """An argument that is the path of such a folder."""

    path: Path


def with_folders_marked(arguments: Mapping[str, Any], accesses: list[Access]) -> dict[str, Any]:
    """Return a part's arguments, with an `OutsideFolder` for each that it uses and that is a folder of this machine."""
    used = {access.name for access in accesses}
    marked = dict(arguments)
    for name, value in arguments.items():
        if isinstance(value, str | PathLike) and fspath(value) in used:
            path = Path(value)
            if isinstance(value, PathLike) or path.is_absolute() or path.is_dir():
                marked[name] = OutsideFolder(path)
    return marked


def allowed_folder(last_name: str, allowed: Collection[str]) -> str:
    """Return the allowed folder with a last name. Without one, return a name for the message that refuses it."""
    folders = sorted(path for path in allowed if Path(path).name == last_name and Path(path).is_dir())
    if len(folders) > 1:
        raise ModelError(f"Both {folders[0]} and {folders[1]} could be the model's {last_name!r}. Allow one of them.")
    return folders[0] if folders else UNKNOWN_PLACE + last_name
