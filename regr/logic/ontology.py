"""OWL axioms as clauses and counts."""

from collections.abc import Iterator

from regr.graph import Graph
from regr.graph import axioms as ax
from regr.graph.axioms import Axiom, DisjointClasses, DisjointProperties, Domain, Range, SubClassOf, SubPropertyOf
from regr.graph.expressions import Named, Only, Role
from regr.logic.form import Clause, Constraint, Count, Literal, Predicate, Tally, Theory, at_most_one


def compile_axioms(graph: Graph, theory: Theory, about: set[str] | None = None) -> None:
    """Add the graph's axioms to a theory whose `closed` is already filled in."""
    for axiom in graph.axioms:
        theory.constraints += _constraints(axiom)


def _member(iri: str, variable: str) -> Literal:
    return Literal(Predicate(iri, 1), (variable,))


def _edge(role: Role) -> Literal:
    return Literal(Predicate(role.iri, 2), ("y", "x") if role.inverse else ("x", "y"))


def _constraints(axiom: Axiom) -> Iterator[Constraint]:
    match axiom:
        case SubClassOf(Named(child), Named(parent)):
            yield Clause((~_member(child, "x"), _member(parent, "x")), axiom)
        case SubClassOf(Named(child), Only(role, Named(filler))):
            yield Clause((~_member(child, "x"), ~_edge(role), _member(filler, "y")), axiom)
        case DisjointClasses(members) if all(isinstance(member, Named) for member in members):
            yield at_most_one([_member(member.iri, "x") for member in members if isinstance(member, Named)], axiom)
        case SubPropertyOf(child, parent):
            yield Clause((~_edge(child), _edge(parent)), axiom)
        case DisjointProperties(roles):
            yield at_most_one([_edge(role) for role in roles], axiom)
        case Domain(role, Named(domain)):
            yield Clause((~_edge(role), _member(domain, "x")), axiom)
        case Range(role, Named(range_)):
            yield Clause((~_edge(role), _member(range_, "y")), axiom)
        case ax.InverseProperties((first, second)):
            yield Clause((~_edge(first), _edge(~second)), axiom)
            yield Clause((~_edge(second), _edge(~first)), axiom)
        case ax.Characteristic("Symmetric", Role() as role):
            yield Clause((~_edge(role), _edge(~role)), axiom)
        case ax.Characteristic("Functional", Role() as role):
            yield Count((Tally(1, _edge(role), over=("y",)),), 1, axiom)
        case ax.Characteristic("Transitive", Role(iri)):
            first, second, both = (Literal(Predicate(iri, 2), tuple(ends)) for ends in ("xy", "yz", "xz"))
            yield Clause((~first, ~second, both), axiom)
        case _:
            raise NotImplementedError(f"{axiom} has no compiled form")
