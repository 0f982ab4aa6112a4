"""Reading text, and writing files so that a reader sees the old one or the new one, never a part."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from regr.errors import InputError

BINARY_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".gz", ".zip")


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


def read_lines(path: Path) -> Iterator[str]:
    if path.suffix.lower() in BINARY_SUFFIXES:
        raise InputError(f"{path} is not a text file. Unpack it, or save it as CSV.")
    try:
        with path.open(encoding="utf-8-sig") as stream:
            yield from stream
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


@contextmanager
def text_output(path: Path) -> Iterator[TextIO]:
    """Yield a stream whose text takes the place of `path` only if all goes well."""
    if path.suffix.lower() in BINARY_SUFFIXES:
        raise InputError(f"{path} cannot be written: the output is text, and not {path.suffix}. Choose .csv or .json.")
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        try:
            yield stream
        except UnicodeEncodeError as error:
            raise InputError(f"{path} cannot be written: the data has text that is not Unicode ({error}).") from None


def refuse_overwriting(output: Path, others: Iterable[Path | None], option: str = "--output") -> None:
    for path in filter(None, others):
        if output.samefile(path) if output.exists() and path.exists() else output.resolve() == path.resolve():
            raise InputError(f"{option} would overwrite {path}, which this command also uses. Name another file.")
