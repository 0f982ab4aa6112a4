"""Constraints that many programs need."""

from regr.graph.concept import Concept
from regr.graph.language import variables


def forbid_overlaps(span: Concept) -> None:
    """Require that no two rows that are this concept overlap, going by their "start" and "end"."""
    x, y = variables("x y")
    span.graph.require((span(x) & span(y) & (x != y)) >> ((x["end"] <= y["start"]) | (y["end"] <= x["start"])))
