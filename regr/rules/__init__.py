"""Hierarchical knowledge bases: rules with exceptions, that people can read (Apeldoorn 2023)."""

from importlib import import_module
from typing import TYPE_CHECKING

from regr.rules.base import RuleBase
from regr.rules.checking import Check
from regr.rules.discretising import cluster_centres
from regr.rules.distillation import Distillation, distil, distil_program
from regr.rules.extraction import extract
from regr.rules.relevance import relevance
from regr.rules.rule import Rule
from regr.rules.symbols import Interval
from regr.rules.weights import from_weights

if TYPE_CHECKING:
    from regr.rules.classifier import RuleClassifier as RuleClassifier
    from regr.rules.learner import RuleLearner as RuleLearner

# These need scikit-learn and torch, so they are imported on first use, and not by `import *`.
_HOMES = {"RuleClassifier": "classifier", "RuleLearner": "learner"}
__all__ = [
    "Check",
    "Distillation",
    "Interval",
    "Rule",
    "RuleBase",
    "cluster_centres",
    "distil",
    "distil_program",
    "extract",
    "from_weights",
    "relevance",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'regr.rules' has no attribute {name!r}")
    return getattr(import_module(f"regr.rules.{_HOMES[name]}"), name)
