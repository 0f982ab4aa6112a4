"""The one form that rules, axioms and goals take inside the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from regr.graph.axioms import Axiom, Domain, Range
from regr.graph.expressions import THING
from regr.graph.swrl import Variable

Row: TypeAlias = tuple[Any, ...]  # the arguments of one fact
Terms: TypeAlias = tuple[Any, ...]  # variables and constants
Kind: TypeAlias = Literal["test", "value", "values"]


@dataclass(eq=False)
class Predicate:
    """A class or a property. One without an IRI is the engine's own, such as a class expression.

    Attributes:
        links: for a transitive property, its facts that transitivity did not give. Extending paths by those alone
            costs a step for each link and target, not for each triple.
        closure: for those links, the property.
    """

    name: str
    arity: int
    iri: str = ""
    is_data: bool = False
    links: Predicate | None = field(default=None, repr=False)
    closure: Predicate | None = field(default=None, repr=False)

    def __deepcopy__(self, memo: object) -> Predicate:
        return self  # compiled joins know it by identity


class Pattern(NamedTuple):
    predicate: Predicate
    terms: Terms


class Hop(NamedTuple):
    predicate: Predicate
    inverse: bool


class Call(NamedTuple):
    """A built-in.

    Attributes:
        kind: what `function` returns: whether the call holds, the value of the first term, or a list of such values.
        packed: whether `function` takes its inputs as one sequence.
        path: for an aggregate, the way from its input to the values that `function` takes.
    """

    name: str
    function: Callable[..., Any]
    terms: Terms
    kind: Kind = "test"
    packed: bool = False
    path: tuple[Hop, ...] = ()

    @property
    def inputs(self) -> Terms:
        return self.terms if self.kind == "test" else self.terms[1:]


Condition: TypeAlias = Pattern | Call


@dataclass(eq=False)
class Clause:
    """Wherever all of `body` holds, `head` does. `is_closure` marks the clause that makes a property transitive."""

    body: tuple[Condition, ...]
    head: Pattern
    source: Axiom
    is_closure: bool = False

    @cached_property
    def reads(self) -> list[Predicate]:
        return predicates(self.body)

    @cached_property
    def aggregated(self) -> list[Predicate]:
        return predicates(condition for condition in self.body if isinstance(condition, Call))

    @cached_property
    def invents(self) -> bool:
        """Whether it can conclude a value that no fact has. Only such clauses can go on for ever."""
        matched = variables(condition for condition in self.body if isinstance(condition, Pattern))
        return not set(variables([self.head])) <= set(matched)

    @property
    def only_types(self) -> bool:
        """Whether it just puts what a fact is about in a class. That ties most of an ontology into one cycle."""
        return isinstance(self.source, Domain | Range) or self.head.predicate.iri == THING.iri


def variables(conditions: Iterable[Condition]) -> list[Variable]:
    return list(dict.fromkeys(term for each in conditions for term in each.terms if isinstance(term, Variable)))


def predicates(conditions: Iterable[Condition]) -> list[Predicate]:
    parts = (part for each in conditions for part in ([each] if isinstance(each, Pattern) else each.path))
    return list(dict.fromkeys(part.predicate.closure or part.predicate for part in parts))
