"""Gradient steps.

The *multipliers* are the weights that the constraint loss has reached for each axiom. The *offsets* are what
self-training adds to each concept's scores before it decodes them into labels, the pseudo-labels.
"""

import warnings
from collections import Counter, defaultdict
from functools import cached_property
from math import isfinite
from typing import Any

import torch
from torch import Tensor, nn

from regr.program.errors import TrainingError
from regr.program.history import Step
from regr.program.losses.derived import Losses
from regr.program.settings import Settings
from regr.program.training.processes import ProcessGroup
from regr.program.training.self_training import SelfTraining
from regr.sensor import TorchLearner
from regr.sensor.batch import Batch
from regr.sensor.plan import Wiring
from regr.storage.state import SavedState

_MULTIPLIERS = "multipliers"
_SHARES = "shares"


class Trainer:
    """One optimizer over every torch module of a program.

    Args:
        self_training: what gives the pseudo-labels, if anything does.

    Attributes:
        optimizer: None if no module has a weight to train.
    """

    def __init__(
        self,
        plan: Wiring,
        losses: Losses,
        settings: Settings,
        processes: ProcessGroup,
        self_training: SelfTraining | None = None,
    ) -> None:
        self.self_training = self_training
        self._losses = losses
        self._clip = settings.clip
        self._processes = processes
        self._latest_losses = torch.zeros(len(losses.terms))
        self._latest_norm = torch.zeros(())

        rates = _peak_rates(plan, settings.learning_rate)
        self._weights = list(rates)
        self._frozen = _frozen_weights(plan)
        weights_by_rate: dict[float, list[nn.Parameter]] = {}
        for weight, rate in rates.items():
            weights_by_rate.setdefault(rate, []).append(weight)
        self._group_rates = list(weights_by_rate)
        has_programs_rate = settings.learning_rate in weights_by_rate
        self._reported_group = self._group_rates.index(settings.learning_rate) if has_programs_rate else 0
        groups = [{"params": weights, "lr": rate} for rate, weights in weights_by_rate.items()]

        self.optimizer: torch.optim.Optimizer | None = None
        if groups and settings.optimizer:
            self.optimizer = settings.optimizer(groups)
        elif groups:
            is_fused = all(map(_suits_fused_step, self._weights))
            self.optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=is_fused)
        self.scale_rates(1.0)  # the user's function may have set others

    def scale_rates(self, share_of_peak: float) -> None:
        """Set each weight's learning rate to a share of its peak."""
        if self.optimizer is not None:
            for group, peak in zip(self.optimizer.param_groups, self._group_rates, strict=True):
                group["lr"] = peak * share_of_peak

    def step(self, batch: Batch, share: float = 1.0) -> float:
        """Learn from one batch, and return its mean loss.

        Args:
            share: this batch's part of the samples that all the processes have in this step.
        """
        if self.optimizer is None:
            return 0.0
        self._require_still_frozen()
        # A process that is left without samples must still take part in the exchanges.
        loss = self._differentiate(batch, share) if batch.samples else 0.0
        _densify_gradients(self.optimizer)
        self._processes.add_gradients(self._weights)
        self._average_multipliers(share)
        self._update(self.optimizer, batch)
        return loss

    def latest_step(self, number: int, epoch: int, share: float) -> Step:
        """Describe the step just taken, in which this process had `share` of the samples. All must call this."""
        assert self.optimizer is not None
        own_part = [share * loss for loss in self._latest_losses.tolist()]
        losses = [sum(parts) for parts in zip(*self._processes.gathered(own_part), strict=True)]
        return Step(
            number=number,
            epoch=epoch,
            loss=sum(losses),
            losses=dict(zip(self._term_names, losses, strict=True)),
            learning_rate=float(self.optimizer.param_groups[self._reported_group]["lr"]),
            gradient_norm=self._latest_norm.item(),
        )

    @cached_property
    def _term_names(self) -> list[str]:
        """What each loss is called. Concepts that share a name are told apart by their IRIs."""
        terms = self._losses.terms
        namesakes = Counter(map(str, terms))
        names = []
        for term in terms:
            if isinstance(term, str) or namesakes[str(term)] == 1:
                names.append(str(term))
            else:
                names.append(f"{term.concept.iri}[{term.name!r}]")
        return names

    def accumulate(self, batch: Batch, weight: float) -> None:
        """Add a batch's gradient, times a weight, to that of the next step."""
        if self.optimizer is not None and batch.samples:
            self._differentiate(batch, weight)

    def state(self) -> SavedState:
        """Return the optimizer's entries, each as "number of the weight/name", and the multipliers and offsets."""
        state = SavedState()
        if self.self_training:
            state.values[_SHARES] = self.self_training.saved_shares
        if self._losses.objective:
            state.values[_MULTIPLIERS] = self._losses.objective.multipliers
        if self.optimizer is None:
            return state
        for number, entries in self.optimizer.state_dict()["state"].items():
            for name, value in entries.items():
                if isinstance(value, Tensor):
                    state.arrays[f"{number}/{name}"] = value.cpu()
                else:
                    state.values[f"{number}/{name}"] = value
        return state

    def restore(self, state: SavedState) -> None:
        """Take back what `state` returned."""
        stored: dict[str, Any] = state.values | state.arrays
        shares = stored.pop(_SHARES, [])
        if self.self_training:
            self.self_training.saved_shares = shares
        if self._losses.objective:
            self._losses.objective.multipliers = stored.pop(_MULTIPLIERS)
        if self.optimizer is None:
            return

        weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        entries: dict[int, dict[str, Any]] = defaultdict(dict)
        for key, value in stored.items():
            digits, name = key.split("/", 1)
            number = int(digits)
            entries[number][name] = _laid_out_like(weights[number], value)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": dict(entries)})

    def _require_still_frozen(self) -> None:
        for weight, name in self._frozen.items():
            if weight.requires_grad:
                raise TrainingError(
                    f"{name} was frozen when fit began, so the optimizer does not have it. "
                    "Unfreeze it between two calls of fit."
                )

    def _differentiate(self, batch: Batch, share: float) -> float:
        """Add the gradient of a batch's mean loss, times `share`, and return that loss."""
        with torch.enable_grad():
            losses = self._losses(batch)
            loss = losses.sum()
        value = loss.item()
        if not isfinite(value):
            raise self._not_finite(batch, losses, value)
        self._latest_losses = losses.detach()
        if loss.requires_grad:
            # Scaled by the share, the processes' gradients add up to that of the whole batch's mean.
            loss.backward(torch.tensor(share))  # type: ignore[no-untyped-call]
        return value

    def _not_finite(self, batch: Batch, losses: Tensor, value: float) -> TrainingError:
        """Return an error that names the first loss that is not finite, and the sensor where that began."""
        first_faulty = int((~losses.isfinite()).long().argmax())
        term = self._losses.terms[first_faulty]
        blamed = self._losses.properties[0] if isinstance(term, str) else term
        cause = batch.not_a_number(batch.plan.values[blamed][0].node)
        return TrainingError(f"The loss of {term} is {value}, so training stopped before that step. {cause}")

    def _average_multipliers(self, share: float) -> None:
        """Each process has raised the constraint loss's multipliers by its own samples. Give all of them the mean."""
        objective = self._losses.objective
        if objective is None or objective.is_joint or self._processes.size == 1:
            return
        mean: dict[str, float] = defaultdict(float)
        for own_share, multipliers in self._processes.gathered((share, objective.multipliers)):
            for axiom, multiplier in multipliers.items():
                mean[axiom] += own_share * multiplier
        objective.multipliers = mean

    def _update(self, optimizer: torch.optim.Optimizer, batch: Batch) -> None:
        """Clip the gradient and take the step. The gradient is cleared in any case."""
        try:
            norm = self._gradient_norm()
            if not norm.isfinite():
                sample = batch.name(0) if batch.samples else "another process's samples"
                raise TrainingError(
                    f"A gradient is not finite in the batch with {sample}, so training stopped before that "
                    "step. Look for a division, root or logarithm at zero in the modules and the loss functions."
                )
            if self._clip is not None:
                nn.utils.clip_grads_with_norm_(self._weights, self._clip, norm)
            optimizer.step()
            self._latest_norm = norm
        finally:
            optimizer.zero_grad()

    def _gradient_norm(self) -> Tensor:
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        # A sparse gradient may list one place several times. Coalescing adds those up.
        values = [gradient.coalesce().values() if gradient.is_sparse else gradient for gradient in gradients]
        return nn.utils.get_total_norm(values)


