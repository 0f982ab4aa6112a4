"""The candidates that were rewarded last, and the meta dependencies that they give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regr.experts.advice import Advice, Bools, Floats, Outcome, Shape
from regr.experts.dependencies import MetaDependencies, behaviours, term_count
from regr.experts.kernels import Kernel

FOLDS = 10
_BLOCK = 1024  # candidates compared with the memory at once


class Memory:
    """A bounded store of advice and its outcome.

    Args:
        window: how many of the latest candidates can be neighbours.
        capacity: how many are kept for a method that learns from them all at once.
        pairs: whether to measure more than precision.
    """

    def __init__(self, shape: Shape, kernels: Sequence[Kernel], window: int, capacity: int, *, pairs: bool) -> None:
        self.shape, self.kernels, self.pairs = shape, kernels, pairs
        self.window, self.capacity = window, max(window, capacity)
        self._parts: list[tuple[Advice, Outcome]] = []
        self._recent: tuple[Advice, Outcome] | None = None
        self._width = shape.experts * (term_count(shape) if pairs else 1)
        self._table = np.zeros((0, 2 * self._width), dtype=np.float32)  # behaviour times condition, then condition

    def add(self, advice: Advice, outcome: Outcome) -> None:
        if self._recent is not None:
            advice = replace(advice, episodes=advice.episodes + (self._recent[0].episodes[-1] + 1 - advice.episodes[0]))
        self._parts.append((advice, outcome))
        if len(self._parts) > 64:
            self.everything()
        latest = slice(-self.window, None)
        self._recent = _join([*filter(None, [self._recent]), (advice, outcome)], self.window)
        if self.kernels:
            values, holds = behaviours(advice[latest], outcome[latest], pairs=self.pairs)
            rows = np.concatenate([values * holds, holds], axis=1, dtype=np.float32).reshape(len(holds), -1)
            self._table = np.concatenate([self._table, rows])[latest]

    def everything(self) -> tuple[Advice, Outcome]:
        """Return all that is kept, oldest first. The memory must not be empty."""
        self._parts = [_join(self._parts, self.capacity)]
        return self._parts[0]

    def dependencies(self, advice: Advice) -> MetaDependencies:
        """Measure the experts around each candidate.

        A candidate whose state is in the memory is measured without the tenth of the states that holds its own. So it
        never sees its own reward or that of a candidate beside it, at the cost of ten passes and not one a state.
        """
        size = (len(advice), len(self.kernels), self._width)
        values, densities = np.zeros(size, dtype=np.float32), np.zeros(size, dtype=np.float32)
        if self._recent is not None and self.kernels:
            known = self._recent[0]
            folds = np.where(np.isin(advice.states, known.states), fold_of(advice), -1)
            for fold in np.unique(folds):
                members, others = np.flatnonzero(folds == fold), fold_of(known) != fold
                for rows in np.array_split(members, -(-len(members) // _BLOCK)):
                    for k, kernel in enumerate(self.kernels):
                        values[rows, k], densities[rows, k] = self._measure(
                            kernel, advice.codes[kernel.name][rows], known.codes[kernel.name], others
                        )
        spread = (*size[:2], self.shape.experts, self._width // self.shape.experts)
        return MetaDependencies(self.shape, values.reshape(spread), densities.reshape(spread))

    def _measure(
        self, kernel: Kernel, codes: NDArray[Any], known: NDArray[Any], usable: Bools
    ) -> tuple[Floats, Floats]:
        # Candidates that look the same to a kernel, as a text's all do to a kernel on texts, are measured once.
        packed = np.ascontiguousarray(codes).view(f"V{codes[0].nbytes}").ravel()
        _, first, inverse = np.unique(packed, return_index=True, return_inverse=True)
        nearness = kernel.nearness(codes[first], known) * usable
        near = (nearness > 0).astype(np.float32)
        behaviour, condition = np.split(nearness @ self._table, 2, axis=1)
        count = np.maximum(near.sum(axis=1, keepdims=True), 1)
        density = np.minimum(count / kernel.enough, 1) * nearness.sum(axis=1, keepdims=True) / count  # eq. 5.10, 5.11
        meeting = near @ self._table[:, self._width :]
        return (behaviour / np.maximum(condition, 1e-12))[inverse], (density * meeting / count)[inverse]


def fold_of(advice: Advice) -> NDArray[np.int64]:
    """Deal the states into `FOLDS` folds by their codes, whose lowest bit is always set."""
    return (advice.states >> 1) % FOLDS


def _join(parts: Sequence[tuple[Advice, Outcome]], most: int) -> tuple[Advice, Outcome]:
    advice, outcomes = zip(*parts, strict=True)
    return Advice.joined(advice)[-most:], Outcome.joined(outcomes)[-most:]
