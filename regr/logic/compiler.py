"""A whole graph in the compiled form."""

from collections.abc import Iterable

from regr.graph import Graph
from regr.graph.snapshot import Snapshot
from regr.logic.form import Predicate, Theory
from regr.logic.ontology import compile_axioms
from regr.logic.relevance import predicates_of
from regr.logic.statements import compile_requirements


def compile_graph(graph: Graph | Snapshot, about: Iterable[str] | None = None) -> Theory:
    """Compile the axioms and the constraints written in Python.

    Args:
        about: the IRIs of all that may be scored or stated. Axioms that cannot bear on those are then left out.
    """
    snapshot = graph.snapshot() if isinstance(graph, Graph) else graph
    theory = Theory(closed={Predicate(iri, 2) for iri in snapshot.closed})
    compile_requirements(snapshot.requirements, theory)
    constrained = (predicate.name for predicate in predicates_of(theory.constraints))
    compile_axioms(snapshot, theory, None if about is None else {*about, *snapshot.closed, *constrained})
    return theory
