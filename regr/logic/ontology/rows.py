"""The normal form as clauses and counts over the rows of a sample."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from regr.graph import axioms as ax
from regr.graph.axioms import Axiom
from regr.graph.expressions import BOTTOM_ROLES, TOP_ROLES, Individual, Named, Role
from regr.graph.syntax import Comparison
from regr.logic.form import Clause, Constraint, Count, Literal, Predicate, Tally, at_most_one, being, distinct
from regr.logic.ontology.crowding import Crowd, is_functional
from regr.logic.ontology.normal import TOP, Demand, Limit
from regr.logic.ontology.reasoning import Reasoning
from regr.logic.ontology.roles import disjoint_roles, role_chain, role_inclusions
from regr.logic.ontology.rules import Fact


def edge(role: Role, start: str = "x", end: str = "y") -> Literal:
    return Literal(Predicate(role.iri, 2), (end, start) if role.inverse else (start, end))


class Rows:
    """Writes the constraints. Nothing about data values is written, since no row is one."""

    def __init__(self, reasoning: Reasoning, closed: Iterable[Predicate]) -> None:
        self._reasoning, self._form, self._roles = reasoning, reasoning.form, reasoning.form.roles
        self._closed = {predicate.name for predicate in closed}
        self._individuals = self._form.individuals()
        self._names: dict[str, int] = {}
        self._predicates = {atom: being(individual.iri) for atom, individual in self._individuals.items()}

    def constraints(self) -> Iterator[Constraint]:
        form, is_data = self._form, self._roles.is_data
        for axiom in self._reasoning.axioms:
            yield from _about_roles(axiom)
        for body, head, source in form.implications:
            if body[0] not in form.data_atoms:
                yield from self._clause([self._is(atom) for atom in body], [self._is(atom) for atom in head], source)
        for members, source in form.exclusions:
            if members[0] not in form.data_atoms:
                yield at_most_one([self._is(atom) for atom in members], source)
        for guard, role, target, source in form.universals:
            if not is_data(role):
                near, far = "yx" if role & 1 else "xy"  # so that the edge is r(x, y), whichever way it is followed
                given = [self._is(guard, near), self._edge(role, near, far)]
                yield from self._clause(given, [self._is(target, far)], source)
        for atom, role, required, source in form.loops:
            pair = [self._is(atom)], [self._edge(role, "x", "x")]
            yield from self._clause(pair[not required], pair[required], source)
        for limit in form.limits:
            yield from () if is_data(limit.role) else self._limit(limit)
        for crowd in self._reasoning.crowds:
            yield from () if is_data(crowd.limit.role) else self._crowd(crowd)
        functional = {limit.role for limit in form.limits if is_functional(limit)}
        for demand in form.demands.values():
            yield from () if is_data(demand.role) else self._demand(demand, functional)
        for rule in self._reasoning.rules:
            conditions = tuple(distinct(*pair) for pair in rule.apart)
            yield from self._clause(map(self._fact, rule.body), map(self._fact, rule.head), rule.source, conditions)
        declared = (axiom.entity for axiom in self._reasoning.axioms if isinstance(axiom, ax.Declaration))
        for entity in dict.fromkeys([*declared, *self._individuals.values()]):
            if isinstance(entity, Individual):
                yield Count((Tally(1, Literal(being(entity.iri), ("x",)), ("x",)),), 1, ax.Declaration(entity))

    def _limit(self, limit: Limit) -> Iterator[Constraint]:
        guard, source = self._is(limit.guard), limit.source
        excuses = [self._is(atom) for atom in limit.unless]
        if limit.count == 1 and not is_functional(limit):  # clauses are grounded together, and such counts one by one
            two = [guard, *self._filled(limit, "y"), *self._filled(limit, "z")]
            yield from self._clause(two, excuses, source, (distinct("y", "z"),))
            return
        counted = self._edge(limit.role)
        if limit.filler != TOP:
            counted = self._pair(f"{self._roles.term(limit.role)} to {self._form.terms[limit.filler]}")
            yield from self._clause(self._filled(limit), [counted], source)
        yield Count((Tally(1, counted, ("y",)),), limit.count, source, (*self._unless(limit.guard), *excuses))

    def _crowd(self, crowd: Crowd) -> Iterator[Constraint]:
        """Count the witnesses against the limit, and with them each filler among the rows that is no witness."""
        limit, source = crowd.limit, crowd.limit.source
        if limit.count == 1:
            [demand] = crowd.demands
            if demand.role not in self._roles.above(limit.role):
                given = [self._is(limit.guard), self._is(demand.atom), *self._filled(limit)]
                yield from self._clause(given, [self._edge(demand.role)], source)
            return
        if len(crowd.demands) == 1 and (crowd.demands[0].role, crowd.demands[0].filler) == (limit.role, limit.filler):
            return  # every filler would do as a witness
        extra = self._pair(f"{self._roles.term(limit.role)} to no witness")
        options = [extra]
        for demand in crowd.demands:
            options.append(self._pair(f"witness of {self._form.terms[demand.atom]}"))
            for needed in (self._is(demand.atom), *self._filled(demand)):
                yield from self._clause([options[-1]], [needed], source)
        given = [self._is(limit.guard), *self._filled(limit)]
        yield from self._clause(given, options, source)
        wanted = (Tally(demand.count, self._is(demand.atom)) for demand in crowd.demands)
        yield Count((Tally(1, extra, ("y",)), *wanted), limit.count, source, self._unless(limit.guard))

    def _demand(self, demand: Demand, functional: set[int]) -> Iterator[Constraint]:
        holder, source = self._is(demand.atom), demand.source
        if demand.filler in self._individuals:
            yield from self._clause([holder, self._is(demand.filler, "y")], [self._edge(demand.role)], source)
            if not functional.isdisjoint(self._roles.above(demand.role ^ 1)):
                yield Count((Tally(1, holder, ("x",)),), 1, source)
        closed = [role for role in sorted(self._roles.above(demand.role)) if self._roles.term(role).iri in self._closed]
        if closed:
            witness = self._pair(f"witness of {self._form.terms[demand.atom]}")
            for needed in self._filled(demand):
                yield from self._clause([witness], [needed], source)
            tally = Tally(-1, witness, ("y",), within=(self._edge(closed[0]),))
            yield Count((tally,), -demand.count, source, (~holder,))

    def _clause(
        self, body: Iterable[Literal], head: Iterable[Literal], source: Axiom, conditions: tuple[Comparison, ...] = ()
    ) -> Iterator[Clause]:
        """Yield the clause, unless it always holds."""
        top = self._is(TOP).predicate
        given, wanted = [~literal for literal in body if literal.predicate is not top], list(head)
        if all(literal.predicate is not top for literal in wanted):
            if not given and not wanted:  # a rule that forbids all rows, or all pairs of them
                yield Clause((self._is(TOP),), source)
                given = [~self._is(TOP, "v0")]
            yield Clause((*given, *wanted), source, conditions)

    def _filled(self, statement: Limit | Demand, end: str = "y") -> list[Literal]:
        return [self._edge(statement.role, "x", end), self._is(statement.filler, end)]

    def _unless(self, guard: int) -> tuple[Literal, ...]:
        return () if guard == TOP else (~self._is(guard),)

    def _fact(self, fact: Fact) -> Literal:
        predicate, variables = fact
        return edge(predicate, *variables) if isinstance(predicate, Role) else self._is(predicate, *variables)

    def _edge(self, role: int, start: str = "x", end: str = "y") -> Literal:
        return edge(self._roles.term(role), start, end)

    def _is(self, atom: int, variable: str = "x") -> Literal:
        if atom not in self._predicates:
            term = self._form.terms[atom]
            self._predicates[atom] = Predicate(term.iri if isinstance(term, Named) else self._unique(str(term)), 1)
        return Literal(self._predicates[atom], (variable,))

    def _pair(self, description: str) -> Literal:
        return Literal(Predicate(self._unique(description), 2), ("x", "y"))

    def _unique(self, description: str) -> str:
        """Name a helper by what it means. Local names may repeat, so a later namesake gets a number."""
        self._names[description] = number = self._names.get(description, 0) + 1
        return f"({description}){number if number > 1 else ''}"


def _about_roles(axiom: Axiom) -> Iterator[Constraint]:
    if isinstance(axiom, ax.SubClassOf) and isinstance(axiom.parent, Named) and isinstance(axiom.child, Named):
        return
    for child, parent in role_inclusions(axiom):
        if isinstance(child, Role) and isinstance(parent, Role) and child != parent and parent.iri not in TOP_ROLES:
            child, parent = (~child, ~parent) if child.inverse else (child, parent)
            yield Clause((~edge(child), edge(parent)), axiom)
    if chain := role_chain(axiom):
        stops = ["x", "y", "z", *(f"v{place}" for place in range(3, len(chain.chain) + 1))]
        steps = (~edge(role, *ends) for role, ends in zip(chain.chain, pairwise(stops), strict=True))
        yield Clause((*steps, edge(chain.parent, "x", stops[-1])), axiom)
    match [edge(role) for role in disjoint_roles(axiom) if isinstance(role, Role)]:
        case [first, *_] as edges if len(set(edges)) == len(edges) and all(
            e.variables == first.variables for e in edges
        ):
            yield at_most_one(edges, axiom)
        case edges:
            yield from (Clause((~one, ~two), axiom) for place, one in enumerate(edges) for two in edges[:place])
    if any(entity.iri == BOTTOM_ROLES[0] for entity in axiom.entities()):
        yield Clause((~edge(Role(BOTTOM_ROLES[0])),), axiom)
