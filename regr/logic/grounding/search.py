"""Finding the bindings of a constraint's variables, for all samples at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from regr.graph.syntax import Comparison, variables_of
from regr.logic.form import SAMPLE, Predicate
from regr.logic.grounding.keys import Keys, matches
from regr.logic.grounding.observing import holds
from regr_solvers.arrays import Bools, Ints


class Scene(Protocol):
    """What grounding needs to know of a batch."""

    @property
    def leaders(self) -> Ints:
        """For each row, the first row of its sample."""

    @property
    def observed(self) -> Mapping[str, NDArray[Any]]: ...

    def candidates(self, predicate: Predicate) -> Ints:
        """The rows of each atom of a closed predicate that may be true, [atoms, arity]."""


class Bindings(NamedTuple):
    """A table with a column of rows for each bound variable. `owner` says what each line was derived from."""

    owner: Ints
    rows: dict[str, Ints]

    def take(self, lines: Ints | Bools) -> Bindings:
        return Bindings(self.owner[lines], {variable: rows[lines] for variable, rows in self.rows.items()})

    @property
    def anchor(self) -> Ints:
        """A row of each line's sample."""
        return next(iter(self.rows.values()))


class Search:
    """Joins against one set of atoms, each sorted index being built when it is first needed.

    Args:
        active: the rows that a variable may stand for, if not all.
    """

    def __init__(self, keys: Keys, atoms: Ints, scene: Scene, active: Bools | None) -> None:
        self.keys, self.atoms, self.scene, self._active = keys, atoms, scene, active
        self._indexes: dict[tuple[int, ...] | None, tuple[Ints, Ints]] = {}

    def among_candidates(self, predicate: Predicate) -> Search:
        atoms = self.keys.encode(self.keys.number[predicate], self.scene.candidates(predicate).T)
        return Search(self.keys, np.unique(atoms), self.scene, self._active)

    def join(self, bindings: Bindings, predicate: Ints | int, variables: Sequence[str]) -> Bindings:
        """Extend each line by each atom of the line's predicate that agrees with it."""
        keys = self.keys
        places = tuple(place for place, variable in enumerate(variables) if variable in bindings.rows)
        wanted = np.broadcast_to(predicate, len(bindings.owner))
        for place in places:
            wanted = wanted + (bindings.rows[variables[place]] << keys.shifts[place])
        by_sample = bool(bindings.rows) and not places
        if by_sample:
            wanted = wanted + (self.scene.leaders[bindings.anchor] << keys.shifts[0])
        labels, atoms = self._index(None if by_sample else places)
        line, found = matches(labels, wanted)

        bindings, agreed = bindings.take(line), None
        for place, variable in enumerate(variables):
            if place not in places:
                rows = keys.row(atoms[found], place)
                if bindings.rows.setdefault(variable, rows) is not rows:
                    agreed = (bindings.rows[variable] == rows) & (True if agreed is None else agreed)
        return bindings if agreed is None else bindings.take(agreed)

    def bind(self, bindings: Bindings, variables: Iterable[str], conditions: Sequence[Comparison]) -> Bindings:
        """Let each unbound variable be each row of the sample, and keep the lines that meet the conditions."""
        waiting = list(conditions)
        for variable in variables:
            if variable not in bindings.rows:
                bindings = self._bind(self._filter(bindings, waiting), variable)
        return self._filter(bindings, waiting)

    def _bind(self, bindings: Bindings, variable: str) -> Bindings:
        leaders, order = self._samples
        if not bindings.rows:
            choices = np.unique(leaders) if variable == SAMPLE else order
            line, rows = np.arange(len(bindings.owner)).repeat(len(choices)), np.tile(choices, len(bindings.owner))
        elif variable == SAMPLE:
            line, rows = np.arange(len(bindings.owner)), self.scene.leaders[bindings.anchor]
        else:
            line, found = matches(leaders, self.scene.leaders[bindings.anchor])
            rows = order[found]
        bindings = bindings.take(line)
        bindings.rows[variable] = rows
        return bindings

    def _filter(self, bindings: Bindings, waiting: list[Comparison]) -> Bindings:
        """Apply, and take out of `waiting`, the conditions whose variables are bound."""
        for condition in [each for each in waiting if bindings.rows.keys() >= set(variables_of(each))]:
            waiting.remove(condition)
            met = holds(condition, bindings.rows, self.scene.observed)
            bindings = bindings.take(np.broadcast_to(met, len(bindings.owner)).nonzero()[0])
        return bindings

    @cached_property
    def _samples(self) -> tuple[Ints, Ints]:
        """The active rows sorted by sample: their leaders, and the rows."""
        order = self.scene.leaders.argsort(kind="stable")
        if self._active is not None:
            order = order[self._active[order]]
        return self.scene.leaders[order], order

    def _index(self, places: tuple[int, ...] | None) -> tuple[Ints, Ints]:
        """The atoms sorted by their predicate and their rows at these places or, for None, their sample."""
        if places not in self._indexes:
            keys = self.keys
            labels = self.atoms & (keys.low_mask | keys.mask(places or ()))
            if places is None:
                labels += self.scene.leaders[keys.row(self.atoms, 0)] << keys.shifts[0]
            order = labels.argsort(kind="stable")
            self._indexes[places] = labels[order], self.atoms[order]
        return self._indexes[places]
