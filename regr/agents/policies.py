"""Explaining any policy by rules, and trying those rules in its place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from regr.agents.senses import Environment, Row, Senses
from regr.errors import InputError
from regr.rules.distillation import Distillation, imitate
from regr.rules.examples import require_whole
from regr.rules.states import States
from regr.rules.symbols import Symbol


@dataclass(frozen=True)
class PolicyDistillation(Distillation):
    """Adds the mean reward of an episode under the policy and under the rules, from the same new starts."""

    policy_reward: float
    rules_reward: float

    def __str__(self) -> str:
        rewards = f"{self.rules_reward:g} by the rules and {self.policy_reward:g} by the policy"
        return f"{super().__str__()}\nAn episode earns {rewards}."


def distil_policy(
    policy: Any,
    env: Environment,
    *,
    episodes: int = 40,
    sensors: Sequence[str] | None = None,
    actions: Sequence[Symbol] | None = None,
    most_steps: int = 1000,
    seed: int = 0,
    **options: Any,
) -> PolicyDistillation:
    """Run a policy, and extract rules from three quarters of its episodes. Observations may be floats.

    Args:
        policy: one of regr's agents, a Stable-Baselines3 model, or a function from an observation to an action.
        options: those of `regr.rules.extract`. By default `depth=3, min_gain=2, bins=8`.
    """
    require_whole("episodes", episodes, 2)
    require_whole("most_steps", most_steps, 1)
    senses, act = Senses(env, sensors, actions, measurements=True), _as_function(policy)

    def run(choose: Callable[[Any], int], number: int) -> tuple[list[tuple[Row, Symbol]], float]:
        observation, pairs, total = env.reset(seed=seed + number)[0], [], 0.0
        for _ in range(most_steps):
            if (action := np.asarray(choose(observation)).item()) not in senses.numbers:
                raise InputError(f"The policy chose {action!r}, which is not in {env.action_space}.")
            pairs.append((senses.read(observation), senses.actions[senses.numbers.index(action)]))
            observation, reward, is_final, is_cut, _ = env.step(int(action))
            total += float(reward)
            if is_final or is_cut:
                break
        return pairs, total

    traces = [run(act, number)[0] for number in range(episodes)]
    states, answers = zip(*(pair for trace in traces for pair in trace), strict=True)
    wholes = np.repeat(np.arange(episodes), list(map(len, traces)))
    # Whole numbers name states here, however many there are.
    bins = {
        sensor: options.get("bins", 8) for sensor, known in zip(senses.sensors, senses.ranges, strict=True) if not known
    }
    options = options if isinstance(options.get("bins"), dict) else {**options, "bins": bins}
    found = imitate(States(states, senses.sensors), answers, wholes, seed=seed, **options)

    def by_rules(observation: Any) -> int:
        return senses.numbers[senses.actions.index(found.base.why(senses.read(observation))[0].conclusion)]

    trials = range(episodes, episodes + max(2, episodes // 2))
    rewards = (fmean(run(choose, number)[1] for number in trials) for choose in (act, by_rules))
    return PolicyDistillation(found.base, found.seen, found.held_out, *rewards)


def _as_function(policy: Any) -> Callable[[Any], int]:
    if hasattr(policy, "predict"):
        return lambda observation: policy.predict(observation, deterministic=True)[0]
    act: Callable[[Any], int] = getattr(policy, "act", policy)
    if not callable(act):
        raise InputError(f"A {type(policy).__name__} is no policy: it has no `act` or `predict`, and cannot be called.")
    return act
