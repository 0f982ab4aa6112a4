"""Self-training: the learners learn from what the decoder makes of their own scores on unlabelled samples.

The learners score a batch without dropout, and a consistent output that is drawn at random becomes its *pseudo-labels*.
They then learn those with dropout, through their usual losses. A draw is the best output once noise is added to the
scores, which is known as perturb-and-MAP. Without the noise, the learners would be taught that each of their guesses is
certain, and their scores would no longer tell the sure answers from the doubtful ones.

Left at that, a model that finds too few of a rare class would teach itself to find still fewer. So each concept's
scores get an *offset* before they are decoded, which holds the concept's *share*, its true labels for each row. The
offsets are the multipliers of posterior regularisation (Ganchev et al. 2010).

The share to hold is not the labelled data's, since a user may have labelled as many of each class. It is what the
learners find in the unlabelled samples when self-training starts, times the factor by which they fall short of the gold
on the labelled ones. Where the two sets are alike, that comes to the labelled data's share.

A group is the predicted labels of one kind of row, as a matrix of [rows, concepts].
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from itertools import chain, compress
from math import ceil
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from regr.inference.errors import TimeLimitError
from regr.program.decoding.problem import BatchProblem, Matrices, score_matrices
from regr.program.inputs.samples import SampleSet
from regr.program.model.model import Model
from regr.program.settings import Settings
from regr.program.targets.binary import BinaryGroup
from regr.program.training.processes import ProcessGroup
from regr.sensor import TorchLearner
from regr.sensor.batch import Batch, batches
from regr.sensor.plan import Wiring
from regr.sensor.rows import Kind

ByConcept: TypeAlias = NDArray[np.float64]

_OFFSET_RATE = 0.1  # the log-odds that an offset gains in one step, if none of the expected labels is found
_GREATEST_OFFSET = 5.0  # a share may be out of reach, as when the constraints or the candidates forbid it
_LEAST_CHANCE = 1e-7  # keeps the noise finite
# At 1, log-odds end up above 0 with just their own probability, and a model without dropout learns nothing from that.
# At 0, every guess is taught as certain.
_TEMPERATURE = 0.6
_PROBED_SAMPLES = 2048  # the most on which shares are estimated, of the labelled ones and of the unlabelled
_DRAWN_SAMPLES = 4096  # fewer samples than this are each drawn several times, so that chance evens out
_MOST_DRAWS = 16
_ANY_SHARE = 1e9  # finite, since checkpoints hold it as JSON
_PRIOR_LABELS = 1.0  # that are taken to be both true and found, before any is counted


@dataclass
class HeldShares:
    """The offsets that hold the shares of one group's concepts. Each array is [concepts].

    Attributes:
        least, most: the bounds of each share. They differ by the labelled data's unknown labels.
    """

    least: ByConcept
    most: ByConcept
    offsets: ByConcept

    def adjust(self, found: ByConcept, rows: int) -> None:
        """Take a step of dual ascent, after a batch of so many rows got `found` true labels of each concept."""
        # An offset is above 0 only to reach the least share, and below 0 only to keep to the greatest.
        upward = np.maximum(self._stepped(self.least * rows, found), 0)
        downward = np.minimum(self._stepped(self.most * rows, found), 0)
        self.offsets = np.clip(upward + downward, -_GREATEST_OFFSET, _GREATEST_OFFSET)

    def _stepped(self, wanted: ByConcept, found: ByConcept) -> ByConcept:
        shortfall = (wanted - found) / np.maximum(wanted, 1)  # relative, so that a rare concept moves as fast
        return self.offsets + _OFFSET_RATE * shortfall


@dataclass
class LabelTally:
    """The numbers of one group's labels in some samples. Each array is [concepts].

    Attributes:
        found: the true labels of a drawn output, on average.
        true, unknown: the gold labels.
        rows: what these are divided by to give shares.
    """

    found: ByConcept
    true: ByConcept
    unknown: ByConcept
    rows: int = 0

    def add(self, batch: Batch, group: BinaryGroup, draws: list[NDArray[np.bool_]]) -> None:
        """Count a batch, given the group's labels in some drawn outputs, each [rows, concepts]."""
        gold = group.gold(batch)
        self.found += np.mean([labels.sum(axis=0) for labels in draws], axis=0)
        self.true += gold.nansum(dim=0).numpy()
        self.unknown += gold.isnan().sum(dim=0).numpy()
        self.rows += _counted_rows(batch, group)
        # Gold tuples that are no candidates have no row, and count all the same.
        for column in group.gold.missed(batch):
            self.true[column] += 1


