"""A rule base as the learner of some concepts' labels in a `Program`.

A state is one row of inputs to the base, and a sensor is one of its columns. `base.decide(states).rules` is the place
in the base of the rule that fires for each state, or -1 for none. `base.trained_types.read` gives values the types that
they had in training.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from regr.errors import DeclarationError, InputError, suggestion
from regr.graph import Concept, Property
from regr.rules.base import RuleBase
from regr.rules.examples import Bins, Cutting
from regr.rules.extraction import extract
from regr.rules.labels import as_conclusions, as_states, labels_in, sensor_names
from regr.rules.rule import Rule
from regr.rules.states import Floats, Mask, States
from regr.rules.symbols import Interval
from regr.sensor import Examples, FittedLearner, SensorError
from regr.sensor.fitted import Arrays, Scores

if TYPE_CHECKING:
    from regr.sensor.base import Node
    from regr.sensor.batch import Batch

_LEAST_LEAD = 0.51  # a conclusion stays more likely than not, so that the rules can be taken at their word
_PRIOR_SHARE = 0.75  # of a rule's own conclusion, with the weight of one row


class RuleLearner(FittedLearner):
    """Predicts labels by rules with exceptions.

    On several concepts it has one base, whose conclusions are a concept's name, a tuple of names, or () for none. A
    score is the log-odds of the label among the training rows that the same rule decided.

    Args:
        inputs: the properties to read: symbols, numbers or vectors.
        columns: the concepts that it predicts, in order. By default, those that it is assigned to.
        depth: the most conditions that a rule may have.
        min_gain: how many more rows a rule must repair than it breaks.
        bins: the most intervals for a numeric input, as for `extract`.
        cutting: how those intervals are found, as for `extract`.
        preselect: use only so many inputs, the most relevant. "auto" finds the number.
        prune: drop the rules that only fit noise, where held-out rows show that this helps.
        seed: decides which rows pruning holds out.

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
        prune: bool = True,
        seed: int = 0,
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
            "prune": prune,
            "seed": seed,
        }
        self._names: list[str] = []
        self.reset()

    def reset(self) -> None:
        """Forget the base."""
        self.base: RuleBase | None = None
        # Among the rows that each rule decided, how often each label was true and how often known, [2, concepts].
        self._counts: dict[Rule, Floats] = {}
        self._scored: tuple[Sequence[Rule], Floats] | None = None

    def examples(self, batch: Batch, node: Node) -> Examples:
        """Return the inputs of a batch's rows. The first batch also fixes the sensors' names.

        Args:
            batch: the samples.
            node: this learner's place in the program.
        """
        if not self._names:
            column_counts = [len(batch.aligned(source, node.kind)) for source in self.inputs]
            self._names = sensor_names(self.inputs, column_counts)
        return super().examples(batch, node)

    def fit(self, batches: Iterable[tuple[Examples, Scores]]) -> None:
        """Extract a new base.

        Args:
            batches: the inputs of some rows with their gold labels, [rows, concepts], which are NaN where unknown.
        """
        self.reset()
        given = list(batches)
        if not given:
            raise InputError("RuleLearner has no rows to learn from.")
        parts_by_input = zip(*(examples.inputs for examples, _ in given), strict=True)
        inputs = list(map(_joined, parts_by_input))
        states, gold = self._labelled_rows(inputs, np.concatenate([gold for _, gold in given]))
        if not len(states):
            raise InputError(f"RuleLearner has no row with a known label of {', '.join(self._labels)}.")
        self.base = extract(states, as_conclusions(gold == 1, self._labels), target="label", **self._options)
        self._add_counts(self.base, states, gold)

    def partial_fit(self, examples: Examples, gold: Scores) -> None:
        """Extract a base from the first batch, and revise it by each row of the later ones (Algorithm 5.1).

        Args:
            examples: the inputs of some rows.
            gold: their labels, [rows, concepts], which are NaN where unknown.
        """
        if np.isnan(gold).all():
            return
        if self.base is None:
            self.fit([(examples, gold)])
            return
        states, gold = self._labelled_rows(examples.inputs, gold)
        states = self.base.trained_types.read(states)
        # Where a label is unknown, what the base believes stands.
        believed = self._row_scores(self.base, states) > 0
        holds = np.where(np.isnan(gold), believed, gold == 1)
        for state, conclusion in zip(states.rows(), as_conclusions(holds, self._labels), strict=True):
            self.base.revise(state, conclusion)
        self._add_counts(self.base, states, gold)

    def score(self, examples: Examples) -> Scores:
        """Return log-odds, [rows, concepts].

        Args:
            examples: the inputs of the rows.
        """
        if self.base is None or not len(examples):
            return np.zeros((len(examples), len(self.concepts)))
        states = self.base.trained_types.read(as_states(self._names, examples.inputs))
        return self._row_scores(self.base, states)

    def input_types(self) -> dict[Property, Literal["text", "number"]]:
        """Return what the base's symbols show each input to have been in training, where they all agree."""
        if self.base is None:
            return {}
        symbols = self.base.symbols
        types: dict[Property, Literal["text", "number"]] = {}
        for source, name in zip(self.inputs, sensor_names(self.inputs, [1] * len(self.inputs)), strict=True):
            # On a relation the input has a sensor for each argument, and the first stands for all.
            known = symbols.get(name, symbols.get(f"{name}.1", ()))
            symbol_types = {type(symbol) for symbol in known if symbol is not None}
            if symbol_types == {str}:
                types[source] = "text"
            elif symbol_types and symbol_types <= {int, float, Interval}:
                types[source] = "number"
        return types

    def save(self) -> tuple[dict[str, Any], Arrays]:
        """Return the base as text, and the counts behind its scores."""
        if self.base is None:
            return {"base": None}, {}
        values = {"base": self.base.to_text(), "concepts": self._labels}
        return values, {"counts": self._count_table(self.base)}

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        """Take back what `save` returned.

        Args:
            values: the base as text, and the names of the concepts.
            arrays: the counts.
        """
        self.reset()
        if values["base"] is None:
            return
        base = RuleBase.from_text(values["base"], "The saved rule base")
        if values["concepts"] != self._labels or arrays["counts"].shape != (len(base), 2, len(self.concepts)):
            raise SensorError(f"The saved rules and their counts do not fit a learner of {', '.join(self._labels)}.")
        self.base = base
        self._counts = dict(zip(base, arrays["counts"], strict=True))

    @property
    def _labels(self) -> list[str]:
        return [concept.name for concept in self.concepts]

    def _labelled_rows(self, inputs: Sequence[Any], gold: Scores) -> tuple[States, Scores]:
        """Return the states and the gold labels of the rows that have some known label."""
        rows = np.flatnonzero(~np.isnan(gold).all(axis=1))
        return as_states(self._names, inputs).take(rows), gold[rows]

    def _count_table(self, base: RuleBase) -> Floats:
        """Return the counts as [rules, 2, concepts]. A rule that was added by hand has none."""
        unseen = np.zeros((2, len(self.concepts)))
        counts = [self._counts.get(rule, unseen) for rule in base]
        return np.array(counts).reshape(len(base), *unseen.shape)

    def _add_counts(self, base: RuleBase, states: States, gold: Scores) -> None:
        """Count each row's gold labels towards the rule that decides it."""
        rule_of = base.decide(states).rules
        rows = np.arange(len(rule_of))
        # 1 where a rule decides a row, [rules, rows], so that a product sums each rule's rows.
        decided = csr_array((np.ones(len(rows)), (rule_of, rows)), shape=(len(base), len(rows)))
        true_counts = decided @ (gold == 1)
        known_counts = decided @ ~np.isnan(gold)
        counts = self._count_table(base) + np.stack([true_counts, known_counts], axis=1)
        self._counts = dict(zip(base, counts, strict=True))
        self._scored = None

    def _row_scores(self, base: RuleBase, states: States) -> Floats:
        """Return the log-odds of the rule that fires for each state, [states, concepts]."""
        # A base makes its tuple of rules anew when it changes, whoever changed it.
        if self._scored is None or self._scored[0] is not base.rules:
            self._scored = base.rules, self._rule_scores(base)
        _, rule_scores = self._scored
        return rule_scores[base.decide(states).rules]

    def _rule_scores(self, base: RuleBase) -> Floats:
        """Return each rule's log-odds, and a last row of zeros for where none holds, [rules + 1, concepts]."""
        is_concluded = self._concluded_labels(base)
        true_counts, known_counts = self._count_table(base).transpose(1, 0, 2)
        prior = np.where(is_concluded, _PRIOR_SHARE, 1 - _PRIOR_SHARE)
        shares = (true_counts + prior) / (known_counts + 1)
        shares = np.where(is_concluded, shares.clip(min=_LEAST_LEAD), shares.clip(max=1 - _LEAST_LEAD))
        return np.vstack([logit(shares), np.zeros(len(self.concepts))])

    def _concluded_labels(self, base: RuleBase) -> Mask:
        """Return which labels each rule concludes, [rules, concepts]."""
        column_of = {label: column for column, label in enumerate(self._labels)}
        is_concluded = np.zeros((len(base), len(column_of)), bool)
        for row, rule in enumerate(base):
            for label in labels_in(rule.conclusion):
                if label not in column_of:
                    hint = suggestion(str(label), column_of)
                    raise SensorError(f"A rule concludes {label!r}, which this learner does not predict.{hint}")
                is_concluded[row, column_of[label]] = True
        return is_concluded


def _joined(parts: Sequence[Any]) -> Any:
    """Join the batches of one input. NumPy would make text of one batch's numbers if another batch had text."""
    if all(isinstance(part, np.ndarray) and part.dtype.kind not in "SU" for part in parts):
        return np.concatenate(parts)
    return list(chain.from_iterable(parts))
