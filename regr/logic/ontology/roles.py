"""The hierarchy of properties. A property is an even number, and its inverse is the next one."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from regr.graph import axioms as ax
from regr.graph.axioms import Axiom
from regr.graph.expressions import BOTTOM_ROLES, AnyRole, DataRole, Role


def role_inclusions(axiom: Axiom) -> list[tuple[AnyRole, AnyRole]]:
    """Return the (child, parent) pairs that an axiom about properties states."""
    match axiom:
        case ax.SubPropertyOf(child, parent):
            return [(child, parent)]
        case ax.PropertyChain((only,), parent):
            return [(only, parent)]
        case ax.EquivalentProperties((first, *others)):
            return [pair for other in others for pair in ((first, other), (other, first))]
        case ax.InverseProperties((first, second)):
            return [(first, ~second), (second, ~first)]
        case ax.Characteristic("Symmetric", Role() as role):
            return [(role, ~role)]
    return []


def role_chain(axiom: Axiom) -> ax.PropertyChain | None:
    match axiom:
        case ax.PropertyChain((_, _, *_)):
            return axiom
        case ax.Characteristic("Transitive", Role() as role):
            return ax.PropertyChain((role, role), role)
    return None


def disjoint_roles(axiom: Axiom) -> tuple[AnyRole, ...]:
    match axiom:
        case ax.DisjointProperties(members):
            return members
        case ax.Characteristic("Asymmetric", Role() as role):
            return role, ~role
    return ()


class Roles:
    def __init__(self, axioms: Iterable[Axiom]) -> None:
        self.chains: dict[int, list[tuple[int, ...]]] = defaultdict(list)  # by the property that they imply
        self._numbers: dict[tuple[str, bool], int] = {}
        self._names: list[tuple[str, bool]] = []
        self._parents: dict[int, list[int]] = defaultdict(list)
        self._above: dict[int, frozenset[int]] = {}
        self._turning: dict[int, bool] = {}
        self._disjoint: list[list[int]] = []
        for axiom in axioms:
            for pair in role_inclusions(axiom):
                child, parent = map(self.number, pair)
                self._parents[child].append(parent)
                self._parents[child ^ 1].append(parent ^ 1)
            if chain := role_chain(axiom):
                steps, parent = tuple(map(self.number, chain.chain)), self.number(chain.parent)
                self.chains[parent].append(steps)
                self.chains[parent ^ 1].append(tuple(step ^ 1 for step in reversed(steps)))
            if group := list(map(self.number, disjoint_roles(axiom))):
                self._disjoint += [group, [role ^ 1 for role in group]]

    def number(self, role: AnyRole) -> int:
        name = role.iri, isinstance(role, DataRole)
        if name not in self._numbers:
            self._numbers[name] = 2 * len(self._names)
            self._names.append(name)
        return self._numbers[name] + (isinstance(role, Role) and role.inverse)

    def term(self, role: int) -> Role:
        return Role(self._names[role // 2][0], bool(role & 1))

    def is_data(self, role: int) -> bool:
        return self._names[role // 2][1]

    def above(self, role: int) -> frozenset[int]:
        """Return the property and all that it implies."""
        if role not in self._above:
            lineage, seen = [role], {role}
            for known in lineage:
                fresh = [parent for parent in dict.fromkeys(self._parents.get(known, ())) if parent not in seen]
                lineage += fresh
                seen.update(fresh)
            self._above[role] = frozenset(seen)
        return self._above[role]

    def turns_back(self, role: int) -> bool:
        """Whether a chain may go out along the property and straight back, and so link two things by way of a third."""
        if role not in self._turning:
            ended, known = set(self.above(role)), 0  # the properties that a path with this last step may imply
            while known < len(ended):
                known = len(ended)
                for parent, chains in self.chains.items():
                    ended |= self.above(parent) if any(chain[-1] in ended for chain in chains) else set()
            steps = (pair for chains in self.chains.values() for chain in chains for pair in pairwise(chain))
            self._turning[role] = any(out in ended and back ^ 1 in ended for out, back in steps)
        return self._turning[role]

    def is_empty(self, role: int, *, loop: bool = False) -> bool:
        """Whether the property can link no two individuals, or with `loop`, none to itself."""
        above = self.above(role) | self.above(role ^ 1) if loop else self.above(role)
        return any(self.term(parent).iri in BOTTOM_ROLES for parent in above) or any(
            sum(member in above for member in group) > 1 for group in self._disjoint
        )
