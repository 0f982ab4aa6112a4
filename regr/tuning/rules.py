"""A rule that the gold mostly follows, and the same as an OWL axiom or a SWRL rule."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

from regr.graph import axioms as ax
from regr.graph import swrl
from regr.graph.expressions import DataRole, Named, Role
from regr.logic.form import Predicate

RuleKind: TypeAlias = Literal["subclass", "disjoint", "domain", "subproperty", "chain", "functional"]

FORBIDDING: tuple[RuleKind, ...] = ("disjoint", "functional")
_X, _Y, _Z = (swrl.Variable(f"urn:swrl:var#{name}") for name in "xyz")


@dataclass(frozen=True)
class MinedRule:
    """A soft constraint that was mined from the gold. It prints as its axiom, with its support and its weights.

    A range is the domain of an inverse, and an inverse or a symmetric property is a subproperty of an inverse.

    Args:
        kind: "subclass", "disjoint", "domain", "subproperty", "chain" or "functional".
        body: one class or relation, or two for a chain, each as its IRI and whether it is read backwards.
        head: the IRI of what the body implies, or of what it excludes.
        support: in how many cases the gold follows the rule.
        cases: in how many the rule applies to the gold.
        weight: the log-odds that the head gains where the body is certain. It is 0 for a rule that forbids.
        penalty: the log-odds that a part of the body loses where it would certainly break the rule.
        new_weight: the same as `weight`, for a head that the model did not propose.
        text: the axiom, in the ontology's words.
    """

    kind: RuleKind
    body: tuple[tuple[str, bool], ...]
    head: str
    support: int
    cases: int
    weight: float = 0.0
    penalty: float = 0.0
    new_weight: float = 0.0
    text: str = ""

    @property
    def confidence(self) -> float:
        """The share of its cases in which the gold follows it, counting two more against it."""
        return self.support / (self.cases + 2)

    @property
    def predicates(self) -> list[Predicate]:
        """Those of the body, and then that of the head."""
        is_about_classes = self.kind in ("subclass", "disjoint")
        body = [Predicate(iri, 1 if is_about_classes else 2) for iri, _ in self.body]
        return [*body, Predicate(self.head, 1 if is_about_classes or self.kind == "domain" else 2)]

    def axiom(self) -> ax.Axiom:
        """Return the rule as a hard OWL axiom."""
        role = Role(*self.body[0])
        forwards = Role(role.iri)
        match self.kind:
            case "subclass":
                return ax.SubClassOf(Named(role.iri), Named(self.head))
            case "disjoint":
                return ax.DisjointClasses((Named(role.iri), Named(self.head)))
            case "domain":
                return (ax.Range if role.inverse else ax.Domain)(forwards, Named(self.head))
            case "functional":
                return ax.Characteristic("InverseFunctional" if role.inverse else "Functional", forwards)
            case "subproperty" if role.inverse and role.iri == self.head:
                return ax.Characteristic("Symmetric", forwards)
            case "subproperty":
                return ax.SubPropertyOf(role, Role(self.head))
        if set(self.body) == {(self.head, False)}:
            return ax.Characteristic("Transitive", forwards)
        return ax.PropertyChain(tuple(Role(*step) for step in self.body), Role(self.head))

    def data_axiom(self, data_properties: Collection[str]) -> ax.Axiom | None:
        """Return a rule that mentions some of these data properties as an axiom, or None if OWL cannot say it.

        A data property has no inverse, is in no chain, and lies only under another data property.

        Args:
            data_properties: their IRIs.
        """
        iri, is_backwards = self.body[0]
        if iri not in data_properties or is_backwards:
            return None
        match self.kind:
            case "functional":
                return ax.Characteristic("Functional", DataRole(iri))
            case "domain":
                return ax.Domain(DataRole(iri), Named(self.head))
            case "subproperty" if self.head in data_properties:
                return ax.SubPropertyOf(DataRole(iri), DataRole(self.head))
        return None

    def swrl_rule(self) -> swrl.SwrlRule:
        """Return the rule in SWRL. One that forbids has an empty head."""
        first = self.body[0]
        match self.kind:
            case "subclass":
                return swrl.SwrlRule((_member(first[0]),), (_member(self.head),))
            case "disjoint":
                return swrl.SwrlRule((_member(first[0]), _member(self.head)), ())
            case "domain":
                return swrl.SwrlRule((_link(first, _X, _Y),), (_member(self.head),))
            case "functional":
                return swrl.SwrlRule((_link(first, _X, _Y), _link(first, _X, _Z)), (swrl.SameAtom(_Y, _Z),))
            case "subproperty":
                return swrl.SwrlRule((_link(first, _X, _Y),), (_link((self.head, False), _X, _Y),))
        path = (_link(first, _X, _Y), _link(self.body[1], _Y, _Z), swrl.DifferentAtom(_X, _Z))
        return swrl.SwrlRule(path, (_link((self.head, False), _X, _Z),))

    def __str__(self) -> str:
        weights = {"weight": self.weight, "penalty": self.penalty}
        parts = [
            f"{self.support:,} of {self.cases:,}",
            *(f"{name} {value:.2f}" for name, value in weights.items() if value),
        ]
        return f"mined: {self.text} ({', '.join(parts)})"


def _member(iri: str) -> swrl.ClassAtom:
    return swrl.ClassAtom(Named(iri), _X)


def _link(step: tuple[str, bool], start: swrl.Variable, end: swrl.Variable) -> swrl.PropertyAtom:
    iri, is_backwards = step
    return swrl.PropertyAtom(Role(iri), end, start) if is_backwards else swrl.PropertyAtom(Role(iri), start, end)
