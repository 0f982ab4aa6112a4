"""Calling the user's functions after each step and each epoch.

Of several processes only the first, the *leader*, calls them, so that each value is logged once. What they raise is
then raised in every process, so that all leave the training at the same step.
"""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

from regr.program.errors import TeamError
from regr.program.history import Epoch, Step
from regr.program.settings import Settings, as_callbacks
from regr.program.training.processes import ProcessGroup


class StopTraining(Exception):
    """Raise this in a callback to end the training cleanly: `fit` then finishes as it does after its last epoch."""


class Callbacks:
    """The callbacks of one run. Every process must call its methods, in the same order.

    Attributes:
        watches_steps: whether any is called for each step. If not, a step need not be described.
        is_stopped: whether one has raised `StopTraining`.
        failure: any other exception that one has raised.
    """

    def __init__(self, settings: Settings, processes: ProcessGroup) -> None:
        self._processes = processes
        self._on_step = as_callbacks(settings.on_step)
        self._on_epoch = as_callbacks(settings.on_epoch)
        if callable(settings.progress):
            self._on_epoch.insert(0, settings.progress)
        # A script may give callbacks to its leader alone, and the others must still take part in the exchanges.
        self.watches_steps = processes.from_leader(lambda: bool(self._on_step))
        self.is_stopped = False
        self.failure: Exception | None = None

    def after_step(self, step: Step) -> None:
        self._notify(self._on_step, step)

    def after_epoch(self, epoch: Epoch) -> None:
        self._notify(self._on_epoch, epoch)

    def _notify(self, callbacks: Sequence[Callable[[Any], object]], record: Step | Epoch) -> None:
        """Call the callbacks in the leader, and give every process the outcome."""
        processes = self._processes
        if processes.leads:
            self._call_each(callbacks, record)
        if processes.size > 1:
            self.is_stopped, sent = processes.from_leader(lambda: (self.is_stopped, _sendable(self.failure)))
            if not processes.leads:
                self.failure = sent
        if self.failure is not None:
            raise self.failure

    def _call_each(self, callbacks: Sequence[Callable[[Any], object]], record: Step | Epoch) -> None:
        for callback in callbacks:
            try:
                callback(record)
            except StopTraining:
                self.is_stopped = True  # the later callbacks still get the record, so that no curve lacks its end
            except Exception as error:
                self.failure = error
                return


def _sendable(error: Exception | None) -> Exception | None:
    """Return the error if another process can rebuild it, and otherwise one that describes it."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:  # pickling runs the error's own code, which may raise anything
        return TeamError(f"A callback in the first process raised {error!r}.")
    return error
