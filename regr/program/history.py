"""The records of a training: of each step, for callbacks, and of each epoch, which is also saved with the model."""

from dataclasses import dataclass, replace
from typing import Self

from regr.program.evaluation import Evaluation


@dataclass(frozen=True)
class Step:
    """One update of the weights.

    Attributes:
        number: which it was, from 1, over all epochs. A resumed run counts on.
        epoch: the number of its epoch.
        loss: the mean over the labelled samples of its batch, in all processes.
        losses: the parts of that, by property, such as "dog['label']". An objective's is under its name.
        learning_rate: the rate of this step. If every learner has a rate of its own, that of one of them.
        gradient_norm: before clipping.
    """

    number: int
    epoch: int
    loss: float
    losses: dict[str, float]
    learning_rate: float
    gradient_norm: float

    @property
    def metrics(self) -> dict[str, float]:
        """The loss, the learning rate and the gradient's norm, under names for a logger, such as "step/loss"."""
        return {
            "step/loss": self.loss,
            "step/learning_rate": self.learning_rate,
            "step/gradient_norm": self.gradient_norm,
        }


@dataclass(frozen=True)
class Epoch:
    """One pass over the training data.

    Attributes:
        number: which pass it was, from 1.
        loss: the mean over the training samples.
        dev_loss: the mean over the dev samples, or None without any.
        dev_f1: the mean of the micro-F1 of classes and of relations on the dev data, with inference.
        seconds: how long it took, with the dev data.
        best: whether no earlier epoch did as well on the dev data. Without dev data, the latest is the best.
        dev_timed_out: the dev samples in the batches whose decoding the time limit cut short.
        dev_score: the value of the setting `measure`, by which epochs are compared. A higher one is better.
    """

    number: int
    loss: float
    dev_loss: float | None
    dev_f1: float | None
    seconds: float
    best: bool
    dev_timed_out: int = 0
    dev_score: float | None = None

    @property
    def metrics(self) -> dict[str, float]:
        """The losses and scores that it has, under names for a logger, such as "dev/f1"."""
        metrics = {
            "epoch/loss": self.loss,
            "dev/loss": self.dev_loss,
            "dev/f1": self.dev_f1,
            "dev/score": self.dev_score,
        }
        return {name: value for name, value in metrics.items() if value is not None}

    @property
    def evaluation(self) -> Evaluation | None:
        """The results on the dev data, by concept. They are not saved, so an epoch that was loaded has None."""
        return vars(self).get("_evaluation")

    def with_evaluation(self, evaluation: Evaluation) -> Self:
        """Return a copy that has its results on the dev data.

        Args:
            evaluation: those results.
        """
        copy = replace(self)
        vars(copy)["_evaluation"] = evaluation  # it is no field, since the fields are what a model's folder holds
        return copy

    def __str__(self) -> str:
        measures = {"loss": self.loss, "dev loss": self.dev_loss, "dev F1": self.dev_f1}
        is_shown_already = self.dev_loss is None or self.dev_score in (self.dev_f1, -self.dev_loss)
        if not is_shown_already:
            measures["dev score"] = self.dev_score
        parts = [f"epoch {self.number}"]
        parts += [f"{name} {value:.4f}" for name, value in measures.items() if value is not None]
        parts.append(f"{self.seconds:.1f} s")
        if self.best and self.dev_loss is not None:
            parts.append("best")
        if self.dev_timed_out:
            parts.append(f"(time ran out in decoding {self.dev_timed_out} dev samples)")
        return "  ".join(parts)
