"""Graph patterns: triples with variables, filters and optional groups."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pyoxigraph import NamedNode, QuerySolutions, Store

from regr.experts.services.terms import Term, Triple, Values, to_oxigraph

_REMEMBERED = 10_000
_ARGUMENT = NamedNode("urn:regr:argument")


def variables_in(*triples: Triple) -> set[Term]:
    return {term for triple in triples for term in triple if term[0] == "?"}


def grounded(triple: Triple, values: Mapping[Term, Term]) -> Triple:
    subject, verb, target = triple
    return values.get(subject, subject), verb, values.get(target, target)


@dataclass(frozen=True)
class Filter:
    """A SPARQL expression, which pyoxigraph evaluates on values that it is handed as bindings."""

    tokens: tuple[str, ...]
    given: tuple[tuple[Term, Term], ...] = ()
    _verdicts: dict[tuple[Term | None, ...], bool] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def variables(self) -> tuple[Term, ...]:
        return tuple(sorted({token for token in self.tokens if token[0] == "?"} - dict(self.given).keys()))

    @cached_property
    def choices(self) -> tuple[Term, ...]:
        """The IRIs of a filter that only lists what one variable may be, which can then be looked up."""
        shape = "".join("i" if token[0] == "<" and token[-1] == ">" else token[0] for token in self.tokens)
        if len(self.variables) == 1 and not self.given and re.fullmatch(r"\(\?=i(\|\?=i)*\)|\(\?I\(i(,i)*\)\)", shape):
            return tuple(dict.fromkeys(token for token in self.tokens if token[0] == "<"))
        return ()

    def holds(self, values: Values) -> bool:
        if self.choices:
            return values.get(self.variables[0]) in self.choices
        key = tuple(map(values.get, self.variables))
        if (verdict := self._verdicts.get(key)) is None:
            known = {name: values[name] for name in self.variables if name in values} | dict(self.given)
            terms = list(map(to_oxigraph, known.values()))
            # Not by substitutions=, since the optimiser does not see those and takes BOUND(?x) to be false.
            binds = " ".join(f"BIND ({_ARGUMENT}({place}) AS {name})" for place, name in enumerate(known))
            functions = {_ARGUMENT: lambda place: terms[int(place.value)]}
            solutions = self._store.query(f"SELECT * {{ {binds} {self} }}", custom_functions=functions)
            assert isinstance(solutions, QuerySolutions)
            verdict = bool(list(solutions))
            if len(self._verdicts) < _REMEMBERED:
                self._verdicts[key] = verdict
        return verdict

    @cached_property
    def _store(self) -> Store:
        return Store()

    def __str__(self) -> str:
        # pyoxigraph takes no space between some functions and their bracket.
        return "FILTER " + "".join(token if token == "(" else f" {token}" for token in self.tokens).lstrip()


@dataclass(frozen=True)
class Pattern:
    """A group of a SPARQL WHERE clause."""

    triples: tuple[Triple, ...]
    filters: tuple[Filter, ...] = ()
    optionals: tuple[Pattern, ...] = ()
    prefixes: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def groups(self) -> Iterator[Pattern]:
        yield self
        for optional in self.optionals:
            yield from optional.groups()

    @cached_property
    def all_triples(self) -> tuple[Triple, ...]:
        return tuple(dict.fromkeys(triple for group in self.groups() for triple in group.triples))

    @cached_property
    def required(self) -> set[Term]:
        return variables_in(*self.triples)

    @cached_property
    def variables(self) -> set[Term]:
        return variables_in(*self.all_triples)

    @cached_property
    def mentioned(self) -> set[Term]:
        """The variables of the triples and of the filters."""
        return self.variables | {name for group in self.groups() for test in group.filters for name in test.variables}

    @cached_property
    def choices(self) -> dict[Term, tuple[Term, ...]]:
        return {test.variables[0]: test.choices for test in self.filters if test.choices}

    def targets(self, triple: Triple) -> Sequence[Term | None]:
        """Return what the object of a triple can be, where None is anything."""
        return self.choices.get(triple[2], (None,)) if triple[2][0] == "?" else (triple[2],)

    def admits(self, variable: Term, value: Term) -> bool:
        """Whether the filters on this variable alone let it have this value."""
        return all(test.holds({variable: value}) for test in self.filters if test.variables == (variable,))

    def without(self, triples: set[Triple], variables: set[Term]) -> Pattern:
        """Return the pattern less these triples, and less the triples and filters with any of these variables."""
        return Pattern(
            tuple(triple for triple in self.triples if triple not in triples and variables.isdisjoint(triple)),
            tuple(test for test in self.filters if variables.isdisjoint(test.variables)),
            tuple(rest for group in self.optionals if (rest := group.without(triples, variables)).all_triples),
            self.prefixes,
        )

    def bound(self, values: Values) -> Pattern:
        """Return the pattern with these values for their variables. They stay terms, and are never parsed."""
        return Pattern(
            tuple(grounded(triple, values) for triple in self.triples),
            tuple(Filter(f.tokens, tuple((v, values[v]) for v in f.variables if v in values)) for f in self.filters),
            tuple(group.bound(values) for group in self.optionals),
            self.prefixes,
        )

    def show(self, part: Triple | Filter) -> str:
        """Return a triple or a filter for a message, with the pattern's prefixes."""
        words = ["FILTER", *part.tokens] if isinstance(part, Filter) else part
        return " ".join(map(self.short, words)).replace(" rdf:type ", " a ").replace("( ", "(").replace(" )", ")")

    def short(self, term: Term) -> str:
        known = [(len(space), prefix) for prefix, space in self.prefixes.items() if term.startswith(f"<{space}")]
        return f"{max(known)[1]}:{term[max(known)[0] + 1 : -1]}" if known else term

    def __str__(self) -> str:
        """SPARQL without prefixes, the same however the triples and filters were ordered."""
        lines = sorted(f"{' '.join(triple)} ." for triple in self.triples) + sorted(map(str, self.filters))
        return "{\n" + "\n".join([*lines, *(f"OPTIONAL {group}" for group in self.optionals)]) + "\n}"
