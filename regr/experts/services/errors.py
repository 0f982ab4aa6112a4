"""What can go wrong with services."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regr.errors import DeclarationError
from regr.experts.errors import ExpertError

if TYPE_CHECKING:
    from regr.experts.services.run import Run


class PatternError(DeclarationError):
    """A graph pattern is malformed, or uses a part of SPARQL that conditions may not."""


class EndpointError(DeclarationError):
    """An address is not one that the user gave or allowed."""


class CallError(ExpertError):
    """A call brought no usable answer."""


class RefusedError(CallError):
    """The server could not be reached or turned the call down, so the call costs nothing."""


class UnreachableGoalError(ExpertError):
    """No calls lead from the start to the goal."""


class IncompleteError(ExpertError):
    """Failures or the budget left a part of the goal unmet. `run` holds all that was finished."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run
