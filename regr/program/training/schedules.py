"""Learning-rate schedules: the named ones, and torch's schedulers.

The *peak* is the rate that a weight was given, and the *warm-up* is the first steps, over which the rate rises to it.

A schedule stores nothing in a checkpoint. A step's rate follows from the number of steps before it and from the epochs
so far, so a resumed run works it out again.
"""

import warnings
from collections.abc import Sequence
from math import cos, pi
from typing import Protocol

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from regr.errors import DeclarationError
from regr.program.history import Epoch
from regr.program.settings import ScheduleName, SchedulerFactory, Settings
from regr.program.training.trainer import Trainer

_EPOCHS_OF_A_PLATEAU = 2
_FACTOR_AFTER_A_PLATEAU = 0.5


class RateSchedule(Protocol):
    """Sets an optimizer's learning rates."""

    def set_rates(self, step: int, history: Sequence[Epoch]) -> None:
        """Set them for a step, which is counted from 0 within the epoch that follows `history`."""


def schedule_for(trainer: Trainer, settings: Settings, steps_an_epoch: int) -> RateSchedule:
    """Return the schedule that the settings ask for."""
    if isinstance(settings.schedule, str):
        return _NamedSchedule(settings.schedule, trainer, settings, steps_an_epoch)
    if trainer.optimizer is None:
        raise DeclarationError("The schedule makes a torch scheduler, but no learner has gradients. Leave it out.")
    return _TorchSchedule(settings.schedule, trainer.optimizer, settings.epochs, steps_an_epoch)


class _NamedSchedule:
    """The warm-up, and then the named way down from the peak."""

    def __init__(self, name: ScheduleName, trainer: Trainer, settings: Settings, steps_an_epoch: int) -> None:
        self._name = name
        self._trainer = trainer
        self._warmup = settings.warmup
        self._epochs = settings.epochs
        self._steps_an_epoch = steps_an_epoch

    def set_rates(self, step: int, history: Sequence[Epoch]) -> None:
        # At the middle of the step, so that no rate is zero.
        epochs_done = len(history) + (step + 0.5) / self._steps_an_epoch
        self._trainer.scale_rates(self._share_of_peak(epochs_done / self._epochs, history))

    def _share_of_peak(self, done: float, history: Sequence[Epoch]) -> float:
        """`done` is the share of all the steps."""
        if done < self._warmup:
            return done / self._warmup
        left = (1 - done) / (1 - self._warmup)  # from 1 at the peak to 0 at the end
        if self._name == "linear":
            return left
        if self._name == "cosine":
            return (1 - cos(pi * left)) / 2
        if self._name == "plateau":
            return _FACTOR_AFTER_A_PLATEAU ** _plateaus(history)
        return 1.0


def _plateaus(history: Sequence[Epoch]) -> int:
    """Count the stretches of epochs without a better dev score. After each, the count of epochs starts again."""
    plateaus = 0
    stalled = 0
    for epoch in history:
        stalled = 0 if epoch.best else stalled + 1
        if stalled == _EPOCHS_OF_A_PLATEAU:
            plateaus += 1
            stalled = 0
    return plateaus


class _TorchSchedule:
    """A torch scheduler, which is stepped after each step. One that waits for a plateau is stepped after each epoch.

    It catches up just before a step. In a resumed run, that takes it through all the earlier steps.
    """

    def __init__(self, factory: SchedulerFactory, optimizer: Optimizer, epochs: int, steps_an_epoch: int) -> None:
        try:
            self._scheduler = factory(optimizer, epochs * steps_an_epoch)
        except (TypeError, ValueError) as error:
            raise DeclarationError(
                f"The schedule failed: {error}. It is called with the optimizer and the number of steps, as "
                "`lambda optimizer, steps: ReduceLROnPlateau(optimizer)` is."
            ) from error
        if not isinstance(self._scheduler, LRScheduler):
            raise DeclarationError(
                f"The schedule gave {self._scheduler!r}. It must return a scheduler of torch.optim.lr_scheduler."
            )
        if self._scheduler.optimizer is not optimizer:
            raise DeclarationError("The schedule's scheduler has another optimizer. Make it for the one that is given.")
        self._steps_an_epoch = steps_an_epoch
        self._times_stepped = 0

    def set_rates(self, step: int, history: Sequence[Epoch]) -> None:
        if isinstance(self._scheduler, ReduceLROnPlateau):
            for epoch in history[self._times_stepped :]:
                self._scheduler.step(_watched_by(self._scheduler, epoch))
            self._times_stepped = len(history)
            return

        steps_before = len(history) * self._steps_an_epoch + step
        if self._times_stepped == 0 and steps_before > 0:
            with warnings.catch_warnings():
                # At its first step, torch warns if the optimizer has taken none. In a resumed run that is as meant.
                warnings.filterwarnings("ignore", r"Detected call of `lr_scheduler\.step\(\)`")
                self._step()
        while self._times_stepped < steps_before:
            self._step()

    def _step(self) -> None:
        self._scheduler.step()
        self._times_stepped += 1


def _watched_by(scheduler: ReduceLROnPlateau, epoch: Epoch) -> float:
    """Return the dev score where the scheduler wants a rise, and else the dev loss. Without dev data, use the loss."""
    if scheduler.mode == "max":
        return -epoch.loss if epoch.dev_score is None else epoch.dev_score
    return epoch.loss if epoch.dev_loss is None else epoch.dev_loss
