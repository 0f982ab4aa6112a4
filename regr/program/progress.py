"""Showing how far a program has come, as its setting `progress` asks."""

import sys
from collections.abc import Iterable
from math import isfinite
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from regr.inference import Progress
from regr.program.settings import Settings

T = TypeVar("T")

_SECONDS_BEFORE_FIRST_LINE = 3.0
_SECONDS_BETWEEN_LINES = 10.0


def announce(line: str) -> None:
    print(line, file=sys.stderr)


def with_bar(items: Iterable[T], title: str, total: int, settings: Settings) -> Iterable[T]:
    """Show a bar while the items are gone through, if standard error is a terminal."""
    console = Console(stderr=True)
    if not settings.prints or not console.is_terminal:
        return items
    return track(items, title, total, console=console, transient=True)


class SolveReporter:
    """A `progress` for the decoder, which prints a line now and then if a solve is long. A check has no gap to show."""

    def __init__(self, *, is_check: bool = False) -> None:
        self._is_check = is_check
        self._elapsed = 0.0
        self._next_line_at = _SECONDS_BEFORE_FIRST_LINE

    def __call__(self, progress: Progress) -> None:
        is_new_solve = progress.elapsed < self._elapsed
        self._elapsed = progress.elapsed
        if is_new_solve:
            self._next_line_at = _SECONDS_BEFORE_FIRST_LINE
        if progress.elapsed < self._next_line_at:
            return
        self._next_line_at = progress.elapsed + _SECONDS_BETWEEN_LINES
        announce(f"{self._state(progress)}. A time limit, if given, ends the search.")

    def _state(self, progress: Progress) -> str:
        if self._is_check:
            return f"checking for {progress.elapsed:.0f} s"
        bound = "no bound on the best output yet"
        if isfinite(progress.gap):
            bound = f"the best output may score {progress.gap:.2f} more than that found"
        return f"decoding for {progress.elapsed:.0f} s: {bound}"


def solve_reporter(settings: Settings) -> SolveReporter | None:
    """Return a `progress` for the decoder, unless the program is to be quiet."""
    return SolveReporter() if settings.prints else None