def _densify_gradients(optimizer: torch.optim.Optimizer) -> None:
    """An embedding with `sparse=True` has a sparse gradient, which most of torch's optimizers refuse."""
    is_users_own = not type(optimizer).step.__module__.startswith("torch.optim")
    if is_users_own or isinstance(optimizer, torch.optim.SparseAdam):
        return
    for group in optimizer.param_groups:
        is_plain = not group.get("weight_decay") and not group.get("fused")
        if is_plain and isinstance(optimizer, torch.optim.SGD | torch.optim.Adagrad):
            continue
        for weight in group["params"]:
            if weight.grad is None or not weight.grad.is_sparse:
                continue
            if weight.is_sparse:
                raise TrainingError(
                    f"{type(optimizer).__name__} cannot train a weight that is itself sparse. Give "
                    "optimizer=torch.optim.SGD, or make a dense parameter of its values."
                )
            weight.grad = torch.zeros_like(weight).add_(weight.grad)  # with the weight's strides, for a fused step


def _suits_fused_step(weight: Tensor) -> bool:
    """A fused step takes real numbers, and runs through memory as if it had no gaps. A slice of a matrix has some."""
    if not weight.is_floating_point() or weight.layout != torch.strided:
        return False
    return weight.is_contiguous() or torch.empty_like(weight).stride() == weight.stride()


