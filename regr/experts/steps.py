"""The steps of an expert process. A step asks its experts under its budget, and has a committee judge them.

A candidate's *path* is the answer so far: its span, if there are spans, and the label from each earlier step.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from regr.errors import DeclarationError
from regr.experts.advice import (
    CONFIDENCES,
    NOTHING,
    SILENT,
    Advice,
    Candidate,
    Feedback,
    Floats,
    Ints,
    State,
    StepShape,
    action_of,
)
from regr.experts.answers import Path, is_number, read_label, read_spans
from regr.experts.asking.audit import TrainingAudit
from regr.experts.asking.budget import TeamSelector
from regr.experts.asking.failover import Poll
from regr.experts.asking.spending import CallLimit
from regr.experts.confidences import read_graded
from regr.experts.expert import Experts, Reply, Status, answered, as_experts
from regr.experts.judging.committee import Committee
from regr.experts.judging.latent import LatentJudge
from regr.experts.labels import KnownLabels, identity
from regr.experts.methods import make_method
from regr.experts.methods.base import Method
from regr.experts.neighbours.answers import answer_kernels
from regr.experts.neighbours.kernels import Kernel, text_kernels
from regr.experts.rounds import Round, ScoredProposals
from regr.experts.truth.sequential import AskingPolicy
from regr.storage.arguments import Declared
from regr.storage.state import SavedState, with_prefix, without_prefix

_NO_LABEL = Reply(Status.ANSWERED, False)
ENOUGH_GOLD = 100  # candidates, below which the gold alone cannot teach a method much
_MERIT_OF_A_COPY = 1e-3  # a factor: an expert that repeats another is asked last


class ExpertStep(Declared):
    """Exchangeable experts for one job. `SpanStep` and `LabelStep` say what the arguments mean."""

    def __init__(
        self,
        experts: Experts,
        method: str | Method = "stack",
        *,
        budget: float | None = None,
        kernels: Sequence[Kernel] | None = None,
        memory: int = 2000,
        seed: int = 0,
    ) -> None:
        self.experts = as_experts(experts)
        self.method = make_method(method)
        if budget is not None and not is_number(budget):
            raise DeclarationError(f"A budget is a number, or None for no limit, not {budget!r}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise DeclarationError(f"A seed is a whole number of 0 or more, not {seed!r}.")
        if not isinstance(memory, int) or memory < 1:
            raise DeclarationError(f"memory is a number of candidates, 1 or more, not {memory!r}.")
        for expert in self.experts:
            if budget is not None and not expert.cost <= budget:
                raise DeclarationError(
                    f"Expert {expert.name!r} costs {expert.cost:g}, so a budget of {budget:g} never pays for it. "
                    "Raise the budget, or leave the expert out."
                )
        self.kernels = _kernels_for(self.method, kernels)
        self._has_default_kernels = kernels is None and self.method.needs_kernels
        self.budget = budget
        self.memory = memory
        self.seed = seed
        self.start()

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the experts."""
        return tuple(expert.name for expert in self.experts)

    @property
    def threshold(self) -> float:
        """The probability above which accepting a label raises the expected F1."""
        return self.committee.calibrator.threshold(self.selector.reach)

    def start(self, earlier: int = 0, later: int = 0) -> None:
        """Forget what was learned, and take a place in a process.

        Args:
            earlier: how many experts the step before has.
            later: how many the step after has.
        """
        self._start_committee(earlier, later)
        self.selector = TeamSelector(np.array([expert.cost for expert in self.experts]), self.budget, self.seed)
        self.known_labels = KnownLabels()
        self.audit = TrainingAudit(self.names)

    def extend(self, path: Path, label: Hashable) -> Path:
        """Return the answer that a label makes of a candidate's path.

        Args:
            path: the candidate's.
            label: what an expert of this step gave it.
        """
        return (*path, label)

    def scored(self, heard: Round) -> ScoredProposals:
        """Return the labels that were proposed in a round, with the log-odds that each is right.

        Args:
            heard: a round of this step.
        """
        rows, experts = heard.advice.proposals
        labels = [heard.replies[row][expert].answer for row, expert in zip(rows, experts, strict=True)]
        return self._proposals(heard, rows, experts, labels, self.committee.judge(heard.advice).log_odds[rows, experts])

    def inferred_feedback(self, rounds: Sequence[Round]) -> list[tuple[Round, Feedback, Floats]]:
        """Learn from rounds without gold. Return what `learn` takes, for those that the method needs too.

        Args:
            rounds: rounds of this step, which is the only one of its process.
        """
        judge = LatentJudge(AskingPolicy.untuned([expert.cost for expert in self.experts], None, None))
        for heard in rounds:
            judge.add(heard.replies, heard.advice.episodes, [None] * len(heard.replies))
        judge.fit()
        return [feedback_from(heard, judge.likeliest(heard.replies)) for heard in rounds]

    @property
    def needs_unlabelled(self) -> bool:
        """Whether inputs without gold are worth their calls."""
        return self.committee.seen < ENOUGH_GOLD

    def fit(self) -> None:
        """Bring all that is fitted in batches up to date."""
        self.committee.fit()

    def respelled(self, heard: Round) -> Round:
        """Return a round with its labels read again, in the light of gold that has come since.

        Args:
            heard: a round of this step.
        """

        def respell(reply: Reply) -> Reply:
            if reply.status is not Status.ANSWERED:
                return reply
            conform = self.known_labels.conform
            parts = tuple(part._replace(label=conform(part.label)) for part in reply.parts)
            return replace(reply, answer=None if reply.answer is None else conform(reply.answer), parts=parts)

        replies = [list(map(respell, row)) for row in heard.replies]
        return replace(heard, replies=replies, advice=with_actions(heard.advice, replies))

    def learn(self, heard: Round, feedback: Feedback, wanted: Floats, *, refit: bool = True) -> None:
        """Take in the rewards of a round.

        Args:
            heard: the round.
            feedback: on each of its candidates.
            wanted: how many true labels each input has, whether or not they were proposed.
            refit: whether a batch method may be fitted now. Otherwise it waits for `fit`.
        """
        self.committee.learn(heard.advice, feedback, refit=refit)
        self.selector.update(heard.advice, feedback.rewards, heard.asked, heard.answered, wanted)
        self.audit.add_replies(heard.poll.replies)
        self.audit.add_labels(heard.replies, self.known_labels)

    def settings(self) -> dict[str, Any]:
        """Return what must be the same for a saved state to fit."""
        kernels = [kernel.name for kernel in self.kernels]
        return {"experts": list(self.names), "method": self.method.settings(), "kernels": kernels}

    def state(self) -> SavedState:
        """Return what was learned."""
        arrays = with_prefix("committee", self.committee.state().arrays)
        arrays |= with_prefix("planner", self.selector.state().arrays)
        return SavedState({"labels": list(self.known_labels)}, arrays)

    def restore(self, state: SavedState) -> None:
        """Take back what was learned.

        Args:
            state: what `state` returned. It need not list the gold's labels.
        """
        self.start(self.committee.shape.earlier, self.committee.shape.later)
        self.committee.restore(SavedState(arrays=without_prefix("committee", state.arrays)))
        self.selector.restore(SavedState(arrays=without_prefix("planner", state.arrays)))
        self.known_labels.add(map(read_label, state.values.get("labels", ())))

    def adopt_kernels(self, names: Sequence[str]) -> None:
        """Use the default kernels that a saved state had, unless the step was given its own.

        Args:
            names: of the saved kernels.
        """
        defaults = {kernel.name: kernel for kernel in (*text_kernels(), *answer_kernels())}
        if self._has_default_kernels and defaults.keys() >= set(names):
            self.kernels = [defaults[name] for name in names]
            self._start_committee(self.committee.shape.earlier, self.committee.shape.later)

    def _start_committee(self, earlier: int, later: int) -> None:
        shape = StepShape(self.names, len(self.kernels), earlier, later, self.budget is not None)
        self.committee = Committee(shape, self.method, self.kernels, self.memory)

    def _proposals(
        self, heard: Round, rows: Ints, experts: Ints, labels: list[Any], log_odds: Floats
    ) -> ScoredProposals:
        paths = [self.extend(heard.candidates[row].path, label) for row, label in zip(rows, labels, strict=True)]
        return ScoredProposals(rows, experts, heard.advice.episodes[rows], log_odds, paths, labels)

    def _run(self, poll: Poll, merits: Floats, inputs: Ints, limit: CallLimit | None, *, explore: bool) -> Floats:
        """Put the questions to their inputs' teams. Return each expert's chance of being asked, [questions, experts].

        Args:
            merits: [inputs, experts].
            inputs: the input of each question.
        """
        is_copy = self.committee.copies.of_earlier.any(axis=1)
        merits = merits * np.where(is_copy, _MERIT_OF_A_COPY, 1)
        teams, chances = self.selector.choose(merits, explore=explore)
        poll.run(teams[inputs], merits[inputs], self.selector, limit)
        is_substitute = poll.asked & ~teams[inputs]
        return np.where(is_substitute, 1.0, chances[inputs])  # given the failure, a substitute was sure to be asked


