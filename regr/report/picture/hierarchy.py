"""What hangs from what in the picture, what is equivalent, and what is disjoint. Entities are given by number.

Entities that are each a kind of the other are *equivalent*. They form a *group*, which takes one place in the tree.
The group's *leader* stands for it there.
"""

from collections import Counter, defaultdict

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from regr.graph.axioms import Axiom, DisjointClasses, DisjointProperties, DisjointUnion, SameIndividual
from regr.graph.expressions import Term
from regr.logic.inspection import Inspection
from regr.logic.ontology.roles import role_inclusions
from regr.report.picture.entities import EntityIndex, entity_of

MOST_RIVALS = 3  # an entity's box names what it excludes only if the list is this short


class EntityHierarchy:
    """The entities in groups, and the groups' parents. No group is its own ancestor.

    Attributes:
        leaders: for each entity, its group's leader.
        parents: for each leader, the leaders of the other groups that its members are stated to be kinds of.
        inferred: for each class, the classes outside its group that only the reasoner finds it to be a kind of.
    """

    def __init__(self, index: EntityIndex, inspection: Inspection) -> None:
        stated = _stated_inclusions(index, inspection.axioms)
        inferred = _inferred_inclusions(index, inspection)
        self.leaders = _leaders(index, stated, inferred)

        self.parents = defaultdict[int, list[int]](list)
        between_groups = dict.fromkeys((self.leaders[child], self.leaders[parent]) for child, parent in stated)
        for child, parent in between_groups:
            if child != parent:
                self.parents[child].append(parent)

        self.inferred = defaultdict[int, list[int]](list)
        for child, parent in inferred:
            if self.leaders[child] != self.leaders[parent]:
                self.inferred[child].append(parent)


def _stated_inclusions(index: EntityIndex, axioms: list[Axiom]) -> list[tuple[int, int]]:
    """Return each (child, parent) that is stated. Two names of one individual are each the other's child."""
    pairs: list[tuple[Term, Term]] = []
    for concept in index.concepts:
        pairs += [(entity_of(concept), entity_of(parent)) for parent in concept.parents]
    for axiom in axioms:
        pairs += role_inclusions(axiom)
        if isinstance(axiom, SameIndividual):
            next_members = [*axiom.members[1:], *axiom.members[:1]]
            pairs += zip(axiom.members, next_members, strict=True)  # a ring joins them all
    numbered = []
    for child, parent in pairs:
        are_entities = child in index.numbers and parent in index.numbers  # an inverse role is none
        if are_entities and type(child) is type(parent):  # data properties and relations have separate trees
            numbered.append((index.numbers[child], index.numbers[parent]))
    return numbered


def _inferred_inclusions(index: EntityIndex, inspection: Inspection) -> list[tuple[int, int]]:
    numbers = {concept: number for number, concept in enumerate(index.concepts)}
    pairs = []
    for concept in inspection.taxonomy.concepts:
        pairs += [(numbers[concept], numbers[parent]) for parent in inspection.inferred_superclasses(concept)]
    return pairs


def _leaders(index: EntityIndex, stated: list[tuple[int, int]], inferred: list[tuple[int, int]]) -> list[int]:
    """Return each entity's leader. The groups are the strongly connected components of "is a kind of"."""
    size = len(index.entities)
    if not stated and not inferred:
        return list(range(size))
    children, parents = np.array([*stated, *inferred], np.int32).T
    links = coo_array((np.ones(len(children)), (children, parents)), shape=(size, size))
    _, components = connected_components(links, connection="strong")
    groups = components.tolist()

    # The member that the user works with leads: one with sensors, or else the one with most parents and children.
    degrees = Counter(number for pair in dict.fromkeys(stated) for number in pair)
    with_sensors = {number for number, concept in enumerate(index.concepts) if any(concept.properties.values())}
    by_claim = sorted(range(size), key=lambda number: (number not in with_sensors, -degrees[number]))
    leader_of_group: dict[int, int] = {}
    for number in by_claim:
        leader_of_group.setdefault(groups[number], number)
    return [leader_of_group[group] for group in groups]


class Disjointness:
    """Stated disjointness among leaders, in the two forms that the picture shows.

    Where a leader's children all exclude each other, it gets one mark. Any other leader lists its *rivals*: those that
    it is stated to exclude.
    """

    def __init__(self, index: EntityIndex, axioms: list[Axiom], hierarchy: EntityHierarchy) -> None:
        self._parents = hierarchy.parents
        # For each leader, the leaders in each disjointness axiom that it is in.
        self._exclusions = defaultdict[int, list[set[int]]](list)
        for axiom in axioms:
            if isinstance(axiom, DisjointClasses | DisjointProperties | DisjointUnion):
                exclusion = {hierarchy.leaders[member] for member in index.numbers_of(axiom.members)}
                for leader in exclusion:
                    self._exclusions[leader].append(exclusion)

        self._children = defaultdict[int, set[int]](set)
        for child, parents in hierarchy.parents.items():
            for parent in parents:
                self._children[parent].add(child)

        self._exclusive_parents = set[int]()
        for parent, children in self._children.items():
            if len(children) > 1 and all(children <= self._listed_with(child) for child in children):
                self._exclusive_parents.add(parent)

    def has_exclusive_children(self, leader: int) -> bool:
        return leader in self._exclusive_parents

    def rivals(self, leader: int) -> list[int]:
        """Return what it excludes, unless that is too much to list or its parent's mark says it."""
        exclusions = self._exclusions.get(leader)
        if not exclusions or self._exclusive_parents.intersection(self._parents.get(leader, ())):
            return []
        if max(map(len, exclusions)) > MOST_RIVALS + 1:  # spares merging large sets
            return []
        rivals = self._listed_with(leader) - {leader}
        if len(rivals) > MOST_RIVALS:
            return []
        return sorted(rivals)

    def _listed_with(self, leader: int) -> set[int]:
        """Return all that shares a disjointness axiom with the leader, itself included."""
        exclusions = self._exclusions.get(leader, [])
        if len(exclusions) == 1:  # the common case, in which copying a large set for each member would be quadratic
            return exclusions[0]
        return set().union(*exclusions)
