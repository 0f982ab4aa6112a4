"""Experts as learners of concepts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.special import expit

from regr.errors import DeclarationError, InputError
from regr.experts import saving
from regr.experts.advice import Arrays, Bools, Candidate, Floats, Outcome, State
from regr.experts.answers import read_spans
from regr.experts.columns import Columns, log_odds
from regr.experts.expert import Experts
from regr.experts.explanation import Decision, explain
from regr.experts.kernels import Kernel
from regr.experts.methods import make_method
from regr.experts.methods.base import Method
from regr.experts.methods.coordination import Coordination
from regr.experts.process import ExpertProcess
from regr.experts.steps import LabelStep, Round, SpanStep, Step
from regr.graph import Concept, Property
from regr.sensor import Examples, FittedLearner
from regr.sensor.base import Node

if TYPE_CHECKING:
    from regr.program import Program

Threshold = float | Literal["f1"]
Names = Mapping[Hashable, Concept | str | bool]


class _ExpertLearner(FittedLearner):
    """What the learners share: their columns, their threshold and how they are asked why."""

    def __init__(self, inputs: Sequence[Property], last: Step, threshold: Threshold, names: Names | None) -> None:
        super().__init__(*inputs)
        if threshold != "f1" and not (isinstance(threshold, float) and 0 < threshold < 1):
            raise DeclarationError(f'threshold is a probability between 0 and 1, or "f1", not {threshold!r}.')
        self._last, self._threshold, self._names = last, threshold, names or {}
        self._watched: list[Examples] | None = None

    @property
    def threshold(self) -> float:
        """The probability at which its log-odds are 0."""
        return self._last.threshold if self._threshold == "f1" else self._threshold

    def bind(self, node: Node) -> None:
        super().bind(node)
        self._target, self._columns = node.properties[0], Columns(node.properties, self._names)

    def score(self, examples: Examples) -> Floats:
        if self._watched is not None:
            self._watched.append(examples)
        return log_odds(self._chances(examples), self.threshold)

    def explain(self, program: Program, sample: Mapping[str, Any]) -> list[Decision]:
        """Return the decision on each label that an expert proposed in a sample, before inference."""
        watched: list[Examples] = []
        self._watched = watched  # only the program can compute this learner's inputs
        try:
            program.query(self._target, [sample])
        finally:
            self._watched = None
        return [decision for examples in watched for decision in self._decisions(examples)]

    @abstractmethod
    def _chances(self, examples: Examples) -> Floats: ...

    @abstractmethod
    def _decisions(self, examples: Examples) -> list[Decision]: ...


class EPLearner(_ExpertLearner):
    """Scores concepts by weighing experts. Assign one instance to the label of each concept that they choose among.

    An expert is called with a row's value of the input, or with a tuple of them if there are several. It returns a
    concept or its name, a list of those, False for none of them or None to abstain; for a single concept, also True.

    Args:
        recorded: a property that holds a dict of answers by name, for the experts that are given as names.
        text, bounds: properties that hold the text around a row and its (start, end) there. By default, the input is
            the whole text, if it is text.
        names: the concept that each of the experts' own labels means, or False.
        threshold: the probability at which the log-odds are 0. At 0.5 they are calibrated; "f1" lowers them to where
            the expected F1 is greatest.
        experts, method, budget, kernels, memory, seed: as for a `Step`. The budget is for one sample.
    """

    def __init__(
        self,
        *inputs: Property,
        experts: Experts,
        method: str | Method = "stack",
        recorded: Property | None = None,
        text: Property | None = None,
        bounds: Property | None = None,
        names: Names | None = None,
        threshold: Threshold = 0.5,
        budget: float | None = None,
        kernels: Sequence[Kernel] | None = None,
        memory: int = 2000,
        seed: int = 0,
    ) -> None:
        self.step = LabelStep(experts, method, budget=budget, kernels=kernels, memory=memory, seed=seed)
        self._replayed = {expert.name for expert in self.step.experts if expert.with_input}
        if not inputs:
            raise DeclarationError(f"{type(self).__name__} needs the property that its experts are asked about.")
        if bool(self._replayed) != (recorded is not None):
            raise DeclarationError("Experts that are given as names, and recorded= for their answers, go together.")
        if bounds is not None and text is None:
            raise DeclarationError("bounds= are offsets into a text, so give text= too.")
        given = {"recorded": recorded, "text": text, "bounds": bounds}
        self._context = {name: source for name, source in given.items() if source is not None}
        super().__init__([*inputs, *self._context.values()], self.step, threshold, names)
        self.reset()

    def reset(self) -> None:
        self.step.start()
        self._unclaimed: Floats = np.zeros((2, 1))  # by column, where no expert claimed it: times true, times known

    def fit(self, batches: Iterable[tuple[Examples, Floats]]) -> None:
        self.reset()
        for examples, gold in batches:
            self._learn(examples, gold, refit=False)
        self.step.finish()

    def partial_fit(self, examples: Examples, gold: Floats) -> None:
        self._learn(examples, gold, refit=True)

    def save(self) -> tuple[dict[str, Any], Arrays]:
        values = {"format": saving.FORMAT, "steps": [self.step.settings()]}
        return values, self.step.saved() | {"unclaimed": self._unclaimed}

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        saving.check_fit(values, [self.step.settings()])
        self.step.restore(arrays)
        self._unclaimed = arrays["unclaimed"]

    def _chances(self, examples: Examples) -> Floats:
        heard = self._consult(examples, np.ones(len(examples), dtype=bool), explore=False)
        proposed = self.step.committee.judge(heard.advice).log_odds[heard.advice.proposals]
        chances = self._claimed(heard, expit(proposed))
        # A concept that no expert claims keeps its past rate, but stays below the threshold and the best claim.
        rates = (self._unclaimed[0] + 0.1) / (self._unclaimed[1] + 10)
        best = chances.max(axis=1, keepdims=True)
        ceiling = np.minimum(np.where(best > 0, best / 2, 1), 0.99 * self.threshold)
        return np.where(chances > 0, chances, np.minimum(rates, ceiling))

    def _claimed(self, heard: Round, chances: Floats) -> Floats:
        rows, experts = (part.tolist() for part in heard.advice.proposals)
        claims = [heard.replies[row][expert].answer for row, expert in zip(rows, experts, strict=True)]
        return self._columns.chances(rows, claims, np.maximum(chances, 1e-5), len(heard.candidates))

    def _decisions(self, examples: Examples) -> list[Decision]:
        heard = self._consult(examples, np.ones(len(examples), dtype=bool), explore=False)
        shown = explain(self.step, heard, lambda claim: " and ".join(map(str, self._columns.most_specific(claim))))
        return list(shown.values())

    def _learn(self, examples: Examples, gold: Floats, *, refit: bool) -> None:
        known = (gold == 1).any(axis=1) | (gold == 0).all(axis=1)
        if not known.any():
            return
        heard, gold = self._consult(examples, known, explore=True), gold[known]
        vacant, rewards = (gold == 0).all(axis=1), np.zeros(heard.advice.actions.shape, dtype=np.float32)
        for row, (replies, truth) in enumerate(zip(heard.replies, gold.tolist(), strict=True)):
            for expert, reply in enumerate(replies):
                if reply.answer is not None:
                    rewards[row, expert] = vacant[row] if reply.answer is False else _reward(reply.answer, truth)
        unclaimed = self._claimed(heard, np.ones(len(heard.advice.proposals[0]))) == 0
        tallies = [(unclaimed & (gold == 1)).sum(axis=0), (unclaimed & ~np.isnan(gold)).sum(axis=0)]
        self._unclaimed = self._unclaimed + np.array(tallies)
        outcome = Outcome(np.nan_to_num(rewards), vacant, np.zeros((*rewards.shape, 0), dtype=np.float32))
        wanted = np.bincount(heard.advice.episodes, ~vacant, len(heard.asked)).astype(float)
        self.step.learn(replace(heard, advice=heard.advice.without(np.isnan(rewards))), outcome, wanted, refit=refit)

    def _consult(self, examples: Examples, rows: Bools, *, explore: bool) -> Round:
        candidates = [candidate for candidate, kept in zip(self._candidates(examples), rows, strict=True) if kept]
        samples, episodes = np.unique(examples.samples[rows], return_inverse=True)
        return self.step.consult(candidates, episodes, len(samples), explore=explore, read=self._columns.claim)

    def _candidates(self, examples: Examples) -> Iterator[Candidate]:
        count = len(examples.inputs) - len(self._context)
        values = list(examples.inputs[0] if count == 1 else zip(*examples.inputs[:count], strict=True))
        context = dict(zip(self._context, examples.inputs[count:], strict=True))
        for rows in _samples(examples):
            texts = list(dict.fromkeys(str(context["text"][row]) for row in rows)) if "text" in context else []
            state = State([texts, values[rows.start : rows.stop]])
            for row in rows:
                yield self._candidate(state, values[row], **{name: column[row] for name, column in context.items()})

    def _candidate(
        self, state: State, value: Any, recorded: Any = None, text: Any = None, bounds: Any = None
    ) -> Candidate:
        phrase, recorded = value if isinstance(value, str) else "", {} if recorded is None else recorded
        text = phrase if text is None else text
        if not isinstance(text, str) or not isinstance(recorded, Mapping):
            raise InputError(
                f"text= must hold text and recorded= a dict, but they hold {brief(text)}, {brief(recorded)}."
            )
        if strangers := recorded.keys() - self._replayed:
            raise InputError(
                f"There are recorded answers of {brief(strangers)}. List them in experts=, or take them out."
            )
        if bounds is not None:
            start, end = read_spans(text, [tuple(bounds)], 0)[0]
        else:
            start = text.find(phrase) if phrase else -1
            start, end = (0, len(text)) if start < 0 else (start, start + len(phrase))
        return Candidate(state, value, text, start, end, recorded=recorded)


class MEPLearner(EPLearner):
    """An `EPLearner` whose experts belong to agents that coordinate.

    Args:
        method: "passive", "heuristic" or "learned", or one of `Passive`, `Heuristic` and `Learned`.
        agents: lists of the names of the experts that each agent owns. By default, each has one and its copies.
    """

    def __init__(
        self, *inputs: Property, method: str | Method = "learned", agents: Sequence[Sequence[str]] = (), **options: Any
    ) -> None:
        chosen = make_method(method)
        if not isinstance(chosen, Coordination):
            raise DeclarationError(
                f'MEPLearner takes "passive", "heuristic" or "learned". Use EPLearner for {method!r}.'
            )
        super().__init__(*inputs, method=replace(chosen, agents=agents or chosen.agents), **options)


class ProcessLearner(_ExpertLearner):
    """Scores rows that are spans by a process of several steps, such as spotting and then linking.

    The process reads each sample's text, and its one label is a concept's name. A span that is no row, and a label
    that is none of the learner's concepts, are wrong answers.

    Args:
        text, bounds: properties that hold the sample's text and each row's (start, end) in it.
        threshold: as for `EPLearner`.
    """

    def __init__(self, process: ExpertProcess, text: Property, bounds: Property, *, threshold: Threshold = 0.5) -> None:
        first = process.steps[0]
        if not isinstance(first, SpanStep) or first.labels + len(process.steps) != 2:
            raise DeclarationError("ProcessLearner takes a process of one SpanStep, or of a SpotStep and a LabelStep.")
        if names := [expert.name for step in process.steps for expert in step.experts if expert.with_input]:
            raise DeclarationError(
                f"ProcessLearner reads only the text, so {names} would never answer. Use EPLearner for recorded ones."
            )
        super().__init__([text, bounds], process.steps[-1], threshold, None)
        self.process = process

    def reset(self) -> None:
        self.process.reset()

    def fit(self, batches: Iterable[tuple[Examples, Floats]]) -> None:
        lessons = [lesson for examples, gold in batches for lesson in self._lessons(examples, gold)]
        self.process.fit([text for text, _ in lessons], [spans for _, spans in lessons])

    def partial_fit(self, examples: Examples, gold: Floats) -> None:
        lessons = list(self._lessons(examples, gold))
        self.process.partial_fit([text for text, _ in lessons], [spans for _, spans in lessons])

    def save(self) -> tuple[dict[str, Any], Arrays]:
        return self.process.saved()

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        self.process.restore(values, arrays)

    def _chances(self, examples: Examples) -> Floats:
        (texts, bounds), samples = examples.inputs, _samples(examples)
        rows = {(place, *bounds[row]): row for place, members in enumerate(samples) for row in members}
        claims = {title: self._columns.claim(title) for title in self._columns.titles}
        proposals = self.process.propose([texts[members.start] for members in samples])
        found = [
            (rows[place, start, end], claims[label], chance)
            for place, (start, end, label), chance in zip(
                proposals.inputs, proposals.paths, expit(proposals.log_odds), strict=True
            )
            if (place, start, end) in rows and label in claims
        ]
        members, made, chances = zip(*found, strict=True) if found else ((), (), ())
        return self._columns.chances(members, made, np.array(chances), len(examples))

    def _decisions(self, examples: Examples) -> list[Decision]:
        return self.process.explain(examples.inputs[0][0], rejected=True)

    def _lessons(self, examples: Examples, gold: Floats) -> Iterator[tuple[str, list[tuple[Any, ...]]]]:
        texts, bounds = examples.inputs
        for rows in _samples(examples):
            labels = gold[rows.start : rows.stop]
            if np.isnan(labels).all():
                continue
            if np.isnan(labels).any():
                raise InputError("ProcessLearner needs all the labels of a sample or none. Set complete=True on them.")
            marked = [row for row in rows if gold[row].any()]
            names = (self._columns.most_specific(np.flatnonzero(gold[row]).tolist()) for row in marked)
            yield (
                texts[rows.start],
                [(*bounds[row], name) for row, own in zip(marked, names, strict=True) for name in own],
            )


def _samples(examples: Examples) -> list[range]:
    starts = np.unique(examples.samples, return_index=True)[1].tolist()
    return [range(start, stop) for start, stop in pairwise([*starts, len(examples)])]


def _reward(claim: Sequence[int], truth: Sequence[float]) -> float:
    """Return 1 if all that is claimed is true, 0 if any of it is false, and otherwise NaN."""
    claimed = [truth[column] for column in claim]
    return 0.0 if 0 in claimed else sum(claimed) / len(claimed)
