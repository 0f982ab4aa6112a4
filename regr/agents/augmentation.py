"""A Gymnasium wrapper that repairs observations with an ontology's rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from math import isnan, prod
from os import PathLike
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from regr.errors import DeclarationError, InputError, RegrError
from regr.rules.swrl import Derivation, Observation, Rules, write_sosa
from regr.rules.swrl.facts import constants
from regr.rules.swrl.repair import Change, Channel, Repair
from regr.rules.swrl.vocabulary import CLASS, PROPERTY

try:
    import gymnasium
    from gymnasium import spaces
except ImportError:
    raise RegrError("regr.agents needs Gymnasium: pip install 'regr[agents]'") from None


@dataclass(frozen=True)
class Reading:
    """What one number in an observation means: a property of an individual, or its being in a class.

    Attributes:
        values: for a number that is a code, what 0, 1, 2 and so on stand for.
        noisy: let the rules overrule it. Otherwise they only fill it in where it is missing.
        missing: the number that stands for no reading. NaN always does.
    """

    subject: str
    property: str
    _: KW_ONLY
    values: Sequence[Any] | None = None
    noisy: bool = False
    missing: float | None = None


class _Entry(NamedTuple):
    """A reading in its place among all the numbers of an observation, with the limits that its space sets."""

    place: int
    reading: Reading | None
    low: float
    high: float
    is_whole: bool
    missing: float | None


class AugmentObservation(gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Fills in missing readings and corrects noisy ones. It reads the observation and nothing else.

    Args:
        readings: a Reading or None for each number, in the shape of the observation: a list for an array or a Tuple,
            and a dict for a Dict, in which keys may be left out.
        record: keep every step's observations, for `export`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], rules: Rules, readings: Any, *, record: bool = False) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, rules=rules, readings=readings, record=record, _disable_deepcopy=True
        )
        gymnasium.ObservationWrapper.__init__(self, env)
        if not isinstance(rules, Rules):
            raise DeclarationError(f"AugmentObservation takes Rules(...), not a {type(rules).__name__}.")
        self.rules, self.record, self._readings = rules, record, readings
        channels: dict[Channel, list[tuple[_Entry, Reading]]] = {}
        entries = list(_entries(env.observation_space, readings, "readings"))
        entries = [entry._replace(place=place) for place, entry in enumerate(entries)]
        for entry in entries:
            if reading := entry.reading:
                channel = Channel(rules.vocabulary.find(reading.property, PROPERTY, CLASS), reading.noisy)
                channels.setdefault(channel, []).append((entry, reading))
        self._repair, self._channels = Repair(rules, list(channels)), list(channels.values())
        aliases = rules.vocabulary.aliases
        self._subjects = [[aliases.get(each.subject, each.subject) for _, each in group] for group in self._channels]
        self._places = [[entry.place for entry, _ in group] for group in self._channels]
        self._codes = {
            entry.place: _both_ways(constants(list(each.values), rules.vocabulary, channel.predicate.is_data))
            for channel, group in channels.items()
            for entry, each in group
            if each.values is not None
        }
        self._missing = [(entry.place, entry.missing) for entry in entries if entry.missing is not None]
        self._space, self._size = env.observation_space, len(entries)
        self._steps = 0
        self._history: list[tuple[int, datetime, list[Any]]] = []
        self._changes: list[Change] = []

    def observation(self, observation: Any) -> Any:
        numbers = _numbers(observation, self._space, self._readings)
        if len(numbers) != self._size:
            raise InputError(f"The observation has {len(numbers)} numbers, but its space has {self._size}.")
        read = self._decode(numbers)
        self._history[0 if not self.record else len(self._history) :] = [(self._steps, datetime.now(UTC), read)]
        self._steps += 1
        self._changes = self._run(read)
        if not self._changes:
            return observation
        for change in self._changes:
            entry, reading = self._channels[change.channel][change.place]
            numbers[entry.place] = self._encode(change.value, entry, reading)
        return _rebuild(observation, self._space, self._readings, iter(numbers))

    @property
    def repairs(self) -> list[Derivation]:
        """Why each reading that was changed in the latest observation has its new value."""
        return [self._why(change) for change in self._changes]

    def observations(self) -> Iterator[Observation]:
        """Yield each reading of the latest step, or with `record` of every step, as read and as repaired."""
        for step, time, read in self._history:
            changes = {(change.channel, change.place): change for change in self._run(read)}
            for channel, group in enumerate(self._channels):
                for place, (entry, reading) in enumerate(group):
                    change = changes.get((channel, place))
                    inferred, rule = (change.value, self._why(change).rule) if change else (None, None)
                    value = read[entry.place]
                    if value is not None and self._repair.channels[channel].predicate.arity == CLASS:
                        value = bool(value)
                    yield Observation(reading.subject, reading.property, value, inferred, rule, step, time)

    def export(self, path: str | PathLike[str], *, base: str | None = None) -> None:
        """Write `observations()` in the SOSA and SSN vocabularies, as Turtle, JSON-LD or N-Triples."""
        write_sosa(path, self.observations(), self.rules, base=base)

    def _run(self, read: list[Any]) -> list[Change]:
        return self._repair(self._subjects, [[read[place] for place in places] for places in self._places])

    def _why(self, change: Change) -> Derivation:
        return self._repair.why(change, self._subjects[change.channel][change.place])

    def _decode(self, numbers: list[Any]) -> list[Any]:
        has_nan = isnan(sum(numbers))
        read: list[Any] = [None if isnan(number) else number for number in numbers] if has_nan else numbers.copy()
        for place, missing in self._missing:
            if read[place] == missing:
                read[place] = None
        for place, (codes, _) in self._codes.items():
            if read[place] in codes:
                read[place] = codes[read[place]]
            elif read[place] is not None:
                raise InputError(
                    f"Number {place} of the observation is {read[place]}, which is no code for one of "
                    f"{list(codes.values())}. If it stands for no reading, say so with missing=."
                )
        return read

    def _encode(self, value: Any, entry: _Entry, reading: Reading) -> float:
        """Return the number for a value, kept within the observation's space."""
        codes = self._codes.get(entry.place)
        number = value if codes is None else codes[1].get(value)
        if not isinstance(number, (int, float)):
            raise DeclarationError(
                f"The rules give {reading.subject} the {reading.property} {value!r}, which has no number. "
                "Add it to the Reading's values."
            )
        if not entry.low <= number <= entry.high:
            number = min(max(number, entry.low), entry.high)
        return round(number) if entry.is_whole else number


