"""Scoring an epoch on the dev data, and telling whether it is the best so far.

The *measure* turns an evaluation into the *dev score*, of which a higher one is better. An `Outcome` holds the answers
for one batch, and has a `gap` if time ran out.
"""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np
import torch

from regr.data import Format
from regr.inference.errors import TimeLimitError
from regr.program.evaluation import Evaluation
from regr.program.history import Epoch
from regr.program.inputs.samples import SampleSet, resampled_by_weight
from regr.program.measures import default_score, dev_score, require_measurable
from regr.program.model.model import Model
from regr.program.predictions.measuring import FullMeasurement, Measurement
from regr.program.predictions.outcome import Outcome
from regr.program.settings import Settings
from regr.sensor.batch import Batch, batches


class DevScorer:
    """Measures a model, as it is at each call, on the dev data.

    Args:
        format: the program's, which may have measures of its own.
    """

    def __init__(self, model: Model, settings: Settings, dev: SampleSet, format: Format) -> None:
        self._model = model
        self._settings = settings
        self._dev = resampled_by_weight(dev)
        self._format = format

    def require_measurable(self) -> None:
        """Raise if the measure does not fit the program, so that no epoch is spent before that shows."""
        blank = Measurement(self._model.targets, self._model.losses(self._settings)).evaluation()
        require_measurable(self._settings.measure, blank)

    def score(self) -> float:
        """Return the dev score."""
        return dev_score(self._settings.measure, self._evaluation())

    def scored(self, epoch: Epoch, earlier: Sequence[Epoch]) -> Epoch:
        """Return an epoch that has just ended with its scores, and with whether it beats all the earlier ones."""
        started = perf_counter()
        dev = self._evaluation()
        scored = replace(
            epoch,
            dev_loss=dev.loss,
            dev_f1=dev.f1,
            dev_score=dev_score(self._settings.measure, dev),
            dev_timed_out=dev.timed_out,
            seconds=epoch.seconds + perf_counter() - started,
        )
        is_best = all(_merit(scored) > _merit(other) for other in earlier)
        return replace(scored, best=is_best).with_evaluation(dev)

    @torch.no_grad()
    def _evaluation(self) -> Evaluation:
        model = self._model
        losses = model.losses(self._settings)
        # The user's function may read anything that `evaluate` gives. The named measures need only the counts.
        if callable(self._settings.measure):
            measurement: Measurement = FullMeasurement(model.targets, losses, self._format)
        else:
            measurement = Measurement(model.targets, losses)
        for batch in batches(model.plan, self._dev, self._settings.batch_size):
            measurement.add(batch, self._decoded_in_time(batch))
        return measurement.evaluation()

    def _decoded_in_time(self, batch: Batch) -> Outcome:
        """The dev score only chooses an epoch. So where no output is found in time, the learners' answers will do."""
        time_limit = self._settings.dev_time_limit
        try:
            return Outcome(self._model, batch, time_limit=time_limit)
        except TimeLimitError:
            outcome = Outcome(self._model, batch, inference=False, time_limit=time_limit)
            outcome.gap = np.inf
            return outcome


def _merit(epoch: Epoch) -> tuple[float, float]:
    """Return what ranks an epoch: the higher score is better, and among equals the lower loss."""
    assert epoch.dev_loss is not None
    score = epoch.dev_score
    if score is None:  # from a checkpoint of a release that had one measure only
        score = default_score(epoch.dev_f1, epoch.dev_loss)
    return score, -epoch.dev_loss
