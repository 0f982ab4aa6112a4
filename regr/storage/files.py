"""Replacing a file in one step, so that a reader sees the old one or the new one, and never a part.

The new content goes to a *draft*, a hidden file in the same folder, which is renamed once it is whole.
"""

import errno
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from regr.errors import InputError, RegrError
from regr.storage.reads import read_as

_COMPRESSED = (".gz", ".gzip", ".zip", ".bz2", ".xz", ".zst")
BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".feather", ".npy", *_COMPRESSED)
# The audit event that announces a draft's path, so that whoever has to kill this process can remove the draft.
DRAFT_EVENT = "regr.draft"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PROBE_BYTES = 1 << 16


class OutputError(RegrError, OSError):
    """A file cannot be written, as when the disk is full. What was there before is unchanged."""


@contextmanager
def replacing(path: Path, *, update: bool = False) -> Iterator[Path]:
    """Yield a draft to write to. If all goes well, it then takes the place of `path` in one step.

    Args:
        path: the file to make or replace. A symbolic link is followed, and missing folders are made.
        update: the file is meant to be read and then written again, as a checkpoint is.

    Raises:
        InputError: the path is no plain file, or the running command has read it.
        OutputError: the disk is full, or the folder cannot be written to.
    """
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a plain file, so it cannot be replaced. Name a file.")
    if not update:
        refuse_overwriting(path)
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    sys.audit(DRAFT_EVENT, str(draft))
    try:
        with _reporting_failure(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.touch()
            mode = (target if target.exists() else draft).stat().st_mode
        with _reporting_full_disk(path, draft):
            yield draft
        if not update:
            refuse_overwriting(path)  # again, since a stream reads its inputs while it writes
        with _reporting_failure(path):
            _flush(draft)
            draft.chmod(mode)
            draft.replace(target)
    finally:
        if draft.is_file():
            draft.unlink()


@contextmanager
def text_output(path: Path, *, update: bool = False) -> Iterator[TextIO]:
    """Yield a stream whose text takes the place of `path`, as UTF-8, only if all goes well. See `replacing`."""
    if path.suffix.lower() in BINARY_SUFFIXES:
        raise InputError(f"{path} cannot be written: the output is text, and not {path.suffix}. Choose .csv or .json.")
    with replacing(path, update=update) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        try:
            yield stream
        except UnicodeEncodeError as error:
            raise InputError(f"{path} cannot be written: the data has text that is not Unicode ({error}).") from None


def refuse_overwriting(output: Path, others: Iterable[Path | None] = (), option: str = "--output") -> None:
    """Raise if an output is a file that the running command has read, or one of `others`.

    `replacing` checks the former by itself. Call this to fail before slow work, and not after it.

    Args:
        output: the file that will be written.
        others: files that will be read or written later.
        option: what the message calls the output.
    """
    clashes = [other for other in others if other is not None and is_same_file(output, other)]
    used = clashes[0] if clashes else read_as(output)
    if used is not None:
        raise InputError(f"{option} would overwrite {used}, which this command also uses. Name another file.")


def is_same_file(first: Path, second: Path) -> bool:
    """Whether two paths name one file, also through links, or would once it exists."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _flush(draft: Path) -> None:
    """Without this, a power cut could leave the new name on an empty file."""
    with draft.open("ab") as stream:
        os.fsync(stream.fileno())


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _output_error(path, error) from None


@contextmanager
def _reporting_full_disk(path: Path, draft: Path) -> Iterator[None]:
    """Tell a full disk from the writer's other errors, which pass unchanged."""
    try:
        yield
    except RegrError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise _output_error(path, error) from None
        # Native writers have errors of their own, with no error number. So see whether the draft can still grow.
        try:
            with draft.open("ab") as stream:
                stream.write(bytes(_PROBE_BYTES))
        except OSError as cause:
            if cause.errno in _NO_ROOM:
                raise _output_error(path, cause) from None
        raise


def _output_error(path: Path, cause: OSError) -> OutputError:
    way_out = "Free some space, or write to another disk." if cause.errno in _NO_ROOM else "Name another place."
    return OutputError(f"{path} cannot be written: {cause.strerror}. Nothing was replaced. {way_out}")
