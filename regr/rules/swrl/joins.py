"""Turning the body of a clause into one generator expression.

Plain loops over hash indexes cost next to nothing to start, which a step of an agent needs, and little for each row,
which a million facts need. The source holds only names that are made up here; constants are passed as objects.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from regr.graph.swrl import Variable
from regr.rules.swrl.builtins import guarded
from regr.rules.swrl.clauses import Call, Condition, Pattern, Predicate, Row, Terms, variables
from regr.rules.swrl.relations import Relations, walker

Join: TypeAlias = Callable[[Relations, Iterable[Row]], Iterator[Row]]

NO_SEEDS: list[Row] = [()]


def compile_join(
    body: Sequence[Condition],
    output: Terms,
    relations: Relations,
    seed: Terms = (),
    new_in: Predicate | None = None,
    *,
    is_bold: bool = False,
) -> Join:
    """Return a function that yields `output` for each way in which the body holds.

    Args:
        relations: facts like those it will run on. Their sizes decide the order of the loops.
        seed: the terms that the rows which it is called with must match.
        new_in: leave out what this predicate already has.
        is_bold: call built-ins unguarded, which is faster, and raises where one would just fail.
    """
    writer = _Writer(relations, [seed, output, *(condition.terms for condition in body)], is_bold)
    writer.scan(seed, "seeds")
    remaining = list(body)
    while remaining:
        condition = remaining.pop(min(range(len(remaining)), key=lambda place: writer.cost(remaining[place])))
        if isinstance(condition, Pattern):
            writer.match(condition)
        else:
            writer.call(condition)
    return writer.finish(output, new_in)


def unbound(body: Sequence[Condition], wanted: Iterable[Condition] = ()) -> list[Variable]:
    """Return the variables of the body and of `wanted` that no order of the body gives a value."""
    bound = set(variables(condition for condition in body if isinstance(condition, Pattern)))
    waiting = [condition for condition in body if isinstance(condition, Call)]
    while ready := [call for call in waiting if _runnable(call, bound.__contains__)]:
        bound.update(variables(ready))
        waiting = [call for call in waiting if call not in ready]
    inputs = [call._replace(terms=call.inputs) for call in waiting]
    return [variable for variable in variables([*inputs, *wanted]) if variable not in bound]


def _runnable(call: Call, is_bound: Callable[[Variable], bool]) -> Call | None:
    """Return the call if its inputs have values. Equality works either way round."""
    for turned in [call, call._replace(terms=call.terms[::-1])] if call.name in ("equal", "sameAs") else [call]:
        if all(is_bound(term) for term in turned.inputs if isinstance(term, Variable)):
            return turned
    return None


class _Writer:
    def __init__(self, relations: Relations, mentions: list[Terms], is_bold: bool) -> None:
        self._relations, self._is_bold = relations, is_bold
        self._uses = Counter(term for terms in mentions for term in terms if isinstance(term, Variable))
        self._locals: dict[Variable, str] = {}
        self._constants: dict[str, Any] = {"walker": walker}
        self._setup: list[str] = []
        self._loops: list[str] = []

    def cost(self, condition: Condition) -> float:
        """Estimate how many ways a condition holds for each way so far. Tests come first."""
        if isinstance(condition, Call):
            return 0.5 if _runnable(condition, self._locals.__contains__) else float("inf")
        relation, known = self._relations[condition.predicate], list(map(self._is_known, condition.terms))
        if not any(map(self._is_wanted, condition.terms)):
            return 0
        if not any(known):
            return 1.5 + len(relation.rows)
        return 1 + len(relation.rows) / (1 + len(relation.index(known.index(True))))

    def match(self, pattern: Pattern) -> None:
        relation, terms = f"relations[{self._name(pattern.predicate)}]", pattern.terms
        known, wanted = list(map(self._is_known, terms)), any(map(self._is_wanted, terms))
        if all(known):
            self._loops.append(f"if {self._tuple(terms)} in {self._fetch(f'{relation}.rows')}")
        elif any(known):
            place = known.index(True)
            key, index = self._name(terms[place]), self._fetch(f"{relation}.index({place})")
            self._loops.append(f"if {key} in {index}")
            if wanted:
                self._loops.append(f"for {self._bind(terms[1 - place])} in {index}[{key}]")
        elif wanted:
            self.scan(terms, self._fetch(f"list({relation}.rows)"))  # a copy, since rows are added meanwhile
        else:
            self._loops.append(f"if {self._fetch(f'{relation}.rows')}")

    def scan(self, terms: Terms, rows: str) -> None:
        targets: list[str] = []
        tests = []
        for term in terms:
            if self._is_known(term):
                targets.append(f"t{len(self._loops)}_{len(targets)}")
                tests.append(f"if {targets[-1]} == {self._name(term)}")
            else:
                targets.append(self._bind(term))
        self._loops += [f"for ({''.join(f'{target}, ' for target in targets)}) in {rows}", *tests]

    def call(self, call: Call) -> None:
        call = _runnable(call, self._locals.__contains__) or call
        inputs = self._tuple(call.inputs)
        if call.path:
            walk, ends = self._fetch(f"walker(relations, {self._name(call.path)})"), f"t{len(self._loops)}"
            self._loops.append(f"for {ends} in [{walk}{inputs}] if {ends} is not None")
            inputs = ends
        function = self._name(call.function if self._is_bold else guarded(call))
        outcome = f"{function}({inputs})" if call.packed else f"{function}{inputs}"
        results = f"[{outcome}]" if self._is_bold and call.kind == "value" else outcome
        if call.kind == "test":
            self._loops.append(f"if {outcome}")
        elif self._is_known(call.terms[0]):
            self._loops.append(f"if {self._name(call.terms[0])} in {results}")
        else:
            result = self._bind(call.terms[0])
            self._loops.append(f"for {result} in {results} if {result} == {result}")  # NaN is no value

    def finish(self, output: Terms, new_in: Predicate | None) -> Join:
        row = self._tuple(output)
        if new_in:
            self._loops.append(f"if {row} not in {self._fetch(f'relations[{self._name(new_in)}].rows')}")
        lines = ["def join(relations, seeds):", *self._setup, f"return ({row} {' '.join(self._loops)})"]
        exec("\n    ".join(lines), self._constants)
        join: Join = self._constants["join"]
        return join

    def _is_known(self, term: Any) -> bool:
        return not isinstance(term, Variable) or term in self._locals

    def _is_wanted(self, term: Any) -> bool:
        """Whether it needs a loop. For a variable that stands nowhere else, it is enough that some value exists."""
        return not self._is_known(term) and self._uses[term] > 1

    def _bind(self, variable: Variable) -> str:
        return self._locals.setdefault(variable, f"v{len(self._locals)}")

    def _name(self, term: Any) -> str:
        if isinstance(term, Variable):
            return self._locals[term]
        name = f"c{len(self._constants)}"
        self._constants[name] = term
        return name

    def _tuple(self, terms: Terms) -> str:
        return f"({''.join(f'{self._name(term)}, ' for term in terms)})"

    def _fetch(self, expression: str) -> str:
        """Evaluate something once, before the loops."""
        self._setup.append(f"s{len(self._setup)} = {expression}")
        return f"s{len(self._setup) - 1}"
