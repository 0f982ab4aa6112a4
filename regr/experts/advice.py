"""What is decided, what the experts said about it, and how that turned out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from regr.experts.fingerprints import code, fingerprint, to_json

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

SILENT = -1
"""The action of an expert that was not asked, abstained or failed."""
NOTHING = 0
"""The action of an expert that says that no label applies."""


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays that `under` put under a prefix."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def action(label: Any) -> int:
    """Return the number that stands for a label in `Advice.actions`."""
    return SILENT if label is None else NOTHING if label is False else code(to_json(label))


@dataclass(frozen=True, eq=False)
class State:
    """One input of a process, such as a document.

    Attributes:
        value: what the first step's experts are asked about.
        recorded: answers that came with it, by expert.
    """

    value: Any
    recorded: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def identity(self) -> str:
        """Stands for the value in a cache. Raises a TypeError if that is not JSON-like."""
        return fingerprint(self.value)

    @cached_property
    def key(self) -> str:
        try:
            return self.identity
        except TypeError:  # a repr tells most states apart, which is enough for folds but not for a cache
            return fingerprint(repr(self.value))

    @cached_property
    def continuations(self) -> dict[str, dict[tuple[Any, ...], Any]]:
        """The recorded lists of [start, end, ..., label], as each expert's label by what comes before it."""
        return {
            name: {tuple(entry[:-1]): entry[-1] for entry in entries}
            for name, entries in self.recorded.items()
            if isinstance(entries, list) and all(isinstance(entry, list | tuple) and entry for entry in entries)
        }


@dataclass(frozen=True, slots=True)
class Candidate:
    """A part of a state that needs a decision.

    Attributes:
        value: the thing itself: a phrase, or whatever the experts are asked about.
        text: the text around it, in which it runs from `start` to `end`. Empty where the data is no text.
        path: the span and the labels that earlier steps proposed for it.
        recorded: the answers on it that came with the input, by expert.
    """

    state: State = field(repr=False)
    value: Any
    text: str = ""
    start: int = 0
    end: int = 0
    path: tuple[Any, ...] = ()
    recorded: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def whole(cls, state: State) -> Self:
        text = state.value if isinstance(state.value, str) else ""
        return cls(state, state.value, text, 0, len(text), recorded=state.recorded)

    def passed_on(self, path: tuple[Any, ...]) -> Candidate:
        """Return the next step's candidate. Its recorded answers are the entries that go on from its path."""
        recorded = {name: labels.get(path, False) for name, labels in self.state.continuations.items()}
        return replace(self, path=path, recorded=recorded)

    @property
    def phrase(self) -> str:
        return self.text[self.start : self.end]


@dataclass(frozen=True)
class Rows:
    """Arrays that have a row for each candidate."""

    def arrays(self) -> Arrays:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        return cls(**arrays)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        tables = [part.arrays() for part in parts]
        return cls.of({name: np.concatenate([table[name] for table in tables]) for name in tables[0]})

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return self.of({name: array[rows] for name, array in self.arrays().items()})

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))


@dataclass(frozen=True)
class Advice(Rows):
    """The experts' answers on a batch of candidates. The rows of an episode are adjacent.

    Attributes:
        actions: `SILENT`, `NOTHING` or the code of a label, [candidates, experts].
        chances: the probability with which each expert was asked, [candidates, experts].
        episodes: which input of the batch each candidate belongs to, ascending.
        states: the code of that input, which is the same whenever it comes again.
        sources: which experts of the step before proposed the candidate, [candidates, those experts].
        upstream: the log-odds that the step before gave it.
        codes: what the kernels and the method made of the candidates, by name.
    """

    actions: Ints
    chances: Floats
    episodes: Ints
    states: Ints
    sources: Bools
    upstream: Floats
    codes: Arrays

    def arrays(self) -> Arrays:
        arrays = super().arrays()
        del arrays["codes"]
        return arrays | under("codes", self.codes)

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        return cls(**{name: array for name, array in arrays.items() if "." not in name}, codes=within("codes", arrays))

    @cached_property
    def heard(self) -> Bools:
        return np.asarray(self.actions != SILENT)

    @cached_property
    def both(self) -> Bools:
        """Whether two experts both answered, [candidates, experts, experts]."""
        return self.heard[:, :, None] & self.heard[:, None, :]

    @cached_property
    def agree(self) -> Bools:
        """Whether two experts gave the same answer, [candidates, experts, experts]."""
        return np.asarray(self.both & (self.actions[:, :, None] == self.actions[:, None, :]))

    @cached_property
    def proposals(self) -> tuple[Ints, Ints]:
        """Each label that was proposed for a candidate, as its row and the first expert that gave it."""
        rows, experts = np.nonzero((self.actions > NOTHING) & ~np.tril(self.agree, -1).any(axis=2))
        return rows, experts

    def without(self, silenced: Bools) -> Advice:
        return replace(self, actions=np.where(silenced, SILENT, self.actions))

    def batches(self, size: int) -> Iterator[slice]:
        """Cut the rows into runs of whole episodes, each of at least `size` rows but the last."""
        start = 0
        while start < len(self):
            stop = self.end_of_episode(start + size - 1)
            yield slice(start, stop)
            start = stop

    def end_of_episode(self, row: int) -> int:
        return int(np.searchsorted(self.episodes, self.episodes[min(row, len(self) - 1)], side="right"))


@dataclass(frozen=True)
class Outcome(Rows):
    """The feedback on a batch of advice.

    Attributes:
        rewards: from 0 to 1, [candidates, experts]; 0 for a silent expert.
        vacant: whether no label applies to the candidate.
        futures: the reward of each expert of the next step on what each expert of this step proposed, or NaN where
            it did not answer, [candidates, experts, next experts].
    """

    rewards: Floats
    vacant: Bools
    futures: Floats

    @property
    def values(self) -> Floats:
        """The reward together with the best reward that it led to, scaled to [0, 1] (Philipp 2018, eq. 5.4)."""
        best = np.fmax.reduce(self.futures, axis=2, initial=np.nan)
        return np.where(np.isnan(best), self.rewards, (self.rewards + best) / 2)


@dataclass(frozen=True)
class Shape:
    """The names of a step's experts, and how many kernels it has and experts the steps around it have."""

    names: tuple[str, ...]
    kernels: int
    earlier: int = 0
    later: int = 0
    budgeted: bool = False

    @property
    def experts(self) -> int:
        return len(self.names)
