"""Q-learning that follows its own rules once they look simple (Apeldoorn, Sections 5.1.2 and 5.1.3)."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from math import inf
from statistics import fmean
from typing import Any, SupportsFloat

from regr.agents.episodes import Agent, Episode, Step, require_shares
from regr.agents.senses import Environment, Row
from regr.errors import DeclarationError, suggestion
from regr.rules import RuleBase, extract
from regr.rules.examples import require_whole
from regr.rules.states import refuse_unknown
from regr.rules.symbols import Interval, Symbol

_RECENT = 10  # episodes by which the rules and the table are compared


class HybridAgent(Agent):
    """Learns a table of Q-values, and sums up its best episode as rules.

    Before each episode it chooses between the two. The table learns from every step either way.

    Args:
        threshold: follow the rules while their normalised strategic depth is below this. 0 is plain Q-learning, and
            1 or more follows any rules.
        patience: how many episodes a set of rules may lead without a better episode. Then the table leads, so that a
            lucky or a roundabout episode cannot hold the agent for ever. None sets no limit, as published.
        prior: rules for the first episode, and for states that the table knows nothing about. They may use only some
            of the sensors.

    Attributes:
        values: the Q-values of each state that was visited, in the order of the actions.
        rules: those of the best episode so far.
        depth: their normalised strategic depth.
    """

    def __init__(
        self,
        env: Environment,
        *,
        threshold: float = 0.2,
        patience: int | None = 20,
        prior: RuleBase | None = None,
        learning_rate: float = 0.1,
        discount: float = 0.9,
        exploration: float = 0.1,
        sensors: Sequence[str] | None = None,
        actions: Sequence[Symbol] | None = None,
        most_steps: int = 1000,
        seed: int = 0,
    ) -> None:
        super().__init__(env, sensors, actions, most_steps, seed)
        require_shares(learning_rate=learning_rate, discount=discount, exploration=exploration)
        if not (isinstance(threshold, SupportsFloat) and threshold >= 0):
            raise DeclarationError(f"`threshold` must be a number of at least 0, not {threshold!r}.")
        if patience is not None:
            require_whole("patience", patience, 0)
        if not isinstance(prior, RuleBase | None):
            raise DeclarationError(f"`prior` must be a RuleBase, not {prior!r}. RuleBase.load reads one from a file.")
        self.threshold, self.patience = threshold, inf if patience is None else patience
        self.learning_rate, self.discount, self.exploration = learning_rate, discount, exploration
        self.values: dict[Row, list[float]] = {}
        self.rules = RuleBase(self.senses.sensors) if prior is None else prior
        self.depth = inf if prior is None else 0.0
        self._prior = self._advice = self._adviser(self.rules)
        self._best, self._led, self._episodes = -inf, 0, 0
        self._rewards = {by_rules: deque[float](maxlen=_RECENT) for by_rules in (False, True)}

    @property
    def follows_rules(self) -> bool:
        """Whether the rules will lead the next episode of training."""
        return (self.depth < self.threshold or self.threshold >= 1) and self._led < self.patience

    def train(self, episodes: int) -> list[Episode]:
        require_whole("episodes", episodes, 0)
        return [self._train() for _ in range(episodes)]

    def play(self) -> Episode:
        """Run an episode with `act`'s choices, and learn nothing."""
        by_rules = self._rules_did_better()
        return self._episode(lambda state: self._choice(state, by_rules), lambda step: None)

    def act(self, observation: Any) -> int:
        """Return an action without exploring: by the rules or by the table, whichever has lately earned more."""
        return self.senses.numbers[self._choice(self.senses.read(observation), self._rules_did_better())]

    def _rules_did_better(self) -> bool:
        table, rules = self._rewards.values()
        return fmean(rules) >= fmean(table) if rules and table else self.follows_rules

    def _train(self) -> Episode:
        by_rules, chance = self.follows_rules, self._random.random

        def choose(state: Row) -> int:
            return self._any_action(state) if chance() < self.exploration else self._choice(state, by_rules)

        episode = self._episode(choose, self._update)
        self._led += by_rules
        self._episodes += 1
        self._rewards[by_rules].append(reward := episode.reward)
        if reward > self._best:
            self._best = reward
            self._sum_up(episode)
        return episode

    def _choice(self, state: Row, by_rules: bool) -> int:
        options = self._advice(state) if by_rules else []
        if not options:
            values = self.values.get(state)
            # Where rewards are rare the values stay equal for long, and a wrong prior must not end exploration.
            if values is None or (self._episodes < self.patience and min(values) == max(values)):
                options = self._prior(state) or list(range(len(self.senses.actions)))
            else:
                best = max(values)
                options = [action for action, value in enumerate(values) if value == best]
        return options[0] if len(options) == 1 else self._random.choice(options)

    def _update(self, step: Step) -> None:
        """Equation 2.2."""
        if step.state not in self.values:
            self.values[step.state] = [0.0] * len(self.senses.actions)
        future = 0 if step.is_final else max(self.values.get(step.following, (0,)))
        values = self.values[step.state]
        values[step.action] += self.learning_rate * (step.reward + self.discount * future - values[step.action])

    def _sum_up(self, episode: Episode) -> None:
        """Extract rules from the last action in each state: the one that led on."""
        senses = self.senses
        last = {step.state: senses.actions[step.action] for step in episode.steps}
        self.rules = extract(list(last), list(last.values()), sensors=senses.sensors)
        sizes = [values.stop - values.start for values in senses.ranges if values]
        self.depth = self.rules.strategic_depth(sizes, normalised=True)
        self._advice, self._led = self._adviser(self.rules), 0
        self._rewards[True].clear()

    def _adviser(self, base: RuleBase) -> Callable[[Row], list[int]]:
        senses = self.senses
        refuse_unknown(base.sensors, senses.sensors)
        places = {action: place for place, action in enumerate(senses.actions)}
        for rule in base:
            for sensor, value in rule.premise:
                if not isinstance(value, int | float | Interval):
                    raise DeclarationError(f"A rule asks for {sensor} = {value!r}, but the sensors give whole numbers.")
            if rule.conclusion not in places:
                hint = suggestion(str(rule.conclusion), map(str, places))
                raise DeclarationError(
                    f"A rule concludes {rule.conclusion!r}, but the actions are {senses.actions}.{hint}"
                )
        columns = [senses.sensors.index(sensor) for sensor in base.sensors]
        return cache(lambda state: sorted(places[action] for action in base.infer([state[c] for c in columns])))
