"""What stands in for a function of the user's that only training calls, such as one that makes the optimizer."""

from dataclasses import dataclass
from typing import NoReturn

from regr.program.errors import ModelError
from regr.program.settings import Settings

# The settings whose functions only watch a training, which can do without them.
OBSERVERS = ("progress", "on_step", "on_epoch")


@dataclass(frozen=True)
class LeftInScript:
    """A setting that a loaded program cannot have. It predicts without it, and refuses to train differently.

    Args:
        setting: its name.
        code: what the script gave, as in "the function make_optimizer".
    """

    setting: str
    code: str

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise ModelError(
            f"The model's {self.setting} is {self.code}, which only its script has. To train further, "
            f"give {self.setting}= to fit, or load the model into the script's program."
        )


def require_nothing_left_out(settings: Settings, *, has_dev: bool) -> None:
    """Raise if a training would call such a setting. It must not begin, or the weights and the tuning would be lost."""
    called: list[object] = [settings.optimizer, settings.schedule]
    if has_dev:
        called.append(settings.measure)
    for setting in called:
        if isinstance(setting, LeftInScript):
            setting()
