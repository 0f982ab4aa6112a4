"""The steps of one epoch: its batches, their learning rates, and the callbacks after each.

Several processes share out each batch, and a process's *share* is its part of the batch's samples. The `Mixture` says
how labelled and unlabelled samples share the steps. Pseudo-labels are the model's own decoded labels.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from time import perf_counter
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from regr.program.history import Epoch
from regr.program.inputs.samples import SampleSet, shuffled
from regr.program.model.preparation import labelled_examples
from regr.program.progress import with_bar
from regr.program.settings import Settings
from regr.program.training.callbacks import Callbacks
from regr.program.training.mixture import Mixture
from regr.program.training.processes import ProcessGroup
from regr.program.training.schedules import schedule_for
from regr.program.training.trainer import Trainer
from regr.sensor import FittedLearner, TorchLearner
from regr.sensor.batch import Batch, batches
from regr.sensor.plan import Wiring

_OwnBatches: TypeAlias = Iterator[tuple[Batch, float]]


class EpochLoop:
    """Takes a trainer through the training data, once for each call of `train`."""

    def __init__(
        self,
        plan: Wiring,
        trainer: Trainer,
        settings: Settings,
        processes: ProcessGroup,
        train: SampleSet,
        unlabelled: SampleSet,
        mixture: Mixture,
    ) -> None:
        self._plan = plan
        self._trainer = trainer
        self._settings = settings
        self._processes = processes
        self._train = train
        self._unlabelled = unlabelled
        self._mixture = mixture
        self._lengths = _sample_lengths(plan, train, settings.batch_size)
        self._schedule = schedule_for(trainer, settings, mixture.steps)

    def train(self, history: Sequence[Epoch], callbacks: Callbacks) -> Epoch:
        """Train the epoch that follows `history`, or until a callback stops it, and return it without dev scores."""
        trainer = self._trainer
        number = len(history) + 1
        started = perf_counter()
        steps = self._mixture.steps
        labelled, unlabelled = self._epoch_batches(number)

        own_loss = 0.0
        own_samples = 0
        for step, (batch, share) in enumerate(with_bar(labelled, f"epoch {number}", steps, self._settings)):
            epochs_done = number - 1 + (step + 0.5) / steps
            self._schedule.set_rates(step, history)
            # Small sets of unlabelled samples run out before the last step.
            for unlabelled_batch, unlabelled_share in islice(unlabelled, 1):
                self._learn_unlabelled(unlabelled_batch, unlabelled_share, epochs_done)
            own_loss += trainer.step(batch, share) * len(batch.samples)
            own_samples += len(batch.samples)
            if callbacks.watches_steps and trainer.optimizer:
                steps_done = len(history) * steps + step + 1
                callbacks.after_step(trainer.latest_step(steps_done, number, share))
                if callbacks.is_stopped:
                    break
        losses, samples = zip(*self._processes.gathered((own_loss, own_samples)), strict=True)
        self.refit()
        loss = sum(losses) / sum(samples)
        return Epoch(number, loss, dev_loss=None, dev_f1=None, seconds=perf_counter() - started, best=True)

    def _learn_unlabelled(self, batch: Batch, share: float, epochs_done: float) -> None:
        """Add an unlabelled batch's gradient to the coming step."""
        if self._trainer.self_training and epochs_done >= self._mixture.epochs_before_self_training:
            self._trainer.self_training.label(batch)
        elif not has_loss_without_labels(self._plan, self._settings):
            return
        self._trainer.accumulate(batch, share * self._mixture.unlabelled_weight)

    def _epoch_batches(self, epoch: int) -> tuple[_OwnBatches, _OwnBatches]:
        """Return an epoch's labelled batches, one for each step, and its unlabelled ones."""
        random = seed_epoch(epoch, self._settings, self._processes)

        def one_pass() -> _OwnBatches:
            return self._own_batches(self._train, self._lengths, self._settings.batch_size, random)

        if not self._unlabelled:
            return one_pass(), iter(())
        passes = chain.from_iterable(one_pass() for _ in count())
        # These are not grouped by length. Short samples have other shares than long ones, which would skew the offsets.
        no_lengths = np.zeros(len(self._unlabelled), dtype=np.int64)
        unlabelled = self._own_batches(self._unlabelled, no_lengths, self._mixture.unlabelled_size, random)
        return islice(passes, self._mixture.steps), unlabelled

    def _own_batches(
        self, samples: SampleSet, lengths: NDArray[np.int64], size: int, random: np.random.Generator
    ) -> _OwnBatches:
        """Yield this process's part of each batch of one pass over some samples, and what share of the batch it is."""
        plan = self._plan
        processes = self._processes
        fewest = 2 * processes.size if _has_batch_norm(plan) else 1
        for numbers, table in shuffled(samples, lengths, size, random, fewest):
            own = numbers[processes.rank :: processes.size]
            batch = Batch(plan, [table[number] for number in own], own, training=True)
            batch.drops_words = self._trainer.self_training is not None
            yield batch, len(own) / len(numbers)

    def refit(self) -> None:
        """Fit again the learners without gradients whose inputs the epoch has changed.

        Every process does it, since a module may read such a learner's output in the next epoch.
        """
        plan = self._plan
        for node in plan.nodes:
            if not isinstance(node.sensor, FittedLearner):
                continue
            if any(isinstance(earlier.sensor, TorchLearner) for earlier in plan.upstream([node])):
                node.sensor.fit(labelled_examples(node, batches(plan, self._train, self._settings.batch_size)))


def seed_epoch(epoch: int, settings: Settings, processes: ProcessGroup) -> np.random.Generator:
    """Seed torch, and return the generator of the order. By the epoch, so that a resumed run draws the same."""
    random = np.random.default_rng([settings.seed, epoch])
    torch_seed = int(random.integers(2**63))
    torch.manual_seed(torch_seed + processes.rank)  # all have the same order, but each its own dropout
    return random


def has_loss_without_labels(plan: Wiring, settings: Settings) -> bool:
    """Whether a sample without gold still gives a loss: between two learners, or from the constraints."""
    has_rival_learners = any(len(learners) > 1 for learners in plan.values.values())
    return has_rival_learners or settings.objective == "constraints"


@torch.no_grad()
def _sample_lengths(plan: Wiring, samples: SampleSet, batch_size: int) -> NDArray[np.int64]:
    """Return how many parts each sample has, such as words, [samples]."""
    lengths = np.zeros(len(samples), dtype=np.int64)
    parts = [kind for kind in plan.makers if not kind.arguments and plan.is_fixed(kind)]
    if not parts:
        return lengths
    for batch in batches(plan, samples, batch_size):
        for kind in parts:
            lengths[batch.numbers] += np.diff(batch.bounds(kind))
    return lengths


def _has_batch_norm(plan: Wiring) -> bool:
    """Whether some module normalises over the batch, and so cannot train on a single sample."""
    for node in plan.nodes:
        if isinstance(node.sensor, TorchLearner) and node.sensor.module is not None:
            layers = node.sensor.module.modules()
            if any(isinstance(layer, torch.nn.modules.batchnorm._BatchNorm) for layer in layers):
                return True
    return False
