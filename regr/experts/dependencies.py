"""Meta dependencies: how experts, alone and in pairs, did on candidates like this one (Philipp 2018, section 5.3).

An expert's *terms* are its precision, then four measures for each expert of its own step, then one for each expert
of the next step and one for each of the step before. Every array here has them on its last axis.
"""

from dataclasses import dataclass

import numpy as np

from regr.experts.advice import Advice, Bools, Floats, Outcome, Shape

MEASURES = ("precision", "error", "joint", "dominance", "additive", "future", "past")


def terms(shape: Shape) -> dict[str, slice]:
    """Return where each measure lies among the terms."""
    stops = np.cumsum([1, *[shape.experts] * 4, shape.later, shape.earlier]).tolist()
    return {name: slice(start, stop) for name, start, stop in zip(MEASURES, [0, *stops], stops, strict=False)}


def term_count(shape: Shape) -> int:
    return terms(shape)["past"].stop  # type: ignore[no-any-return]


def behaviours(advice: Advice, outcome: Outcome, *, pairs: bool) -> tuple[Floats, Bools]:
    """Return each term's behaviour and its condition, [candidates, experts, terms] (tables 5.1 to 5.3).

    Args:
        pairs: whether to go beyond precision.
    """
    own, other = outcome.rewards[:, :, None], outcome.rewards[:, None, :]
    heard = advice.heard[:, :, None]
    if not pairs:
        return own, heard
    both, agree, differ = _pairings(advice)
    measures = [
        (own, heard),
        (np.abs(own - other), both & (own + other <= 1)),
        ((own + other) / 2, agree),
        (own, differ),
        (other, differ),
        (np.nan_to_num(outcome.futures), ~np.isnan(outcome.futures)),
        (own, heard & advice.sources[:, None, :]),
    ]
    return (
        np.concatenate([np.broadcast_to(value, holds.shape) for value, holds in measures], axis=2),
        np.concatenate([holds for _, holds in measures], axis=2),
    )


def bearing(advice: Advice, shape: Shape) -> Bools:
    """Return the terms that bear on the answers, such as joint for two that agree, [candidates, experts, terms]."""
    both, agree, differ = _pairings(advice)
    heard = advice.heard[:, :, None]
    future = np.repeat(advice.actions[:, :, None] > 0, shape.later, axis=2)
    return np.concatenate([heard, both, agree, differ, differ, future, heard & advice.sources[:, None, :]], axis=2)


def _pairings(advice: Advice) -> tuple[Bools, Bools, Bools]:
    both = advice.both & ~np.eye(advice.actions.shape[1], dtype=bool)
    return both, both & advice.agree, both & ~advice.agree


@dataclass(frozen=True)
class MetaDependencies:
    """The terms of a batch of candidates.

    Attributes:
        values: the mean behaviour among the neighbours that meet the condition, weighted by similarity, or 0 where
            none does, [candidates, kernels, experts, terms] (eq. 5.12, 5.14 and 5.16).
        densities: how far each value can be relied on, from 0 to 1, of the same shape (eq. 5.13, 5.15 and 5.17).
    """

    shape: Shape
    values: Floats
    densities: Floats

    def __getitem__(self, measure: str) -> tuple[Floats, Floats]:
        """Return one measure's values and densities, [candidates, kernels, experts, the other experts or 1]."""
        where = terms(self.shape)[measure]
        return self.values[..., where], self.densities[..., where]

    @property
    def local_precision(self) -> Floats:
        """Precision averaged over the kernels by density, or 0.5 with none, [candidates, experts] (eq. 7.1)."""
        values, densities = self.values[..., 0], self.densities[..., 0]
        return np.asarray(((values * densities).sum(axis=1) + 0.5e-6) / (densities.sum(axis=1) + 1e-6))

    @property
    def agreement(self) -> Floats:
        """How often two experts agree among the neighbours, [candidates, kernels, experts, experts]."""
        agreeing, differing = self["joint"][1], self["dominance"][1]
        return np.asarray(agreeing / np.maximum(agreeing + differing, 1e-12))
