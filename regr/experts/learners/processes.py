"""A whole expert process as a learner: it finds spans in each sample's text, and the rows with those bounds score."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Arrays, Floats
from regr.experts.answers import Path
from regr.experts.explanation import Decision
from regr.experts.learners.base import ExpertLearner, Threshold, rows_by_sample
from regr.experts.process import ExpertProcess
from regr.experts.steps import SpanStep
from regr.graph import Property
from regr.sensor import Examples
from regr.storage.state import SavedState


class ProcessLearner(ExpertLearner):
    """Scores rows that are spans by a process of several steps, such as spotting and then linking.

    A span that is no row, and a label that is none of the learner's concepts, are wrong answers.

    Args:
        process: it reads each sample's text, and its one label is a concept's name.
        text: a property that holds the sample's text.
        bounds: a property that holds each row's (start, end) in it.
        threshold: as for an `EPLearner`.
    """

    def __init__(self, process: ExpertProcess, text: Property, bounds: Property, *, threshold: Threshold = 0.5) -> None:
        first, *later = process.steps
        if not isinstance(first, SpanStep) or first.labels + len(later) != 1:
            raise DeclarationError("ProcessLearner takes a process of one SpanStep, or of a SpotStep and a LabelStep.")
        recorded = [expert.name for step in process.steps for expert in step.experts if expert.with_input]
        if recorded:
            raise DeclarationError(
                f"ProcessLearner reads only the text, so {recorded} would never answer. Use EPLearner for recorded "
                "ones."
            )
        super().__init__([text, bounds], process.steps, threshold, None)
        self.process = process

    def reset(self) -> None:
        self.process.reset()

    def fit(self, batches: Iterable[tuple[Examples, Floats]]) -> None:
        labelled = [text for examples, gold in batches for text in self._labelled_texts(examples, gold)]
        self.process.fit([text for text, _ in labelled], [spans for _, spans in labelled])

    def partial_fit(self, examples: Examples, gold: Floats) -> None:
        labelled = list(self._labelled_texts(examples, gold))
        self.process.partial_fit([text for text, _ in labelled], [spans for _, spans in labelled])

    def save(self) -> tuple[dict[str, Any], Arrays]:
        state = self.process.state()
        return state.values, state.arrays

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        self.process.restore(SavedState(values, arrays))

    def _chances(self, examples: Examples) -> Floats:
        texts, bounds = examples.inputs
        samples = rows_by_sample(examples)
        row_of_span = {(sample, *bounds[row]): row for sample, rows in enumerate(samples) for row in rows}
        claim_of_title: dict[Any, Any] = {title: self._columns.claim(title) for title in self._columns.titles}
        proposals = self.process.propose([texts[rows.start] for rows in samples])

        rows = []
        claims = []
        chances = []
        for sample, path, chance in zip(proposals.inputs, proposals.paths, expit(proposals.log_odds), strict=True):
            start, end, label = path
            if (sample, start, end) in row_of_span and label in claim_of_title:
                rows.append(row_of_span[sample, start, end])
                claims.append(claim_of_title[label])
                chances.append(chance)
        return self._columns.chances(rows, claims, np.array(chances), len(examples))

    def _decisions(self, examples: Examples) -> list[Decision]:
        texts, _ = examples.inputs
        return self.process.explain(texts[0], rejected=True)

    def _labelled_texts(self, examples: Examples, gold: Floats) -> Iterator[tuple[str, list[Path]]]:
        """Yield the text of each sample that has gold, with its spans as (start, end, most specific label)."""
        texts, bounds = examples.inputs
        for rows in rows_by_sample(examples):
            is_unknown = np.isnan(gold[rows.start : rows.stop])
            if is_unknown.all():
                continue
            if is_unknown.any():
                raise InputError("ProcessLearner needs all the labels of a sample or none. Set complete=True on them.")
            spans: list[Path] = []
            for row in rows:
                true_columns = np.flatnonzero(gold[row]).tolist()
                spans += [(*bounds[row], title) for title in self._columns.most_specific(true_columns)]
            yield texts[rows.start], spans
