"""The methods that judge experts' answers, by name."""

from copy import deepcopy
from typing import Any

from regr.errors import DeclarationError, suggestion
from regr.experts.methods.averages import GlobalAverage, LocalAverage, Vote
from regr.experts.methods.base import Method
from regr.experts.methods.coordination import Heuristic, Learned, Passive
from regr.experts.methods.descent import GradientDescent
from regr.experts.methods.ewh import EWH
from regr.experts.methods.psl import PSL
from regr.experts.methods.stack import Stack

_KINDS: tuple[type[Method], ...] = (
    Stack, Vote, GlobalAverage, LocalAverage, GradientDescent, EWH, PSL, Passive, Heuristic, Learned,
)  # fmt: skip
METHODS = {kind.name: kind for kind in _KINDS}


def make_method(method: str | Method | dict[str, Any]) -> Method:
    """Return a method of the caller's own from a name, from another method or from `Method.settings()`."""
    if isinstance(method, Method):
        return deepcopy(method)
    settings = dict(method) if isinstance(method, dict) else {"name": method}
    name = str(settings.pop("name"))
    if name not in METHODS:
        raise DeclarationError(
            f"There is no method {name!r}.{suggestion(name, METHODS)} There are {', '.join(METHODS)}."
        )
    return METHODS[name](**{key: make_method(value) if key == "weights" else value for key, value in settings.items()})
