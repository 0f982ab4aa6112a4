"""Several black boxes for one job, weighed into something better than the best of them."""

from importlib import import_module
from typing import TYPE_CHECKING

from regr.experts.advice import Candidate, State
from regr.experts.combiner import SpanCombiner
from regr.experts.errors import ExpertError
from regr.experts.expert import Expert, Recorded, Reply, Status
from regr.experts.explanation import Decision, Opinion
from regr.experts.kernels import Cosine, Gaussian, Kernel, Match, MinHash, Ratio, text_kernels
from regr.experts.methods import METHODS
from regr.experts.methods.averages import GlobalAverage, LocalAverage, Vote
from regr.experts.methods.coordination import Heuristic, Learned, Passive
from regr.experts.methods.descent import GradientDescent
from regr.experts.methods.ewh import EWH
from regr.experts.methods.psl import PSL
from regr.experts.methods.stack import Stack
from regr.experts.process import Episodes, ExpertProcess
from regr.experts.steps import LabelStep, SpanStep, SpotStep

if TYPE_CHECKING:
    from regr.experts.learners import EPLearner, MEPLearner, ProcessLearner
    from regr.experts.spans import recorded_spans

# These need torch, which nothing else here does, so they are imported on first use.
_HOMES = dict.fromkeys(("EPLearner", "MEPLearner", "ProcessLearner"), "learners") | {"recorded_spans": "spans"}

__all__ = [
    "EWH", "METHODS", "PSL", "Candidate", "Cosine", "Decision", "EPLearner", "Episodes", "Expert", "ExpertError",
    "ExpertProcess", "Gaussian", "GlobalAverage", "GradientDescent", "Heuristic", "Kernel", "LabelStep", "Learned",
    "LocalAverage", "MEPLearner", "Match", "MinHash", "Opinion", "Passive", "ProcessLearner", "Ratio", "Recorded",
    "Reply", "SpanCombiner", "SpanStep", "SpotStep", "Stack", "State", "Status", "Vote", "recorded_spans",
    "text_kernels",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'regr.experts' has no attribute {name!r}")
    return getattr(import_module(f"regr.experts.{_HOMES[name]}"), name)