class SelfTraining:
    """Gives pseudo-labels to batches of unlabelled samples.

    Args:
        labelled: the training samples and the dev samples, which show how far the learners fall short.
        unlabelled: those that are to get pseudo-labels.

    Attributes:
        saved_shares: the arrays of each group's `HeldShares`, as JSON. Set them to go on from a checkpoint.
    """

    def __init__(
        self,
        model: Model,
        settings: Settings,
        labelled: Sequence[SampleSet],
        unlabelled: SampleSet,
        processes: ProcessGroup,
    ) -> None:
        self._inference = model.inference
        self._settings = settings
        self._labelled = labelled
        self._unlabelled = unlabelled
        self._processes = processes
        self._shares: list[HeldShares] = []
        self.saved_shares: list[list[list[float]]] = []

    @torch.no_grad()
    def label(self, batch: Batch) -> None:
        """Put pseudo-labels in the place of a training batch's gold labels. Every process must call it in each step."""
        if not self._shares:
            self._shares = [HeldShares(*map(np.array, arrays)) for arrays in self.saved_shares]
        if not self._shares:
            self._shares = self._processes.from_leader(self._estimated_shares)
        groups = self._inference.groups
        without_dropout = Batch(batch.plan, batch.samples, batch.numbers)
        draws = self._draws(without_dropout, self._offset_scores(without_dropout), 1) if batch.samples else []

        counts = [(np.zeros(len(group.properties)), 0) for group in groups]
        if draws:
            [labels] = draws
            batch.take_rows_of(without_dropout)  # with dropout, a learned filter would make other candidates
            for group in groups:
                batch.pseudo_labels[group.gold] = torch.from_numpy(labels[group].astype(np.float32))
            counts = [(labels[group].sum(axis=0), _counted_rows(batch, group)) for group in groups]
        self._adjust(self._processes.gathered(counts))

    def _offset_scores(self, batch: Batch) -> Matrices:
        """Return the learners' scores with the offsets added."""
        scores = score_matrices(self._inference.groups, batch)
        for group, shares in zip(self._inference.groups, self._shares, strict=True):
            scores[group] = scores[group] + shares.offsets.astype(np.float32)
        return scores

    def _draws(self, batch: Batch, scores: Matrices, count: int) -> list[Matrices]:
        """Return so many consistent outputs, or fewer if one is not found in time."""
        problem = BatchProblem(self._inference, batch)
        draws = []
        with suppress(TimeLimitError):
            for _ in range(count):
                noised = {group: own + _noise(own.shape) for group, own in scores.items()}
                labels, _ = problem.decode(batch, noised, self._settings.dev_time_limit)
                draws.append(labels)
        return draws

    def _adjust(self, counts_by_process: list[list[tuple[Any, int]]]) -> None:
        """Move the offsets, given each process's true labels, [concepts], and number of rows for each group."""
        for place, shares in enumerate(self._shares):
            found, rows = zip(*(counts[place] for counts in counts_by_process), strict=True)
            shares.adjust(np.sum(found, axis=0), sum(rows))
        self.saved_shares = [[array.tolist() for array in astuple(shares)] for shares in self._shares]

    def _estimated_shares(self) -> list[HeldShares]:
        """Return the shares to hold in each group. This waits for the first pseudo-labels, as it asks the learners."""
        in_labelled = self._tallies(self._labelled)
        in_unlabelled = self._tallies([self._unlabelled])
        shares = []
        for labelled, unlabelled in zip(in_labelled, in_unlabelled, strict=True):
            if not unlabelled.rows:  # no output was found in time, so any share will do
                zeros = np.zeros_like(unlabelled.found)
                shares.append(HeldShares(zeros, zeros + _ANY_SHARE, zeros))
                continue
            found_share = unlabelled.found / unlabelled.rows
            # A concept with few labels keeps a factor near 1.
            found = labelled.found + _PRIOR_LABELS
            least_factor = (labelled.true + _PRIOR_LABELS) / found
            most_factor = least_factor + labelled.unknown / found
            # For a rare concept, adding log(k) to the log-odds makes it k times as frequent.
            offsets = np.log(np.clip(1, least_factor, most_factor))
            shares.append(HeldShares(least_factor * found_share, most_factor * found_share, offsets))
        return shares

    def _tallies(self, sets: Sequence[SampleSet]) -> list[LabelTally]:
        """Count each group's labels in some sets of samples, or in a random part of them."""
        groups = self._inference.groups
        size = sum(map(len, sets))
        is_probed = np.random.default_rng(self._settings.seed).permutation(size) < _PROBED_SAMPLES
        probed = list(compress(chain(*sets), is_probed))
        draw_count = min(ceil(_DRAWN_SAMPLES / len(probed)), _MOST_DRAWS)
        tallies = [LabelTally(*np.zeros((3, len(group.properties)))) for group in groups]
        for batch in batches(self._inference.plan, probed, self._settings.batch_size):
            scores = score_matrices(groups, batch)
            draws = self._draws(batch, scores, draw_count)
            if not draws:
                continue
            for group, tally in zip(groups, tallies, strict=True):
                tally.add(batch, group, [labels[group] for labels in draws])
        return tallies


def can_self_train(model: Model) -> bool:
    """Whether the decoder settles a label whose learner has gradients."""
    learners = (block.node.sensor for group in model.targets.decisions for block in group.blocks)
    return any(isinstance(learner, TorchLearner) for learner in learners)


def _noise(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Return the logistic noise that is added to scores to draw an output."""
    uniform = torch.rand(shape)  # each epoch seeds torch, so a resumed run draws the same
    return (_TEMPERATURE * uniform.logit(eps=_LEAST_CHANCE)).numpy()


def _counted_rows(batch: Batch, group: BinaryGroup) -> int:
    """Return what a group's true labels are divided by to give their shares."""
    return len(batch.rows(_counted_kind(batch.plan, group.kind)))


def _counted_kind(plan: Wiring, kind: Kind) -> Kind:
    """Return the nearest rows that the data fixes and that grow in step with a sample: words, for pairs of words."""
    if kind.arguments:
        return _counted_kind(plan, kind.arguments[0])
    if kind.whole is not None and not plan.is_fixed(kind):
        return _counted_kind(plan, kind.whole)
    return kind
