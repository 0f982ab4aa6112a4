"""A table of any model's scores, a column a concept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regr.data.concept_table import ConceptTable
from regr.data.keys import note
from regr.data.matching import Vocabulary, listed
from regr.data.probabilities import CERTAIN, log_odds, logarithm, require_one, softmax_scores
from regr.data.table import Block, Floats, Table
from regr.errors import InputError

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Reading:
    """What the numbers mean.

    Attributes:
        log_odds: they are log-odds, or a softmax's logits, and not probabilities.
        allow_missing: an empty cell is no opinion, and not an error.
    """

    log_odds: bool = False
    allow_missing: bool = False


@dataclass(frozen=True)
class Softmax:
    """The places, among the numeric columns, of a softmax's classes and of its outcomes that are no concept."""

    classes: list[int]
    none: list[int]


class ScoreTable(ConceptTable):
    """Turns a table's numbers into the decoder's scores. Call `settle` once its softmaxes have been added."""

    def __init__(
        self,
        table: Table,
        vocabulary: Vocabulary,
        roles: Mapping[str, str | None],
        reading: Reading,
        *,
        pairs: bool = False,
    ) -> None:
        super().__init__(table, vocabulary, roles, pairs=pairs)
        self._reading = reading
        self.softmaxes: list[Softmax] = []

    def add_softmax(self, names: Sequence[str]) -> None:
        """Declare that one of these columns holds in each row. "*" stands for those of all concepts."""
        every = (self.concepts if name == "*" else [self.column(name, "--softmax")] for name in names)
        columns = list(dict.fromkeys(column for some in every for column in some))
        none, path = [column for column in columns if column not in self.concepts], self.table.path
        if odd := [column for column in none if not self._may_be_none(column, is_alone=len(none) == 1)]:
            way_out = "--keep the columns that stand for no concept"
            raise self.unknown([self.titles[column] for column in odd], str(path), way_out)
        taken = {self.numeric[place] for softmax in self.softmaxes for place in softmax.classes}
        if len(columns) < 2 or len(none) == len(columns) or taken.intersection(columns):
            raise InputError(f"--softmax needs two or more columns of {path}, with a concept, that no other one has.")
        if self.is_pairs and not none:
            raise InputError(f"A softmax over the relations of {path} must also list its column for no relation.")
        if none:
            note(f"In the softmax, {listed(self.titles[column] for column in none)} stands for none of the concepts.")
        self.numeric += none
        places = {column: place for place, column in enumerate(self.numeric)}
        classes = [column for column in columns if column in self.concepts]
        self.softmaxes.append(Softmax([places[c] for c in classes], [places[c] for c in none]))
        require_one(self.vocabulary.graph, [self.concepts[column] for column in classes], or_none=bool(none))

    def settle(self) -> None:
        """Refuse columns that seem to be scores but match no concept."""
        strays = [column for column in self.strangers if self._has_scores(column) or self.is_misspelt(column)]
        if strays or not self.concepts:
            if not (names := [self.titles[column] for column in strays or self.others]):
                raise InputError(f"{self.table.path} has no column of scores. Its header must name concepts.")
            raise self.unknown(names, f"The header of {self.table.path}", "--keep a column that is no score")

    def read(self, block: Block) -> Floats:
        table, columns = self.table, self.numeric
        values = table.numbers(block, columns)
        if (missing := np.isnan(values)).any():
            if not self._reading.allow_missing:
                table.refuse(block, columns, missing, "is no score. --allow-missing reads it as no opinion.")
            shared = [place for softmax in self.softmaxes for place in (*softmax.classes, *softmax.none)]
            table.refuse(
                block, [columns[p] for p in shared], missing[:, shared], "is no score, and a softmax needs all."
            )
        if not self._reading.log_odds:
            beyond = (values < -_ROUNDING) | (values > 1 + _ROUNDING)
            table.refuse(block, columns, beyond, "is no probability from 0 to 1. For log-odds, add --log-odds.")
        if block is table.first and min(values.shape) > 1:
            self._doubt(values)
        return values

    def scores(self, values: Floats) -> Floats:
        """Return log-odds, [rows, concepts]."""
        own = values[:, : len(self.concepts)]
        scores = own.copy() if self._reading.log_odds else log_odds(own)
        for softmax in self.softmaxes:
            classes, none = (self._logits(values[:, places]) for places in (softmax.classes, softmax.none))
            scores[:, softmax.classes] = softmax_scores(classes, none)
        return np.where(np.isnan(scores), 0, scores) if self._reading.allow_missing else scores

    def probabilities(self, values: Floats) -> Floats:
        if not self._reading.log_odds:
            return values
        found = np.exp(-np.logaddexp(0, -values))
        for softmax in self.softmaxes:
            logits = self._logits(values[:, (places := softmax.classes + softmax.none)])
            found[:, places] = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        return found

    def undecoded(self, scores: Floats) -> NDArray[np.bool_]:
        """Return the model's own answers."""
        labels = scores > 0
        for softmax in self.softmaxes:
            own = scores[:, softmax.classes]
            is_best = own.argmax(axis=1)[:, None] == np.arange(own.shape[1])
            labels[:, softmax.classes] = is_best & (own > 0) if softmax.none else is_best
        return labels

    def answers(self, labels: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return a label for each numeric column, also for a softmax's outcomes that are no concept."""
        none = [~labels[:, each.classes].any(axis=1) for each in self.softmaxes for _ in each.none]
        return np.column_stack([labels, *none]) if none else labels

    def _may_be_none(self, column: int, *, is_alone: bool) -> bool:
        if column in self.strangers:
            return is_alone and not self.vocabulary.guess(self.titles[column], relation=self.is_pairs)
        return column in self.others

    def _logits(self, values: Floats) -> Floats:
        return np.nan_to_num(values, posinf=CERTAIN, neginf=-CERTAIN) if self._reading.log_odds else logarithm(values)

    def _has_scores(self, column: int) -> bool:
        numbers = []
        for cell in self.table.first.cells[column][:200].to_pylist() if self.table.first.is_numeric(column) else ():
            try:
                numbers.append(float(cell.replace(",", ".")))
            except ValueError:
                continue
        is_in_range = self._reading.log_odds or not any(number < 0 or number > 1 for number in numbers)
        if self._reading.log_odds and numbers and self.vocabulary.guess(self.titles[column], relation=self.is_pairs):
            return True
        return is_in_range and any(number % 1 > 0 for number in numbers)

    def _doubt(self, values: Floats) -> None:
        """Say so where the numbers look like another kind than was declared."""
        path = self.table.path
        if self._reading.log_odds and ((values >= 0) & (values <= 1)).all():
            note(f"The first scores of {path} all lie from 0 to 1. If they are probabilities, leave out --log-odds.")
        elif not self.softmaxes and not self.is_pairs and np.allclose(values.sum(axis=1), 1, atol=0.02):
            note(f"The rows of {path} sum to 1. If exactly one column holds in each, add --softmax '*'.")
