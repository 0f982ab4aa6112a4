"""Explanations as JSON. The docstrings of the classes go into the OpenAPI document."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from regr.data.statements import rounded
from regr.inference.explanation import DecidedAtom, Explanation, Reason
from regr.serving.bodies import solved


class AtomBody(TypedDict):
    """A concept said of a row, or a relation said of two."""

    atom: Annotated[str, Field(description="Such as 'work_for(Ann, Acme)'.")]
    concept: str
    holds: bool
    confidence: Annotated[float, Field(description="The probability that was decoded, after any tuning.")]


class ReasonBody(TypedDict):
    """Axioms and other decisions that leave an atom no choice."""

    axioms: list[str]
    given: list[AtomBody]


class ChangeBody(AtomBody):
    """An atom that differs in the best answer with the opposite decision."""

    reason: ReasonBody | None


class ExplanationBody(AtomBody):
    """Why an atom holds, or why not."""

    text: Annotated[str, Field(description="All of it in words.")]
    reason: Annotated[ReasonBody | None, Field(description="What forces it, if it goes against its score.")]
    loss: Annotated[
        float | None, Field(description="How much less the best opposite answer scores. Null if there is none.")
    ]
    changes: list[ChangeBody]


def explained(explanations: Sequence[Explanation], gap: float) -> dict[str, Any]:
    """Return the answer to a question. `gap` is that of the labels that it is about."""
    is_exact = all(explanation.is_exact for explanation in explanations)
    return solved(gap if is_exact else float("inf"), explanations=list(map(_explanation, explanations)))


def _explanation(explanation: Explanation) -> ExplanationBody:
    changes: list[ChangeBody] = [
        {**_atom(change.decision), "reason": _reason(change.reason)} for change in explanation.changes
    ]
    return {
        **_atom(explanation.decision),
        "text": str(explanation),
        "reason": _reason(explanation.reason),
        "loss": rounded(explanation.loss),
        "changes": changes,
    }


def _atom(decision: DecidedAtom) -> AtomBody:
    confidence = rounded(decision.probability)
    return {"atom": decision.atom, "concept": decision.name, "holds": bool(decision.holds), "confidence": confidence}


def _reason(reason: Reason | None) -> ReasonBody | None:
    if reason is None:
        return None
    return {"axioms": list(reason.axioms), "given": list(map(_atom, reason.given))}
