"""The answers for one batch, as arrays. It keeps none of the batch's features, so predictions are cheap to hold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from regr.errors import InputError
from regr.graph import Property
from regr.program.decoding import Matrices, Problem, scores_of
from regr.sensor import LabelSensor
from regr.sensor.batch import Batch
from regr.sensor.columns import as_list
from regr.sensor.rows import Kind

if TYPE_CHECKING:
    from regr.program.model import Model


class Outcome:
    """Scores and labels for each group of yes-or-no properties, and the answers for the other properties."""

    def __init__(self, model: Model, batch: Batch, *, inference: bool = True, time_limit: float | None = None) -> None:
        self.plan, self.targets, self.samples = model.plan, model.targets, batch.samples
        self.decided = model.targets.decided
        self.scores: Matrices = {group: scores_of(group, batch) for group in self.targets.binaries}
        self.labels: Matrices = {group: scores > 0 for group, scores in self.scores.items()}
        self.answers = {value.property: value.answers(batch) for value in self.targets.values}
        self.status = "optimal" if inference else "unchecked"
        if inference and self.targets.decisions:
            decisions = {group: self.scores[group] for group in self.targets.decisions}
            decoded, self.status = Problem(model.inference, batch).decode(decisions, time_limit)
            self.labels |= decoded
        predicted = [group.kind for group in self.targets.groups]
        kinds = {kind: None for own in predicted for near in (own, *own.arguments) for kind in near.lineage}
        self.rows = {kind: batch.rows(kind) for kind in kinds}
        self._bounds = {kind: batch.bounds(kind).tolist() for kind in kinds}
        self._names = [batch.name(place) for place in range(len(batch.samples))]
        self._texts = {
            kind: as_list(batch.output(self.plan.makers[kind])) for kind in kinds if kind.whole and not kind.arguments
        }
        self.identities = {
            node: node.sensor.identities(batch, node)
            for node in self.targets.label_nodes
            if isinstance(node.sensor, LabelSensor) and node.sensor.inputs
        }

    def span(self, kind: Kind, place: int) -> slice:
        """Return the rows of one sample."""
        return slice(*self._bounds[kind][place : place + 2])

    def arguments(self, kind: Kind, place: int) -> Any:
        """Return the arguments of one sample's tuples, as row numbers within the sample, [tuples, arity]."""
        return self.rows[kind].arguments[self.span(kind, place)] - [self._bounds[own][place] for own in kind.arguments]

    def describe(self, kind: Kind, place: int, row: int) -> tuple[tuple[int, ...], tuple[Any, ...]]:
        """Return the row numbers and the texts of a sample's row, or of its arguments."""
        if kind.whole is None:
            return (), ()
        row += self._bounds[kind][place]
        own = list(zip(kind.arguments, self.rows[kind].arguments[row].tolist(), strict=True)) if kind.arguments else []
        found = [(part, line, line - self._bounds[part][place]) for part, line in own or [(kind, row)]]
        texts = (self._texts[part][line] if part in self._texts else f"{part} {n}" for part, line, n in found)
        return tuple(number for _, _, number in found), tuple(texts)

    def title(self, place: int) -> str:
        """Return the sample's text, if its parts are words, or else where it came from."""
        for kind, texts in self._texts.items():
            words = texts[self.span(kind, place)]
            if words and all(isinstance(word, str) for word in words):
                return " ".join(words)
        return self._names[place]

    def column(self, target: Property, place: int, *, confidence: bool = False) -> list[Any]:
        """Return a predicted property for each row of one sample."""
        span = self.span(self.plan.kind_of(target), place)
        if target in self.answers:
            if confidence:
                raise InputError(f"{target} is not one yes or no a row. Program.query gives its learner's output.")
            return self.answers[target][span]
        group, column = self.targets.columns[target]
        values: Any = expit(self.scores[group][span, column]) if confidence else self.labels[group][span, column]
        return list(np.asarray(values).tolist())

    def by_row(self, target: Property, place: int, *, confidence: bool = False) -> Any:
        kind, values = self.plan.kind_of(target), self.column(target, place, confidence=confidence)
        if kind.arguments:
            return dict(zip(map(tuple, self.arguments(kind, place).tolist()), values, strict=True))
        return values if kind.whole else values[0]
