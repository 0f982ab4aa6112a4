"""What the learners that weigh experts share: their columns, their threshold, and how they are asked why."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.special import logit

from regr.errors import DeclarationError
from regr.experts.advice import Floats
from regr.experts.explanation import Decision
from regr.experts.learners.columns import ConceptColumns, LabelMeanings
from regr.experts.steps import ExpertStep
from regr.graph import Property
from regr.sensor import Examples, FittedLearner
from regr.sensor.base import Node

if TYPE_CHECKING:
    from regr.program import Program

Threshold = float | Literal["f1"]


class ExpertLearner(FittedLearner):
    """A learner whose scores are the probabilities that some experts' labels are right.

    Args:
        inputs: the properties that it reads.
        steps: those that hold its experts. The last gives the final labels.
        threshold, names: as for an `EPLearner`.
    """

    def __init__(
        self, inputs: Sequence[Property], steps: Sequence[ExpertStep], threshold: Threshold, names: LabelMeanings | None
    ) -> None:
        super().__init__(*inputs)
        is_probability = isinstance(threshold, float) and 0 < threshold < 1
        if threshold != "f1" and not is_probability:
            raise DeclarationError(f'threshold is a probability between 0 and 1, or "f1", not {threshold!r}.')
        self.steps = steps
        self._threshold = threshold
        self._names = names or {}
        self._scored: list[Examples] | None = None  # while `explain` runs, the batches that it was asked to score

    @property
    def threshold(self) -> float:
        """The probability at which its log-odds are 0."""
        return self.steps[-1].threshold if self._threshold == "f1" else self._threshold

    def bind(self, node: Node) -> None:
        super().bind(node)
        self._target = node.properties[0]
        self._columns = ConceptColumns(node.properties, self._names)

    def score(self, examples: Examples) -> Floats:
        if self._scored is not None:
            self._scored.append(examples)
        chances = np.clip(self._chances(examples), 1e-6, 1 - 1e-6)
        return np.asarray(logit(chances) - logit(self.threshold))

    def explain(self, program: Program, sample: Mapping[str, Any]) -> list[Decision]:
        """Return the decision on each label that an expert proposed, before inference.

        Args:
            program: the one that this learner is part of.
            sample: one sample, as for `Program.predict`.
        """
        # Only the program can compute this learner's inputs, so it is run, and they are noted on the way.
        scored: list[Examples] = []
        self._scored = scored
        try:
            program.query(self._target, [sample])
        finally:
            self._scored = None
        return [decision for examples in scored for decision in self._decisions(examples)]

    @abstractmethod
    def _chances(self, examples: Examples) -> Floats:
        """Return the probability of each concept, [rows, concepts]."""

    @abstractmethod
    def _decisions(self, examples: Examples) -> list[Decision]:
        """Return the decision on each proposal in one sample."""


def rows_by_sample(examples: Examples) -> list[range]:
    """Return the rows of each sample that has any."""
    _, starts = np.unique(examples.samples, return_index=True)
    return [range(start, stop) for start, stop in pairwise([*starts.tolist(), len(examples)])]
