"""How a program is trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from inspect import iscoroutinefunction, signature
from math import inf
from numbers import Integral, Real
from typing import Any, Final, Literal, NamedTuple, Self, TypeAlias, TypedDict, TypeVar, get_args

import torch

from regr.errors import DeclarationError, suggestion
from regr.program.history import Epoch, Step
from regr.program.measures import MeasureSetting, require_measure

ObjectiveName: TypeAlias = Literal["independent", "likelihood", "constraints", "margin"]
OptimizerFactory: TypeAlias = Callable[[list[dict[str, Any]]], torch.optim.Optimizer]
ProgressSetting: TypeAlias = bool | Callable[[Epoch], object]
ScheduleName: TypeAlias = Literal["linear", "cosine", "constant", "plateau"]
SchedulerFactory: TypeAlias = Callable[[torch.optim.Optimizer, int], torch.optim.lr_scheduler.LRScheduler]
ScheduleSetting: TypeAlias = ScheduleName | SchedulerFactory

T = TypeVar("T")
CallbackSetting: TypeAlias = Callable[[T], object] | Sequence[Callable[[T], object]] | None
StepCallbacks: TypeAlias = CallbackSetting[Step]
EpochCallbacks: TypeAlias = CallbackSetting[Epoch]


class _Range(NamedTuple):
    """The values of a numeric setting: from `least`, up to but without `below`."""

    least: float
    below: float = inf
    is_whole: bool = False
    allows_none: bool = False

    def __contains__(self, value: object) -> bool:
        if value is None:
            return self.allows_none
        if not isinstance(value, Real) or (self.is_whole and not isinstance(value, Integral)):
            return False
        return self.least <= float(value) < self.below

    def __str__(self) -> str:
        noun = "a whole number" if self.is_whole else "a number"
        limit = "" if self.below == inf else f" and below {self.below}"
        return f"{noun} of at least {self.least}{limit}"


_RANGES: Final = {
    "multiplier_rate": _Range(0),
    "epochs": _Range(1, is_whole=True),
    "batch_size": _Range(1, is_whole=True),
    "learning_rate": _Range(0),
    "warmup": _Range(0, below=1),
    "weight_decay": _Range(0),
    "clip": _Range(1e-9, allows_none=True),
    "patience": _Range(1, is_whole=True, allows_none=True),
    "dev_time_limit": _Range(0, allows_none=True),
    "agreement": _Range(0),
    "seed": _Range(0, below=2**63, is_whole=True),
}


@dataclass(frozen=True)
class Settings:
    """How a program is trained. Each is a keyword argument of `Program` and of `Program.fit`.

    Args:
        objective: "independent" losses; the "likelihood" under the constraints; a "margin" through the decoder; or
            independent losses and one for the "constraints", which needs no labels.
        multiplier_rate: how fast the constraint loss raises the weight of an axiom that is broken.
        epochs: how many times to go through the training data, at most.
        batch_size: the samples in one step.
        learning_rate: the peak. It rises over the first steps, and then follows the `schedule`.
        warmup: the share of the steps over which the learning rate rises.
        weight_decay: that of the default optimizer.
        clip: the greatest norm of a step's gradient, or None for no limit.
        patience: stop after this many epochs without a better score on the dev data. None never stops early.
        dev_time_limit: seconds of decoding for each batch of dev or unlabelled data, or None for no limit.
        agreement: the weight of the loss between two learners on one property.
        tune: whether to tune the scores on the dev data after the last epoch, so that the decoded output is best.
        self_training: whether unlabelled samples teach through their own decoded labels.
        seed: fixes the built-in learners' first weights, the order of the samples and the dropout.
        optimizer: makes an optimizer from parameter groups. By default, AdamW.
        progress: True prints to standard error, and False is silent. A function is called with each `Epoch`.
        measure: the dev score, which chooses the epoch: "f1", "entity_f1", "relation_f1", "macro_f1" or "loss"; a list
            of concepts, for their F1; or a function of an `Evaluation` that is higher for a better model.
        schedule: how the learning rate goes on from its peak: "linear", "cosine", "constant" or "plateau". Or a
            function of the optimizer and the number of steps that returns a torch scheduler.
        on_step: a function, or a list of them, that `fit` calls with each `Step`. It may raise `StopTraining`.
        on_epoch: likewise with each `Epoch`, once that is scored and its checkpoint is written.
    """

    objective: ObjectiveName = "independent"
    multiplier_rate: float = 0.01
    epochs: int = 20
    batch_size: int = 32
    learning_rate: float = 0.01
    warmup: float = 0.05
    weight_decay: float = 0.01
    clip: float | None = 5.0
    patience: int | None = 5
    dev_time_limit: float | None = 2.0
    agreement: float = 1.0
    self_training: bool = True
    tune: bool = True
    seed: int = 0
    optimizer: OptimizerFactory | None = None
    progress: ProgressSetting = True
    measure: MeasureSetting = "f1"
    schedule: ScheduleSetting = "linear"
    on_step: StepCallbacks = None
    on_epoch: EpochCallbacks = None

    def __post_init__(self) -> None:
        objectives = get_args(ObjectiveName)
        if self.objective not in objectives:
            raise DeclarationError(f"objective must be one of {', '.join(objectives)}, not {self.objective!r}.")
        for name, allowed in _RANGES.items():
            value = getattr(self, name)
            if value not in allowed:
                raise DeclarationError(f"{name} must be {allowed}, not {value!r}.")
        for name in ("self_training", "tune"):
            if not isinstance(getattr(self, name), bool):
                raise DeclarationError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.optimizer is not None and not callable(self.optimizer):
            raise DeclarationError(
                f"optimizer must be a function of parameter groups, such as torch.optim.SGD, not {self.optimizer!r}."
            )
        if not callable(self.progress) and self.progress not in (True, False, None):
            raise DeclarationError(f"progress must be True, False or a function of an epoch, not {self.progress!r}.")
        require_measure(self.measure)
        if callable(self.measure) and not _takes(self.measure, arguments=1):
            raise DeclarationError(f"measure must be a function of one argument, an Evaluation, not {self.measure!r}.")
        self._require_schedule()
        self._require_callbacks("on_step")
        self._require_callbacks("on_epoch")

    def _require_callbacks(self, name: str) -> None:
        given = getattr(self, name)
        for callback in as_callbacks(given):
            if not _takes(callback, arguments=1):
                raise DeclarationError(f"{name} must be a function of one argument, or a list of them, not {given!r}.")
            if iscoroutinefunction(callback):
                raise DeclarationError(f"{name} is async, and nothing would await it. Give a plain function.")

    def _require_schedule(self) -> None:
        names = get_args(ScheduleName)
        if self.schedule in names:
            return
        if not _takes(self.schedule, arguments=2):
            raise DeclarationError(
                f"schedule must be one of {', '.join(names)}, or a function such as `lambda optimizer, steps: "
                f"CosineAnnealingLR(optimizer, steps)`, not {self.schedule!r}."
            )
        if self.warmup not in (0, Settings.warmup):
            raise DeclarationError("warmup is for the named schedules. Leave it out, and let your scheduler warm up.")

    @property
    def prints(self) -> bool:
        """Whether progress is printed to standard error."""
        return not callable(self.progress) and bool(self.progress)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with other values.

        Args:
            changes: the new values, by the settings' names.

        Raises:
            DeclarationError: if a name is no setting, or a value is out of its range.
        """
        known = [field.name for field in fields(self)]
        for name in changes:
            if name not in known:
                hint = suggestion(name, known) or f" The settings are {', '.join(known)}."
                raise DeclarationError(f"There is no setting {name!r}.{hint}")
        return replace(self, **changes)


def as_callbacks(setting: CallbackSetting[T]) -> list[Callable[[T], object]]:
    """Return the functions that a setting such as `on_step` holds."""
    if setting is None:
        return []
    return list(setting) if isinstance(setting, Sequence) else [setting]


def _takes(function: object, arguments: int) -> bool:
    """Whether something can be called with so many arguments."""
    if not callable(function):
        return False
    try:
        signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    except ValueError:  # some built-in functions do not tell
        return True
    return True


class SettingChanges(TypedDict, total=False):
    """The keywords by which one call of `fit` departs from its program's `Settings`."""

    objective: ObjectiveName
    multiplier_rate: float
    epochs: int
    batch_size: int
    learning_rate: float
    warmup: float
    weight_decay: float
    clip: float | None
    patience: int | None
    dev_time_limit: float | None
    agreement: float
    self_training: bool
    tune: bool
    seed: int
    optimizer: OptimizerFactory | None
    progress: ProgressSetting
    measure: MeasureSetting
    schedule: ScheduleSetting
    on_step: StepCallbacks
    on_epoch: EpochCallbacks
