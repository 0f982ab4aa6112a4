"""Reading a property's values, and each property's loss, off some samples. Neither decodes.

The `plan` is the program's sensors, wired together. A property lies on a *kind* of row, which has a `whole` unless its
rows are the samples. A *target* is a predicted property, and its `assignments` are its learners and its gold label.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from regr.graph import Property
from regr.program.inputs.samples import Record
from regr.program.model.model import Model
from regr.program.settings import Settings
from regr.sensor.batch import batches
from regr.sensor.columns import split


@torch.no_grad()
def values_by_sample(model: Model, source: Property, samples: Iterable[Record], batch_size: int) -> list[Any]:
    """Return each sample's value of a property, or the values of its rows. It needs training only if a sensor does."""
    plan = model.plan
    needed = plan.upstream(assignment.node for assignment in plan.sources(source))
    if not all(node.sensor.ready for node in needed):
        model.require_started()

    kind = plan.kind_of(source)
    values: list[Any] = []
    for batch in batches(plan, samples, batch_size):
        if kind.whole:
            values.extend(split(batch[source], batch.bounds(kind)))
        else:
            values.extend(batch[source])
    return values


@torch.no_grad()
def mean_losses(model: Model, settings: Settings, samples: Sequence[Record]) -> dict[Property | str, float]:
    """Return the mean loss of each target that has one of its own, and that of the objective under its name."""
    losses = model.losses(settings)
    means = torch.zeros(len(losses.terms))
    for batch in batches(model.plan, samples, settings.batch_size):
        means += losses(batch) * len(batch.samples) / len(samples)

    by_term = dict(zip(losses.terms, means.tolist(), strict=True))
    for target in losses.properties:
        has_nothing_to_compare = len(target.assignments) == 1
        is_left_to_objective = losses.is_joint(target) and by_term[target] == 0
        if has_nothing_to_compare or is_left_to_objective:
            del by_term[target]
    return by_term