def _both_ways(values: list[Any]) -> tuple[dict[int, Any], dict[Any, int]]:
    return dict(enumerate(values)), {value: code for code, value in enumerate(values)}


def _parts(space: spaces.Space[Any], readings: Any) -> list[Any]:
    """Return the keys or the places of a composite space that have readings."""
    keys = readings if isinstance(space, spaces.Dict) else range(len(readings))
    return [key for key in keys if readings[key] is not None]


def _entries(space: spaces.Space[Any], readings: Any, name: str) -> Iterator[_Entry]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        if isinstance(space, spaces.Dict) and not (isinstance(readings, Mapping) and set(readings) <= set(space)):
            raise DeclarationError(f"{name} must be a dict with keys from {list(space)}.")
        if isinstance(space, spaces.Tuple) and not (isinstance(readings, Sequence) and len(readings) == len(space)):
            raise DeclarationError(f"{name} must be a list with an item for each of the Tuple's {len(space)} parts.")
        for key in _parts(space, readings):
            yield from _entries(space[key], readings[key], f"{name}[{key!r}]")
        return
    match space:
        case spaces.Box():
            low, high = space.low, space.high
        case spaces.Discrete():
            low, high = np.array(space.start), np.array(space.start + space.n - 1)
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(space.shape), np.ones(space.shape)
        case _:
            raise DeclarationError(f"{name} is for a {type(space).__name__} space, which holds no fixed numbers.")
    flat = np.array(readings, dtype=object).ravel().tolist()
    if len(flat) != low.size or not all(isinstance(each, Reading | None) for each in flat):
        raise DeclarationError(f"{name} must have a Reading or None for each of the {low.size} numbers of {space}.")
    is_whole = not np.issubdtype(space.dtype, np.floating)
    for reading, least, most in zip(flat, low.ravel().tolist(), high.ravel().tolist(), strict=True):
        missing = reading.missing if reading else None
        if not isinstance(missing, SupportsFloat | None):
            raise DeclarationError(f"In {name}, missing= must be a number, not {missing!r}.")
        # As a float32, -999.9 is another number.
        marker = None if missing is None else np.array(missing, None if is_whole else space.dtype).item()
        yield _Entry(0, reading, least, most, is_whole, marker)


def _numbers(observation: Any, space: spaces.Space[Any], readings: Any) -> list[Any]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        numbers: list[Any] = np.asarray(observation).ravel().tolist()
        return numbers
    return [each for key in _parts(space, readings) for each in _numbers(observation[key], space[key], readings[key])]


def _rebuild(observation: Any, space: spaces.Space[Any], readings: Any, numbers: Iterator[Any]) -> Any:
    """Return a copy of an observation with these numbers, so that the environment's own arrays stay as they are."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        shape = np.shape(observation)
        array = np.fromiter(numbers, space.dtype, prod(shape)).reshape(shape)
        return array if isinstance(observation, np.ndarray) or shape else array.item()
    parts: Any = dict(observation) if isinstance(space, spaces.Dict) else list(observation)
    for key in _parts(space, readings):
        parts[key] = _rebuild(parts[key], space[key], readings[key], numbers)
    return parts if isinstance(space, spaces.Dict) else tuple(parts)
