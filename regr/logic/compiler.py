"""A whole graph in the compiled form."""

from regr.graph import Graph
from regr.logic.form import Predicate, Theory
from regr.logic.ontology import compile_axioms


def compile_graph(graph: Graph) -> Theory:
    theory = Theory(closed={Predicate(relation.iri, 2) for relation in graph.structure})
    compile_axioms(graph, theory)
    return theory
