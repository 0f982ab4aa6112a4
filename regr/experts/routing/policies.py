"""How an agent trades trying the others against using the best that it knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, log
from random import Random

from regr.errors import DeclarationError

_ALARM = 8.0  # the log-likelihood ratio at which a change is believed
_SUSPECTED_CHANGE = 0.5  # how far towards failure, or towards success, a change is expected to go
_PRIOR_LOSS = 0.1  # beside a prior gain of 1, since most services mostly work
_LONGEST_REST = 16  # times the patience


@dataclass(slots=True)
class Tally:
    """What came of passing tasks to one agent in one place. Utilities run from 0 to 1.

    Attributes:
        trials, gain: how many tasks count, and the sum of their utilities.
        outcomes: how many of all the tasks ended in each way.
        chosen_at: the place's turn on which the agent was last chosen.
        letdowns: how many of its latest tasks in a row fell short.
        drifts: for a fall and for a rise, the evidence for it, and the trials and the gain since it began.
    """

    trials: int = 0
    gain: float = 0.0
    outcomes: dict[str, int] = field(default_factory=dict)
    chosen_at: int = 0
    letdowns: int = 0
    drifts: list[list[float]] = field(default_factory=lambda: [[0.0, 0, 0.0], [0.0, 0, 0.0]])


@dataclass(frozen=True)
class Decaying:
    """Roos's policy: on the i-th turn, each of the k - 1 agents that do not look best has the chance 1 / ((k - 1) i).

    An agent that was never tried looks perfect, and ties are drawn.

    Args:
        exploration: multiplies that chance. Any positive value meets the requirements of Roos's theorem.
    """

    exploration: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.exploration < inf:
            raise DeclarationError(f"exploration must be a number above 0, not {self.exploration!r}.")

    def choose(self, tallies: Sequence[Tally], turn: int, random: Random) -> int:
        means = [tally.gain / tally.trials if tally.trials else 1.0 for tally in tallies]
        top = max(means)
        best = means.index(top)
        if means.count(top) > 1:
            best = random.choice([place for place, mean in enumerate(means) if mean == top])
        if random.random() * turn >= self.exploration:
            return best
        return (best + random.randrange(1, len(means))) % len(means)

    def learn(self, tally: Tally, utility: float) -> None:
        tally.trials += 1
        tally.gain += utility


@dataclass(frozen=True)
class Watchful:
    """Thompson sampling that starts an agent's record anew when the agent breaks or heals.

    Two cumulative sums of log-likelihood ratios (Page's test) watch each record, one for a fall and one for a rise.

    Args:
        patience: after so many turns without a task, an agent gets one, to show whether it has healed. The wait
            doubles with each task in a row that falls short, up to 16 times this.
    """

    patience: int = 50

    def __post_init__(self) -> None:
        if not self.patience >= 1:
            raise DeclarationError(f"patience is a number of turns, 1 or more, not {self.patience!r}.")

    def choose(self, tallies: Sequence[Tally], turn: int, random: Random) -> int:
        best, top = 0, -1.0
        for place, tally in enumerate(tallies):
            if turn - tally.chosen_at > self.patience * min(1 << min(tally.letdowns, 30), _LONGEST_REST):
                return place
            draw = random.betavariate(tally.gain + 1, max(tally.trials - tally.gain, 0) + _PRIOR_LOSS)
            if draw > top:
                best, top = place, draw
        return best

    def learn(self, tally: Tally, utility: float) -> None:
        usual = (tally.gain + 0.5) / (tally.trials + 1)
        tally.trials += 1
        tally.gain += utility
        for drift, limit in zip(tally.drifts, (0, 1), strict=True):
            changed = usual + _SUSPECTED_CHANGE * (limit - usual)
            drift[0] += utility * log(changed / usual) + (1 - utility) * log((1 - changed) / (1 - usual))
            drift[1] += 1
            drift[2] += utility
            if drift[0] <= 0:
                drift[:] = 0.0, 0, 0.0
            elif drift[0] > _ALARM:
                tally.trials, tally.gain = int(drift[1]), drift[2]
                tally.drifts = Tally().drifts
                return


@dataclass(frozen=True)
class Informed(Watchful):
    """Takes the best route under the diagnosis, so that all nodes and destinations learn from each failure.

    Unlike the other policies, it has the agents share their feedback, and takes an agent's faults to be the same for
    every destination.

    Args:
        patience: whenever routes are planned, an agent that has been idle for n tasks is taken to have healed with
            the chance n / patience.
    """

    patience: int = 50_000


Policy = Decaying | Watchful
