"""How a program is trained."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from math import inf
from numbers import Integral, Real
from typing import Any

import torch

from regr.errors import DeclarationError, suggestion

OBJECTIVES = ("independent", "likelihood", "constraints", "margin")


@dataclass(frozen=True)
class Settings:
    """Each is a keyword argument of `Program` and of `Program.fit`.

    Attributes:
        objective: "independent" losses; the "likelihood" under the constraints; a "margin" through the decoder; or
            independent losses and one for the "constraints", which needs no labels.
        multiplier_rate: how fast the constraint loss raises the weight of an axiom that is broken.
        learning_rate: the peak. It rises over the share `warmup` of the steps, and then falls linearly to zero.
        clip: the greatest norm of a step's gradient.
        patience: stop after this many epochs without a better score on the dev data. None never stops early.
        agreement: the weight of the loss between two learners on one property.
        optimizer: makes an optimizer from parameter groups. By default AdamW, with `weight_decay`.
        progress: print a line for each epoch, and on a terminal a bar.
    """

    objective: str = "independent"
    multiplier_rate: float = 0.01
    epochs: int = 20
    batch_size: int = 32
    learning_rate: float = 0.01
    warmup: float = 0.05
    weight_decay: float = 0.01
    clip: float | None = 5.0
    patience: int | None = 5
    agreement: float = 1.0
    seed: int = 0
    optimizer: Callable[[list[dict[str, Any]]], torch.optim.Optimizer] | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise DeclarationError(f"objective must be one of {', '.join(OBJECTIVES)}, not {self.objective!r}.")
        for name, (sort, least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is None and name in ("clip", "patience"):
                continue
            if not isinstance(value, sort) or not least <= float(value) < most:
                noun = "a whole number" if sort is Integral else "a number"
                limit = "" if most == inf else f" and below {most}"
                raise DeclarationError(f"{name} must be {noun} of at least {least}{limit}, not {value!r}.")

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        known = [field.name for field in fields(self)]
        for name in changes:
            if name not in known:
                hint = suggestion(name, known) or f" The settings are {', '.join(known)}."
                raise DeclarationError(f"There is no setting {name!r}.{hint}")
        return replace(self, **changes)


_RANGES: dict[str, tuple[type[Real], float, float]] = {
    "multiplier_rate": (Real, 0, inf),
    "epochs": (Integral, 1, inf),
    "batch_size": (Integral, 1, inf),
    "learning_rate": (Real, 0, inf),
    "warmup": (Real, 0, 1),
    "weight_decay": (Real, 0, inf),
    "clip": (Real, 1e-9, inf),
    "patience": (Integral, 1, inf),
    "agreement": (Real, 0, inf),
    "seed": (Integral, 0, 2**63),
}
