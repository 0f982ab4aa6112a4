"""Explaining a trained model by rules that imitate it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from regr.errors import InputError
from regr.graph import Concept, Property
from regr.rules.base import RuleBase
from regr.rules.checking import Check
from regr.rules.examples import is_measure
from regr.rules.extraction import extract
from regr.rules.labels import as_states, label_sets, sensor_names
from regr.rules.states import Column, Indices, States, actions_of, encode, take

if TYPE_CHECKING:
    from regr.program import Program
    from regr.program.program import Data

HELD_OUT = 0.25
_READABLE = {"depth": 3, "min_gain": 2, "bins": 8}


@dataclass(frozen=True)
class Distillation:
    """Rules, and how often they answer as the model does.

    Attributes:
        seen: on the states that they were extracted from.
        held_out: on the others.
    """

    base: RuleBase
    seen: Check
    held_out: Check

    @property
    def fidelity(self) -> float:
        """The share of the held-out states on which the rules agree with the model."""
        return self.held_out.accuracy

    @property
    def baseline(self) -> float:
        """The fidelity of always giving the model's most frequent answer."""
        return max(total for _, total in self.held_out.by_action.values()) / self.held_out.total

    def __str__(self) -> str:
        return (
            f"{self.base}\n{len(self.base)} rules agree with the model on {self.held_out.right} of "
            f"{self.held_out.total} held-out states ({self.fidelity:.1%}). One rule would on {self.baseline:.1%}."
        )


def distil(
    model: Any, states: Any, *, sensors: Sequence[str] | None = None, seed: int = 0, **options: Any
) -> Distillation:
    """Ask a model about some states, and extract rules from three quarters of its answers.

    Args:
        model: anything with `predict(states)`; a torch module, which gives logits; or a function of one state.
        options: those of `extract`. By default `depth=3, min_gain=2, bins=8`.
    """
    if not hasattr(states, "__len__"):
        states = list(states)
    given = States(states, sensors)
    return imitate(given, _answers(model, states, given), seed=seed, **options)


def distil_program(
    program: Program,
    data: Data,
    concepts: Sequence[Concept],
    inputs: Sequence[Property],
    *,
    seed: int = 0,
    **options: Any,
) -> Distillation:
    """Say in terms of `inputs` which of `concepts` a program gives a row, after inference. All share their rows."""
    if not concepts or not inputs:
        raise InputError("Name at least one concept to explain, and one property to explain it by.")
    predictions = program.predict(data)
    if not predictions:
        raise InputError("The data has no samples.")
    samples = [prediction.sample for prediction in predictions]
    has_parts = isinstance(predictions[0][concepts[0]], list | dict)

    def rows(values: list[Any]) -> list[Any]:
        return [row for value in values for row in _listed(value)] if has_parts else values

    labels = [rows([prediction[concept] for prediction in predictions]) for concept in concepts]
    columns = [rows([_listed(value) for value in program.query(source, samples)]) for source in inputs]
    for source, column in zip([*concepts, *inputs], [*labels, *columns], strict=True):
        if len(column) != len(labels[0]):
            raise InputError(
                f"{source!r} and {concepts[0]!r} are on different rows. Copy it there with a FunctionSensor."
            )
    answers = label_sets(np.array(labels, bool).T, [concept.name for concept in concepts])
    samples_of = np.repeat(np.arange(len(samples)), [len(rows([p[concepts[0]]])) for p in predictions])
    states = as_states(sensor_names(inputs, [1] * len(inputs)), columns)
    return imitate(states, answers, samples_of, seed=seed, **{"target": "label", **options})


def imitate(states: States, answers: Any, wholes: Indices | None = None, *, seed: int, **options: Any) -> Distillation:
    """Extract and measure. The states of one whole, such as a sample or an episode, are held out together."""
    column = actions_of(answers, states)
    if is_measure(column) and any(isinstance(symbol, float) for symbol in encode(column)[1]):
        raise InputError("The model answers with measurements. Group them first, as `cluster_centres` does.")
    distinct, whole_of = np.unique(np.arange(len(states)) if wholes is None else wholes, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(
            "Fidelity is measured on held-out data, so at least two states, samples or episodes are needed."
        )
    is_held = (np.random.default_rng(seed).permutation(len(distinct)) < HELD_OUT * len(distinct))[whole_of]
    seen, held = ((states.take(rows), take(column, rows)) for rows in map(np.flatnonzero, (~is_held, is_held)))
    base = extract(*seen, **{**_READABLE, **options})
    return Distillation(base, base.check(*seen), base.check(*held))


def _answers(model: Any, states: Any, given: States) -> Column:
    if hasattr(model, "predict"):
        answers = model.predict(states)
        return answers[0] if isinstance(answers, tuple) else answers  # type: ignore[no-any-return]
    if hasattr(model, "parameters") and hasattr(model, "forward"):
        return _classes(model, states)
    if not callable(model):
        raise InputError(f"A {type(model).__name__} is no model: it has no `predict`, and cannot be called.")
    if hasattr(states, "iloc"):
        states = [dict(zip(given.sensors, row, strict=True)) for row in given.rows()]
    return [model(state) for state in states]


def _classes(module: Any, states: Any) -> Column:
    import torch

    modes = {part: part.training for part in module.modules()}
    try:
        with torch.no_grad():
            inputs = torch.tensor(np.asarray(states)).to(next(module.parameters(), torch.empty(0)))
            logits = module.eval()(inputs).reshape(len(inputs), -1)
    finally:
        for part, mode in modes.items():
            part.training = mode
    return np.asarray((logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(dim=1)).cpu())


def _listed(value: Any) -> Any:
    return list(value.values()) if isinstance(value, Mapping) else value.tolist() if hasattr(value, "tolist") else value
