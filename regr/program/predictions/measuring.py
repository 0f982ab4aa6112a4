"""Comparing a program's answers with the gold labels, a batch at a time. Rows with an unknown label are left out.

A group is the yes-or-no properties of one kind of row, as a matrix. It `decides` if they are concepts' labels. Raw
labels are the learners' own, and decoded ones are those after inference. An `Outcome` holds both for a batch, and has a
`gap` if time ran out.
"""

from collections import Counter
from math import sqrt
from typing import Any

import numpy as np

from regr.data import Format
from regr.graph import Property
from regr.inference.errors import TimeLimitError
from regr.program.decoding.problem import Matrices
from regr.program.evaluation import Evaluation, Score, Side
from regr.program.inputs.samples import Record
from regr.program.losses.derived import Losses
from regr.program.predictions.outcome import Outcome
from regr.program.predictions.prediction import Prediction
from regr.program.targets.binary import BinaryGroup
from regr.program.targets.grouping import Targets
from regr.program.targets.values import PropertyValue
from regr.sensor.base import LABEL
from regr.sensor.batch import Batch


class Measurement:
    """The running totals of an evaluation, but for the violations. Use it without gradients."""

    def __init__(self, targets: Targets, losses: Losses) -> None:
        self._losses = losses
        self._raw = _SideTotals(targets.binaries)
        self._decoded = _SideTotals(targets.binaries)
        self._errors = [_ValueErrors(value) for value in targets.values]
        self._groups = targets.binaries
        self._samples = 0
        self._timed_out = 0
        self._summed_loss = 0.0

    def add(self, batch: Batch, outcome: Outcome) -> None:
        """Count one batch's answers."""
        size = len(batch.samples)
        self._samples += size
        self._summed_loss += float(self._losses(batch).sum()) * size
        if outcome.gap:
            self._timed_out += size

        raw_labels = _raw_labels(outcome)
        for group in self._groups:
            gold = group.gold(batch).numpy()
            # A gold tuple that is no candidate has no row, and still counts against the recall.
            missed_columns = np.fromiter(group.gold.missed(batch), np.int64)
            missed = np.bincount(missed_columns, minlength=len(group.properties))
            self._raw.add(group, raw_labels[group], gold, missed)
            self._decoded.add(group, outcome.labels[group], gold, missed)
        for errors in self._errors:
            errors.add(batch)

    def evaluation(self) -> Evaluation:
        measures = dict(errors.measure() for errors in self._errors if errors.count)
        loss = self._summed_loss / max(self._samples, 1)
        return Evaluation(self._samples, loss, self._raw.side(), self._decoded.side(), measures, self._timed_out)


class FullMeasurement(Measurement):
    """Also counts the violations, within each outcome's time limit, and takes a data format's own measures."""

    def __init__(self, targets: Targets, losses: Losses, format: Format) -> None:
        super().__init__(targets, losses)
        self._raw.violations = 0
        self._decoded.violations = 0
        self._format = format
        self._gold: list[Record] = []
        self._predicted: list[Record] = []

    def add(self, batch: Batch, outcome: Outcome) -> None:
        super().add(batch, outcome)
        self._raw.add_violations(outcome, _raw_labels(outcome))
        self._decoded.add_violations(outcome, outcome.labels)
        # A format that overrides `compare` measures whole labelled samples, so those must be kept.
        if type(self._format).compare is not Format.compare:
            self._gold += batch.samples
            self._predicted += [Prediction(outcome, place).labelled() for place in range(len(batch.samples))]

    def evaluation(self) -> Evaluation:
        evaluation = super().evaluation()
        evaluation.measures |= self._format.compare(self._gold, self._predicted)
        return evaluation


def _raw_labels(outcome: Outcome) -> Matrices:
    return {group: scores > 0 for group, scores in outcome.scores.items()}


class _SideTotals:
    """The counts of the yes-or-no properties, either without inference or with it."""

    def __init__(self, groups: list[BinaryGroup]) -> None:
        # For each property the fields of a `Score`: correct, predicted and gold, [properties, 3].
        self._counts = {group: np.zeros((len(group.properties), 3), dtype=np.int64) for group in groups}
        self.violations: int | None = None  # unless they are being counted

    def add(self, group: BinaryGroup, labels: Any, gold: Any, missed: Any) -> None:
        """`labels` and `gold` are [rows, properties], and `missed` counts the gold without a row, [properties]."""
        is_true = gold > 0.5
        is_known = ~np.isnan(gold)
        correct = (labels & is_true).sum(axis=0)
        predicted = (labels & is_known).sum(axis=0)
        wanted = is_true.sum(axis=0) + missed
        self._counts[group] += np.column_stack([correct, predicted, wanted])

    def add_violations(self, outcome: Outcome, labels: Matrices) -> None:
        if outcome.problem is None or self.violations is None:
            return
        try:
            self.violations += len(outcome.problem.violations(labels, outcome.time_limit))
        except TimeLimitError:
            self.violations = None

    def side(self) -> Side:
        """Return the totals as scores for each property, and as micro-averages for classes and for relations."""
        titles = _titles([target for group in self._counts for target in group.properties])
        scores = {}
        for group, counts in self._counts.items():
            for target, own in zip(group.properties, counts.tolist(), strict=True):
                scores[titles[target]] = Score(*own)

        concepts = [group for group in self._counts if group.decides]
        entities = self._micro_average([group for group in concepts if not group.kind.arguments])
        relations = self._micro_average([group for group in concepts if group.kind.arguments])
        return Side(scores, entities, relations, self.violations)

    def _micro_average(self, groups: list[BinaryGroup]) -> Score | None:
        if not groups:
            return None
        counts = np.concatenate([self._counts[group] for group in groups])
        return Score(*counts.sum(axis=0).tolist())


def _titles(targets: list[Property]) -> dict[Property, str]:
    """Call a label by its concept, and a concept by its IRI only where another has its name."""
    namesakes = Counter((target.concept.name, target.name) for target in targets)
    titles = {}
    for target in targets:
        is_unique = namesakes[target.concept.name, target.name] == 1
        name = target.concept.name if is_unique else target.concept.iri
        titles[target] = name if target.name == LABEL else f"{name}[{target.name!r}]"
    return titles


class _ValueErrors:
    """The summed squared error of a quantity, or the number of mistakes of any other property.

    Attributes:
        count: how many gold values that is summed over.
    """

    def __init__(self, value: PropertyValue) -> None:
        self._value = value
        self._total = 0.0
        self.count = 0

    def add(self, batch: Batch) -> None:
        """Add a batch's errors.

        The `objective` says whether the output is a quantity, log-odds or logits of classes.
        """
        objective = self._value.objective
        labelled_rows, gold = self._value.gold(batch)
        output = self._value.output(batch)[labelled_rows]
        if objective.name == "regression":
            errors = (output - gold).square()
        elif objective.name == "binary":
            errors = (output > 0) != (gold > 0.5)
        else:
            errors = objective.class_logits(output).argmax(dim=1) != gold
        self._total += float(errors.sum())
        self.count += gold.numel()

    def measure(self) -> tuple[str, float]:
        """Return the measure's name and its value."""
        mean = self._total / self.count
        if self._value.objective.name == "regression":
            return f"{self._value.property} RMSE", sqrt(mean)
        return f"{self._value.property} accuracy", 1 - mean
