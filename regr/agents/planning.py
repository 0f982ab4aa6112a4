"""An agent that learns how its world works, plans in that model, and revises it (Apeldoorn, Section 5.2.3)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from regr.agents.episodes import Agent, Episode, Step, require_shares
from regr.agents.forward import ForwardModel
from regr.agents.search import TreeSearch
from regr.agents.senses import Environment, Row
from regr.errors import DeclarationError
from regr.rules.examples import require_whole
from regr.rules.symbols import Symbol


class PlanningAgent(Agent):
    """Explores at random, extracts a `ForwardModel`, and then acts by tree search in it.

    The model expects one outcome of each action. `env` may be replaced by another level with the same spaces.

    Args:
        simulations: of the search, for each decision.
        horizon: the most steps that a simulation looks ahead.
    """

    def __init__(
        self,
        env: Environment,
        *,
        simulations: int = 100,
        horizon: int = 50,
        discount: float = 0.95,
        sensors: Sequence[str] | None = None,
        actions: Sequence[Symbol] | None = None,
        most_steps: int = 1000,
        seed: int = 0,
    ) -> None:
        super().__init__(env, sensors, actions, most_steps, seed)
        require_whole("simulations", simulations, 1)
        require_whole("horizon", horizon, 1)
        require_shares(discount=discount)
        self.simulations, self.horizon, self.discount = simulations, horizon, discount
        self._experience: list[Step] = []
        self._model: ForwardModel | None = None
        self._search: tuple[list[object], TreeSearch] | None = None

    @property
    def model(self) -> ForwardModel:
        if self._model is None:
            raise DeclarationError("The agent has no model of its world yet. Call explore(steps), or assign one.")
        return self._model

    @model.setter
    def model(self, model: ForwardModel) -> None:
        self._model = model

    def explore(self, steps: int) -> ForwardModel:
        """Take so many random steps, and extract a new model from these and from all earlier random ones."""
        require_whole("steps", steps, 1)
        wanted = len(self._experience) + steps
        while left := wanted - len(self._experience):
            self._episode(self._any_action, self._experience.append, left)
        self._model = ForwardModel.learn(self.senses, self._experience)
        return self._model

    def play(self, *, revise: bool = True) -> Episode:
        """Run an episode by planning. Each step that the model did not foresee revises it at once.

        Turn `revise` off where outcomes are random, so that the model keeps the most frequent ones.
        """
        return self._episode(self._planned, self.model.revise if revise else lambda step: None)

    def act(self, observation: Any) -> int:
        return self.senses.numbers[self._planned(self.senses.read(observation))]

    def _planned(self, state: Row) -> int:
        # A base makes its tuple of rules anew when it changes, whoever changed it.
        rules: list[object] = [base.rules for base in self.model.bases.values()]
        if self._search is None or any(old is not new for old, new in zip(self._search[0], rules, strict=True)):
            self._search = rules, TreeSearch(self.model.predict, len(self.senses.actions), self.discount, self._random)
        return self._search[1].best_action(state, self.simulations, self.horizon)
