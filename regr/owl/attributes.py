"""Data properties as properties of concepts, ready for sensors."""

from collections import defaultdict
from collections.abc import Iterator

from regr.graph import Graph
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.expressions import DataRole, Expression, local_name


def attributes(graph: Graph) -> dict[str, list[str]]:
    """Return the IRIs of the classes that each data property is a property of.

    Those are the classes that its domain or a superproperty's domain names; or else those that restrict it; or else,
    since it then applies to anything, the classes with no parent.
    """
    owners: dict[DataRole, list[str]] = {}
    parents: dict[ex.AnyRole, list[ex.AnyRole]] = defaultdict(list)
    restricting: dict[DataRole, list[str]] = defaultdict(list)
    for axiom in graph.axioms:
        match axiom:
            case ax.Declaration(DataRole() as role):
                owners.setdefault(role, [])
            case ax.Domain(DataRole() as role, domain):
                owners.setdefault(role, []).extend(_classes(domain))
            case ax.SubPropertyOf(DataRole() as child, parent):
                parents[child].append(parent)
            case ax.EquivalentProperties((DataRole(), *_) as members):
                for member in members:
                    parents[member] += members
            case ax.SubClassOf() | ax.EquivalentClasses():
                sides = axiom.parts if isinstance(axiom, ax.SubClassOf) else axiom.members
                for role in (role for side in sides for role in _restricted(side)):
                    restricting[role] += (side.iri for side in sides if isinstance(side, ex.Named))
    if not owners:
        return {}
    roots = [concept.iri for concept in graph.concepts if not concept.parents]
    found = {}
    for role in owners:
        lineage: list[ex.AnyRole] = [role]
        for known in lineage:
            lineage += [parent for parent in parents[known] if parent not in lineage]
        nearest = (owners[known] for known in lineage if isinstance(known, DataRole) and owners.get(known))
        found[role.iri] = list(dict.fromkeys(next(nearest, restricting[role] or roots)))
    return found


def declare_attributes(graph: Graph) -> None:
    for iri, owners in attributes(graph).items():
        for concept in (concept for owner in owners for concept in graph.with_iri(owner) if not concept.is_relation):
            concept.declare(local_name(iri))


def _classes(domain: Expression) -> Iterator[str]:
    if isinstance(domain, ex.And | ex.Or):
        yield from (iri for member in domain.members for iri in _classes(member))
    elif isinstance(domain, ex.Named) and domain != ex.THING:
        yield domain.iri


def _restricted(expression: Expression) -> Iterator[DataRole]:
    if isinstance(expression, ex.And | ex.Or):
        yield from (role for member in expression.members for role in _restricted(member))
    elif isinstance(expression, ex.Restriction) and isinstance(expression.role, DataRole):
        yield expression.role
