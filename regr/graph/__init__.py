"""Concepts, the links between them, their properties and the constraints declared on them."""

from regr.graph.concept import Concept
from regr.graph.graph import Graph
from regr.graph.language import count, exists, forall, variables
from regr.graph.patterns import forbid_overlaps
from regr.graph.property import Assignable, Property

__all__ = ["Assignable", "Concept", "Graph", "Property", "count", "exists", "forall", "forbid_overlaps", "variables"]
