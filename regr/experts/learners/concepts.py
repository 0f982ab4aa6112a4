"""Experts as learners of concepts: each row is a candidate, and each sample an input, of one `LabelStep`.

Here a label is a *claim*: the concepts, as the learner's columns, that an answer makes true.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from reprlib import repr as brief
from typing import Any

import numpy as np
from scipy.special import expit

from regr.errors import DeclarationError, InputError
from regr.experts.advice import Arrays, Bools, Candidate, Feedback, Floats, State
from regr.experts.answers import read_spans
from regr.experts.expert import Experts
from regr.experts.explanation import Decision, explain
from regr.experts.label_step import LabelStep
from regr.experts.learners.base import ExpertLearner, Threshold, rows_by_sample
from regr.experts.learners.columns import Claim, LabelMeanings
from regr.experts.methods import make_method
from regr.experts.methods.base import Method
from regr.experts.methods.coordination import Coordination
from regr.experts.neighbours.kernels import Kernel
from regr.experts.rounds import Round
from regr.experts.step_states import describe_steps, restore_steps
from regr.experts.truth.ontology import covering
from regr.graph import Property
from regr.sensor import Examples


class EPLearner(ExpertLearner):
    """Scores concepts by weighing experts. Assign one instance to the label of each concept that they choose among.

    An expert returns a concept or its name, a list of those, False for none of them or None to abstain; for a
    single concept, also True.

    Args:
        inputs: an expert is called with a row's value of this property, or with a tuple if there are several.
        experts, method, budget, kernels, memory, seed: as for a `SpanStep`. The budget is for one sample.
        mean_budget: as for a `LabelStep`, for a row.
        recorded: a property that holds a dict of answers by name, for the experts that are given as names.
        text: a property that holds the text around a row. By default, the input is the whole text, if it is text.
        bounds: a property that holds the row's (start, end) in that text.
        names: the concept that each of the experts' own labels means, or False.
        threshold: the probability at which the log-odds are 0. At 0.5 they are calibrated; "f1" lowers them to where
            the expected F1 is greatest.
    """

    needs_gold = False

    def __init__(
        self,
        *inputs: Property,
        experts: Experts,
        method: str | Method = "stack",
        recorded: Property | None = None,
        text: Property | None = None,
        bounds: Property | None = None,
        names: LabelMeanings | None = None,
        threshold: Threshold = 0.5,
        budget: float | None = None,
        mean_budget: float | None = None,
        kernels: Sequence[Kernel] | None = None,
        memory: int = 2000,
        seed: int = 0,
    ) -> None:
        self.step = LabelStep(
            experts, method, budget=budget, mean_budget=mean_budget, kernels=kernels, memory=memory, seed=seed
        )
        self.step.covering = self._covering
        self._recorded_names = {expert.name for expert in self.step.experts if expert.with_input}
        if not inputs:
            raise DeclarationError(f"{type(self).__name__} needs the property that its experts are asked about.")
        if bool(self._recorded_names) != (recorded is not None):
            raise DeclarationError("Experts that are given as names, and recorded= for their answers, go together.")
        if bounds is not None and text is None:
            raise DeclarationError("bounds= are offsets into a text, so give text= too.")
        given = {"recorded": recorded, "text": text, "bounds": bounds}
        self._context = {name: source for name, source in given.items() if source is not None}
        super().__init__([*inputs, *self._context.values()], [self.step], threshold, names)
        self.reset()

    def reset(self) -> None:
        self.step.start()
        # For each column, of the rows where no expert claimed it: those where it was true, and where it was known.
        self._unclaimed: Floats = np.zeros((2, 1))

    def fit(self, batches: Iterable[tuple[Examples, Floats]]) -> None:
        self.reset()
        unlabelled = []
        for examples, gold in batches:
            self._learn(examples, gold, refit=False)
            if self.step.needs_unlabelled:
                unlabelled.append((examples, ~_is_labelled(gold)))
        self._learn_without_gold(unlabelled)
        self.step.audit.check(self.step.known_labels, may_abstain=False)
        self.step.fit()

    def partial_fit(self, examples: Examples, gold: Floats) -> None:
        self.step.audit.begin()
        self._learn(examples, gold, refit=True)
        if self._learn_without_gold([(examples, ~_is_labelled(gold))]):
            self.step.fit()
        self.step.audit.check(self.step.known_labels, may_abstain=True)

    def save(self) -> tuple[dict[str, Any], Arrays]:
        return describe_steps([self.step]), self.step.state().arrays | {"unclaimed": self._unclaimed}

    def load(self, values: dict[str, Any], arrays: Arrays) -> None:
        restore_steps([self.step], values, [arrays])
        self._unclaimed = arrays["unclaimed"]

    def _chances(self, examples: Examples) -> Floats:
        proposals = self.step.scored(self._decide(examples))
        claims: list[Any] = proposals.labels
        chances = np.maximum(expit(proposals.log_odds), 1e-5)  # only the unclaimed get 0
        is_latent = self.step.judges_by_latent_truth
        claimed = self._columns.chances(proposals.rows.tolist(), claims, chances, len(examples), exclusive=is_latent)
        # A concept that no expert claims keeps its past rate, but stays below the threshold and the best claim.
        times_true, times_known = self._unclaimed
        past_rates = (times_true + 0.1) / (times_known + 10)
        best_claim = claimed.max(axis=1, keepdims=True)
        below_best_claim = np.where(best_claim > 0, best_claim / 2, 1)
        ceiling = np.minimum(below_best_claim, 0.99 * self.threshold)
        return np.where(claimed > 0, claimed, np.minimum(past_rates, ceiling))

    def _decisions(self, examples: Examples) -> list[Decision]:
        def show(claim: Claim) -> str:
            return " and ".join(map(str, self._columns.most_specific(claim)))

        return explain(self.step, self._decide(examples), show)

    def _learn(self, examples: Examples, gold: Floats, *, refit: bool) -> None:
        """Learn from the rows that have a true concept, or are known to have none. `gold` is 1, 0 or NaN."""
        is_labelled = _is_labelled(gold)
        if not is_labelled.any():
            return
        heard = self._consult(examples, is_labelled, explore=True)
        gold = gold[is_labelled]
        vacant = np.asarray((gold == 0).all(axis=1))
        rewards = _rewards(heard, gold, vacant)
        self._count_unclaimed(heard, gold)

        # An answer that the gold can neither confirm nor refute is treated as silence.
        judged = replace(heard, advice=heard.advice.without(np.isnan(rewards)))
        no_futures = np.zeros((*rewards.shape, 0), dtype=np.float32)
        wanted = np.bincount(heard.advice.episodes[~vacant], minlength=len(heard.asked)).astype(float)
        is_settled = np.asarray(~np.isnan(rewards).any(axis=1))
        true_claims = [tuple(np.flatnonzero(row == 1).tolist()) or False for row in gold]
        self.step.remember(
            heard, [claim if settled else None for claim, settled in zip(true_claims, is_settled, strict=True)]
        )
        self.step.learn(judged, Feedback(np.nan_to_num(rewards), vacant, no_futures), wanted, refit=refit)

    def _learn_without_gold(self, batches: Sequence[tuple[Examples, Bools]]) -> bool:
        """Learn from some rows of each batch, unless the gold suffices. Return whether there were any."""
        if not self.step.needs_unlabelled:
            return False
        rounds = [self._consult(examples, rows, explore=True) for examples, rows in batches if rows.any()]
        if not rounds:
            return False
        for heard, feedback, wanted in self.step.inferred_feedback(rounds):
            self.step.learn(heard, feedback, wanted, refit=False)
        return True

    def _covering(self, claims: Sequence[Any]) -> tuple[Bools, Bools]:
        concepts = self._columns.concepts
        return covering(concepts[0].graph, [[concepts[column] for column in claim or ()] for claim in claims])

    def _count_unclaimed(self, heard: Round, gold: Floats) -> None:
        rows, experts = heard.advice.proposals
        claims = [heard.replies[row][expert].answer for row, expert in zip(rows, experts, strict=True)]
        is_unclaimed = self._columns.chances(rows.tolist(), claims, np.ones(len(rows)), len(gold)) == 0
        times_true = (is_unclaimed & (gold == 1)).sum(axis=0)
        times_known = (is_unclaimed & ~np.isnan(gold)).sum(axis=0)
        self._unclaimed = self._unclaimed + np.array([times_true, times_known])

    def _decide(self, examples: Examples) -> Round:
        """Consult the experts on every row, for answers that will be used."""
        heard = self._consult(examples, np.ones(len(examples), dtype=bool), explore=False)
        heard.poll.require_answers()
        return heard

    def _consult(self, examples: Examples, rows: Bools, *, explore: bool) -> Round:
        candidates = [candidate for candidate, kept in zip(self._candidates(examples), rows, strict=True) if kept]
        samples, episodes = np.unique(examples.samples[rows], return_inverse=True)
        return self.step.consult(candidates, episodes, len(samples), explore=explore, read=self._columns.claim)

    def _candidates(self, examples: Examples) -> Iterator[Candidate]:
        own_count = len(examples.inputs) - len(self._context)
        own_columns = examples.inputs[:own_count]
        context = dict(zip(self._context, examples.inputs[own_count:], strict=True))
        values = list(own_columns[0] if own_count == 1 else zip(*own_columns, strict=True))
        for rows in rows_by_sample(examples):
            # A learner never sees the sample itself, so its texts and values stand for it.
            texts = [str(context["text"][row]) for row in rows] if "text" in context else []
            state = State([list(dict.fromkeys(texts)), values[rows.start : rows.stop]])
            for row in rows:
                yield self._candidate(state, values[row], **{name: column[row] for name, column in context.items()})

    def _candidate(
        self, state: State, value: Any, recorded: Any = None, text: Any = None, bounds: Any = None
    ) -> Candidate:
        phrase = value if isinstance(value, str) else ""
        if recorded is None:
            recorded = {}
        if text is None:
            text = phrase
        if not isinstance(text, str) or not isinstance(recorded, Mapping):
            raise InputError(
                f"text= must hold text and recorded= a dict, but they hold {brief(text)}, {brief(recorded)}."
            )
        strangers = recorded.keys() - self._recorded_names
        if strangers:
            raise InputError(
                f"There are recorded answers of {brief(strangers)}. List them in experts=, or take them out."
            )
        start, end = _place(text, phrase, bounds)
        return Candidate(state, value, text, start, end, recorded=recorded)


class MEPLearner(EPLearner):
    """An `EPLearner` whose experts belong to agents that coordinate.

    Args:
        inputs: as for an `EPLearner`.
        method: "passive", "heuristic" or "learned", or one of `Passive`, `Heuristic` and `Learned`.
        agents: lists of the names of the experts that each agent owns. By default, each has one and its copies.
        options: `experts` and the other arguments of an `EPLearner`.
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


