"""SWRL rules and keys. Both bind named individuals only, so they apply to the rows and to no witness."""

from collections.abc import Iterator
from typing import NamedTuple

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.logic.ontology.normalise import Normaliser


class Fact(NamedTuple):
    """An atom of the normal form or an object property, said of variables."""

    predicate: int | ex.Role
    variables: tuple[str, ...]


class RowRule(NamedTuple):
    """Where all of `body` holds and each pair of `apart` is two rows, one of `head` holds."""

    body: list[Fact]
    apart: list[tuple[str, ...]]
    head: list[Fact]
    source: Axiom


def is_about_data(atom: swrl.Atom) -> bool:
    return isinstance(atom, swrl.BuiltInAtom) or any(map(ex.is_data, atom.parts))


def why_unusable(axiom: swrl.Rule | ax.HasKey) -> str:
    """Return why no part of a rule can be enforced, or nothing."""
    rule = _as_rule(axiom)
    head = [atom for atom in rule.head if not is_about_data(atom)]
    if any(map(is_about_data, rule.body)):
        return "it tests data values, which the decoder does not see"
    if rule.head and not head:
        return "it concludes only data values, which the decoder does not predict"
    unbound = {term for term in _arguments(head) if isinstance(term, swrl.Variable)} - set(_arguments(rule.body))
    if unbound:
        return f"its head has the variable {min(map(str, unbound))}, which its body does not bind"
    return "" if rule.body or head else "it is empty"


def row_rules(axiom: swrl.Rule | ax.HasKey, normaliser: Normaliser) -> Iterator[RowRule]:
    """Yield a rule for each atom of the head."""
    if why_unusable(axiom):
        return
    rule = _as_rule(axiom)
    for head in [[atom] for atom in rule.head if not is_about_data(atom)] or [[]]:
        # To conclude that two are the same is to forbid that they differ, and the other way round.
        same = [atom for atom in rule.body if isinstance(atom, swrl.SameAtom)]
        differ = [atom for atom in rule.body if isinstance(atom, swrl.DifferentAtom)]
        names = {term: f"v{place}" for place, term in enumerate(dict.fromkeys(_arguments([*rule.body, *head])))}
        for atom in [*same, *(atom for atom in head if isinstance(atom, swrl.DifferentAtom))]:
            kept, merged = (names[term] for term in atom.parts)
            names = {term: kept if name == merged else name for term, name in names.items()}
        unlike = [*differ, *(atom for atom in head if isinstance(atom, swrl.SameAtom))]
        apart = [tuple(names[term] for term in atom.parts) for atom in unlike]
        named = [swrl.ClassAtom(ex.OneOf((term,)), term) for term in names if isinstance(term, ex.Individual)]
        sides: tuple[list[Fact], list[Fact]] = ([], [])
        for required, atoms in ((False, [*named, *rule.body]), (True, head)):
            for fact in atoms:
                match fact:
                    case swrl.ClassAtom(expression, argument):
                        predicate = normaliser.atom_for(expression, axiom, required=required)
                        sides[required].append(Fact(predicate, (names[argument],)))
                    case swrl.PropertyAtom(ex.Role() as role, subject, target):
                        sides[required].append(Fact(role, (names[subject], names[target])))
        if all(first != second for first, second in apart):
            yield RowRule(sides[False], apart, sides[True], axiom)


def _as_rule(axiom: swrl.Rule | ax.HasKey) -> swrl.Rule:
    if isinstance(axiom, swrl.Rule):
        return axiom
    pair = swrl.Variable("x"), swrl.Variable("y")
    body: list[swrl.Atom] = [swrl.ClassAtom(axiom.owner, holder) for holder in pair]
    for place, role in enumerate(axiom.members):
        body += [swrl.PropertyAtom(role, holder, swrl.Variable(f"key{place}")) for holder in pair]
    return swrl.Rule(tuple(body), (swrl.SameAtom(*pair),))


def _arguments(atoms: list[swrl.Atom] | tuple[swrl.Atom, ...]) -> list[swrl.Argument]:
    return [part for atom in atoms for part in atom.parts if isinstance(part, swrl.Argument)]
