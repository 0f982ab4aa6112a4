"""Reading text, and writing files so that a reader sees the old one or the new one, never a part."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from regr.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {first_line + error.lineno - 1} is not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. If all goes well, that file then takes the place of `path` in one step."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file, so it cannot be replaced. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        draft.touch()
        mode = (path if path.exists() else draft).stat().st_mode
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
