"""Weights by probabilistic soft logic (Philipp 2018, section 5.5)."""

from dataclasses import dataclass

import numpy as np

from regr.experts.advice import Arrays, Floats, Ints, Outcome
from regr.experts.dependencies import MEASURES, bearing, terms
from regr.experts.methods.base import BatchMethod, Evidence, WeightLearner
from regr.experts.methods.hinge import HingeField

_LINKS = 2  # the most similar candidates that each is linked to, for each kernel
_POOL = 256  # the most candidates of one episode that are inferred together


@dataclass
class PSL(WeightLearner, BatchMethod):
    """The weights W(expert, candidate) are the most probable state of a hinge-loss field with these rules:

        value & density & condition -> W              !value & density & condition -> !W      each kernel and measure
        Similar(c, d) & W(e, c) -> W(e, d)            Similar(c, d) & !W(e, c) -> !W(e, d)    each kernel
        Agree(e, f, c) & W(e, c) -> W(f, c)           Agree(e, f, c) & !W(e, c) -> !W(f, c)
        W                                             !W

    One set of rule weights serves before the experts are asked, when agreement is estimated from the neighbours,
    and another after, when it is known.

    Args:
        history: how many of the latest candidates the rule weights are learned on.
        steps: of the voted perceptron.
    """

    name = "psl"
    pairs = True
    history: int = 500
    steps: int = 10
    rate: float = 0.5

    def __post_init__(self) -> None:
        self._require(min(self.history, self.steps) >= 1 and self.rate > 0, "a history, steps and a rate above 0")

    def initial_state(self) -> Arrays:
        partners = [max(where.stop - where.start, 1) for where in terms(self.shape).values()]
        measures = np.tile(1 / np.array(partners), self.shape.kernels)
        weights = np.concatenate([measures, np.full(self.shape.kernels, 0.1), [1 / self.shape.experts, 0.1]])
        return {"before": np.repeat(weights, 2), "after": np.repeat(weights, 2)}

    def prior(self, evidence: Evidence) -> Floats:
        return self._infer(evidence, "before")

    def weigh(self, evidence: Evidence) -> Floats:
        return self._infer(evidence, "after")

    def fit(self, evidence: Evidence, outcome: Outcome) -> None:
        for stage, weights in self.initial_state().items():
            if stage == "after" or self.shape.budgeted:
                field = self.ground(evidence, stage, only_heard=True)
                self.state[stage] = field.learn(weights, outcome.values.ravel(), self.steps, self.rate)

    def ground(self, evidence: Evidence, stage: str, *, only_heard: bool) -> HingeField:
        """Return the field for "before" or "after". Rule 2k is the k-th rule above, and 2k + 1 its negation."""
        advice, dependencies, kernels = evidence.advice, evidence.dependencies, self.shape.kernels
        size = advice.actions.size
        variables = np.arange(size).reshape(advice.actions.shape)
        absent = -2 * (~advice.heard & only_heard).astype(np.float32)  # makes a rule hold whatever the values
        parts: list[tuple[Ints | int, Ints | int, Ints | int, Floats]] = []

        where = terms(self.shape)
        values = dependencies.values.copy()
        values[..., where["additive"]] = 1 - values[..., where["additive"]]
        measures = np.concatenate([np.full(part.stop - part.start, k) for k, part in enumerate(where.values())])
        rules = 2 * (np.arange(kernels)[:, None, None] * len(MEASURES) + measures)
        # A budget thins the densities until no rule's body can hold, so a fair share of the neighbours counts in full.
        densities = np.minimum(dependencies.densities * (self.shape.experts if stage == "before" else 1), 1)
        rest = densities + self._conditions(evidence, stage) + absent[:, None, :, None] - 2
        subjects = variables[:, None, :, None]
        parts += [
            (rules, size, subjects, values + rest),
            (rules + 1, subjects, size, np.maximum(1 - values + rest, 0) - 1),
        ]

        rule = 2 * kernels * len(MEASURES)
        for ours, theirs, similarity in self._links(evidence):
            offsets = similarity[:, None] - 1 + absent[ours] + absent[theirs]
            parts += [
                (rule, variables[ours], variables[theirs], offsets),
                (rule + 1, variables[theirs], variables[ours], offsets),
            ]
            rule += 2

        agree = advice.agree if stage == "after" else dependencies.agreement.mean(axis=1)
        offsets = agree * ~np.eye(self.shape.experts, dtype=bool) - 1.0 + absent[:, :, None] + absent[:, None, :]
        first, second = variables[:, :, None], variables[:, None, :]
        parts += [(rule, first, second, offsets), (rule + 1, second, first, offsets)]
        parts += [(rule + 2, size, variables, 1 + absent), (rule + 3, variables, size, absent)]
        return HingeField.of(size, parts)

    def _infer(self, evidence: Evidence, stage: str) -> Floats:
        field = self.ground(evidence, stage, only_heard=stage == "after")
        return field.most_probable(self.state[stage]).reshape(evidence.advice.actions.shape)

    def _conditions(self, evidence: Evidence, stage: str) -> Floats:
        """Return how far each term's condition holds, [candidates, kernels or 1, experts, terms]."""
        if stage == "after":
            return bearing(evidence.advice, self.shape)[:, None].astype(np.float32)
        where, agreement = terms(self.shape), evidence.dependencies.agreement
        conditions = np.ones_like(evidence.dependencies.values)
        conditions[..., where["joint"]] = agreement
        conditions[..., where["dominance"]] = conditions[..., where["additive"]] = 1 - agreement
        conditions[..., where["past"]] = evidence.advice.sources[:, None, None, :]
        return conditions

    def _links(self, evidence: Evidence) -> list[tuple[Ints, Ints, Floats]]:
        """Return, for each kernel, pairs of candidates of one episode and their similarity."""
        advice, links = evidence.advice, []
        pools = [
            slice(start, min(start + _POOL, episode.stop))
            for episode in advice.batches(1)
            for start in range(episode.start, episode.stop, _POOL)
        ]
        for kernel in evidence.kernels:
            found = []
            for pool in pools:
                codes = advice.codes[kernel.name][pool]
                nearness = kernel.nearness(codes, codes)
                np.fill_diagonal(nearness, 0)
                nearest = np.argsort(-nearness.round(4), axis=1, kind="stable")[:, :_LINKS]
                ours, theirs = np.repeat(np.arange(len(codes)), nearest.shape[1]), nearest.ravel()
                found.append((ours + pool.start, theirs + pool.start, nearness[ours, theirs]))
            ours, theirs, similarity = map(np.concatenate, zip(*found, strict=True))
            links.append((ours, theirs, similarity))
        return links
