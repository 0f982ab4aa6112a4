"""The job shop of Ghanadbashi, Zarchini and Golpayegani as a Gymnasium environment. docs/job-shop.md describes it."""

import random
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from math import fsum
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import simpy

GROUPS = (2, 1, 1, 1, 1, 3, 3, 3)  # of each machine; any machine of an order's group can process it
AREAS = ((0, 1), (2, 3, 4), (5, 6, 7))  # the machines that each source makes orders for
CAPACITY = 3
MEAN_TIME = 60.0  # of processing an order
SHORTEST = 0.5
LONGEST = 150.0
TIME_TO_FAIL = 1000.0
TIME_TO_REPAIR = 200.0
TRIP = 2 * (50 / 60 + 1)  # drive to an order, pick it up, drive on, put it down
PAUSE = 2.0  # when there is no order to carry
EPISODE = 100  # decisions
FULL_LOAD = CAPACITY * MEAN_TIME  # the unit of a working time, as the agent sees it

# The readings of each machine. After the last machine comes, for each group, how many of its orders wait.
FIELDS = (
    *("capacity", "status", "working_time"),
    *("in_input", "in_process", "in_output", "last_broken_start", "last_process_start", "failure_time"),
    *("current_time", "input_1", "input_2", "output_1", "output_2", "output_3"),
)
ROOM = ("Full", "Free")
STATUS = ("Idle", "Working", "Failure")
_FULL, _FREE = range(2)
_IDLE, _WORKING, _FAILURE = range(3)
_NO_ORDERS = [0.0] * CAPACITY


class Noise(NamedTuple):
    """How the first three fields go wrong. The machines are drawn anew for each episode, unless said otherwise."""

    full_as_free: float = 0.0  # a probability
    hidden_failures: int = 0  # on how many machines
    wrong_times: int = 0  # on how many machines
    time_error: float = 0.0  # at most
    replaced_times: int = 0  # on how many machines, drawn at each step, the working time reads as 1 to 5 full loads


LOADS = {"light": 3, "heavy": 6}  # the orders that each source is filled up to, at each step
MASKS = ("orders", "room")  # see AgentView
NOISES = {
    "none": Noise(),
    "replaced": Noise(replaced_times=4),  # as in the authors' code
    "low": Noise(full_as_free=0.005, wrong_times=2, time_error=4),
    "high": Noise(full_as_free=0.01, hidden_failures=4),
    "harsh": Noise(full_as_free=0.75, hidden_failures=8, wrong_times=8, time_error=400),  # not the paper's
}


@dataclass(slots=True)
class Order:
    group: int
    duration: float
    made: float


class Machine:
    """Processes its orders in turn. It wears only while it works, and resumes its order after a repair."""

    def __init__(self, clock: simpy.Environment, chance: random.Random, finished: deque["Machine"]) -> None:
        self.clock = clock
        self.chance = chance
        self.finished = finished  # the shop's queue, with an entry for each finished order
        self.input: list[float] = []  # the processing time of each order
        self.output: list[float] = []
        self.status = _IDLE
        self.last_broken_start = 0.0
        self.last_process_start = 0.0
        self._since = 0.0  # when it took its present status
        self._spent = [0.0] * len(STATUS)  # in each status, before that
        self._worked_before_order = 0.0
        self._arrival = clock.event()
        clock.process(self._work())

    @property
    def is_free(self) -> bool:
        in_process = 0 if self.status == _IDLE else 1
        return len(self.input) + in_process + len(self.output) < CAPACITY

    def spent(self, status: int, now: float) -> float:
        """Return all the time that it has had a status."""
        if status == self.status:
            return self._spent[status] + now - self._since
        return self._spent[status]

    def current_time(self, now: float) -> float:
        """Return how long it has worked on its present order."""
        if self.status == _IDLE:
            return 0.0
        return self.spent(_WORKING, now) - self._worked_before_order

    def receive(self, order: Order) -> None:
        self.input.append(order.duration)
        if not self._arrival.triggered:
            self._arrival.succeed()

    def _switch(self, status: int) -> float:
        now = self.clock.now
        self._spent[self.status] += now - self._since
        self.status = status
        self._since = now
        return now

    def _work(self) -> Iterator[simpy.Event]:
        life = self.chance.expovariate(1 / TIME_TO_FAIL)  # the working time until it fails
        while True:
            if not self.input:
                self._switch(_IDLE)
                self._arrival = self.clock.event()
                yield self._arrival
            duration = self.input.pop(0)
            left = duration
            self.last_process_start = self._switch(_WORKING)
            self._worked_before_order = self._spent[_WORKING]
            while life < left:
                yield self.clock.timeout(life)
                left -= life
                self.last_broken_start = self._switch(_FAILURE)
                yield self.clock.timeout(self.chance.expovariate(1 / TIME_TO_REPAIR))
                life = self.chance.expovariate(1 / TIME_TO_FAIL)
                self.last_process_start = self._switch(_WORKING)
            yield self.clock.timeout(left)
            life -= left
            self.output.append(duration)
            self.finished.append(self)


