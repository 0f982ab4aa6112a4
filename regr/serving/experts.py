"""A served model's experts: they share their budgets, and carry no request's trouble into another's answer.

An *expert* is a black box that a learner asks. After several failures in a row, its *breaker* stops the calls to it for
a while, and the other experts decide alone. The failures may be due to nothing but one client's samples.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from regr.data.keys import note
from regr.experts.expert import Expert, Status
from regr.experts.learners.base import ExpertLearner
from regr.prompting.learner import LanguageModelLearner
from regr.sensor.plan import Wiring


def experts_of(plan: Wiring) -> list[Expert]:
    """Return all the experts that a program's learners ask."""
    experts = []
    for node in plan.nodes:
        if isinstance(node.sensor, ExpertLearner):
            experts += [expert for step in node.sensor.steps for expert in step.experts]
        if isinstance(node.sensor, LanguageModelLearner):
            experts.append(node.sensor.model.expert)
    return experts


def share_budgets(plan: Wiring, folder: Path) -> None:
    """Have each language model keep its budget in a folder, where the same model in every worker finds it."""
    for number, node in enumerate(plan.nodes):
        if isinstance(node.sensor, LanguageModelLearner):
            node.sensor.model.ledger = folder / f"budget-{number}"


@contextmanager
def asking_anew(experts: Sequence[Expert]) -> Iterator[None]:
    """Give each expert another chance, and warn if one fails. A warning also has joined requests tried apart."""
    for expert in experts:
        expert.breaker.end_pause()
    failures_before = _failures(experts)
    yield
    if _failures(experts) > failures_before:
        # Neither its name nor its error is told, since those may hold an address.
        note("One of the model's experts failed, so this answer was made without it.")


def _failures(experts: Sequence[Expert]) -> int:
    return sum(expert.counts[Status.FAILED] + expert.counts[Status.TIMED_OUT] for expert in experts)
