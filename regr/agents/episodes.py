"""What every agent does: play episodes, and learn from each step."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsFloat

from regr.agents.senses import Environment, Row, Senses
from regr.errors import DeclarationError
from regr.rules.examples import require_whole
from regr.rules.symbols import Symbol


class Step(NamedTuple):
    """One transition. `action` is a place in `senses.actions`."""

    state: Row
    action: int
    reward: float
    following: Row
    is_final: bool


@dataclass(frozen=True)
class Episode:
    steps: list[Step]

    @property
    def reward(self) -> float:
        return sum(step.reward for step in self.steps)

    @property
    def is_finished(self) -> bool:
        """Whether it reached a final state, and was not cut short."""
        return self.steps[-1].is_final

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return f"<Episode: {len(self)} steps, reward {self.reward:g}{'' if self.is_finished else ', cut short'}>"


class Agent:
    """The base of the agents.

    Args:
        sensors, actions: names for the rules to use.
        most_steps: where an episode is cut short, since rules can lead in a circle.
        seed: for the agent, and for the environment's first reset.
    """

    def __init__(
        self,
        env: Environment,
        sensors: Sequence[str] | None,
        actions: Sequence[Symbol] | None,
        most_steps: int,
        seed: int,
    ) -> None:
        require_whole("most_steps", most_steps, 1)
        self.env, self.senses, self.most_steps = env, Senses(env, sensors, actions), most_steps
        self._seed: int | None = None if seed is None else int(seed)
        self._random = random.Random(self._seed)

    def _episode(self, choose: Callable[[Row], int], learn: Callable[[Step], object], most: int = 0) -> Episode:
        read, numbers, steps = self.senses.read, self.senses.numbers, []
        state, self._seed = read(self.env.reset(seed=self._seed)[0]), None
        for _ in range(min(self.most_steps, most or self.most_steps)):
            action = choose(state)
            observation, reward, is_final, is_cut, _ = self.env.step(numbers[action])
            steps.append(step := Step(state, action, float(reward), read(observation), bool(is_final)))
            learn(step)
            if is_final or is_cut:
                break
            state = step.following
        return Episode(steps)

    def _any_action(self, state: Row) -> int:
        return self._random.randrange(len(self.senses.actions))


def require_shares(**shares: float) -> None:
    for name, share in shares.items():
        if not (isinstance(share, SupportsFloat) and 0 <= share <= 1):
            raise DeclarationError(f"`{name}` must be from 0 to 1, not {share!r}.")
