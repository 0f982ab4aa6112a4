"""The errors of training, and of saved models."""

from regr.errors import RegrError


class ModelError(RegrError):
    """A model is missing, damaged, too new, in use, or not the one that the script declares."""


class TrainingError(RegrError):
    """Training cannot go on."""


class TeamError(TrainingError):
    """The processes that a launcher started cannot train together."""


class StateDictError(ModelError, RuntimeError):
    """A state dict does not fit the program's modules. It is a `RuntimeError` too, as torch's own is."""
