"""Between the labels that experts give and the concepts that a learner scores."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from regr.errors import InputError, UnknownConceptError, suggestion
from regr.experts.advice import Floats
from regr.experts.answers import read_label
from regr.graph import Concept, Property
from regr.sensor import LabelSensor

Claim = tuple[int, ...]
"""The columns that an answer makes true."""


class Columns:
    """A learner's concepts, by the names that experts call them.

    A name is one that `names` gives, one that a LabelSensor beside the learner has or ignores, or the name, label or
    IRI of any concept. It makes that concept and its ancestors true.
    """

    def __init__(self, targets: Sequence[Property], names: Mapping[Hashable, Concept | str | bool]) -> None:
        self.concepts = [target.concept for target in targets]
        self._graph = self.concepts[0].graph
        self._named: dict[Hashable, Concept | bool] = {}
        self.titles: list[Hashable] = [concept.name for concept in self.concepts]
        for column, target in enumerate(targets):
            for sensor in target.assignments:
                if isinstance(sensor, LabelSensor):
                    self.titles[column] = self.titles[column] if sensor.name is None else sensor.name
                    self._named |= dict.fromkeys(sensor.ignore, False)
        self._named |= zip(self.titles, self.concepts, strict=True)
        self._named |= {name: self._graph[meant] if isinstance(meant, str) else meant for name, meant in names.items()}
        self._ancestors = [concept.ancestors for concept in self.concepts]
        self._claims: dict[Hashable, Claim] = {}

    def claim(self, answer: Any) -> Claim | bool:
        """Return the columns of a name or of a list of names, or False if there are none."""
        label = read_label(answer.iri if isinstance(answer, Concept) else answer)
        names = label if isinstance(label, tuple) else (label,)
        return tuple(sorted({column for name in names for column in self._columns(name)})) or False

    def most_specific(self, claim: Sequence[int]) -> list[Hashable]:
        """Return the names of those columns that no other of them implies."""
        implied = {kin for column in claim for kin in self._ancestors[column]}
        return [self.titles[column] for column in claim if self.concepts[column] not in implied] or [
            self.titles[column] for column in claim
        ]

    def chances(self, rows: Sequence[int], claims: Sequence[Claim], chances: Floats, size: int) -> Floats:
        """Return each column's probability, [size, columns], from those of the claims; 0 where none makes it true.

        Claims of siblings add up in their parent. A claim adds nothing to a more general one, which covers it.
        """
        by_row: dict[int, list[set[int]]] = {}
        for row, claim in zip(rows, claims, strict=True):
            by_row.setdefault(row, []).append(set(claim))
        summed, greatest = np.zeros((2, size, len(self.concepts)))
        for row, claim, chance in zip(rows, claims, chances.tolist(), strict=True):
            own = set(claim)
            covered = {column for other in by_row[row] if other < own for column in other}
            for column in claim:
                summed[row, column] += chance * (column not in covered)
                greatest[row, column] = max(greatest[row, column], chance)
        return np.asarray(np.maximum(np.minimum(summed, 0.999), greatest))

    def _columns(self, name: Hashable) -> Claim:
        if name not in self._claims:
            meant = self._meaning(name)
            lineage = {meant, *meant.ancestors} if isinstance(meant, Concept) else set(self.concepts * meant)
            self._claims[name] = tuple(column for column, concept in enumerate(self.concepts) if concept in lineage)
        return self._claims[name]

    def _meaning(self, name: Hashable) -> Concept | bool:
        if name in self._named:
            return self._named[name]
        if name == 0 or (name == 1 and len(self.concepts) == 1):  # also False and True
            return bool(name)
        try:
            return self._graph[str(name)]
        except UnknownConceptError:
            hint = suggestion(str(name), map(str, self._named))
            raise InputError(f"{name!r} names no concept.{hint} Say in names= what it means") from None


def log_odds(chances: Floats, threshold: float) -> Floats:
    """Return log-odds that are 0 at the threshold."""
    return np.asarray(logit(np.clip(chances, 1e-6, 1 - 1e-6)) - logit(threshold))