def _is_labelled(gold: Floats) -> Bools:
    """Return whether each row has a true concept, or is known to have none."""
    return np.asarray((gold == 1).any(axis=1) | (gold == 0).all(axis=1))


def _place(text: str, phrase: str, bounds: Any) -> tuple[int, int]:
    """Return a row's start and end: its bounds, or else where its phrase first stands, or else the whole text."""
    if bounds is not None:
        start, end = read_spans(text, [tuple(bounds)], 0)[0]
        return start, end
    start = text.find(phrase) if phrase else -1
    return (0, len(text)) if start < 0 else (start, start + len(phrase))


def _rewards(heard: Round, gold: Floats, vacant: Bools) -> Floats:
    """Return 1 where all that an expert claims is true, 0 where any of it is false, and else NaN, [rows, experts]."""
    rewards = np.zeros(heard.advice.actions.shape, dtype=np.float32)
    for row, (replies, truth) in enumerate(zip(heard.replies, gold.tolist(), strict=True)):
        for expert, reply in enumerate(replies):
            if reply.answer is False:
                rewards[row, expert] = vacant[row]
            elif reply.answer is not None:
                claimed = [truth[column] for column in reply.answer]
                rewards[row, expert] = 0.0 if 0 in claimed else sum(claimed) / len(claimed)
    return rewards
