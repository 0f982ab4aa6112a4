"""Why a fact holds. Nothing is recorded while chaining but when each fact came; the rest is found on demand."""

from __future__ import annotations

from functools import cached_property
from typing import Any, TypeAlias

from regr.graph.axioms import Axiom
from regr.graph.swrl import Variable
from regr.rules.swrl.clauses import Call, Clause, Condition, Pattern, Predicate, Row, variables
from regr.rules.swrl.joins import Join, compile_join
from regr.rules.swrl.relations import GIVEN, Relations
from regr.rules.swrl.schedule import Schedule
from regr.rules.swrl.values import show

Fact: TypeAlias = tuple[Any, ...]  # the name of a class or a property, then its arguments

_DEEPEST_INDENT = 40


class Evidence:
    """The outcome of one run, and the means to retrace it."""

    def __init__(self, schedule: Schedule, relations: Relations) -> None:
        self.relations = relations
        self._schedule = schedule
        self._joins: dict[Clause, Join] = {}

    def firing(self, predicate: Predicate, row: Row) -> tuple[Clause, list[Condition]] | None:
        """Return a clause that gives a fact from earlier ones, and its body with the values filled in."""
        when = self.relations[predicate].rows[row]
        for clause in self._schedule.concluding[predicate] if when != GIVEN else ():
            used = variables(clause.body)
            if clause not in self._joins:
                self._joins[clause] = compile_join(clause.body, tuple(used), self.relations, clause.head.terms)
            for values in self._joins[clause](self.relations, [row]):
                body = [_filled(each, dict(zip(used, values, strict=True))) for each in clause.body]
                patterns = (each for each in body if isinstance(each, Pattern))
                if all(self.relations[each.predicate].rows[each.terms] < when for each in patterns):
                    return clause, body
        return None

    def facts_under(self, call: Call) -> list[Pattern]:
        """Return the facts that an aggregate went through."""
        found: list[Pattern] = []
        nodes = list(call.inputs[:1])
        for predicate, inverse in call.path:
            links = [(node, end) for node in nodes for end in self.relations[predicate].index(inverse).get(node, ())]
            found += (Pattern(predicate, link[::-1] if inverse else link) for link in links)
            nodes = list(dict.fromkeys(end for _, end in links))
        return found


class Derivation:
    """A fact, with the rule that gave it and the derivations of what that rule read. `str` gives the whole tree."""

    def __init__(self, evidence: Evidence, predicate: Predicate, row: Row) -> None:
        self._evidence, self._predicate, self._row = evidence, predicate.closure or predicate, row
        self.fact: Fact = (predicate.name, *row)

    @property
    def rule(self) -> Axiom | None:
        """The SWRL rule or the axiom, or None if the fact was given."""
        return self._firing[0].source if self._firing else None

    @cached_property
    def premises(self) -> list[Derivation]:
        read = ([each] if isinstance(each, Pattern) else self._evidence.facts_under(each) for each in self._body)
        return [Derivation(self._evidence, *fact) for fact in dict.fromkeys(fact for part in read for fact in part)]

    @property
    def built_ins(self) -> list[str]:
        """The rule's built-ins, with their values."""
        return [_show_call(each) for each in self._body if isinstance(each, Call)]

    @cached_property
    def _firing(self) -> tuple[Clause, list[Condition]] | None:
        return self._evidence.firing(self._predicate, self._row)

    @property
    def _body(self) -> list[Condition]:
        return self._firing[1] if self._firing else []

    def __str__(self) -> str:
        lines, shown = [], set()
        stack: list[tuple[Derivation | str, int]] = [(self, 0)]
        while stack:
            step, depth = stack.pop()
            if isinstance(step, str):
                line = step
            elif step.rule is None or step.fact in shown:
                line = f"{show_fact(step._predicate, step._row)}, {'as above' if step.rule else 'given'}"
            else:
                line = f"{show_fact(step._predicate, step._row)}, by {step.rule}"
                shown.add(step.fact)
                parts: list[Derivation | str] = [*step.premises, *step.built_ins]
                stack += ((part, depth + 1) for part in reversed(parts))
            lines.append("  " * min(depth, _DEEPEST_INDENT) + line)
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Derivation of {show_fact(self._predicate, self._row)}>"


def show_fact(predicate: Predicate, row: Row) -> str:
    return f"{predicate.name}({', '.join(map(show, row, (False, predicate.is_data)))})"


def _filled(condition: Condition, values: dict[Variable, Any]) -> Condition:
    return condition._replace(terms=tuple(values.get(term, term) for term in condition.terms))


def _show_call(call: Call) -> str:
    is_data = not call.path and call.name not in ("sameAs", "differentFrom")
    path = (f"{'inverse ' * inverse}{predicate.name}" for predicate, inverse in call.path)
    return f"{call.name}({', '.join([*(show(term, is_data) for term in call.terms), *path])})"
