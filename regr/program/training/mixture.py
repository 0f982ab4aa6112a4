"""How labelled and unlabelled samples share the steps of a training.

An epoch goes through the unlabelled samples once. Each of its steps also has a batch of labelled ones, which are
repeated as often as that takes. Shuffled together instead, a few labels would drown among many samples without.
"""

from dataclasses import dataclass

from regr.program.inputs.samples import batch_count

_UNLABELLED_BATCHES_A_STEP = 2
# The first pseudo-labels must be worth learning. They wait for the earlier of these two.
_SHARE_BEFORE_SELF_TRAINING = 1 / 2  # of all the steps
_PASSES_BEFORE_SELF_TRAINING = 24  # through the labelled samples


@dataclass(frozen=True)
class Mixture:
    """The numbers of labelled and unlabelled samples, with the settings that bear on their steps."""

    labelled: int
    unlabelled: int
    batch_size: int
    epochs: int

    @property
    def steps(self) -> int:
        """The steps in one epoch."""
        unlabelled_steps = batch_count(self.unlabelled, _UNLABELLED_BATCHES_A_STEP * self.batch_size)
        return max(self._labelled_steps, unlabelled_steps)

    @property
    def unlabelled_size(self) -> int:
        """The unlabelled samples in one step. A few are not spread thinner than a batch, which batch norm may need."""
        return max(batch_count(self.unlabelled, self.steps), min(self.unlabelled, self.batch_size))

    @property
    def unlabelled_weight(self) -> float:
        """The weight of an unlabelled batch's mean loss. None of its samples counts for more than a labelled one."""
        return min(1, self.unlabelled_size / min(self.labelled, self.batch_size))

    @property
    def epochs_before_self_training(self) -> float:
        """How long to wait before the model's own decoded labels, the pseudo-labels, are learned from."""
        epochs_a_pass = self._labelled_steps / self.steps
        return min(_SHARE_BEFORE_SELF_TRAINING * self.epochs, _PASSES_BEFORE_SELF_TRAINING * epochs_a_pass)

    @property
    def _labelled_steps(self) -> int:
        return batch_count(self.labelled, self.batch_size)