def _kernels_for(method: Method, given: Sequence[Kernel] | None) -> list[Kernel]:
    if given is None:
        return text_kernels() if method.needs_kernels else []
    if not isinstance(given, Iterable):
        raise DeclarationError(f"Give the kernels as a list, not as {given!r}.")
    kernels = list(given)
    names = {kernel.name for kernel in kernels if isinstance(kernel, Kernel)}
    if len(names) < len(kernels):
        raise DeclarationError("Each of the kernels must be a Kernel, such as Match or Cosine, with its own name.")
    if method.needs_kernels and not kernels:
        raise DeclarationError(f"The method {method.name!r} needs at least one kernel.")
    if kernels and not method.reads_kernels:
        raise DeclarationError(f"The method {method.name!r} reads no kernels. Leave them out, or use another.")
    return kernels


def with_actions(advice: Advice, replies: list[list[Reply]]) -> Advice:
    """Return the advice with the codes of these replies, [candidates][experts]."""
    coded = lru_cache(None, typed=True)(action_of)
    rows = []
    for row in replies:
        answers = [reply.answer for reply in row]
        if float in map(type, answers):
            # Equal labels, such as 2 and 2.0, get one code even before any gold has said how to spell them.
            spellings: dict[Hashable, Hashable] = {}
            answers = [spellings.setdefault(identity(answer), answer) for answer in answers]
        rows.append(list(map(coded, answers)))
    confidences = np.full(advice.actions.shape, np.nan, dtype=np.float32)
    actions = np.array(rows, dtype=np.int64).reshape(advice.actions.shape)
    is_heard = actions != SILENT
    confidences[is_heard] = [replies[row][expert].confidence for row, expert in np.argwhere(is_heard).tolist()]
    return replace(advice, actions=actions, codes=advice.codes | {CONFIDENCES: confidences})


