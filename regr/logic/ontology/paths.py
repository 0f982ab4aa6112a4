"""Carrying universals along transitive properties and chains, so that they reach witnesses that are not rows.

This is the automaton of Horrocks, Kutz and Sattler (2006), with each state named by the expression that holds there.
"""

from regr.graph.expressions import Only, Some
from regr.logic.ontology.normal import TOP, NormalForm, Universal

_STEPS_PER_UNIVERSAL = 50


def follow_paths(form: NormalForm) -> bool:
    """Add the universals that chains imply, and return whether those are all of them."""
    if not (form.demands and form.roles.chains):
        return True
    paths = _Paths(form)
    for universal in list(form.universals):
        paths.follow(universal, frozenset())
    return paths.complete


def follow_loops(form: NormalForm) -> None:
    """Add that what leads to itself is its own filler."""
    for atom, role, required, _ in form.loops:
        if required:
            along = form.roles.above(role) | form.roles.above(role ^ 1)
            facts = [(atom, other.atom) for other in form.loops if other.role in along]
            facts += [(universal.guard, universal.target) for universal in form.universals if universal.role in along]
            form.implications += [
                form.entailed({atom, given}, [wanted]) for given, wanted in facts if wanted not in (atom, given)
            ]
            form.implications += [form.entailed([atom], [])] if form.roles.is_empty(role, loop=True) else []


class _Paths:
    def __init__(self, form: NormalForm) -> None:
        self.complete = True
        self._form, self._roles = form, form.roles
        self._stated = {universal[:3] for universal in form.universals}
        self._implied: set[tuple[int, int]] = set()
        self._followed: set[tuple[int, int, int, frozenset[int]]] = set()
        self._highest: dict[tuple[int, frozenset[int]], list[int]] = {}
        self._budget = 1000 + _STEPS_PER_UNIVERSAL * len(form.universals)

    def follow(self, universal: Universal, busy: frozenset[int]) -> None:
        """Expand a universal by the chains of its property and of those below it, apart from the `busy` ones."""
        guard, role, target, source = universal
        if (guard, role, target, busy) in self._followed:
            return
        if len(self._followed) > self._budget or len(busy) > 50:
            self.complete = False
            return
        self._followed.add((guard, role, target, busy))
        if universal[:3] not in self._stated:
            self._stated.add(universal[:3])
            self._form.universals.append(universal)
        if guard == TOP:  # a range holds at the end of any chain whose last step is the property itself
            for composite in self._composites(role):
                for chain in self._roles.chains[composite]:
                    if role not in self._roles.above(chain[-1]):
                        self._walk(TOP, chain, universal, busy)
            return
        for composite in self._highest_below(role, busy):
            end = self._reached(guard, composite)
            self._imply(end, target)
            self._expand(Universal(guard, composite, end, source), busy)

    def _expand(self, universal: Universal, busy: frozenset[int]) -> None:
        guard, role, end, _ = universal
        same = frozenset(other for other in self._roles.above(role) if role in self._roles.above(other))
        chains = [chain for other in sorted(same) for chain in self._roles.chains.get(other, ())]
        doubled = [chain for chain in chains if len(chain) == 2 and same.issuperset(chain)]
        start, busy = guard, busy | same
        if len(doubled) < len(chains) and (doubled or any(chain[-1] in same for chain in chains)):
            start = self._form.atom(Only(self._roles.term(role), self._form.terms[end]))
            self._imply(guard, start)
        self.follow(universal._replace(guard=start), busy)
        for chain in chains:
            if chain in doubled and start != guard:
                self._imply(end, start)
            elif chain in doubled:
                self.follow(universal._replace(guard=end), busy)
            elif chain[0] in same:
                self._walk(end, chain[1:], universal, busy)
            elif chain[-1] in same:
                self._walk(start, chain[:-1], universal._replace(target=start), busy)
            else:
                self._walk(start, chain, universal, busy)

    def _walk(self, state: int, chain: tuple[int, ...], goal: Universal, busy: frozenset[int]) -> None:
        for place, step in enumerate(chain, 1):
            if any(step in self._roles.above(role) for role in busy):
                self.complete = False  # the chains depend on each other in a circle, which OWL 2 DL forbids
            following = goal.target if place == len(chain) else self._reached(state, step)
            self.follow(Universal(state, step, following, goal.source), busy)
            state = following

    def _reached(self, state: int, role: int) -> int:
        return self._form.atom(Some(self._roles.term(role ^ 1), self._form.terms[state]))

    def _imply(self, child: int, parent: int) -> None:
        if child != parent and (child, parent) not in self._implied:
            self._implied.add((child, parent))
            self._form.implications.append(self._form.entailed([child], [parent]))

    def _composites(self, role: int) -> list[int]:
        return [composite for composite in self._roles.chains if role in self._roles.above(composite)]

    def _highest_below(self, role: int, busy: frozenset[int]) -> list[int]:
        if (role, busy) not in self._highest:
            above, highest = self._roles.above, self._highest.setdefault((role, busy), [])
            for composite in sorted(self._composites(role), key=lambda other: (len(above(other)), other != role)):
                if composite not in busy and above(composite).isdisjoint(highest):
                    highest.append(composite)
        return self._highest[role, busy]
