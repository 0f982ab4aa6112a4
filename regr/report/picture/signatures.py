"""Each property's domain and range, as far as the axioms about properties give them.

A property's two *ends* are its domain and its range. A *bound* is a class expression that all things at one end are
in. A *role* is a property or its inverse, so a property's range is the domain of its inverse. A role has the bounds of
every role that it implies: those of its superproperties, its equivalents and, crosswise, its inverses.
"""

from collections import defaultdict
from typing import NamedTuple

from regr.graph import Graph
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom, ClassAssertion, Declaration, PropertyAssertion
from regr.graph.expressions import ANY_VALUE, THING, AnyRole, DataRole, Expression, Role
from regr.logic.ontology.inclusions import inclusions, named_inclusion
from regr.logic.ontology.roles import RoleHierarchy, inverse

_EVERYTHING = (THING, ANY_VALUE)


class EndBound(NamedTuple):
    """A bound on one end, and the property of which it was stated."""

    expression: Expression
    stated_of: AnyRole


class Signatures:
    """The bounds on the ends of a graph's properties."""

    def __init__(self, graph: Graph, axioms: list[Axiom]) -> None:
        self._classes = {concept.iri: concept for concept in graph.concepts}
        self._roles = RoleHierarchy(axioms)
        self._stated = defaultdict[int, list[EndBound]](list)  # the bounds on each role's domain
        for axiom in axioms:
            is_bulk = named_inclusion(axiom) or isinstance(axiom, Declaration | ClassAssertion | PropertyAssertion)
            if not is_bulk:
                for child, parent in inclusions(axiom):
                    self._note(child, parent)

    def ends(self, role: AnyRole) -> list[list[EndBound]]:
        """Return the bounds on the domain and those on the range. An end that has none may be anything."""
        number = self._roles.number(role)
        return [self._domain(number), self._domain(inverse(number))]

    def _note(self, child: Expression, parent: Expression) -> None:
        """Note the bound that an inclusion states, if it states one. `Domain` and `Range` are such inclusions."""
        match child, parent:
            case (ex.Some(role, filler) | ex.AtLeast(1, role, filler), _) if filler in _EVERYTHING:
                self._add(self._roles.number(role), parent, role)
            case (_, ex.Only(role, filler)) if child == THING:
                self._add(inverse(self._roles.number(role)), filler, role)

    def _add(self, number: int, expression: Expression, role: AnyRole) -> None:
        stated_of = role if isinstance(role, DataRole) else Role(role.iri)
        conjuncts = expression.members if isinstance(expression, ex.And) else (expression,)
        self._stated[number] += [EndBound(conjunct, stated_of) for conjunct in conjuncts if conjunct not in _EVERYTHING]

    def _domain(self, number: int) -> list[EndBound]:
        """Return a role's own bounds and then the inherited ones, less those that a narrower one makes needless."""
        implied_roles = sorted(self._roles.above(number) - {number})
        kept: list[EndBound] = []
        for role in (number, *implied_roles):
            for bound in self._stated.get(role, ()):
                if any(self._lies_within(other.expression, bound.expression) for other in kept):
                    continue
                kept = [other for other in kept if not self._lies_within(bound.expression, other.expression)]
                kept.append(bound)
        return kept

    def _lies_within(self, narrow: Expression, wide: Expression) -> bool:
        """Whether the stated hierarchy shows that one class is part of another. A miss only leaves a caption longer."""
        if narrow == wide:
            return True
        if isinstance(narrow, ex.Or):
            return all(self._lies_within(member, wide) for member in narrow.members)
        if isinstance(wide, ex.Or):
            return any(self._lies_within(narrow, member) for member in wide.members)
        if isinstance(narrow, ex.Named) and isinstance(wide, ex.Named) and narrow.iri in self._classes:
            return any(ancestor.iri == wide.iri for ancestor in self._classes[narrow.iri].ancestors)
        return False


def alternatives(bounds: list[EndBound]) -> list[Expression]:
    """Return the bounds, with a union replaced by its members. Arrows go to those of them that are named classes."""
    found: list[Expression] = []
    for expression, _ in bounds:
        found += expression.members if isinstance(expression, ex.Or) else [expression]
    return found
