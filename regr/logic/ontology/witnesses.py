"""What a restriction says about its holder through witnesses that are not rows.

`hasTopping some Fish` has a witness. Each `only` of the holder says more about that witness, and what the witness
then is may be impossible, or may say something back about the holder. This finds those cases and states each as an
implication among the holder's own atoms, so that the decoder needs no individual beyond its rows.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from enum import IntEnum
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

from regr.logic.ontology.normal import DATA_TOP, TOP, Demand, NormalForm, Universal
from regr.logic.ontology.propagation import Propagator, State

# Budgets in derived atoms: the most for one demand, and for each effort a pool that grows with the demands.
_STEPS_PER_DEMAND = 30_000
_STEPS_IN_ALL, _STEPS_EACH = 500_000, 50
_LEMMAS_PER_CASE = 64

Option: TypeAlias = tuple[int, list[int]]  # an atom of the holder, and what it makes the witness
Effect: TypeAlias = tuple[int, tuple[int, ...]]  # if the holder is this atom, it is one of those


class _Effort(IntEnum):
    ALONE = 0  # the witness with no option of the holder; this has no budget
    COMBINED = 1  # with sets of options
    BY_CASES = 2  # and with each way to settle the witness's disjunctions


class _Case(NamedTuple):
    """Some atoms of the holder, with all that then holds of it and of its witness."""

    body: tuple[int, ...]
    holder: State
    witness: State


class _View(NamedTuple):
    """What the normal form says across one property."""

    always: list[int]
    options: list[Option]
    effects: dict[int, list[Effect]]  # by the atom of the witness that has them


class WitnessSearch:
    """Adds to a normal form what its demands entail.

    Attributes:
        unfinished: the demands for which a budget ran out, so that an entailment may be missing.
        reach: for each demand, the atoms that its witness may be.
    """

    def __init__(self, form: NormalForm, propagator: Propagator) -> None:
        self.unfinished: set[int] = set()
        self.reach: dict[int, set[int]] = {}
        self._form, self._propagator = form, propagator
        self._readers: dict[int, dict[int, None]] = defaultdict(dict)  # the demands whose witness may make a demand
        self._lemmas: dict[int, list[tuple[frozenset[int], frozenset[int]]]] = defaultdict(list)
        self._views: dict[tuple[int, int], _View] = {}
        self._universals: dict[int, list[Universal]] = defaultdict(list)
        for universal in form.universals:
            self._universals[universal.role].append(universal)
        self._effort = _Effort.ALONE
        self._budgets = dict.fromkeys(_Effort, _STEPS_IN_ALL + _STEPS_EACH * len(form.demands))
        self._with_cases: set[int] = set()  # the demands whose witness has disjunctions that were not searched
        single = {limit.role for limit in form.limits if limit.count == 1 and not limit.unless}
        roles = {demand.role for demand in form.demands.values()}
        self._merging = {role for role in roles if not single.isdisjoint(form.roles.above(role))}

    def run(self, demands: Iterable[int]) -> None:
        """Search these demands, and again each demand that the findings bear on. The cheap findings come first."""
        demands = sorted(demands, key=self._priority)
        self._settle(demands, _Effort.ALONE)
        self._settle([atom for atom in demands if self._view(self._form.demands[atom]).options], _Effort.COMBINED)
        self._settle(sorted(self._with_cases, key=self._priority), _Effort.BY_CASES)

    def _priority(self, atom: int) -> tuple[bool, int, int]:
        """What is only ever said of named individuals matters least, since few rows are those."""
        return self._form.is_only_asserted(atom), len(self._view(self._form.demands[atom]).options), atom

    def _settle(self, demands: list[int], effort: _Effort) -> None:
        propagator, queue, queued = self._propagator, deque(demands), set(demands)
        while queue:
            atom = queue.popleft()
            queued.discard(atom)
            known, gave_up, start = len(self._form.implications), propagator.gave_up, propagator.steps
            self._effort = effort if self._budgets[effort] > 0 else _Effort.ALONE
            if self._effort is _Effort.BY_CASES:
                self._with_cases.discard(atom)
            is_whole = self._search(self._form.demands[atom], start + min(_STEPS_PER_DEMAND, self._budgets[effort]))
            self._budgets[effort] -= propagator.steps - start
            is_last = effort is _Effort.BY_CASES
            if (effort and not is_whole) or propagator.gave_up > gave_up or (is_last and atom in self._with_cases):
                self.unfinished.add(atom)
            for inner in self._form.demands.keys() & self.reach[atom]:
                self._readers[inner][atom] = None
            if len(self._form.implications) > known:
                fresh = [reader for reader in self._readers[atom] if reader not in queued]
                queued.update(fresh)
                queue += fresh

    def _search(self, demand: Demand, last_step: int) -> bool:
        """Return whether every set of options that matters was tried."""
        propagator, view = self._propagator, self._view(demand)
        self.reach.setdefault(demand.atom, set())
        holder = propagator.closure(TOP, demand.atom)
        witness = None if self._form.roles.is_empty(demand.role) else propagator.closure(demand.filler, *view.always)
        case = holder and self._learn(demand, (demand.atom,), holder, witness)
        if not (case and view.options):
            return True
        return self._effort is not _Effort.ALONE and self._combine(demand, case, last_step)

    def _combine(self, demand: Demand, root: _Case, last_step: int) -> bool:
        """Try sets of options, smallest first, and return whether all that matter were tried."""
        propagator = self._propagator
        queue = deque([(root, self._view(demand).options)])
        while queue:
            case, options = queue.popleft()
            if propagator.steps > last_step:
                return False
            options = [option for option in options if self._may_add(case, *option)]
            if len(options) > 1 and self._is_harmless(demand, case, options):
                continue
            grown = []
            for guard, targets in options:
                if propagator.steps > last_step:
                    return False
                if holder := propagator.extend(case.holder, [guard]):
                    witness = propagator.extend(case.witness, targets)
                    if wider := self._learn(demand, (*case.body, guard), holder, witness):
                        grown.append((wider, (guard, targets)))
            left = [option for _, option in grown]
            if demand.role in self._merging and not self._may_interact(demand, case, grown):
                continue
            queue += [(wider, left[place:]) for place, (wider, _) in enumerate(grown[:-1], 1)]
        return True

    def _may_interact(self, demand: Demand, case: _Case, grown: list[tuple[_Case, Option]]) -> bool:
        """Under a limit every other demand is an option, so only pairs are tried, and only if together they do more."""
        if len(case.body) > 1 or len(grown) < 2:
            return False
        holder = State(set().union(*(wider.holder.atoms for wider, _ in grown)))
        return not self._is_harmless(demand, case._replace(holder=holder), [option for _, option in grown])

    def _may_add(self, case: _Case, guard: int, targets: list[int]) -> bool:
        """An option is idle if it says nothing new, or if nothing that makes the demand can have it."""
        self._propagator.steps += 1
        if case.witness.atoms.issuperset(targets) or self._propagator.excludes(guard, case.body):
            return False
        return not all(self._propagator.excludes(guard, body) for body in self._form.supports[case.body[0]])

    def _is_harmless(self, demand: Demand, case: _Case, options: list[Option]) -> bool:
        """If all the options together have no effect, then no set of them has."""
        witness = self._propagator.extend(case.witness, dict.fromkeys(t for _, targets in options for t in targets))
        return self._outcomes(demand, case.holder, witness) == [frozenset()]

    def _learn(self, demand: Demand, body: tuple[int, ...], holder: State, witness: State | None) -> _Case | None:
        """Add what this witness says about its holder, and return the case if it remains possible."""
        outcomes = self._outcomes(demand, holder, witness)
        if not outcomes or witness is None:
            self._add(body, ())
            return None
        sure = frozenset.intersection(*outcomes)
        picks = [(effect,) for effect in sorted(sure)]
        rests = [sorted(outcome - sure) for outcome in outcomes]
        if prod(map(len, rests)) > _LEMMAS_PER_CASE:
            self.unfinished.add(demand.atom)
        else:
            picks += product(*rests)  # type: ignore[arg-type]
        for effects in picks:
            guards = (guard for guard, _ in effects if guard != TOP)
            self._add(tuple(dict.fromkeys([*body, *guards])), tuple({atom for _, head in effects for atom in head}))
        gained = [head[0] for guard, head in sure if head and guard == TOP]
        wiser = self._propagator.extend(holder, gained) if gained else holder
        return wiser and _Case(body, wiser, witness)

    def _outcomes(self, demand: Demand, holder: State, witness: State | None) -> list[frozenset[Effect]]:
        effects, reach = self._view(demand).effects, self.reach[demand.atom]

        def news(atoms: set[int]) -> frozenset[Effect]:
            reach.update(atoms)
            caused = (effect for atom in effects.keys() & atoms for effect in effects[atom])
            return frozenset(effect for effect in caused if holder.atoms.isdisjoint(effect[1]))

        if witness is None:
            return []
        if self._effort is _Effort.BY_CASES:
            return self._propagator.outcomes(witness, news)
        if any(witness.atoms.isdisjoint(head) for head in witness.choices):
            self._with_cases.add(demand.atom)
        return [news(witness.atoms)]

    def _add(self, body: tuple[int, ...], head: tuple[int, ...]) -> None:
        if len(head) != 1:  # the closure of the holder already screens out a single head that is known
            lemmas, given, wanted = self._lemmas[body[0]], frozenset(body), frozenset(head)
            if any(known <= given and heads <= wanted for known, heads in lemmas):
                return
            lemmas.append((given, wanted))
        elif len(body) > 1 and (not (state := self._propagator.closure(TOP, *body)) or head[0] in state.atoms):
            return
        self._propagator.add(body, head)
        self._form.implications.append(self._form.entailed(body, head))

    def _view(self, demand: Demand) -> _View:
        if (demand.role, demand.count) not in self._views:
            above = sorted(self._form.roles.above(demand.role))
            forward: dict[int, list[int]] = defaultdict(list)
            effects: dict[int, list[Effect]] = defaultdict(list)
            for role in above:
                for guard, _, target, _ in self._universals[role]:
                    forward[guard].append(target)
                for guard, _, target, _ in self._universals[role ^ 1]:
                    effects[guard].append((TOP, (target,)))
            for limit in self._form.limits:
                if limit.role in above and limit.count < demand.count:
                    effects[limit.filler].append((limit.guard, limit.unless))
            always = [DATA_TOP if self._form.roles.is_data(demand.role) else TOP, *forward.pop(TOP, ())]
            self._views[demand.role, demand.count] = _View(always, list(forward.items()), dict(effects))
        return self._views[demand.role, demand.count]
