"""Finding the bindings of a constraint's variables, for all samples at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from regr.graph.syntax import Comparison, variables_of
from regr.logic.form import SAMPLE, Predicate
from regr.logic.grounding.keys import Keys, matches
from regr.logic.grounding.observing import equated, holds
from regr_solvers.arrays import NO_INTS, Bools, Ints, run_starts

SLAB = 1 << 18  # pairs of rows held at once, before conditions thin them out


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
        self._indexes: dict[tuple[int, ...], tuple[Ints, Ints]] = {}

    def among_candidates(self, predicate: Predicate) -> Search:
        atoms = self.keys.encode(self.keys.number[predicate], self.scene.candidates(predicate).T)
        return Search(self.keys, np.unique(atoms), self.scene, self._active)

    def join(
        self, bindings: Bindings, predicate: Ints | int, variables: Sequence[str], conditions: Sequence[Comparison] = ()
    ) -> Bindings:
        """Extend each line by each atom of the line's predicate that agrees with it.

        Args:
            conditions: ones that `bind` will apply later. Here they only spare work.
        """
        keys = self.keys
        places = tuple(place for place, variable in enumerate(variables) if variable in bindings.rows)
        wanted = np.broadcast_to(predicate, len(bindings.owner))
        if bindings.rows and not places:
            atoms = self.atoms[np.isin(self.atoms & keys.low_mask, wanted)]
            choices = self._unpacked(atoms, variables, Bindings(atoms & keys.low_mask, {}))
            return self._across(bindings, wanted, choices, conditions)
        for place in places:
            wanted = wanted + (bindings.rows[variables[place]] << keys.shifts[place])
        labels, atoms = self._index(places)
        line, found = matches(labels, wanted)
        return self._unpacked(atoms[found], variables, bindings.take(line))

    def bind(self, bindings: Bindings, variables: Iterable[str], conditions: Sequence[Comparison]) -> Bindings:
        """Let each unbound variable be each row of the sample, and keep the lines that meet the conditions."""
        for variable in variables:
            if variable in bindings.rows:
                continue
            bindings, leaders = self._meeting(bindings, conditions), self.scene.leaders
            rows = np.arange(len(leaders)) if self._active is None else self._active.nonzero()[0]
            rows = rows[leaders[rows] == rows] if variable == SAMPLE else rows
            if bindings.rows:
                choices = Bindings(np.zeros_like(rows), {variable: rows})
                bindings = self._across(bindings, np.zeros_like(bindings.owner), choices, conditions)
            else:
                bindings = Bindings(bindings.owner.repeat(len(rows)), {variable: np.tile(rows, len(bindings.owner))})
        return self._meeting(bindings, conditions)

    def _unpacked(self, atoms: Ints, variables: Sequence[str], bindings: Bindings) -> Bindings:
        """Bind the new variables to the rows of each line's atom. One that occurs twice needs the same row twice."""
        known, clashes = set(bindings.rows), []
        for place, variable in enumerate(variables):
            if variable not in known:
                rows = self.keys.row(atoms, place)
                if bindings.rows.setdefault(variable, rows) is not rows:
                    clashes.append(bindings.rows[variable] != rows)
        return bindings.take(np.flatnonzero(~np.any(clashes, axis=0))) if clashes else bindings

    def _across(
        self, bindings: Bindings, wanted: Ints, choices: Bindings, conditions: Sequence[Comparison]
    ) -> Bindings:
        """Pair each line with each choice in its sample whose owner is the wanted one, a slab at a time."""
        if not (len(bindings.owner) and len(choices.owner)):
            return Bindings(NO_INTS, dict.fromkeys([*bindings.rows, *choices.rows], NO_INTS))
        leaders, size = self.scene.leaders, len(wanted)
        labels = np.concatenate((leaders[bindings.anchor], leaders[choices.anchor])) << self.keys.shifts[0]
        labels += np.concatenate((wanted, choices.owner))
        for values in equated(conditions, bindings.rows, choices.rows, self.scene.observed):
            labels = ranks(labels) * len(labels) + ranks(values)
        order = labels[size:].argsort(kind="stable")
        wanted, labels = labels[:size], labels[size:][order]

        slabs, step = [], max(SLAB // int(np.diff(np.flatnonzero(run_starts(labels)), append=len(labels)).max()), 1)
        for start in range(0, size, step):
            line, found = matches(labels, wanted[start : start + step])
            paired = bindings.take(line + start)
            paired.rows.update(choices.take(order[found]).rows)
            slabs.append(self._meeting(paired, conditions))
        rows = {variable: np.concatenate([slab.rows[variable] for slab in slabs]) for variable in slabs[0].rows}
        return Bindings(np.concatenate([slab.owner for slab in slabs]), rows)

    def _meeting(self, bindings: Bindings, conditions: Sequence[Comparison]) -> Bindings:
        """Apply the conditions whose variables are bound."""
        for condition in conditions:
            if bindings.rows.keys() >= set(variables_of(condition)):
                met = holds(condition, bindings.rows, self.scene.observed)
                bindings = bindings.take(np.broadcast_to(met, len(bindings.owner)).nonzero()[0])
        return bindings

    def _index(self, places: tuple[int, ...]) -> tuple[Ints, Ints]:
        """The atoms sorted by their predicate and their rows at these places."""
        if places not in self._indexes:
            labels = self.atoms & (self.keys.low_mask | self.keys.mask(places))
            order = labels.argsort(kind="stable")
            self._indexes[places] = labels[order], self.atoms[order]
        return self._indexes[places]


def ranks(values: NDArray[Any]) -> Ints:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
