"""The expert process: steps in a row, each passing its likely answers to the next (Philipp 2018, section 5.2).

An answer is a *path*: a span's start and end if the first step finds spans, then a label for each step that gives
one. A *proposal* is a label that some expert gave, and a *round* is what one step heard about a batch of inputs.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.special import expit

from regr.errors import DeclarationError, InputError
from regr.experts.advice import NOTHING, Candidate, Feedback, Ints, State
from regr.experts.answers import Path
from regr.experts.errors import ExpertError
from regr.experts.explanation import Decision, explain
from regr.experts.inputs import read_gold, read_states, split_by_gold
from regr.experts.label_step import LabelStep
from regr.experts.overlaps import Overlaps
from regr.experts.paths import PathSpelling
from regr.experts.rewards import feedback_by_step
from regr.experts.rounds import Episodes, Round, ScoredProposals
from regr.experts.step_states import describe_steps, restore_steps
from regr.experts.steps import ExpertStep, SpanStep
from regr.storage.arguments import Declared
from regr.storage.state import SavedState, read_state, with_prefix, without_prefix, write_state

_INPUTS_AT_ONCE = 512
_INPUTS_AT_ONCE_WHILE_ADAPTING = 64


class ExpertProcess(Declared):
    """Solves a task in steps. The first may find spans, and each of the others adds a label.

    An input is what the first step's experts take, or a `State` that also holds recorded answers. Its answers, and
    its gold, are a list of tuples: a span's start and end if there are spans, then each step's label.

    Args:
        steps: a `SpanStep`, a `SpotStep` or a `LabelStep`, then any number of `LabelStep`s.
        keep: the least probability at which a step passes a proposal on.
        overlap: whether answers may overlap. Otherwise the decoder settles which of them stay.
        require_answer: whether it is an error that all the experts fail. Turn it off only where you look at their
            failures yourself, since such an input then has no answers, like one to which no label applies.
    """

    def __init__(
        self, *steps: ExpertStep, keep: float = 0.05, overlap: bool = False, require_answer: bool = True
    ) -> None:
        if not steps or not isinstance(steps[0], SpanStep | LabelStep) or len(set(steps)) < len(steps):
            raise DeclarationError("A process takes one or more different steps: SpanStep, SpotStep or LabelStep.")
        if not all(isinstance(step, LabelStep) for step in steps[1:]):
            raise DeclarationError("Only the first step can find spans. The others must be LabelSteps.")
        if overlap and not isinstance(steps[0], SpanStep):
            raise DeclarationError("overlap= is for spans. Leave it out, or begin with a SpanStep or a SpotStep.")
        if len(steps) > 1 and any(isinstance(step, LabelStep) and step.mean_budget is not None for step in steps):
            raise DeclarationError("mean_budget= is for a process of one step. Give each of several steps a budget=.")
        if not 0 <= keep < 1:
            raise DeclarationError(f"keep is a probability below 1, not {keep!r}.")
        self.steps = steps
        self.keep = keep
        self.overlap = overlap
        self.require_answer = require_answer
        self._spelling = PathSpelling(steps)
        self.reset()

    def reset(self) -> None:
        """Forget what was learned."""
        sizes = [0, *(len(step.experts) for step in self.steps), 0]
        for place, step in enumerate(self.steps):
            step.start(earlier=sizes[place], later=sizes[place + 2])
        self._misses = np.zeros(2)  # of the last step's candidates with no right proposal: the vacant ones, and all

    def fit(self, inputs: Iterable[Any], gold: Iterable[Any] | None = None) -> Self:
        """Forget, and learn from scratch.

        Args:
            inputs: they are learned from in this order.
            gold: the true answers of each. For one `LabelStep`, a bare label will do, and False is none. A process
                of one step also takes None, for some inputs or all, and infers the truth from the experts.

        Raises:
            ExpertError: if no expert answered, or none gave a label that the gold has.
        """
        states = read_states(self.steps, inputs)
        labelled, truths, unlabelled = split_by_gold(self.steps, states, gold)
        if not states:
            raise InputError("There is nothing to fit on. Give at least one input.")
        self._spelling.check_gold(truths)  # before anything is forgotten
        self.reset()
        self._train(labelled, truths, unlabelled, from_scratch=True)
        for step in self.steps:
            step.fit()
        return self

    def partial_fit(self, inputs: Iterable[Any], gold: Iterable[Any] | None = None) -> Self:
        """Go on learning.

        Args:
            inputs, gold: as for `fit`.
        """
        states = read_states(self.steps, inputs)
        self._train(*split_by_gold(self.steps, states, gold), from_scratch=False)
        return self

    def act(self, inputs: Iterable[Any]) -> Episodes:
        """Answer inputs whose gold will come later. Under a budget, this tries other experts now and then.

        Args:
            inputs: as for `predict`.
        """
        episodes = self._decide(read_states(self.steps, inputs), explore=True)
        episodes.answers = self._answers(episodes)
        return episodes

    def reward(self, episodes: Episodes, gold: Iterable[Any]) -> None:
        """Learn from inputs that were acted on, in any order and however long ago.

        Args:
            episodes: what `act` returned.
            gold: as for `fit`.
        """
        if episodes.rewarded:
            raise InputError("These episodes were rewarded already.")
        truths = read_gold(self.steps, episodes.states, gold)
        self._begin_training(truths)
        try:
            episodes.rounds = self._spelling.respelled_rounds(episodes.rounds)
        except InputError as error:
            raise InputError(f"An expert's answer does not fit the gold: {error}.") from None
        self._learn(episodes, truths, refit=True)
        self._audit(may_abstain=True)

    def predict(self, inputs: Iterable[Any]) -> list[list[Path]]:
        """Return the answers to each input.

        Args:
            inputs: what the first step's experts take, or a `State` for each.

        Raises:
            ExpertError: if all the experts fail on an input.
        """
        states = read_states(self.steps, inputs)
        answers = []
        for start in range(0, len(states), _INPUTS_AT_ONCE):
            answers += self._answers(self._decide(states[start : start + _INPUTS_AT_ONCE]))
        return answers

    def propose(self, inputs: Iterable[Any]) -> ScoredProposals:
        """Return every answer that the last step weighed, before any is accepted.

        Args:
            inputs: as for `predict`.
        """
        episodes = self._decide(read_states(self.steps, inputs))
        return self.steps[-1].scored(episodes.rounds[-1])

    def explain(self, given: Any, *, rejected: bool = False) -> list[Decision]:
        """Return the decision behind each answer.

        Args:
            given: one input.
            rejected: whether to explain every proposal, and not only those that were accepted.
        """
        episodes = self._decide(read_states(self.steps, [given]))
        decisions: dict[Path, Decision] = {}
        for step, heard in zip(self.steps, episodes.rounds, strict=True):
            earlier = decisions
            decisions = {}
            # The likeliest comes last, and so stays where a span has several rows that make the same path.
            for decision in sorted(explain(step, heard), key=lambda decision: decision.probability):
                path = decision.candidate.path
                decisions[step.extend(path, decision.label)] = replace(decision, earlier=earlier.get(path))
        if rejected:
            return sorted(decisions.values(), key=lambda decision: decision.candidate.start)
        return [decisions[path] for path in self._answers(episodes)[0]]

    def state(self) -> SavedState:
        """Return what was learned."""
        arrays = {"residue": self._misses}
        for place, step in enumerate(self.steps):
            arrays |= with_prefix(str(place), step.state().arrays)
        return SavedState(describe_steps(self.steps), arrays)

    def restore(self, state: SavedState) -> None:
        """Take back what was learned.

        Args:
            state: from a process with the same experts, methods and kernels.
        """
        arrays = [without_prefix(str(place), state.arrays) for place in range(len(self.steps))]
        restore_steps(self.steps, state.values, arrays)
        self._misses = state.arrays["residue"]

    def save(self, path: str | PathLike[str]) -> None:
        """Write what was learned, but no code.

        Args:
            path: a file, which is replaced in one step.
        """
        write_state(path, self.state(), ExpertError)

    def load(self, path: str | PathLike[str]) -> Self:
        """Take back what was learned.

        Args:
            path: a file that a process with the same experts, methods and kernels saved.
        """
        self.restore(read_state(path, ExpertError))
        return self

    def _decide(self, states: list[State], *, explore: bool = False) -> Episodes:
        """Consult the experts for answers that will be used. Training, by contrast, can pass over an input."""
        episodes = self._consult(states, explore=explore)
        if self.require_answer:
            for heard in episodes.rounds:
                heard.poll.require_answers()
        return episodes

    def _consult(self, states: list[State], *, explore: bool) -> Episodes:
        """Run every step. The likely proposals of one are the candidates of the next."""
        first = self.steps[0]
        if isinstance(first, SpanStep):
            heard = first.consult(states, explore=explore)
        else:
            assert isinstance(first, LabelStep)
            candidates = [Candidate.whole(state) for state in states]
            heard = first.consult(candidates, np.arange(len(states)), len(states), explore=explore)
        episodes = Episodes(states, [heard])
        for before, step in pairwise(self.steps):
            assert isinstance(step, LabelStep)
            proposals = before.scored(heard)
            kept = np.flatnonzero(expit(proposals.log_odds) >= self.keep)
            rows = proposals.rows[kept]
            first_backers = proposals.experts[kept]
            candidates = self._passed_on([heard.candidates[row] for row in rows], [proposals.paths[k] for k in kept])
            earlier = (heard.advice.agree[rows, first_backers], proposals.log_odds[kept])
            heard = step.consult(candidates, proposals.inputs[kept], len(states), earlier, explore=explore)
            episodes.passed.append((rows, first_backers))
            episodes.rounds.append(heard)
        return episodes

    def _passed_on(self, candidates: list[Candidate], paths: list[Path]) -> list[Candidate]:
        """Return the next step's candidates. A recorded expert answers with its entry that goes on from the path."""
        recorded_labels = cache(self._spelling.recorded_labels)
        passed = []
        for candidate, path in zip(candidates, paths, strict=True):
            recorded = {name: labels.get(path, False) for name, labels in recorded_labels(candidate.state).items()}
            passed.append(replace(candidate, path=path, recorded=recorded))
        return passed

    def _answers(self, episodes: Episodes) -> list[list[Path]]:
        proposals = self.steps[-1].scored(episodes.rounds[-1])
        finds_spans = isinstance(self.steps[0], SpanStep)
        accepted = self._accept_spans(proposals) if finds_spans else self._accept_best(proposals)
        answers: list[list[Path]] = [[] for _ in episodes.states]
        for proposal in accepted:
            answers[proposals.inputs[proposal]].append(proposals.paths[proposal])
        return [list(dict.fromkeys(paths)) for paths in answers]

    def _accept_spans(self, proposals: ScoredProposals) -> Ints:
        """Take the proposals that raise the expected F1, and of those that overlap, the ones that raise it most."""
        gains = expit(proposals.log_odds) - self.steps[-1].threshold
        likely = np.flatnonzero(gains > 0)
        if self.overlap:
            return likely
        bounds = [proposals.paths[proposal][:2] for proposal in likely]
        return likely[self._overlaps.settle(proposals.inputs[likely], bounds, gains[likely])]

    def _accept_best(self, proposals: ScoredProposals) -> Ints:
        """Take each input's best proposal, unless it is more likely that no label applies."""
        chances = expit(proposals.log_odds)
        likeliest_first = np.argsort(-chances, kind="stable")
        inputs, first_places = np.unique(proposals.inputs[likeliest_first], return_index=True)
        best = likeliest_first[first_places]
        # If no proposal is right, either no label applies or nobody gave the true one. The past says how often each.
        none_is_right = 1 - np.bincount(proposals.inputs, chances)[inputs]
        vacant_misses, all_misses = self._misses
        vacant_share = float(vacant_misses / max(all_misses, 1))
        last = self.steps[-1]
        if isinstance(last, LabelStep) and last.judges_by_latent_truth:  # which weighs all labels, proposed or not
            vacant_share = float(last.knows_no_label)
        no_label = none_is_right * vacant_share
        return np.asarray(best[chances[best] > no_label])

    @cached_property
    def _overlaps(self) -> Overlaps:
        return Overlaps()

    def _begin_training(self, truths: list[list[Path]]) -> None:
        self._spelling.learn_gold(truths)
        for step in self.steps:
            step.audit.begin()

    def _train(
        self, states: list[State], truths: list[list[Path]], unlabelled: list[State], *, from_scratch: bool
    ) -> None:
        self._begin_training(truths)
        # Whom to ask and what to pass on depend on what was learned, so then the inputs go in small, growing batches.
        adapts = len(self.steps) > 1 or self.steps[0].budget is not None
        start = 0
        while start < len(states):
            size = min(2 + start // 8, _INPUTS_AT_ONCE_WHILE_ADAPTING) if adapts else _INPUTS_AT_ONCE
            batch = slice(start, start + size)
            self._learn(self._consult(states[batch], explore=True), truths[batch], refit=not from_scratch)
            start += size
        if unlabelled and self.steps[0].needs_unlabelled:
            self._learn_without_gold(unlabelled, refit=not from_scratch)
        self._audit(may_abstain=not from_scratch)

    def _learn_without_gold(self, states: list[State], *, refit: bool) -> None:
        (step,) = self.steps
        starts = range(0, len(states), _INPUTS_AT_ONCE)
        rounds = [self._consult(states[start : start + _INPUTS_AT_ONCE], explore=True).rounds[0] for start in starts]
        for heard, feedback, wanted in step.inferred_feedback(rounds):
            self._count_misses(heard, feedback)
            step.learn(heard, feedback, wanted, refit=False)
        if refit:
            step.fit()

    def _audit(self, *, may_abstain: bool) -> None:
        if self.require_answer:
            for step in self.steps:
                step.audit.check(step.known_labels, may_abstain=may_abstain)

    def _learn(self, episodes: Episodes, truths: list[list[Path]], *, refit: bool) -> None:
        """With `refit` off, the last step is fitted only at the end. The others cannot wait: they choose for it."""
        episodes.rewarded = True
        for place, feedback, wanted in feedback_by_step(self.steps, episodes, truths):
            heard = episodes.rounds[place]
            is_last = place == len(self.steps) - 1
            if is_last:
                self._count_misses(heard, feedback)
            step = self.steps[place]
            if isinstance(step, LabelStep) and len(self.steps) == 1:
                step.remember(heard, [_only_label(paths) for paths in truths])
            step.learn(heard, feedback, wanted, refit=refit or not is_last)

    def _count_misses(self, heard: Round, feedback: Feedback) -> None:
        right_labels = feedback.rewards * (heard.advice.actions > NOTHING)
        missed = ~right_labels.any(axis=1)
        self._misses = self._misses + np.array([(missed & feedback.vacant).sum(), missed.sum()])


def _only_label(paths: list[Path]) -> Hashable:
    """Return the true label of a process of one step: False if there is none, and None if several are right."""
    if len(paths) > 1:
        return None
    return paths[0][0] if paths else False
