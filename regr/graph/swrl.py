"""SWRL rules."""

from typing import TypeAlias

from regr.graph.expressions import AnyRole, Expression, Individual, Term, Value, term

SWRL = "http://www.w3.org/2003/11/swrl#"


@term
class Variable(Term):
    iri: str


Argument: TypeAlias = Variable | Individual | Value


@term
class ClassAtom(Term):
    """The argument is in a class or a data range."""

    expression: Expression
    argument: Argument


@term
class PropertyAtom(Term):
    role: AnyRole
    subject: Argument
    object: Argument


@term
class SameAtom(Term):
    first: Argument
    second: Argument


@term
class DifferentAtom(Term):
    first: Argument
    second: Argument


@term
class BuiltInAtom(Term):
    iri: str
    arguments: tuple[Argument, ...]


Atom: TypeAlias = ClassAtom | PropertyAtom | SameAtom | DifferentAtom | BuiltInAtom


@term
class Rule(Term):
    """Wherever all of `body` holds, all of `head` does. An empty head says that the body never holds."""

    body: tuple[Atom, ...]
    head: tuple[Atom, ...]
