"""Which expert was trusted for an answer, and why."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from regr.experts.advice import Candidate
from regr.experts.expert import Status
from regr.experts.steps import Round, Step


@dataclass(frozen=True)
class Opinion:
    """One expert's part in a decision.

    Attributes:
        answer: its label, False for none, or None if it gave no answer; then `status` and `cause` say why.
        weight: its say in the vote; None under a method that holds no vote.
        influence: by how much the decision's probability would fall, had the expert not been asked.
        record: its F1 on the inputs so far.
        nearby: for each kernel, its precision among the candidate's neighbours, and their density.
        copies: the expert that it was found to copy.
    """

    expert: str
    status: Status
    answer: Any
    cause: str
    weight: float | None
    influence: float
    record: float
    nearby: dict[str, tuple[float, float]]
    copies: str | None

    def __str__(self) -> str:
        if self.answer is None:
            return f"{self.expert}: {self.status}" + (f" ({self.cause!r})" if self.cause else "")
        facts = [] if self.weight is None else [f"weight {self.weight:.2f}"]
        facts += [f"influence {self.influence:+z.2f}", f"F1 so far {self.record:.2f}"]
        if self.nearby:
            kernel = max(self.nearby, key=lambda name: self.nearby[name][1])
            facts.append(f"right on {self.nearby[kernel][0]:.0%} of its neighbours by {kernel}")
        if self.copies:
            facts.append(f"copies {self.copies}")
        return f"{self.expert}: {'no label' if self.answer is False else repr(self.answer)}, {', '.join(facts)}"


@dataclass(frozen=True)
class Decision:
    """A label that was proposed for a candidate, with all that went into its probability.

    Attributes:
        reasons: what the method knew beside the experts' opinions.
        earlier: the decision of the step before that led to this candidate.
    """

    candidate: Candidate
    label: Any
    probability: float
    opinions: tuple[Opinion, ...]
    reasons: tuple[str, ...] = ()
    earlier: Decision | None = None

    @property
    def trusted(self) -> str:
        """The expert behind the label that had the greatest weight, or else the greatest influence."""
        backers = [opinion for opinion in self.opinions if opinion.answer is not False and opinion.answer == self.label]
        return max(backers, key=lambda opinion: (opinion.weight or 0, opinion.influence, opinion.record)).expert

    def __str__(self) -> str:
        verdict = "is a span" if self.label is True and self.candidate.path else f"is {self.label!r}"
        head = f"{self.candidate.phrase or self.candidate.value!r} {verdict}"
        lines = [f"{head} with probability {self.probability:.2f}, trusting {self.trusted}"]
        lines += [f"  {line}" for line in (*self.opinions, *self.reasons)]
        return "\n".join([str(self.earlier), *lines] if self.earlier else lines)


def explain(
    step: Step, heard: Round, show: Callable[[Any], Any] = lambda label: label
) -> dict[tuple[int, Hashable], Decision]:
    """Return a decision for each row of a round and each label that was proposed for it."""
    advice, committee = heard.advice, step.committee
    if not len(advice):
        return {}
    judgement, evidence = committee.judge(advice), committee.evidence(advice)
    chances, columns = expit(judgement.log_odds), np.arange(len(step.experts))
    others = [expit(committee.judge(advice.without(columns == column)).log_odds) for column in columns]
    precision, density = (array[..., 0] for array in evidence.dependencies["precision"])
    originals = [step.names[row.argmax()] if row.any() else None for row in committee.copies.of_earlier]
    record = step.planner.f1

    def opinion(row: int, proposer: int, column: int) -> Opinion:
        reply = heard.replies[row][column]
        nearby = zip(step.kernels, precision[row, :, column].tolist(), density[row, :, column].tolist(), strict=True)
        return Opinion(
            step.names[column],
            reply.status,
            reply.answer if reply.answer is None or reply.answer is False else show(reply.answer),
            reply.cause,
            None if judgement.weights is None else float(judgement.weights[row, column]),
            float(chances[row, proposer] - others[column][row, advice.agree[row, proposer]].max()),
            float(record[column]),
            {kernel.name: (value, mass) for kernel, value, mass in nearby if mass > 0},
            originals[column],
        )

    decisions = {}
    rows, proposers = (part.tolist() for part in evidence.advice.proposals)
    for row, proposer, reasons in zip(rows, proposers, step.method.reasons(evidence), strict=True):
        label, opinions = heard.replies[row][proposer].answer, (opinion(row, proposer, c) for c in columns.tolist())
        decisions[row, label] = Decision(
            heard.candidates[row], show(label), float(chances[row, proposer]), tuple(opinions), tuple(reasons)
        )
    return decisions
