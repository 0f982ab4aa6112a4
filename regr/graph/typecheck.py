"""Holding a constraint against the graph, where it is declared."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from regr.errors import DeclarationError, suggestion
from regr.graph.syntax import Counted, Holds, Observed, Quantified, Statement, Tree, subtrees, uses, variables_of

if TYPE_CHECKING:
    from regr.graph.concept import Concept
    from regr.graph.graph import Graph


def typecheck(graph: Graph, statement: Statement) -> None:
    """Raise if it names what the graph lacks, or takes one variable for two kinds of row."""
    for node in subtrees(statement):
        if isinstance(node, Holds) and not graph.with_iri(node.iri):
            raise DeclarationError(
                f"{node.name} is not in {graph.name}. Link it to a concept there, or make it with "
                f"Concept({node.name!r}, graph=graph)."
            )
        if isinstance(node, Observed) and not _owners(graph, node.name):
            hint = suggestion(node.name, (name for concept in graph.concepts for name in concept.properties))
            raise DeclarationError(
                f"{node} reads a property that no concept has. First assign it a sensor, or call "
                f"concept.declare({node.name!r}).{hint}"
            )
    if graph.containment:
        scopes = [(variables_of(statement), statement)]
        scopes += (
            (node.variables, node.body) for node in subtrees(statement) if isinstance(node, Counted | Quantified)
        )
        for variables, body in scopes:
            for variable in variables:
                _check_kind(variable, list(_kinds_by_use(graph, variable, body)))


def _check_kind(variable: str, kinds_by_use: list[tuple[Tree, set[Concept]]]) -> None:
    for (first, kinds), (second, others) in combinations(kinds_by_use, 2):
        if kinds and others and kinds.isdisjoint(others):
            one, other = (" or ".join(sorted(kind.name for kind in each)) for each in (kinds, others))
            raise DeclarationError(
                f"{variable} is a {one} in {first}, but a {other} in {second}. "
                "Use two variables, joined by the relation that `contains` returns."
            )


def _kinds_by_use(graph: Graph, variable: str, body: Statement) -> Iterator[tuple[Tree, set[Concept]]]:
    for use in uses(variable, body):
        if isinstance(use, Observed):
            owners = _owners(graph, use.name)
            yield use, _kinds(graph, owners) if all(_kinds(graph, [owner]) for owner in owners) else set()
        elif isinstance(use, Holds):
            yield use, _kinds(graph, _concepts_at(graph, use.iri, len(use.variables), use.variables.index(variable)))


def _concepts_at(graph: Graph, iri: str, arity: int, place: int) -> list[Concept]:
    concept = next(each for each in graph.with_iri(iri) if each.is_relation == (arity == 2))
    if arity == 1:
        return [concept]
    signatures = [list(each.arguments.values()) for each in (concept, *concept.ancestors)]
    signatures += (list(ends) for ends, relation in graph.containment.items() if relation is concept)
    return [signature[place] for signature in signatures if len(signature) == 2]


def _kinds(graph: Graph, concepts: Iterable[Concept]) -> set[Concept]:
    lineage = {each for concept in concepts for each in (concept, *concept.ancestors)}
    return {end for ends in graph.containment for end in ends if end in lineage}


def _owners(graph: Graph, name: str) -> list[Concept]:
    return [concept for concept in graph.concepts if name in concept.properties]
