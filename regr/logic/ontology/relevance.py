"""The part of an ontology that bears on some of its names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.logic.ontology.inclusions import disjoint_members, inclusions

INDIVIDUALS = "{}"  # stands for all of them: what is said of one may bear on any other


def module(axioms: Sequence[Axiom], about: Iterable[str]) -> list[Axiom]:
    """Return the axioms that can matter when only the IRIs in `about` are ever asserted or asked for.

    Every other axiom holds once the names that those leave out are read as empty. This is the bottom-locality
    module of Cuenca Grau et al. (2008), except that the individuals, too, stay out until something needs one.
    """
    mentions: dict[str, list[int]] = defaultdict(list)
    symbols = []
    possible = {*about, ex.THING.iri, *ex.TOP_ROLES}
    for place, axiom in enumerate(axioms):
        entities = axiom.entities()
        symbols.append({INDIVIDUALS if isinstance(entity, ex.Individual) else entity.iri for entity in entities})
        if any(isinstance(entity, ex.Individual) and entity.iri in possible for entity in entities):
            possible.add(INDIVIDUALS)
        for symbol in symbols[-1]:
            mentions[symbol].append(place)

    locality, kept = _Locality(possible), set()
    waiting = set(range(len(axioms)))
    while waiting:
        fresh: set[str] = set()
        for place in waiting:
            if locality.matters(axioms[place]):
                kept.add(place)
                if not _only_excludes(axioms[place]):
                    fresh |= symbols[place] - possible
        possible |= fresh
        waiting = {place for symbol in fresh for place in mentions[symbol]} - kept
    return [axioms[place] for place in sorted(kept)]


def _only_excludes(axiom: Axiom) -> bool:
    """Being excluded gives a name no reason to be true."""
    return isinstance(axiom, ax.DisjointClasses | ax.DisjointProperties) and all(
        isinstance(member, ex.Entity) for member in axiom.members
    )


class _Locality:
    def __init__(self, possible: set[str]) -> None:
        self._possible = possible

    def matters(self, axiom: Axiom) -> bool:
        match axiom:
            case ax.SubClassOf(ex.Named(child)) | ax.SubPropertyOf(ex.Role(child) | ex.DataRole(child)):
                return child in self._possible
            case ax.PropertyChain(chain):
                return not any(map(self._is_empty, chain))
            case ax.EquivalentProperties(members) | ax.InverseProperties(members):
                return not all(map(self._is_empty, members))
            case ax.DisjointProperties(members):
                return sum(not self._is_empty(member) for member in members) > 1
            case ax.Characteristic("Symmetric" | "Asymmetric" | "Transitive", role):
                return not self._is_empty(role)
            case ax.HasKey(owner, members):
                return not any(map(self._is_empty, (owner, *members)))
            case ax.Declaration(entity):
                return isinstance(entity, ex.Individual) and INDIVIDUALS in self._possible
            case swrl.Rule(body):
                tests = (atom.parts[0] for atom in body if isinstance(atom, swrl.ClassAtom | swrl.PropertyAtom))
                return not any(map(self._is_empty, tests))
            case ax.DatatypeDefinition(datatype):
                return datatype.iri in self._possible
        return sum(not self._is_empty(member) for member in disjoint_members(axiom)) > 1 or any(
            not self._is_empty(child) and not self._is_everything(parent) for child, parent in inclusions(axiom)
        )

    def _is_empty(self, term: ex.Term) -> bool:
        match term:
            case ex.Named(iri) | ex.Role(iri) | ex.DataRole(iri):
                return iri not in self._possible or term == ex.NOTHING
            case ex.Individual():
                return INDIVIDUALS not in self._possible
            case ex.And(parts):
                return any(map(self._is_empty, parts))
            case ex.Or(members) | ex.OneOf(members):
                return all(map(self._is_empty, members))
            case ex.Not(operand):
                return self._is_everything(operand)
            case ex.Some() | ex.HasValue() | ex.HasSelf():
                return any(map(self._is_empty, term.parts))
            case ex.AtLeast(count, role, filler) | ex.Exactly(count, role, filler):
                return count > 0 and (self._is_empty(role) or self._is_empty(filler))
        return False

    def _is_everything(self, term: ex.Term) -> bool:
        match term:
            case ex.And(members):
                return all(map(self._is_everything, members))
            case ex.Or(members):
                return any(map(self._is_everything, members))
            case ex.Not(operand):
                return self._is_empty(operand)
            case ex.Only(role, filler):
                return self._is_empty(role) or self._is_everything(filler)
            case ex.AtMost(_, role, filler) | ex.Exactly(0, role, filler):
                return self._is_empty(role) or self._is_empty(filler)
            case ex.AtLeast(0):
                return True
        return term in (ex.THING, ex.ANY_VALUE)
