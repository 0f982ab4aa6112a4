"""What an action leads to, as rule bases (Apeldoorn, Section 5.2)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from regr.agents.episodes import Step
from regr.agents.senses import Row, Senses
from regr.errors import DeclarationError, InputError
from regr.rules import RuleBase, extract
from regr.rules.states import States

ACTION, REWARD, FINAL = "action", "reward", "final"
_CHANGE = "change"


class ForwardModel:
    """A base for each sensor's next value, one for the reward, and one for whether the episode ends.

    Their premises are over the sensors and `action`. A sensor's base concludes its change if that is its target, and
    else its next value.

    Attributes:
        revisions: how many steps have contradicted it.
    """

    def __init__(self, senses: Senses, bases: Mapping[str, RuleBase]) -> None:
        parts, premises = (*senses.sensors, REWARD, FINAL), _premises(senses)
        if set(bases) != set(parts) or any(base.sensors != premises for base in bases.values()):
            raise DeclarationError(f"A forward model needs a base for each of {parts}, over the sensors {premises}.")
        self.senses, self.bases, self.revisions = senses, {part: bases[part] for part in parts}, 0

    @classmethod
    def learn(cls, senses: Senses, steps: Sequence[Step]) -> ForwardModel:
        """Extract the bases. For each sensor, the shorter of the two ways to describe it is kept."""
        if not steps:
            raise InputError("A forward model needs at least one step to learn from.")
        rows = States([(*step.state, senses.actions[step.action]) for step in steps], _premises(senses))
        states = States(rows)
        bases = {
            REWARD: extract(states, [step.reward for step in steps], target=REWARD),
            FINAL: extract(states, [step.is_final for step in steps], target=FINAL),
        }
        for place, sensor in enumerate(senses.sensors):
            change = extract(states, [step.following[place] - step.state[place] for step in steps], target=_CHANGE)
            value = extract(states, [step.following[place] for step in steps], target="next")
            bases[sensor] = min(change, value, key=len)
        return cls(senses, bases)

    def predict(self, state: Row, action: int) -> Step:
        """Return the step that the rules expect. A sensor stays as it is if they would take it out of its range."""
        premise = (*state, self.senses.actions[action])
        *values, reward, is_final = (self._conclusion(part, premise) for part in self.bases)
        following = []
        for old, value, base, possible in zip(state, values, self.bases.values(), self.senses.ranges, strict=False):
            new = old + value if base.target == _CHANGE else value
            following.append(new if possible and new in possible else old)
        return Step(state, action, reward, tuple(following), is_final)

    def revise(self, step: Step) -> bool:
        """Revise each base that would not have foreseen this step (Algorithm 5.1), and say whether any would not."""
        premise, is_changed = (*step.state, self.senses.actions[step.action]), False
        outcomes = zip(
            self.bases.values(), (*step.state, 0, 0), (*step.following, step.reward, step.is_final), strict=True
        )
        for base, old, new in outcomes:
            is_changed |= base.revise(premise, new - old if base.target == _CHANGE else new)
        self.revisions += is_changed
        return is_changed

    def _conclusion(self, part: str, premise: Row) -> Any:
        if not (fired := self.bases[part].why(premise)):
            raise InputError(f"No rule about {part!r} holds for {premise}. Give its base a `usually` rule.")
        return fired[0].conclusion

    def __str__(self) -> str:
        return "\n\n".join(
            f"{part}{f' ({base.target})' * (base.target != part)}:\n{base}" for part, base in self.bases.items()
        )


def _premises(senses: Senses) -> tuple[str, ...]:
    if taken := {ACTION, REWARD, FINAL} & set(senses.sensors):
        raise DeclarationError(
            f"A forward model has its own use for the name {min(taken)!r}. Rename it with `sensors`."
        )
    return (*senses.sensors, ACTION)