def _frozen_weights(plan: Wiring) -> dict[nn.Parameter, str]:
    """Return the weights that are not to be trained, with what a message calls each."""
    frozen = {}
    for node in plan.nodes:
        if isinstance(node.sensor, TorchLearner) and node.sensor.module is not None:
            for name, weight in node.sensor.module.named_parameters():
                if not weight.requires_grad:
                    frozen[weight] = f"The weight {name} of {node}"
    return frozen


def _peak_rates(plan: Wiring, default: float) -> dict[nn.Parameter, float]:
    """Return each weight's learning rate, in a fixed order, by which a checkpoint finds the weights again."""
    rates: dict[nn.Parameter, float] = {}
    for node in sorted(plan.nodes, key=str):
        learner = node.sensor
        if isinstance(learner, TorchLearner) and learner.module is not None:
            learner.place(plan.device)  # one that was loaded may not have run yet
            rate = default if learner.learning_rate is None else learner.learning_rate
            weights = [weight for weight in learner.module.parameters() if weight.requires_grad]
            if any(rates.get(weight, rate) != rate for weight in weights):
                message = f"{node} shares weights with a learner of another learning rate. They learn at {rate:g}."
                warnings.warn(message, stacklevel=1)
            rates |= dict.fromkeys(weights, rate)
    return rates


def _laid_out_like(weight: Tensor, value: Any) -> Any:
    """Give an optimizer's entry the memory layout of its weight, such as channels_last.

    Files hold contiguous arrays. A fused optimizer pairs the two up by their places in memory, whatever the strides.
    """
    if isinstance(value, Tensor) and not value.is_sparse and value.shape == weight.shape:
        return torch.empty_like(weight, dtype=value.dtype).copy_(value)
    return value
