"""A rule base as the learner of some concepts' labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from regr.errors import DeclarationError, InputError, suggestion
from regr.graph import Concept, Property
from regr.rules.base import RuleBase
from regr.rules.examples import Bins, Cutting
from regr.rules.extraction import extract
from regr.rules.labels import as_states, label_sets, labels_in, sensor_names
from regr.rules.rule import Rule
from regr.rules.states import Floats, States
from regr.sensor import Examples, FittedLearner, SensorError
from regr.sensor.fitted import Arrays, Scores

if TYPE_CHECKING:
    from regr.sensor.base import Node
    from regr.sensor.batch import Batch

_LEAST_LEAD = 0.51  # a conclusion stays more likely than not, so that the rules can be taken at their word


class RuleLearner(FittedLearner):
    """Predicts labels by rules with exceptions. Its inputs are symbols, numbers or vectors.

    On several concepts it has one base, whose conclusions are a concept's name, a tuple of names, or () for none. A
    score is the log-odds of the label among the training rows that the same rule decided. The other arguments are
    those of `regr.rules.extract`, with defaults for noisy data.

    Attributes:
        base: the `RuleBase`, once it is trained. It may be revised, or replaced by an edited one.
    """

    def __init__(
        self,
        *inputs: Property,
        columns: Iterable[Concept] = (),
        depth: int | None = 4,
        min_gain: float | None = 2,
        bins: Bins = 8,
        cutting: Cutting = "entropy",
        preselect: int | Literal["auto"] | None = None,
    ) -> None:
        super().__init__(*inputs, columns=columns)
        if not inputs:
            raise DeclarationError("RuleLearner needs a property to read, such as word['shape'].")
        self._options: dict[str, Any] = {
            "depth": depth,
            "min_gain": min_gain,
            "bins": bins,
            "cutting": cutting,
            "preselect": preselect,
        }
        self._names: list[str] = []
        self.reset()

    def reset(self) -> None:
        self.base: RuleBase | None = None
        self._counts: dict[Rule, Floats] = {}  # the true and the known labels that each rule decided, [2, concepts]
        self._scored: tuple[Sequence[Rule], Floats] | None = None

    def examples(self, batch: Batch, node: Node) -> Examples:
        if not self._names:
            self._names = sensor_names(self.inputs, [len(batch.aligned(source, node.kind)) for source in self.inputs])
        return super().examples(batch, node)

    def fit(self, batches: Iterable[tuple[Examples, Scores]]) -> None:
        self.reset()
        if not (given := list(batches)):
            raise InputError("RuleLearner has no rows to learn from.")
        parts = zip(*(examples.inputs for examples, _ in given), strict=True)
        inputs = [np.concatenate(p) if isinstance(p[0], np.ndarray) else [v for part in p for v in part] for p in parts]
        states, gold = self._labelled(inputs, np.concatenate([gold for _, gold in given]))
        if not len(states):
            raise InputError(f"RuleLearner has no row with a known label of {', '.join(self._labels)}.")
        self.base = extract(states, label_sets(gold == 1, self._labels), target="label", **self._options)
        self._count(self.base, states, gold)

    def partial_fit(self, examples: Examples, gold: Scores) -> None:
        """Extract a base from the first batch, and revise it by each row of the later ones (Algorithm 5.1)."""
        if np.isnan(gold).all():
            return
        if self.base is None:
            self.fit([(examples, gold)])
            return
        states, gold = self._labelled(examples.inputs, gold)
        # Where a label is unknown, what the base believes stands.
        believed = np.where(np.isnan(gold), self._scores(self.base)[self.base.decide(states).rules] > 0, gold == 1)
        for state, labels in zip(states.rows(), label_sets(believed, self._labels), strict=True):
            self.base.revise(state, labels)
        self._count(self.base, states, gold)

    def score(self, examples: Examples) -> Scores:
        if self.base is None or not len(examples):
            return np.zeros((len(examples), len(self.concepts)))
        return self._scores(self.base)[self.base.decide(as_states(self._names, examples.inputs)).rules]

    def save(self) -> tuple[dict[str, Any], Arrays]:
        if self.base is None:
            return {"base": None}, {}
        return {"base": self.base.to_text(), "concepts": self._labels}, {"counts": self._table(self.base)}

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        self.reset()
        if values["base"] is None:
            return
        base = RuleBase.from_text(values["base"], "The saved rule base")
        if values["concepts"] != self._labels or arrays["counts"].shape != (len(base), 2, len(self.concepts)):
            raise SensorError(f"The saved rules and their counts do not fit a learner of {', '.join(self._labels)}.")
        self.base, self._counts = base, dict(zip(base, arrays["counts"], strict=True))

    @property
    def _labels(self) -> list[str]:
        return [concept.name for concept in self.concepts]

    def _labelled(self, inputs: Sequence[Any], gold: Scores) -> tuple[States, Scores]:
        rows = np.flatnonzero(~np.isnan(gold).all(axis=1))
        return as_states(self._names, inputs).take(rows), gold[rows]

    def _table(self, base: RuleBase) -> Floats:
        unseen = np.zeros((2, len(self.concepts)))
        return np.array([self._counts.get(rule, unseen) for rule in base]).reshape(len(base), *unseen.shape)

    def _count(self, base: RuleBase, states: States, gold: Scores) -> None:
        rules = base.decide(states).rules
        decided = csr_array((np.ones(len(rules)), (rules, np.arange(len(rules)))), shape=(len(base), len(rules)))
        counts = self._table(base) + np.stack([decided @ (gold == 1), decided @ ~np.isnan(gold)], axis=1)
        self._counts, self._scored = dict(zip(base, counts, strict=True)), None

    def _scores(self, base: RuleBase) -> Floats:
        """Return each rule's log-odds, and a last row of zeros for where none holds."""
        if self._scored is None or self._scored[0] is not base.rules:
            places = {label: place for place, label in enumerate(self._labels)}
            is_concluded = np.zeros((len(base), len(places)), bool)
            for row, rule in enumerate(base):
                for label in labels_in(rule.conclusion):
                    if label not in places:
                        hint = suggestion(str(label), places)
                        raise SensorError(f"A rule concludes {label!r}, which this learner does not predict.{hint}")
                    is_concluded[row, places[label]] = True
            true, known = self._table(base).transpose(1, 0, 2)
            shares = (true + np.where(is_concluded, 0.75, 0.25)) / (known + 1)
            shares = np.where(is_concluded, shares.clip(min=_LEAST_LEAD), shares.clip(max=1 - _LEAST_LEAD))
            self._scored = base.rules, np.vstack([logit(shares), np.zeros(len(places))])
        return self._scored[1]