class JobShop(gymnasium.Env[np.ndarray, int]):
    """The agent chooses a machine, and the transporter takes it the oldest waiting order of its group.

    A trip to a full machine is wasted. The transporter then takes the oldest finished order, if any, to a sink. The
    reward is the machines' mean utilisation over the step. The shop runs on between episodes, unless given a seed.
    """

    def __init__(self, load: str = "light", noise: str = "none") -> None:
        self.load = LOADS[load]
        self.noise = NOISES[noise]
        self.action_space = gymnasium.spaces.Discrete(len(GROUPS))
        size = len(GROUPS) * len(FIELDS) + len(set(GROUPS))
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float64)
        self.machines: list[Machine] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self.machines:
            # A stream of chance for each part, so that noise changes nothing in the shop itself.
            seeds = self.np_random.integers(2**62, size=2 + len(GROUPS)).tolist()
            self._errors, self._demand, *wear = map(random.Random, seeds)
            self.clock = simpy.Environment()
            self._finished: deque[Machine] = deque()
            self._sources: list[list[Order]] = [[] for _ in AREAS]
            self.machines = [Machine(self.clock, chance, self._finished) for chance in wear]
            self._fill_sources()
        self._hiding = self._errors.sample(self.machines, self.noise.hidden_failures)
        self._mistimed = self._errors.sample(self.machines, self.noise.wrong_times)
        self._steps = 0
        self._delivered = 0
        self._at_start = self._times()
        self._latest = self._at_start
        return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.clock.run(self.clock.process(self._transport(int(action))))
        self._fill_sources()
        before = self._latest
        self._latest = self._times()
        self._steps += 1
        ended = self._steps == EPISODE
        info = {"utilisation": _utilisation(self._at_start, self._latest), "orders": self._delivered} if ended else {}
        return self._observe(), _utilisation(before, self._latest), False, ended, info

    def _transport(self, chosen: int) -> Iterator[simpy.Event]:
        machine = self.machines[chosen]
        suitable = [(order, source) for source in self._sources for order in source if order.group == GROUPS[chosen]]
        yield self.clock.timeout(TRIP if suitable else PAUSE)
        if suitable and machine.is_free:
            order, source = min(suitable, key=lambda pair: pair[0].made)
            source.remove(order)
            machine.receive(order)
        if self._finished:
            self._finished.popleft().output.pop(0)
            self._delivered += 1
            yield self.clock.timeout(TRIP)

    def _fill_sources(self) -> None:
        for source, area in zip(self._sources, AREAS, strict=True):
            while len(source) < self.load:
                duration = min(max(self._demand.expovariate(1 / MEAN_TIME), SHORTEST), LONGEST)
                source.append(Order(GROUPS[self._demand.choice(area)], duration, self.clock.now))

    def _times(self) -> list[tuple[float, float, float]]:
        """Return how long each machine has been idle, working and broken."""
        now = self.clock.now
        return [
            (each.spent(_IDLE, now), each.spent(_WORKING, now), each.spent(_FAILURE, now)) for each in self.machines
        ]

    def _observe(self) -> np.ndarray:
        now = self.clock.now
        replaced = self._errors.sample(self.machines, self.noise.replaced_times)
        seen: list[float] = []
        for machine, start, latest in zip(self.machines, self._at_start, self._latest, strict=True):
            current = machine.current_time(now)
            # The three readings that noise can spoil.
            looks_free = machine.is_free or self._errors.random() < self.noise.full_as_free
            status = machine.status
            if status == _FAILURE and machine in self._hiding:
                status = _WORKING
            working_time = current + fsum(machine.input) + fsum(machine.output)
            if machine in self._mistimed:
                working_time += self._errors.random() * self.noise.time_error
            if machine in replaced:
                working_time = self._errors.randint(1, 5) * FULL_LOAD
            seen += (
                _FREE if looks_free else _FULL,
                status,
                working_time,
                len(machine.input),
                machine.status != _IDLE,
                len(machine.output),
                machine.last_broken_start - now,
                machine.last_process_start - now,
                latest[_FAILURE] - start[_FAILURE],
                current,
            )
            seen += (machine.input + _NO_ORDERS)[: CAPACITY - 1]
            seen += (machine.output + _NO_ORDERS)[:CAPACITY]
        waiting = [order.group for source in self._sources for order in source]
        seen += map(waiting.count, sorted(set(GROUPS)))
        return np.array(seen)


class AgentView(gymnasium.ObservationWrapper[np.ndarray, int, np.ndarray]):
    """Shows the agent two numbers for each machine, and hides the readings from which the rules derive them.

    First comes the action mask: 1 for each machine that an order waits for, and otherwise 0. It forbids nothing. Then
    come the working times, in full loads.

    Args:
        shop: a `JobShop`, which may be wrapped.
        mask: "orders", or "room" for a mask that also has 0 for each machine that reads as full.
    """

    def __init__(self, shop: gymnasium.Env[np.ndarray, int], mask: str) -> None:
        super().__init__(shop)
        self._needs_room = mask == "room"
        self.observation_space = gymnasium.spaces.Box(0, np.inf, (2 * len(GROUPS),), np.float64)
        # Where each machine's numbers are among the shop's readings.
        first_fields = np.arange(len(GROUPS)) * len(FIELDS)
        self._capacities = first_fields + FIELDS.index("capacity")
        self._working_times = first_fields + FIELDS.index("working_time")
        _, group_places = np.unique(GROUPS, return_inverse=True)
        self._waiting_orders = len(GROUPS) * len(FIELDS) + group_places

    def observation(self, observation: np.ndarray) -> np.ndarray:
        mask = observation[self._waiting_orders] > 0
        if self._needs_room:
            mask &= observation[self._capacities] == _FREE
        return np.concatenate([mask, observation[self._working_times] / FULL_LOAD])


def _utilisation(before: list[tuple[float, float, float]], after: list[tuple[float, float, float]]) -> float:
    """Equations 6 and 7: the share of its time in order that a machine worked, averaged over those that had any."""
    shares = []
    for (idle, worked, _), (now_idle, now_worked, _) in zip(before, after, strict=True):
        in_order = now_idle - idle + now_worked - worked
        if in_order > 1e-9:
            shares.append((now_worked - worked) / in_order)
    return sum(shares) / len(shares) if shares else 0.0
