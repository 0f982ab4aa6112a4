"""One step's learning: a method, its memory and its calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regr.experts.advice import SILENT, Advice, Arrays, Bools, Candidate, Floats, Ints, Outcome, Shape, under, within
from regr.experts.calibration import WINDOW, Calibrator
from regr.experts.copies import Copies
from regr.experts.dependencies import term_count
from regr.experts.fingerprints import code
from regr.experts.kernels import Kernel
from regr.experts.memory import Memory, fold_of
from regr.experts.methods.base import BatchMethod, Evidence, Method, OnlineMethod

_TERMS_AT_ONCE = 2**20  # bounds the size of the meta dependencies of one batch
_REFIT_AFTER = 0.25  # a batch method is refitted when it has this share of new candidates, which keeps the cost linear
_HELD_OUT = 1500  # proposals that are enough to calibrate on
_INNER_FOLDS = 5


@dataclass(frozen=True)
class Judgement:
    """The committee's view of each answer, [candidates, experts].

    Attributes:
        log_odds: that the expert's label is right; -inf where it gave none.
        weights: the expert's say in the vote; None if the method holds no vote.
    """

    log_odds: Floats
    weights: Floats | None


class Committee:
    """Judges advice, and learns from its outcome. It knows arrays only, and never asks an expert."""

    def __init__(self, shape: Shape, method: Method, kernels: Sequence[Kernel], window: int) -> None:
        self.shape, self.method, self.kernels = shape, method, kernels
        method.start(shape)
        history = method.history if isinstance(method, BatchMethod) else 0
        self.memory = Memory(shape, kernels, window, history, pairs=method.pairs)
        self.calibrator = Calibrator(method.support_width + 1)
        self.copies = Copies(shape.experts)
        self.seen = self.fitted = 0
        terms = max(shape.kernels, 1) * shape.experts * (term_count(shape) if method.pairs else 1)
        self._batch = max(_TERMS_AT_ONCE // terms, 1)

    def unasked(self, candidates: Sequence[Candidate], episodes: Ints, sources: Bools, upstream: Floats) -> Advice:
        """Return advice on the candidates in which no expert has spoken yet."""
        codes: Arrays = {}
        if candidates:
            codes = {kernel.name: kernel.encode(candidates) for kernel in self.kernels} | self.method.encode(candidates)
        size = (len(candidates), self.shape.experts)
        states = np.array([code(candidate.state.key) for candidate in candidates], dtype=np.int64)
        return Advice(np.full(size, SILENT), np.ones(size), episodes, states, sources, upstream, codes)

    def evidence(self, advice: Advice) -> Evidence:
        if self.method.merges_copies:
            advice = self.copies.merged(advice)
        return Evidence(advice, self.memory.dependencies(advice), self.kernels)

    def prior(self, advice: Advice) -> Floats | None:
        """Return the experts' weights before they are asked, if the method has any."""
        priors = [self.method.prior(self.evidence(advice[rows])) for rows in advice.batches(self._batch)]
        known = [prior for prior in priors if prior is not None]
        return np.concatenate(known) if known else None

    def judge(self, advice: Advice) -> Judgement:
        log_odds, weights = np.full(advice.actions.shape, -np.inf), []
        for rows in advice.batches(self._batch):
            evidence = self.evidence(advice[rows])
            support, say = self._support(evidence)
            members, experts = evidence.advice.proposals
            proposals, backers = np.nonzero(advice[rows].agree[members, experts])
            log_odds[rows][members[proposals], backers] = self.calibrator.log_odds(support)[proposals]
            weights += [] if say is None else [say]
        return Judgement(log_odds, np.concatenate(weights) if weights else None)

    def learn(self, advice: Advice, outcome: Outcome, *, refit: bool = True) -> None:
        """Take in rewarded advice. With `refit` off, a batch method waits for a call of `fit`."""
        if not len(advice):
            return
        if isinstance(self.method, OnlineMethod):
            self._learn_online(self.method, advice, outcome)
            return
        self.copies.update(advice, outcome)
        self.memory.add(advice, outcome)
        self.seen += len(advice)
        if refit and self.seen - self.fitted >= _REFIT_AFTER * min(self.fitted, self.memory.capacity):
            self.fit()

    def fit(self) -> None:
        """Bring a batch method up to date."""
        method = self.method
        if not isinstance(method, BatchMethod) or self.fitted == self.seen:
            return
        advice, outcome = self.memory.everything()
        evidence = self.evidence(advice)
        outcome = replace(outcome, rewards=outcome.rewards * evidence.advice.heard)
        self.calibrator = Calibrator(method.support_width + 1)
        latest = np.arange(len(advice)) >= len(advice) - method.history

        def fit_on(rows: Bools) -> None:
            method.start(self.shape)
            if rows.any():
                method.fit(evidence[rows], outcome[rows])

        for fold in range(_INNER_FOLDS if method.overfits else 0):
            held = fold_of(advice) % _INNER_FOLDS == fold
            if held.any() and (latest & ~held).any() and len(self.calibrator) < _HELD_OUT:
                fit_on(latest & ~held)
                self._remember(evidence[held], outcome[held])
        fit_on(latest)
        if not method.overfits:
            recent, rewarded = evidence[-WINDOW:], outcome[-WINDOW:]
            for rows in recent.advice.batches(self._batch):
                self._remember(recent[rows], rewarded[rows])
        self.calibrator.fit(keep_order=method.overfits)  # on a few inputs, held-out folds can mislead
        self.fitted = self.seen

    def saved(self) -> Arrays:
        arrays = under("method", self.method.saved()) | under("calibrator", self.calibrator.state)
        arrays |= under("copies", self.copies.state) | {"counts": np.array([self.seen, self.fitted])}
        if self.seen:
            advice, outcome = self.memory.everything()
            arrays |= under("advice", advice.arrays()) | under("outcome", outcome.arrays())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Take back into a new committee what `saved` returned."""
        self.method.restore(within("method", arrays))
        self.calibrator.state, self.copies.state = within("calibrator", arrays), within("copies", arrays)
        self.seen, self.fitted = arrays["counts"].tolist()
        if self.seen:
            self.memory.add(Advice.of(within("advice", arrays)), Outcome.of(within("outcome", arrays)))

    def _learn_online(self, method: OnlineMethod, advice: Advice, outcome: Outcome) -> None:
        start = 0
        while start < len(advice):
            # The memory stands still during a batch, so batches are small while it is.
            stop = advice.end_of_episode(start + min(self.seen // 8, 128, self._batch))
            told, rewarded = advice[start:stop], outcome[start:stop]
            self.copies.update(told, rewarded)
            evidence = self.evidence(told)
            rewarded = replace(rewarded, rewards=rewarded.rewards * evidence.advice.heard)
            self._remember(evidence, rewarded)
            method.update(evidence, rewarded)
            self.memory.add(evidence.advice, rewarded)
            self.seen, start = self.seen + stop - start, stop
        self.calibrator.fit()

    def _support(self, evidence: Evidence) -> tuple[Floats, Floats | None]:
        verdict = self.method.judge(evidence)
        upstream = evidence.advice.upstream[evidence.advice.proposals[0]]
        return np.column_stack([verdict.support, upstream]), verdict.weights

    def _remember(self, evidence: Evidence, outcome: Outcome) -> None:
        self.calibrator.add(self._support(evidence)[0], outcome.rewards[evidence.advice.proposals])
