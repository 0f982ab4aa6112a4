"""What a graph says, apart from its objects."""

from dataclasses import dataclass

from regr.graph.axioms import Axiom, Header
from regr.graph.syntax import Requirement


@dataclass(frozen=True)
class Snapshot:
    """All that compiling needs. Unlike the graph, it never changes and holds no sensor, so it pickles.

    Attributes:
        closed: the IRIs of the relations whose world is closed, containment and arguments among them.
    """

    ontology: Header
    axioms: list[Axiom]
    requirements: list[Requirement]
    closed: frozenset[str]
