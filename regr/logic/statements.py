"""Constraints written in Python, as clauses and counts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import product
from math import prod
from typing import NamedTuple

from regr.graph.syntax import (
    Comparison,
    Connective,
    Counted,
    Holds,
    Negation,
    Observed,
    Quantified,
    Quantity,
    Requirement,
    Statement,
    renamed,
    subtrees,
    uses,
    variables_of,
)
from regr.logic.form import SAMPLE, Clause, Count, Literal, Predicate, Tally, Theory
from regr.logic.inequalities import OPPOSITE, at_most, is_observed

MOST_DISTRIBUTED = 16  # past this many clauses from one disjunction, a part of it gets a name instead


class _Piece(NamedTuple):
    """A disjunction: a literal holds, a condition does not, or the tallies are within the bound."""

    literals: tuple[Literal, ...] = ()
    conditions: tuple[Comparison, ...] = ()
    limit: tuple[tuple[Tally, ...], int | Quantity] | None = None
    quantified: bool = False  # it has variables that the statement it came from binds

    def __or__(self, other: _Piece) -> _Piece:
        return _Piece(
            self.literals + other.literals,
            self.conditions + other.conditions,
            self.limit or other.limit,
            self.quantified or other.quantified,
        )


def compile_requirements(requirements: Iterable[Requirement], theory: Theory) -> None:
    for number, requirement in enumerate(requirements):
        _Compiler(requirement, f"constraint {number + 1}", theory).run()


class _Compiler:
    def __init__(self, requirement: Requirement, title: str, theory: Theory) -> None:
        self._requirement, self._title, self._theory = requirement, title, theory
        self._serial = 0
        self._equivalents: dict[Statement, Literal] = {}

    def run(self) -> None:
        statement, weight = self._requirement.statement, self._requirement.weight
        excuse = _Piece(conditions=_presence(variables_of(statement), statement))
        if weight is not None:
            broken = self._helper(variables_of(statement))
            self._theory.costs[broken.predicate] = weight
            excuse |= _Piece((broken,))
        self._emit(excuse, self._pieces(statement, True))

    def _pieces(self, statement: Statement, positive: bool) -> list[_Piece]:
        """Return disjunctions that all hold exactly where the statement does, or for `positive=False` does not."""
        match statement:
            case Holds(iri, _, variables):
                return [_Piece((Literal(Predicate(iri, len(variables)), variables, positive),))]
            case Negation(body):
                return self._pieces(body, not positive)
            case Connective(">>", (premise, conclusion)):
                return self._pieces(Connective("|", (Negation(premise), conclusion)), positive)
            case Connective("==", (left, right)):
                return [
                    piece
                    for side in (True, False)
                    for piece in self._either(
                        [self._shared(left, side), self._shared(right, side != positive)], statement
                    )
                ]
            case Connective(operator, operands):
                parts = [self._pieces(operand, positive) for operand in operands]
                if (operator == "&") == positive:
                    return [piece for part in parts for piece in part]
                return self._either(parts, statement)
            case Quantified(quantifier, variables, body) if (quantifier == "forall") == positive:
                variables, body = self._freshened(variables, body)
                scope = _Piece(conditions=_presence(variables, body), quantified=True)
                return [scope | piece for piece in self._pieces(body, positive)]
            case Quantified(_, variables, body):
                witnesses = Counted(variables, body if positive else Negation(body))
                return [_Piece(limit=((self._tally(-1, witnesses),), -1))]
            case Comparison(operator, left, right):
                if is_observed(statement):
                    return [
                        _Piece(conditions=(Comparison(OPPOSITE[operator], left, right) if positive else statement,))
                    ]
                operator = operator if positive else OPPOSITE[operator]
                parts = [
                    [_Piece(limit=(tuple(self._tally(*each) for each in counts), bound))]
                    for counts, bound in at_most(operator, left, right)
                ]
                return self._either(parts, statement) if operator == "!=" else [part[0] for part in parts]

    def _either(self, parts: list[list[_Piece]], whole: Statement) -> list[_Piece]:
        """Distribute a disjunction, first naming the parts that would make that large or put two counts in a piece."""
        heavy = [k for k, part in enumerate(parts) if any(piece.limit or piece.quantified for piece in part)]
        for k in heavy[1:]:
            parts[k] = self._named(parts[k], whole)
        for k in sorted(range(len(parts)), key=lambda k: -len(parts[k])):
            if prod(map(len, parts)) > max(MOST_DISTRIBUTED, *map(len, parts)):
                parts[k] = self._named(parts[k], whole)
        return [reduce(_Piece.__or__, choice, _Piece()) for choice in product(*parts)]

    def _named(self, pieces: list[_Piece], whole: Statement) -> list[_Piece]:
        helper = self._helper(variables_of(whole))
        self._emit(_Piece((~helper,)), pieces)
        return [_Piece((helper,))]

    def _shared(self, statement: Statement, positive: bool) -> list[_Piece]:
        """A side of an equivalence is used twice, so one that holds another equivalence is compiled only once."""
        if not any(isinstance(node, Connective) and node.operator == "==" for node in subtrees(statement)):
            return self._pieces(statement, positive)
        if statement not in self._equivalents:
            self._equivalents[statement] = helper = self._helper(variables_of(statement))
            self._emit(_Piece((~helper,)), self._pieces(statement, True))
            self._emit(_Piece((helper,)), self._pieces(statement, False))
        return [_Piece((self._equivalents[statement] if positive else ~self._equivalents[statement],))]

    def _tally(self, weight: int, counted: Counted) -> Tally:
        over, body = self._freshened(counted.variables, counted.body)
        conjuncts = list(_conjuncts(body))
        conditions = tuple(each for each in conjuncts if isinstance(each, Comparison) and is_observed(each))
        decided = Connective("&", tuple(each for each in conjuncts if each not in conditions))
        atoms = [self._pieces(each, True)[0].literals[0] for each in decided.operands if isinstance(each, Holds)]
        if len(atoms) == len(decided.operands) == 1:
            atom = atoms[0]
        else:  # The helper may err only in the direction that makes the count harder to meet.
            atom = self._helper(variables_of(decided) or over)
            self._emit(_Piece((atom if weight > 0 else ~atom,)), self._pieces(decided, weight < 0))
        within = tuple(each for each in atoms if each.predicate in self._theory.closed)
        return Tally(weight, atom, over, _needed(conditions + _presence(over, body)), within)

    def _emit(self, excuse: _Piece, pieces: list[_Piece]) -> None:
        for piece in pieces:
            literals, conditions, limit, _ = excuse | piece
            literals, conditions = tuple(dict.fromkeys(literals)), _needed(conditions)
            if limit and limit[1] == -1 and all(tally.weight < 0 and tally[2:4] == ((), ()) for tally in limit[0]):
                literals, limit = literals + tuple(tally.atom for tally in limit[0]), None
            self._theory.constraints.append(
                Count(*limit, self._requirement, literals, conditions)
                if limit
                else Clause(literals, self._requirement, conditions)
            )

    def _helper(self, variables: tuple[str, ...]) -> Literal:
        self._serial += 1
        variables = variables or (SAMPLE,)
        return Literal(Predicate(f"{self._title}, part {self._serial}", len(variables)), variables)

    def _freshened(self, variables: tuple[str, ...], body: Statement) -> tuple[tuple[str, ...], Statement]:
        self._serial += 1
        fresh = {name: f"{name}'{self._serial}" for name in variables}
        return tuple(fresh.values()), renamed(body, fresh)


def _conjuncts(statement: Statement) -> Iterator[Statement]:
    match statement:
        case Connective("&", operands):
            for operand in operands:
                yield from _conjuncts(operand)
        case Negation(Connective(">>", (premise, conclusion))):
            yield from _conjuncts(Connective("&", (premise, Negation(conclusion))))
        case Negation(Negation(body)):
            yield from _conjuncts(body)
        case _:
            yield statement


def _presence(variables: tuple[str, ...], body: Statement) -> tuple[Comparison, ...]:
    """A variable stands only for rows that have each property read from it. A missing value is not equal to itself."""
    read = (node for name in variables for node in uses(name, body) if isinstance(node, Observed))
    return tuple(Comparison("==", node, node) for node in dict.fromkeys(read))


def _needed(conditions: tuple[Comparison, ...]) -> tuple[Comparison, ...]:
    """Drop repeats, and the tests for presence that another condition already makes."""
    real = [each for each in conditions if each.left != each.right]
    read = {node for condition in real for node in subtrees(condition)}
    return tuple(
        dict.fromkeys(each for each in conditions if each in real or each.operator != "==" or each.left not in read)
    )
