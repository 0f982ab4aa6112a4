"""A Gymnasium environment's observations as rows of symbols, and its actions by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from regr.errors import DeclarationError, RegrError
from regr.rules.states import names
from regr.rules.symbols import Symbol

try:
    from gymnasium import Env, spaces
except ImportError as error:
    raise RegrError("The agents need Gymnasium: pip install 'regr[agents]'.") from error

Environment: TypeAlias = Env[Any, Any]
Row: TypeAlias = tuple[Any, ...]


class Senses:
    """Reads any nesting of Dict, Tuple, Discrete, MultiDiscrete, MultiBinary and Box.

    Args:
        sensors: a name for each number in an observation. By default, a Dict's keys or the places.
        actions: a name for each action. By default, its number.
        measurements: accept a Box of floats, which a table of states cannot hold.

    Attributes:
        ranges: the values of each sensor. A measurement has None.
        numbers: each action, as the environment takes it.
    """

    def __init__(
        self,
        env: Environment,
        sensors: Sequence[str] | None = None,
        actions: Sequence[Symbol] | None = None,
        *,
        measurements: bool = False,
    ) -> None:
        if not hasattr(env, "action_space"):
            raise DeclarationError(f"{env!r} is no environment. Make one with gymnasium.make.")
        if not isinstance(env.action_space, spaces.Discrete):
            raise DeclarationError(
                f"Rules conclude one of some actions, so {env.action_space} must be a Discrete space."
            )
        self.numbers = _range(env.action_space)
        self.actions: tuple[Symbol, ...] = tuple(self.numbers if actions is None else actions)
        if not len(set(self.actions)) == len(self.actions) == len(self.numbers):
            raise DeclarationError(f"The environment has {len(self.numbers)} actions. Give each a name of its own.")
        leaves = list(_leaves(env.observation_space, ""))
        own = [f"s{path or 1}" if not path or path[0].isdigit() else path for path, _ in leaves]
        self.sensors = names(own if sensors is None else sensors, len(leaves))
        self.ranges = [values for _, values in leaves]
        if None in self.ranges and not measurements:
            raise DeclarationError(
                f"The sensor {self.sensors[self.ranges.index(None)]!r} gives floats, and this agent needs symbols. "
                "Wrap the environment in gymnasium.wrappers.DiscretizeObservation(env, bins, multidiscrete=True)."
            )
        self.read = _reader(env.observation_space)


def _range(space: spaces.Discrete[Any]) -> range:
    return range(int(space.start), int(space.start + space.n))


def _parts(space: Any) -> list[tuple[Any, Any]]:
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def _leaves(space: spaces.Space[Any], path: str) -> Iterator[tuple[str, range | None]]:
    def below(key: object) -> str:
        return f"{path}{'_' * bool(path)}{key + 1 if isinstance(key, int) else key}"

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _parts(space):
            yield from _leaves(part, below(key))
    elif isinstance(space, spaces.Discrete):
        yield path, _range(space)
    elif isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box):
        if isinstance(space, spaces.MultiDiscrete):
            low, high = space.start, space.start + space.nvec - 1
        else:
            low, high = getattr(space, "low", np.zeros(space.shape)), getattr(space, "high", np.ones(space.shape))
        is_whole = np.dtype(space.dtype).kind != "f"
        for place, (least, most) in enumerate(zip(low.flat, high.flat, strict=True)):
            yield below(place) if low.size > 1 else path, range(int(least), int(most) + 1) if is_whole else None
    else:
        raise DeclarationError(f"Observations of {space} cannot be read as symbols. Transform them with a wrapper.")


def _reader(space: spaces.Space[Any]) -> Callable[[Any], Row]:
    if isinstance(space, spaces.Discrete):
        return lambda observation: (int(observation),)
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return lambda observation: tuple(np.ravel(observation).tolist())
    readers = [(key, _reader(part)) for key, part in _parts(space)]
    return lambda observation: tuple([value for key, read in readers for value in read(observation[key])])
