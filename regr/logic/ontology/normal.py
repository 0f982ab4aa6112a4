"""The normal form of class axioms: every subexpression is an atom, and every statement is one of six kinds.

An atom is a number. The reasoning is done on this form, and the rows' constraints are written from it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from regr.graph.axioms import Axiom, Entailed, SubClassOf
from regr.graph.expressions import ANY_VALUE, THING, And, Expression, Individual, Named, OneOf, Or, is_data
from regr.logic.ontology.inclusions import joined
from regr.logic.ontology.roles import Roles

TOP, DATA_TOP = 0, 1  # true of every individual, and of every data value


class Implication(NamedTuple):
    """Whatever is all of `body` is one of `head`."""

    body: tuple[int, ...]
    head: tuple[int, ...]
    source: Axiom


class Exclusion(NamedTuple):
    """Nothing is two of these."""

    members: tuple[int, ...]
    source: Axiom


class Universal(NamedTuple):
    """Whatever `role` leads to from a `guard` is a `target`."""

    guard: int
    role: int
    target: int
    source: Axiom


class Demand(NamedTuple):
    """From an `atom`, `role` leads to `count` or more fillers. These are its witnesses, and need not be rows."""

    atom: int
    count: int  # type: ignore[assignment]
    role: int
    filler: int
    source: Axiom


class Limit(NamedTuple):
    """From a `guard` that is none of `unless`, `role` leads to at most `count` fillers."""

    guard: int
    unless: tuple[int, ...]
    count: int  # type: ignore[assignment]
    role: int
    filler: int
    source: Axiom


class Loop(NamedTuple):
    """An `atom` leads to itself by `role` if `required`. Otherwise it is the other way: whatever does is an `atom`."""

    atom: int
    role: int
    required: bool
    source: Axiom


@dataclass
class NormalForm:
    """The statements, and the expression that each atom stands for.

    Attributes:
        supports: for a demand's atom, the bodies of the stated implications that call for it.
    """

    roles: Roles
    terms: list[Expression] = field(default_factory=lambda: [THING, ANY_VALUE])
    atoms: dict[Expression, int] = field(default_factory=lambda: {THING: TOP, ANY_VALUE: DATA_TOP})
    data_atoms: set[int] = field(default_factory=lambda: {DATA_TOP})
    implications: list[Implication] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    universals: list[Universal] = field(default_factory=list)
    demands: dict[int, Demand] = field(default_factory=dict)
    limits: list[Limit] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    supports: dict[int, list[tuple[int, ...]]] = field(default_factory=dict)

    def atom(self, expression: Expression) -> int:
        atom = self.atoms.setdefault(expression, len(self.terms))
        if atom == len(self.terms):
            self.terms.append(expression)
            if not isinstance(expression, Named) and is_data(expression):
                self.data_atoms.add(atom)
        return atom

    def individuals(self) -> dict[int, Individual]:
        """Return the individual that each atom of being one stands for."""
        singles = ((atom, term.members[0]) for atom, term in enumerate(self.terms) if isinstance(term, OneOf))
        return {atom: member for atom, member in singles if isinstance(member, Individual)}

    def is_only_asserted(self, demand: int) -> bool:
        """Whether a demand is made of named individuals alone."""
        return all(body and isinstance(self.terms[body[0]], OneOf) for body in self.supports[demand])

    def entailed(self, body: Iterable[int], head: Iterable[int]) -> Implication:
        """Return an implication that follows from the axioms, with itself as its source."""
        body, head = tuple(body), tuple(head)
        child, parent = (joined(kind, [self.terms[atom] for atom in side]) for kind, side in ((And, body), (Or, head)))
        return Implication(body, head, Entailed(SubClassOf(child, parent)))
