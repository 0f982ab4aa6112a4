"""The errors that regr raises. Each names the thing, the cause and the way out."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

# The solvers may not import regr, yet their errors share its root. So the root is defined there.
from regr_solvers.errors import RegrError as RegrError
from regr_solvers.errors import SolverError as SolverError


class DeclarationError(RegrError):
    """A concept, link, constraint, sensor or learner is declared in a way that cannot work."""


class UnknownConceptError(RegrError, LookupError):
    """A name matches no concept or relation, or more than one."""


class OntologyError(RegrError):
    """An ontology cannot be read."""


class InputError(RegrError, ValueError):
    """Scores, labels or data are malformed."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing if none is near."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def printable(line: str) -> str:
    """Escape the characters that a terminal would obey and not show."""
    if line.isprintable():
        return line
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in line)


def first_few(entries: Sequence[str], most: int) -> list[str]:
    """Shorten a list for a message. A last entry says how many are left out.

    Args:
        entries: the whole list.
        most: how many of them to show.
    """
    if len(entries) <= most:
        return list(entries)
    return [*entries[:most], f"and {len(entries) - most} more"]
