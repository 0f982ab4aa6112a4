"""Class axioms as inclusions between expressions, in a form with few constructs."""

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.graph.expressions import NOTHING, THING, And, Expression, Not, OneOf, Or, Role, Some

Inclusion = tuple[Expression, Expression]


def inclusions(axiom: Axiom) -> list[Inclusion]:
    """Return the (child, parent) pairs that an axiom states. What is disjoint is left to `disjoint_members`."""
    match axiom:
        case ax.SubClassOf(child, parent):
            return [(child, parent)]
        case ax.EquivalentClasses(members):
            return _equal(*members)
        case ax.DisjointUnion(whole, members):
            return _equal(whole, Or(members))
        case ax.DatatypeDefinition(datatype, definition):
            return _equal(datatype, definition)
        case ax.SameIndividual(members):
            return _equal(*(OneOf((member,)) for member in members))
        case ax.Domain(role, domain):
            return [(Some(role, THING), domain)]
        case ax.Range(role, filler):
            return [(THING, ex.Only(role, filler))]
        case ax.Characteristic("Functional", role):
            return [(THING, ex.AtMost(1, role, THING))]
        case ax.Characteristic("InverseFunctional", Role() as role):
            return [(THING, ex.AtMost(1, ~role, THING))]
        case ax.Characteristic("Reflexive", Role() as role):
            return [(THING, ex.HasSelf(role))]
        case ax.Characteristic("Irreflexive", Role() as role):
            return [(ex.HasSelf(role), NOTHING)]
        case ax.ClassAssertion(expression, individual):
            return [(OneOf((individual,)), expression)]
        case ax.PropertyAssertion(Role() as role, subject, ex.Individual() as target, True):
            return [(OneOf((subject,)), ex.HasValue(role, target)), (OneOf((target,)), ex.HasValue(~role, subject))]
        case ax.PropertyAssertion(role, subject, target, holds):
            return [(OneOf((subject,)), ex.HasValue(role, target) if holds else Not(ex.HasValue(role, target)))]
    return []


def disjoint_members(axiom: Axiom) -> tuple[Expression, ...]:
    if isinstance(axiom, ax.DifferentIndividuals):
        return tuple(OneOf((member,)) for member in axiom.members)
    return axiom.members if isinstance(axiom, ax.DisjointClasses | ax.DisjointUnion) else ()


def _equal(*members: Expression) -> list[Inclusion]:
    return [pair for other in members[1:] for pair in ((members[0], other), (other, members[0]))]


def simplify(expression: Expression) -> Expression:
    """Return an equivalent expression in which THING and NOTHING stand only alone or as fillers.

    It has no HasValue or Exactly, its OneOf has one member, its AtLeast counts from 2 and its AtMost from 1.
    THING also stands for all data values.
    """
    match expression:
        case ex.Named():
            return expression
        case And(members) | Or(members):
            return joined(type(expression), [simplify(member) for member in members])
        case Not(operand):
            return negate(simplify(operand))
        case OneOf(members):
            return joined(Or, [OneOf((member,)) for member in members])
        case ex.HasValue(role, value):
            return Some(role, OneOf((value,)))
        case Some(role, filler):
            return _at_least(1, role, simplify(filler))
        case ex.Only(role, filler):
            return negate(_at_least(1, role, negate(simplify(filler))))
        case ex.AtLeast(count, role, filler):
            return _at_least(count, role, simplify(filler))
        case ex.AtMost(count, role, filler):
            return negate(_at_least(count + 1, role, simplify(filler)))
        case ex.Exactly(count, role, filler):
            filler = simplify(filler)
            return joined(And, [_at_least(count, role, filler), negate(_at_least(count + 1, role, filler))])
    return THING if expression == ex.ANY_VALUE else expression


def negate(expression: Expression) -> Expression:
    """Return the complement of a simplified expression. `only` is never written over a complement."""
    match expression:
        case Not(operand):
            return operand
        case Some(role, Not(filler)):
            return ex.Only(role, filler)
        case ex.Only(role, filler):
            return Some(role, Not(filler))
        case ex.AtLeast(count, role, filler):
            return ex.AtMost(count - 1, role, filler)
        case ex.AtMost(count, role, filler):
            return ex.AtLeast(count + 1, role, filler)
    return NOTHING if expression == THING else THING if expression == NOTHING else Not(expression)


def joined(kind: type[And | Or], members: list[Expression]) -> Expression:
    neutral, decisive = (THING, NOTHING) if kind is And else (NOTHING, THING)
    flat = {part for member in members for part in (member.members if isinstance(member, kind) else [member])}
    flat.discard(neutral)
    if decisive in flat:
        return decisive
    return kind(tuple(flat)) if len(flat) > 1 else flat.pop() if flat else neutral


def _at_least(count: int, role: ex.AnyRole, filler: Expression) -> Expression:
    if count == 0:
        return THING
    if filler == NOTHING:
        return NOTHING
    return Some(role, filler) if count == 1 else ex.AtLeast(count, role, filler)
