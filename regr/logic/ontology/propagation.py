"""What follows about one individual from the implications and exclusions alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias, TypeVar

from regr.logic.ontology.normal import NormalForm

T = TypeVar("T")
Head: TypeAlias = tuple[int, ...]

_SMALL_GROUP = 16  # up to this size, an exclusion is stored as each member's rivals
_OVERHEAD = 10  # what one call costs, in derived atoms
_BRANCHES = 400  # the most that one search by cases opens


class State(NamedTuple):
    """Atoms that hold together, and the disjunctions that they call for, oldest first."""

    atoms: set[int]
    choices: tuple[Head, ...] = ()


class Propagator:
    """Forward chaining, and search by cases on top of it.

    Attributes:
        steps: the atoms derived so far. Budgets count these, not seconds, so that every run gives the same result.
        gave_up: how many searches by cases were cut short.
    """

    def __init__(self, form: NormalForm) -> None:
        self.steps = self.gave_up = 0
        self._can_fail = bool(form.exclusions)
        self._parents: dict[int, set[int]] = defaultdict(set)
        self._rivals: dict[int, set[int]] = defaultdict(set)
        self._groups: dict[int, list[set[int]]] = defaultdict(list)
        # Any other clause is filed under each atom of its body and then under a second, which rules most of them out.
        self._clauses: dict[int, dict[int, list[tuple[frozenset[int], Head]]]] = defaultdict(dict)
        for body, head, _ in form.implications:
            self.add(body, head)
        for members, _ in form.exclusions:
            group = set(members)
            for member in members:
                if len(group) <= _SMALL_GROUP:
                    self._rivals[member] |= group - {member}
                else:
                    self._groups[member].append(group)

    def add(self, body: tuple[int, ...], head: Head) -> None:
        self._can_fail |= not head
        if len(body) == len(head) == 1:
            self._parents[body[0]].add(head[0])
        elif len(set(body)) == len(body) == 2 and not head:
            self._rivals[body[0]].add(body[1])
            self._rivals[body[1]].add(body[0])
        else:
            clause = frozenset(body), head
            for atom, partner in zip(body, body[1:] + body[:1], strict=True):
                self._clauses[atom].setdefault(partner, []).append(clause)

    def excludes(self, atom: int, others: Iterable[int]) -> bool:
        """Whether the atom is stated to be disjoint with one of the others."""
        if atom in self._rivals and not self._rivals[atom].isdisjoint(others):
            return True
        return any(other != atom and other in group for group in self._groups.get(atom, ()) for other in others)

    def closure(self, *atoms: int) -> State | None:
        return self.extend(State(set()), atoms)

    def extend(self, state: State, atoms: Iterable[int]) -> State | None:
        """Return the state with these atoms and all that follows, or None if they cannot hold in it."""
        queue = [atom for atom in atoms if atom not in state.atoms]
        true, choices = state.atoms.union(queue), list(state.choices)
        parents, rivals, groups, clauses = self._parents, self._rivals, self._groups, self._clauses
        try:
            for atom in queue:
                if atom in rivals and not rivals[atom].isdisjoint(true):
                    return None
                if atom in groups and any(len(group & true) > 1 for group in groups[atom]):
                    return None
                if atom in parents and (fresh := parents[atom] - true):
                    true |= fresh
                    queue += fresh
                for partner in clauses[atom].keys() & true if atom in clauses else ():
                    for body, head in clauses[atom][partner]:
                        if body <= true and true.isdisjoint(head):
                            if not head:
                                return None
                            if len(head) > 1:
                                choices.append(head)
                            else:
                                true.add(head[0])
                                queue.append(head[0])
        finally:
            self.steps += len(queue) + _OVERHEAD
        return State(true, tuple(choices))

    def outcomes(
        self, state: State, effects: Callable[[set[int]], frozenset[T]], settled: list[set[int]] | None = None
    ) -> list[frozenset[T]]:
        """Return the least effects that the ways to settle all the state's disjunctions have. None: it cannot hold.

        More atoms must never have fewer effects. A search that is cut short errs towards fewer. The atoms of each
        way that is followed to its end are added to `settled`.
        """
        least: list[frozenset[T]] = []
        stack, branches = [state._replace(choices=state.choices[::-1])], 0
        culprit: Head = ()  # the last disjunction that failed goes first, which spares retrying the blameless ones
        while stack:
            state = stack.pop()
            shown = effects(state.atoms)
            if any(known <= shown for known in least):
                continue
            unsettled = tuple(head for head in state.choices if state.atoms.isdisjoint(head))
            if not unsettled or branches > _BRANCHES:
                self.gave_up += bool(unsettled)
                if settled is not None and not unsettled:
                    settled.append(state.atoms)
                least = [known for known in least if not shown <= known] + [shown]
                continue
            head = culprit if culprit in unsettled else unsettled[0]
            cases = [self.extend(State(state.atoms, unsettled), [atom]) for atom in reversed(head)]
            branches += len(cases)
            stack += filter(None, cases)
            culprit = culprit if any(cases) else head
        return least

    def certain(self, *atoms: int) -> set[int]:
        """Return the atoms that hold with these in every case, or none if there is no case."""
        state = self.closure(*atoms)
        if state is None or not state.choices:
            return state.atoms if state else set()
        met: set[int] = set()

        def note(true: set[int]) -> frozenset[int]:
            met.update(true)
            return frozenset()

        settled: list[set[int]] = []
        if not self.outcomes(state, note, settled):
            return set()
        return state.atoms | {atom for atom in met.intersection(*settled) - state.atoms if self._is_forced(state, atom)}

    def _is_forced(self, state: State, atom: int) -> bool:
        return frozenset() not in self.outcomes(state, frozenset([atom]).intersection)

    def is_possible(self, *atoms: int) -> bool:
        if not self._can_fail:
            return True
        state = self.closure(*atoms)
        return state is not None and bool(self.outcomes(state, lambda _: frozenset()))
