"""Class axioms to the normal form. A subexpression is defined only in the direction in which it is used."""

from itertools import combinations

from regr.graph import expressions as ex
from regr.graph.axioms import Axiom, SubClassOf
from regr.graph.expressions import NOTHING, THING, And, Expression, Not, Or, Some
from regr.logic.ontology.inclusions import disjoint_members, inclusions, negate, simplify
from regr.logic.ontology.normal import (
    DATA_TOP,
    TOP,
    Demand,
    Exclusion,
    Implication,
    Limit,
    Loop,
    NormalForm,
    Universal,
)

_ATOMIC = (ex.Named, ex.OneOf, ex.Datatype, ex.Facets)


class Normaliser:
    """Adds axioms to a normal form.

    Attributes:
        demands_of: the atoms of the demands that each axiom makes.
    """

    def __init__(self, form: NormalForm) -> None:
        self.form = form
        self.demands_of: dict[Axiom, list[int]] = {}
        self._defined: dict[tuple[int, bool], list[int]] = {}  # the demands within each atom's definition
        self._demanded: list[int] = []

    def add(self, axiom: Axiom) -> None:
        self._source, self._demanded = axiom, []
        match axiom:
            case SubClassOf(ex.Named() as child, ex.Named() as parent) if child != NOTHING and parent != THING:
                self._imply((self.form.atom(child),), [] if parent == NOTHING else [parent])  # most of any ontology
                return
        for given, wanted in inclusions(axiom):
            self._include([simplify(given)], [simplify(wanted)])
        members = [member for member in map(simplify, disjoint_members(axiom)) if member != NOTHING]
        if THING in members or len(set(members)) < len(members):
            for pair in combinations(members, 2):
                self._include(list(pair), [])
        elif len(members) == 2 and not all(isinstance(member, _ATOMIC) for member in members):
            self._include(members, [])
        elif len(members) > 1:
            self.form.exclusions.append(Exclusion(tuple(self._atom(member, False) for member in members), axiom))
        if self._demanded:
            self.demands_of[axiom] = self._demanded

    def atom_for(self, expression: Expression, source: Axiom, *, required: bool) -> int:
        """Return an atom that implies the expression if `required`, and otherwise one that the expression implies."""
        self._source, self._demanded = source, self.demands_of.setdefault(source, [])
        return self._atom(simplify(expression), required)

    def _include(self, given: list[Expression], wanted: list[Expression], body: tuple[int, ...] = ()) -> None:
        """State that whatever is all of `body` and of `given` is one of `wanted`."""
        given, wanted = _sides(given, wanted)
        if NOTHING in given or THING in wanted:
            return
        match body, given, wanted:
            case (), [Or(members)], _:
                for member in members:
                    self._include([member], wanted)
            case _, _, [And(members)]:
                for member in members:
                    self._include(given, [member], body)
            case (), [Some(role, filler)], [parent] if filler == THING:  # a domain
                self._universal(self._top(role), self.form.roles.number(role) ^ 1, parent)
            case (), [], [ex.AtMost() as limit]:
                self._require(TOP, limit)
            case _, _, [ex.Only() as only] if len(body) + len(given) <= 1:
                self._require(next(iter(body + self._atoms(given, False)), TOP), only)
            case _:
                self._imply(body + self._atoms(given, False), wanted)

    def _imply(self, body: tuple[int, ...], wanted: list[Expression]) -> None:
        head = tuple(self._atom(expression, True, body) for expression in wanted)
        if set(body).isdisjoint(head):
            top = DATA_TOP if head and head[0] in self.form.data_atoms else TOP
            self.form.implications.append(Implication(body or (top,), head, self._source))

    def _atoms(self, expressions: list[Expression], required: bool) -> tuple[int, ...]:
        return tuple(self._atom(expression, required) for expression in expressions)

    def _atom(self, expression: Expression, required: bool, support: tuple[int, ...] = ()) -> int:
        atom = self.form.atom(expression)
        if expression == NOTHING and (atom, True) not in self._defined:
            self._defined[atom, True] = []
            self.form.implications.append(Implication((atom,), (), self._source))
        if isinstance(expression, _ATOMIC):
            return atom
        if (atom, required) not in self._defined:
            outer, self._demanded = self._demanded, []
            (self._require if required else self._recognise)(atom, expression)
            self._defined[atom, required], self._demanded = self._demanded, outer
        self._demanded += self._defined[atom, required]
        if required and atom in self.form.demands:
            self.form.supports.setdefault(atom, []).append(support)
        return atom

    def _require(self, atom: int, expression: Expression) -> None:
        """State that the atom implies the expression."""
        form, source = self.form, self._source
        match expression:
            case Some(role, filler) | ex.AtLeast(_, role, filler):
                count = expression.count if isinstance(expression, ex.AtLeast) else 1
                form.demands[atom] = Demand(
                    atom, count, form.roles.number(role), self._filler(role, filler, True), source
                )
                self._demanded.append(atom)
            case ex.Only(role, filler):
                self._universal(atom, form.roles.number(role), filler)
            case ex.AtMost(count, role, filler):
                counted = self._filler(role, filler, False)
                form.limits.append(Limit(atom, (), count, form.roles.number(role), counted, source))
            case ex.HasSelf(role):
                form.loops.append(Loop(atom, form.roles.number(role), True, source))
            case _:
                self._include([], [expression], (atom,))

    def _recognise(self, atom: int, expression: Expression) -> None:
        """State that the expression implies the atom."""
        form, source = self.form, self._source
        match expression:
            case Some(role, filler):
                for member in filler.members if isinstance(filler, Or) else [filler]:
                    guard = self._filler(role, member, False)
                    form.universals.append(Universal(guard, form.roles.number(role) ^ 1, atom, source))
            case ex.AtLeast(count, role, filler):
                counted = self._filler(role, filler, False)
                form.limits.append(Limit(TOP, (atom,), count - 1, form.roles.number(role), counted, source))
            case ex.HasSelf(role):
                form.loops.append(Loop(atom, form.roles.number(role), False, source))
            case _:
                for member in expression.members if isinstance(expression, Or) else [expression]:
                    given, wanted = _sides([member], [])
                    body = self._atoms(given, False) or (DATA_TOP if atom in form.data_atoms else TOP,)
                    head = tuple(self._atom(other, True, body) for other in wanted)
                    form.implications.append(Implication(body, (*head, atom), source))

    def _universal(self, guard: int, role: int, filler: Expression) -> None:
        for member in filler.members if isinstance(filler, And) else [filler]:
            self.form.universals.append(Universal(guard, role, self._atom(member, True), self._source))

    def _filler(self, role: ex.AnyRole, filler: Expression, required: bool) -> int:
        return self._top(role) if filler == THING else self._atom(filler, required)

    @staticmethod
    def _top(role: ex.AnyRole) -> int:
        return DATA_TOP if isinstance(role, ex.DataRole) else TOP


def _sides(given: list[Expression], wanted: list[Expression]) -> tuple[list[Expression], list[Expression]]:
    """Flatten both sides of an inclusion, and move each complement to the side where it is none."""
    sides: tuple[dict[Expression, None], dict[Expression, None]] = ({}, {})
    queue = [(expression, False) for expression in given] + [(expression, True) for expression in wanted]
    for expression, is_wanted in queue:
        if isinstance(expression, Or if is_wanted else And):
            queue += [(member, is_wanted) for member in expression.members]
        elif isinstance(expression, Not) or (not is_wanted and _is_negative(expression)):
            queue.append((negate(expression), not is_wanted))
        elif expression != (NOTHING if is_wanted else THING):
            sides[is_wanted][expression] = None
    return list(sides[False]), list(sides[True])


def _is_negative(expression: Expression) -> bool:
    """Whether it takes the absence of something to recognise the expression."""
    return isinstance(expression, ex.Only | ex.AtMost) or (
        isinstance(expression, Some) and isinstance(expression.filler, Not)
    )