def feedback_from(heard: Round, labels: Sequence[Hashable]) -> tuple[Round, Feedback, Floats]:
    """Return what `ExpertStep.learn` takes, as if these labels were the candidates' gold."""
    truths = np.array([action_of(label) for label in labels], dtype=np.int64)
    rewards = heard.advice.heard & (heard.advice.actions == truths[:, None])
    vacant = truths == NOTHING
    no_futures = np.zeros((*rewards.shape, 0), dtype=np.float32)
    wanted = np.bincount(heard.advice.episodes[truths > NOTHING], minlength=len(heard.asked)).astype(float)
    return heard, Feedback(rewards.astype(np.float32), vacant, no_futures), wanted


class SpanStep(ExpertStep):
    """A first step whose experts take a text and return [start, end, label] for each span that they find.

    Each span that some expert marks is a candidate, and an expert that does not mark it says that it has no label.

    Args:
        experts: a list of experts, functions and names of recorded answers, or a dict of the first two by name.
        method: a name from `METHODS`, or a method with settings of its own.
        budget: the most that the experts asked about one input may cost, in training as in prediction. One that
            fails costs nothing, and the next best is asked.
        kernels: by default `text_kernels()`, if the method needs any.
        memory: how many of the latest candidates can be neighbours.
        seed: of the random teams that are tried under a budget.
    """

    labels = 1  # in each span that an expert gives

    def consult(self, states: Sequence[State], *, explore: bool) -> Round:
        """Ask the experts about some texts.

        Args:
            states: the inputs.
            explore: whether a random team may be tried, under a budget.
        """
        texts = [state.value for state in states]
        poll = Poll(self.experts, texts, [state.recorded for state in states], self._read)
        merits = np.tile(self.selector.f1, (len(states), 1))
        chances = self._run(poll, merits, np.arange(len(states)), None, explore=explore)

        candidates = []
        replies = []
        episodes = []
        for episode, state in enumerate(states):
            for (start, end), row in _by_span(poll.replies[episode]):
                candidates.append(Candidate(state, state.value[start:end], state.value, start, end, (start, end)))
                replies.append(row)
                episodes.append(episode)
        unasked = self.committee.unasked(candidates, np.array(episodes, dtype=np.int64))
        advice = replace(with_actions(unasked, replies), chances=chances[unasked.episodes])
        has_answered = np.array([[reply.answer is not None for reply in row] for row in poll.replies], dtype=bool)
        return Round(candidates, replies, advice, poll.asked, has_answered.reshape(poll.asked.shape), poll)

    def _read(self, text: str, spans: Any) -> list[Path]:
        known = self.known_labels
        return read_spans(text, spans, self.labels, lambda label: read_graded(label, known.conform, known))


class SpotStep(SpanStep):
    """A first step whose experts return [start, end] only, and leave the labels to later steps.

    Args:
        experts, method, budget, kernels, memory, seed: as for a `SpanStep`.
    """

    labels = 0

    def extend(self, path: Path, label: Hashable) -> Path:
        """Return the path as it is, since a spotter's only label is True: "this is a span".

        Args:
            path: the candidate's.
            label: True.
        """
        return path


def _by_span(replies: Sequence[Reply]) -> list[tuple[tuple[int, int], list[Reply]]]:
    """Turn each expert's list of spans in one text into each span's list of the experts' labels.

    Where an expert gives one span several labels, the span comes once for each, and the others repeat themselves.
    """
    marks: dict[tuple[int, int], dict[int, list[Reply]]] = defaultdict(lambda: defaultdict(list))
    for expert, reply in enumerate(replies):
        for start, end, *labels in reply.answer or ():
            label = labels[0] if labels else True
            marks[start, end][expert].append(answered(label))
    unmarked = [reply if reply.answer is None else _NO_LABEL for reply in replies]
    rows = []
    for bounds, by_expert in sorted(marks.items()):
        most_labels = max(map(len, by_expert.values()))
        for place in range(most_labels):
            row = unmarked.copy()
            for expert, own in by_expert.items():
                row[expert] = own[min(place, len(own) - 1)]
            rows.append((bounds, row))
    return rows
