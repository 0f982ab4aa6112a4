"""Which questions a language model is asked about some rows, and how its answers become scores.

A model leans to yes or to no whatever it is asked, and that *bias* moves every score. It can be measured without gold.
Of a claim and its denial exactly one is true, so a model without bias gives them log-odds that add up to 0, however
rare the concept is. The mean over such pairs is therefore taken off each answer.

A concept with a definition has two *wordings*: its question without the definition, and with it. A definition can tell
a model what a name means, but it confuses a small model about a name that it knows. So the answer is the mean of both.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike
from reprlib import repr as brief
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Bools, Floats, Ints
from regr.graph import Concept
from regr.logic import Superclasses
from regr.prompting.local import LocalModel
from regr.prompting.model import LanguageModel
from regr.prompting.prompts import Prompt, check_phrase, in_words, question_about, row_prefix

RowText: TypeAlias = str | Sequence[str]
ModelOrName: TypeAlias = LanguageModel | str | PathLike[str]

SKIP_BELOW = 0.01
_PAIRS_FOR_BIAS = 128
_BUDGET_FOR_BIAS = 0.25  # the share of what is left of a model's budget


class ConceptScorer:
    """Gives log-odds for some concepts from rows' texts, by asking a language model.

    A row is one text or a tuple: the subject, for relations the object, and then any context.

    Args:
        model: a `LocalModel`, a `RemoteModel`, or the name or folder of a Hugging Face model.
        concepts: the columns: all classes, or all relations.
        phrase: what is claimed of the subject, with {} for the concept's title, as in "is about {}".
        definitions: whether a concept with a definition is asked about with it too. Its score is then the mean of both.
        skip_below: a concept whose superclass is less likely than this is not asked about, and takes that one's score.
        concepts_per_row: the most concepts that are asked about for one row. The most general come first.

    Attributes:
        bias: what is taken off each answer, [concepts]. It is None until `centre` or the first call has measured it.
    """

    def __init__(
        self,
        model: ModelOrName,
        concepts: Iterable[Concept],
        *,
        phrase: str | None = None,
        definitions: bool = True,
        skip_below: float = SKIP_BELOW,
        concepts_per_row: int | None = None,
    ) -> None:
        self.model = as_model(model)
        self.concepts = list(concepts)
        self.bias: Floats | None = None
        _check_concepts(self.concepts)
        check_phrase(phrase)
        if not isinstance(skip_below, int | float) or not 0 <= skip_below < 0.5:
            raise DeclarationError(f"skip_below is a probability of at least 0 and below 0.5, not {skip_below!r}.")
        if concepts_per_row is not None and not (isinstance(concepts_per_row, int) and concepts_per_row > 0):
            raise DeclarationError(f"concepts_per_row is 1 or more, or None, not {concepts_per_row!r}.")
        self._phrase = phrase
        self._surely_false = float(logit(skip_below))
        self._concepts_per_row = concepts_per_row or len(self.concepts)
        self._is_pair = self.concepts[0].is_relation
        self._is_defined = np.array([bool(definitions and concept.definition) for concept in self.concepts])
        self._claims = [self._wordings(column, denied=False) for column in range(len(self.concepts))]
        self._above = _columns_above(self.concepts)
        self._levels = _levels(self._above)

    def __call__(self, rows: Sequence[RowText], among: ArrayLike | None = None) -> Floats:
        """Return log-odds, [rows, concepts]. What is not asked about has 0, which leaves it to the constraints.

        Args:
            rows: their texts.
            among: whether each concept is to be asked about for each row, [rows, concepts]. By default, all are.
        """
        prefixes = self._prefixes(rows)
        wanted = self._wanted(among, len(prefixes))
        if self.bias is None:
            self.centre(self._titles_as_rows())
        assert self.bias is not None

        scores = np.zeros(wanted.shape)
        concepts_left = np.full(len(prefixes), self._concepts_per_row)
        for level in self._levels:  # superclasses first, so that their answers can rule a concept out
            worst_above = np.column_stack([self._worst_above(scores, column) for column in level])
            is_ruled_out = worst_above < self._surely_false
            scores[:, level] = np.where(is_ruled_out, worst_above, 0)

            is_asked = _best(wanted[:, level] & ~is_ruled_out, worst_above, concepts_left)
            concepts_left -= is_asked.sum(axis=1)
            asked_rows, places = is_asked.nonzero()
            columns = np.array(level)[places]
            cells = zip(asked_rows, columns, strict=True)
            answers = self._answers([(prefixes[row], self._claims[column]) for row, column in cells])
            scores[asked_rows, columns] = answers - self.bias[columns]
        return scores

    def centre(self, rows: Sequence[RowText], among: ArrayLike | None = None) -> None:
        """Measure the model's bias on some rows. That takes at most 768 questions, or a quarter of its budget.

        If this is never called, the concepts' own titles stand in for rows.

        Args:
            rows: texts like those that will be scored.
            among: as for a call.
        """
        prefixes = self._prefixes(rows)
        wanted = self._wanted(among, len(prefixes))
        if not wanted.any():
            raise InputError("The bias of a language model is measured on some questions, but there are none.")
        # A definition can move a model's answer by itself, so concepts with one have a bias of their own.
        sets_alike = [is_alike for is_alike in (self._is_defined, ~self._is_defined) if is_alike.any()]
        allowance = _BUDGET_FOR_BIAS * self.model.questions_left / len(sets_alike)
        bias = np.zeros(len(self.concepts))
        for is_alike in sets_alike:
            cells = wanted & is_alike
            if not cells.any():  # these rows have no such question, but later ones may
                cells = np.broadcast_to(is_alike, wanted.shape)
            bias[is_alike] = self._mean_of_pairs(prefixes, np.argwhere(cells), allowance)
        self.bias = bias

    def _mean_of_pairs(self, prefixes: list[str], cells: Ints, allowance: float) -> float:
        """Return the mean answer to some claims and their denials.

        Args:
            cells: the rows and columns to draw from, [claims, 2]. All have the same number of wordings.
            allowance: the most questions to ask, unless one pair takes more.
        """
        drawn = np.random.default_rng(0).choice(cells, min(len(cells), _PAIRS_FOR_BIAS), replace=False)
        _, first_column = drawn[0]
        questions_a_pair = 2 * len(self._claims[first_column])
        affordable = int(np.clip(allowance / questions_a_pair, 1, len(drawn)))
        drawn = drawn[:affordable]
        claims = [(prefixes[row], self._claims[column]) for row, column in drawn]
        denials = [(prefixes[row], self._wordings(column, denied=True)) for row, column in drawn]
        return float(self._answers([*claims, *denials]).mean())

    def _answers(self, questions: list[tuple[str, list[str]]]) -> Floats:
        """Return the mean log-odds of each question, which is a row's prefix with some wordings, [questions]."""
        prompts = [Prompt(prefix, wording) for prefix, wordings in questions for wording in wordings]
        counts = np.array([len(wordings) for _, wordings in questions], dtype=np.int64)
        question_of_prompt = np.repeat(np.arange(len(questions)), counts)
        return np.bincount(question_of_prompt, weights=self.model.log_odds(prompts)) / counts

    def _wordings(self, column: int, *, denied: bool) -> list[str]:
        concept = self.concepts[column]
        definitions = ["", concept.definition] if self._is_defined[column] else [""]
        return [question_about(concept, self._phrase, definition, denied=denied) for definition in definitions]

    def _worst_above(self, scores: Floats, column: int) -> Floats:
        """Return each row's lowest score among a concept's superclasses, or infinity if it has none."""
        return np.asarray(scores[:, self._above[column]].min(axis=1, initial=np.inf))

    def _titles_as_rows(self) -> list[RowText]:
        stride = max(len(self.concepts) // _PAIRS_FOR_BIAS, 1)
        titles = [in_words(concept) for concept in self.concepts[::stride]]
        return [(title, title) if self._is_pair else title for title in titles]

    def _prefixes(self, rows: Sequence[RowText]) -> list[str]:
        if isinstance(rows, str):
            raise InputError(f"A language model is asked about a list of texts, not one. Give [{brief(rows)}].")
        needed = 2 if self._is_pair else 1
        prefixes = []
        for row in rows:
            texts = row if isinstance(row, tuple | list) else [row]
            if len(texts) < needed or not all(isinstance(text, str) for text in texts):
                wanted = "two texts, its subject and its object" if self._is_pair else "a text"
                raise InputError(f"A language model needs each row as {wanted}, but one is {brief(row)}.")
            prefixes.append(row_prefix([str(text) for text in texts], is_pair=self._is_pair))
        return prefixes

    def _wanted(self, among: ArrayLike | None, rows: int) -> Bools:
        shape = (rows, len(self.concepts))
        wanted = np.ones(shape, dtype=bool) if among is None else np.asarray(among, dtype=bool)
        if wanted.shape != shape:
            raise InputError(f"among must have the shape {list(shape)}, rows by concepts, not {list(wanted.shape)}.")
        return wanted


def as_model(model: ModelOrName) -> LanguageModel:
    """Return a model, or the local one of that name."""
    if isinstance(model, LanguageModel):
        return model
    if not isinstance(model, str | PathLike) or "://" in str(model):
        raise DeclarationError(
            f"Give a Hugging Face name or folder, a LocalModel or a RemoteModel(url, name), not {model!r}."
        )
    return LocalModel(model)


def _check_concepts(concepts: list[Concept]) -> None:
    if not concepts or not all(isinstance(concept, Concept) for concept in concepts):
        raise DeclarationError(
            f"A language model is asked about concepts, such as graph['dog'], not {brief(concepts)}."
        )
    if len({concept.is_relation for concept in concepts}) > 1:
        raise DeclarationError("One scorer asks about classes or about relations. Make one for each.")


def _columns_above(concepts: list[Concept]) -> list[list[int]]:
    """Return the columns of each concept's superclasses, without those that are equivalent to it."""
    superclasses = Superclasses(concepts[0].graph, concepts)
    column_of = {concept: column for column, concept in enumerate(concepts)}
    above = [{column_of[other] for other in superclasses(concept) if other in column_of} for concept in concepts]
    return [sorted(other for other in own if column not in above[other]) for column, own in enumerate(above)]


def _levels(above: list[list[int]]) -> list[list[int]]:
    """Group the columns so that each comes in a later group than all its superclasses."""
    depths = [0] * len(above)
    levels = defaultdict(list)
    # A concept has more superclasses than any of them has, so this order takes those first.
    for column in sorted(range(len(above)), key=lambda column: len(above[column])):
        depths[column] = 1 + max((depths[other] for other in above[column]), default=0)
        levels[depths[column]].append(column)
    return [levels[depth] for depth in sorted(levels)]


def _best(is_eligible: Bools, merits: Floats, counts: ArrayLike) -> Bools:
    """Mark in each row as many eligible cells as its count allows, those of the greatest merit first."""
    order = np.argsort(np.where(is_eligible, -merits, np.inf), axis=1, kind="stable")
    ranks = order.argsort(axis=1)
    return np.asarray(is_eligible & (ranks < np.asarray(counts)[:, None]))
