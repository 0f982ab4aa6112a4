"""Rules with exceptions, that people can read: the hierarchical knowledge bases of Apeldoorn (2023)."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from regr.rules.base import RuleBase
from regr.rules.checking import Check, Pruning
from regr.rules.discretising import cluster_centres
from regr.rules.distillation import Distillation, distil, distil_program
from regr.rules.extraction import extract
from regr.rules.reasoning import Decisions
from regr.rules.relevance import relevance
from regr.rules.rule import Rule
from regr.rules.symbols import Interval
from regr.rules.weights import from_weights
from regr_solvers.lazy_names import fetch_lazily

if TYPE_CHECKING:
    from regr.rules.classifier import RuleClassifier
    from regr.rules.learner import RuleLearner

__all__ = [
    "Check",
    "Decisions",
    "Distillation",
    "Interval",
    "Pruning",
    "Rule",
    "RuleBase",
    "RuleClassifier",
    "RuleLearner",
    "cluster_centres",
    "distil",
    "distil_program",
    "extract",
    "from_weights",
    "relevance",
]
if find_spec("sklearn") is None:  # so that `import *` and `help` still work
    __all__.remove("RuleClassifier")

# These need scikit-learn and torch, so they are imported on first use.
_HOMES = {"RuleClassifier": ".classifier", "RuleLearner": ".learner"}


def __getattr__(name: str) -> object:
    return fetch_lazily(__name__, _HOMES, name)


def __dir__() -> list[str]:
    return __all__
