"""A language model in a Program."""

from collections.abc import Iterable, Mapping
from reprlib import repr as brief
from typing import Any

import numpy as np

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Bools
from regr.graph import Property
from regr.prompting.local import LocalModel
from regr.prompting.scorer import SKIP_BELOW, ConceptScorer, ModelOrName, RowText, as_model
from regr.sensor import Examples, FittedLearner
from regr.sensor.base import LABEL, Node
from regr.sensor.columns import is_sequence
from regr.sensor.fitted import Arrays, Scores
from regr.sensor.text import as_text
from regr.storage.arguments import Access, Declared

_ROWS_FOR_BIAS = 4096


class LanguageModelLearner(FittedLearner):
    """Asks a language model whether each concept holds of a row. Assign one instance to the labels of all of them.

    It predicts without training. `Program.fit` measures the model's bias on the rows' own texts, and needs no gold.

    Args:
        model: a `LocalModel`, a `RemoteModel`, or the name or folder of a Hugging Face model.
        text: the row's text. For relations, a property of the arguments.
        context: more properties for the model to read, such as the sentence around a phrase.
        among: a property that lists, for each row, the concepts to ask about or their names. By default, all.
        phrase: what is claimed of the row, with {} for the concept's title, as in "is about {}".
        definitions: whether a concept with a definition is asked about with it too. Its score is then the mean of both.
        skip_below: a concept whose superclass is less likely than this is not asked about, and takes that one's score.
        concepts_per_row: the most concepts that are asked about for one row. The most general come first.

    Attributes:
        scorer: the `ConceptScorer` that it asks through. It is set when the Program is made.
    """

    def __init__(
        self,
        model: ModelOrName,
        text: Property,
        *context: Property,
        among: Property | None = None,
        phrase: str | None = None,
        definitions: bool = True,
        skip_below: float = SKIP_BELOW,
        concepts_per_row: int | None = None,
    ) -> None:
        candidates = [] if among is None else [among]
        super().__init__(text, *context, *candidates)
        self.model = as_model(model)
        self._has_candidates = among is not None
        self._wording: dict[str, Any] = {"phrase": phrase, "definitions": definitions}
        self._skip_below = skip_below
        self._concepts_per_row = concepts_per_row

    @classmethod
    def accesses(cls, arguments: Mapping[str, Any]) -> list[Access]:
        model = arguments["model"]
        return [] if isinstance(model, Declared) else LocalModel.accesses({"name": model})

    def settings(self) -> dict[str, Any]:
        return {"model": self.model.name, **self._wording}

    def bind(self, node: Node) -> None:
        super().bind(node)
        if any(target.name != LABEL for target in node.properties):
            raise DeclarationError(f"{node} asks whether concepts hold, so assign it to their labels: dog['label'].")
        self.scorer = ConceptScorer(
            self.model,
            self.concepts,
            skip_below=self._skip_below,
            concepts_per_row=self._concepts_per_row,
            **self._wording,
        )
        self._column_of = {concept: column for column, concept in enumerate(self.concepts)}

    def score(self, examples: Examples) -> Scores:
        return self.scorer(self._texts(examples), self._among(examples))

    def fit(self, batches: Iterable[tuple[Examples, Scores]]) -> None:
        texts: list[RowText] = []
        among = []
        for examples, _ in batches:
            texts += self._texts(examples)
            among.append(self._among(examples))
            if len(texts) >= _ROWS_FOR_BIAS:
                break
        if texts:
            self.scorer.centre(texts, np.concatenate(among))

    def partial_fit(self, examples: Examples, gold: Scores) -> None:
        if self.scorer.bias is None:
            self.fit([(examples, gold)])

    def save(self) -> tuple[dict[str, Any], Arrays]:
        bias = self.scorer.bias
        return {}, {} if bias is None else {"bias": bias}

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        self.scorer.bias = arrays.get("bias")

    def _texts(self, examples: Examples) -> list[RowText]:
        columns = examples.inputs[:-1] if self._has_candidates else examples.inputs
        return [[_text_of(value) for value in row] for row in zip(*columns, strict=True)]

    def _among(self, examples: Examples) -> Bools:
        """Return whether each concept is to be asked about, [rows, concepts]."""
        among = np.full((len(examples), len(self.concepts)), not self._has_candidates)
        if not self._has_candidates:
            return among
        graph = self.concepts[0].graph
        for row, listed in enumerate(examples.inputs[-1]):
            if not is_sequence(listed):
                raise InputError(f"{self.inputs[-1]} must list the concepts to ask about, but it is {brief(listed)}.")
            for entry in listed:
                concept = graph[entry] if isinstance(entry, str) else entry
                if concept not in self._column_of:
                    raise InputError(f"{self.inputs[-1]} lists {entry!r}, whose label this learner is not assigned to.")
                among[row, self._column_of[concept]] = True
        return among


def _text_of(value: Any) -> str:
    """Return a value as text. A missing one is empty, so that the model is not asked about the word "None"."""
    is_missing = value is None or (isinstance(value, float) and np.isnan(value))
    return "" if is_missing else as_text(value)
