"""The compiled form of constraints, and grounding it over a batch."""

from regr.logic.compiler import compile_graph
from regr.logic.form import Theory

__all__ = ["Theory", "compile_graph"]
