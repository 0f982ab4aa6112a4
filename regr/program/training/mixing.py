"""Learning how far to trust each of several learners that score the same concepts.

A concept's log-odds are a weighted mean of its learners'. The weights come from a logistic regression on samples
that no learner was trained on, since on its own training data the learner that overfits most would look best.

A group is the labels of one kind of row, as a matrix. Each of its `blocks` is the columns that one learner fills, which
`placed` lists. Rivals are learners of one concept, and a cell is one label of one row.
"""

from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from regr.program.inputs.samples import SampleSet, resampled_by_weight
from regr.program.model.model import Model
from regr.program.targets.binary import BinaryGroup
from regr.sensor.base import LABEL, Node
from regr.sensor.batch import Batch, batches

_ENOUGH_TO_KEEP_BACK = 100  # training samples
_KEPT_BACK = 10  # one in so many
_MOST_KEPT_BACK = 1000
_MOST_CELLS = 1_000_000  # of one group's scores. Later samples are not used
_LEAST_WEIGHT = 1e-4  # above 0, for the properties that a weak learner scores alone
_PENALTY = 1.0  # draws the weights to equal ones, which matters where there are few samples


def can_mix(model: Model, objective: str) -> bool:
    """Whether some concept has several learners, and each learns alone. A joint objective trains their plain mean."""
    contested = [target for target, learners in model.plan.values.items() if len(learners) > 1]
    return any(target.name == LABEL for target in contested) and objective not in ("likelihood", "margin")


def keep_back(train: SampleSet) -> tuple[SampleSet, SampleSet]:
    """Return the samples to train on, and those to mix by. A small set is all trained on."""
    samples = list(train)
    if len(samples) < _ENOUGH_TO_KEEP_BACK:
        return train, []
    count = min(len(samples) // _KEPT_BACK, _MOST_KEPT_BACK)
    kept = set(np.random.default_rng(0).permutation(len(samples))[:count].tolist())
    rest = [sample for place, sample in enumerate(samples) if place not in kept]
    return rest, [samples[place] for place in sorted(kept)]


@torch.no_grad()
def mixing_weights(model: Model, held_out: SampleSet, batch_size: int) -> dict[Node, float]:
    """Return a weight for each learner of the groups that have rivals."""
    groups = [group for group in model.targets.decisions if group.has_rivals]
    tables: dict[BinaryGroup, list[NDArray[np.float64]]] = defaultdict(list)
    for batch in batches(model.plan, resampled_by_weight(held_out), batch_size):
        for group in groups:
            if sum(map(len, tables[group])) < _MOST_CELLS:
                tables[group].append(_contested_cells(group, batch))
    weights: dict[Node, float] = {}
    for group, parts in tables.items():
        table = np.concatenate(parts)
        if len(table):
            fitted = _fit(table[:, 1:], table[:, 0])
            weights |= {block.node: weight for block, weight in zip(group.blocks, fitted.tolist(), strict=True)}
    return weights


def _contested_cells(group: BinaryGroup, batch: Batch) -> NDArray[np.float64]:
    """Return a row for each known label that several learners score: the label, then each one's log-odds or NaN."""
    gold = group.gold(batch).cpu().numpy()
    table = np.full((*gold.shape, 1 + len(group.blocks)), np.nan)
    table[:, :, 0] = gold
    for place, block in enumerate(group.blocks, 1):
        table[:, block.placed.numpy(), place] = group.block_scores(batch, block).cpu().numpy().clip(-1e3, 1e3)
    for choice in group.choices:  # logits of a softmax, which may all be shifted alike
        columns = choice.columns.numpy()
        table[:, columns, 1:] -= table[:, columns, 1:].mean(axis=1, keepdims=True)
    is_contested = (~np.isnan(table[:, :, 1:])).sum(axis=2) > 1
    return np.asarray(table[is_contested & ~np.isnan(gold)])


def _fit(scores: NDArray[np.float64], gold: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the weights whose mean has the least log loss, [learners], from scores of [cells, learners]."""
    takes_part = ~np.isnan(scores)
    # The mean should read as the best learner does, whose log-odds may be shifted on purpose, to raise F1. So it is
    # judged under that learner's calibration, and another gets weight only where it helps.
    calibrations = [_calibration(own[known], gold[known]) for own, known in zip(scores.T, takes_part.T, strict=True)]
    _, scale, offset = min(calibrations)
    scores = np.nan_to_num(scores)

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        totals = takes_part @ weights
        means = scores @ weights / totals
        loss, errors = _log_loss(scale * means + offset, gold)
        gradient = scale * (errors / totals) @ (scores - means[:, None] * takes_part)
        return loss + _PENALTY / 2 * float(((weights - 1) ** 2).sum()), gradient + _PENALTY * (weights - 1)

    learners = scores.shape[1]
    found = minimize(loss_and_gradient, np.ones(learners), jac=True, bounds=[(_LEAST_WEIGHT, None)] * learners)
    return np.asarray(found.x)


def _calibration(scores: NDArray[np.float64], gold: NDArray[np.float64]) -> tuple[float, float, float]:
    """Return the least mean log loss that a scale and an offset give one learner's scores, then those two."""
    if not len(gold):
        return np.inf, 1.0, 0.0

    def loss_and_gradient(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        loss, errors = _log_loss(parameters[0] * scores + parameters[1], gold)
        change = parameters - [1, 0]
        gradient = np.array([errors @ scores, errors.sum()])
        return loss + _PENALTY / 2 * float(change @ change), gradient + _PENALTY * change

    found = minimize(loss_and_gradient, np.array([1.0, 0.0]), jac=True, bounds=[(0, None), (None, None)])
    return float(found.fun) / len(gold), float(found.x[0]), float(found.x[1])


def _log_loss(log_odds: NDArray[np.float64], gold: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """Return the summed log loss, and its derivative by each of the log-odds."""
    return float((np.logaddexp(0, log_odds) - gold * log_odds).sum()), expit(log_odds) - gold
