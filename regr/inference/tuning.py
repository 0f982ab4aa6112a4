"""Tuning on a batch of scores with gold labels of the same shape.

Only the cells at or above a *floor* count as the model's answers. A *trial* gives those new log-odds, by a *rescorer*,
and chooses shifts and soft weights. The search decodes each trial, and compares it with the gold.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.inference.batch import ScoreBatch
from regr.inference.optimum import decode_batch
from regr.inference.planner import Planner, soft_constraints
from regr.inference.softmax import centred
from regr.inference.solving import TimedSolver
from regr.inference.tuned import BatchCells, with_weights
from regr.tuning import Tuned
from regr.tuning.answers import KINDS, AtomList, GoldAtoms
from regr.tuning.decision import DecodingChoices
from regr.tuning.gold import closed_upward, finish, held_out_groups
from regr.tuning.kinship import Kinship
from regr.tuning.rescorer import RescoredAtoms, Rescorer
from regr.tuning.search import SECONDS_A_DECODING, TuningSearch, TuningTask
from regr.tuning.tuned import Aim
from regr_solvers.arrays import Bools, Floats, marks

LOST_SHARE = 0.01  # of the true cells, that may lie under the floor
HIGHEST_FLOOR = -3.0
FEWEST_ZEROS = 10  # with a known label, from which to learn what a score of exactly 0 is worth


def tune_batch(
    planner: Planner, batch: ScoreBatch, gold: ScoreBatch, aim: Aim, broken_axioms: Callable[[float], list[str]]
) -> Tuned:
    """Tune on a batch. `gold` has an infinite score for each label that is known, and 0 for the others."""
    if (gold.scores.shape, gold.pair_scores.shape) != (batch.scores.shape, batch.pair_scores.shape):
        shapes = f"{list(batch.scores.shape)} and {list(batch.pair_scores.shape)}"
        raise InputError(f"The gold must have the shapes of the scores, {shapes}.")
    # The search decodes many times, so it is spared the samples without gold.
    is_used = np.isin(batch.leaders, batch.leaders[_labelled_rows(gold)])
    if is_used.any() and not is_used.all():
        batch = _part(batch, is_used)
        gold = _part(gold, is_used)
    batch = centred(planner.columns, batch)
    tables = (batch.scores, batch.pair_scores)
    labels = (gold.scores, gold.pair_scores)
    is_true = [(known > 0) & np.isfinite(table) for table, known in zip(tables, labels, strict=True)]
    is_unknown = [(known == 0) | (table == np.inf) for table, known in zip(tables, labels, strict=True)]
    floors = [_floor(table[marked]) for table, marked in zip(tables, is_true, strict=True)]

    judged_zeros = sum(
        np.count_nonzero((table == 0) & (known != 0)) for table, known in zip(tables, labels, strict=True)
    )
    scores_zeros = bool(judged_zeros >= FEWEST_ZEROS)
    cells = BatchCells(planner.columns, batch, scores_zeros=scores_zeros)
    answers = cells.answers(floors, Kinship(planner.theory))
    true = cells.atoms(*is_true)
    unknown = cells.atoms(*is_unknown)
    groups, are_samples = held_out_groups(batch.leaders, _labelled_rows(gold), answers.atoms.subject)
    values = np.append(np.ones(true.size), np.full(unknown.size, np.nan))
    lined_up = closed_upward(GoldAtoms(answers, true.followed_by(unknown), values, np.zeros(len(KINDS)), groups))

    dev = _DevBatch(planner, cells, gold)
    has_larger_samples = are_samples and len(np.unique(batch.leaders)) < batch.size
    noun = "samples" if has_larger_samples else "rows"
    task = TuningTask(lined_up, noun, dev.decode, True, dict(dev.declared), dev.likeliest_weights)  # type: ignore[arg-type]
    tuned = TuningSearch(task, aim).run()
    tuned.floors = floors
    tuned.scores_zeros = scores_zeros
    finish(tuned, lined_up, planner.columns.text, broken_axioms)
    return tuned


def _labelled_rows(gold: ScoreBatch) -> Bools:
    """Mark the rows that have a known label, or are the subject of a pair that has one."""
    subjects = gold.pairs[(gold.pair_scores != 0).any(axis=1), 0]
    labelled: Bools = (gold.scores != 0).any(axis=1) | marks(subjects, gold.size)
    return labelled


def _part(batch: ScoreBatch, rows: Bools) -> ScoreBatch:
    """Return whole samples as a batch of their own."""
    samples = None if batch.samples is None else batch.samples[rows]
    return replace(batch.only(rows), samples=samples, row_numbers=None, pair_numbers=None)


def _floor(scores_of_true: Any) -> float:
    """Return a score that nearly all true cells exceed, and that is never above HIGHEST_FLOOR."""
    if not len(scores_of_true):
        return HIGHEST_FLOOR
    return round(min(float(np.quantile(scores_of_true, LOST_SHARE)) - 0.5, HIGHEST_FLOOR), 4)


class _DevBatch:
    """Decodes the batch under each trial's scores."""

    def __init__(self, planner: Planner, cells: BatchCells, gold: ScoreBatch) -> None:
        self._planner = planner
        self._cells = cells
        self._gold = gold
        self.declared = soft_constraints(planner.theory, planner.columns)

    def decode(
        self, rescored: RescoredAtoms, choices: DecodingChoices, rescorer: Rescorer | None
    ) -> tuple[AtomList, float]:
        batch = with_weights(self._cells.rescored(rescored, rescorer, choices.shifts), self.declared, choices)
        solver = TimedSolver(self._planner.backend, SECONDS_A_DECODING)
        labels, pair_labels, gap = decode_batch(self._planner, batch, solver, plain=False)
        return self._cells.atoms(labels, pair_labels), gap

    def likeliest_weights(self, rescored: RescoredAtoms, rescorer: Rescorer | None) -> dict[str, float] | None:
        """Return the soft constraints' weights under which the gold is likeliest, or None if that is out of reach."""
        from regr.inference.probability.soft_weights import likeliest_weights  # it loads torch

        free = self._cells.rescored(rescored, rescorer, DecodingChoices().shifts)
        gold = self._gold
        fixed = replace(
            free, scores=_fixed(free.scores, gold.scores), pair_scores=_fixed(free.pair_scores, gold.pair_scores)
        )
        weights = likeliest_weights(self._planner, free, fixed, np.array([weight for _, weight in self.declared]))
        if weights is None:
            return None
        return {text: round(weight, 4) for (text, _), weight in zip(self.declared, weights.tolist(), strict=True)}


def _fixed(scores: Floats, labels: Floats) -> Floats:
    """Return the scores with an infinity for each known label. A score that is infinite already stays."""
    return np.where((labels == 0) | np.isinf(scores), scores, labels)
