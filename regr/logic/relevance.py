"""Cutting a theory down to the constraints that can bear on some predicates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from regr.logic.form import Clause, Constraint, Count, Predicate, Theory


def relevant(theory: Theory, given: set[Predicate]) -> list[Constraint]:
    """Return constraints that allow the same values of the `given` predicates as the whole theory does."""
    constraints = _breakable(theory, given)
    return _inescapable(constraints, given | theory.closed | theory.costs.keys())


def _breakable(theory: Theory, given: set[Predicate]) -> list[Constraint]:
    """Keep the constraints that can fail when a predicate is false unless it is given or something needs it."""
    constraints = theory.constraints
    waiting: dict[Predicate, list[int]] = defaultdict(list)
    missing = []
    for number, constraint in enumerate(constraints):
        premises = set(_premises(constraint))
        missing.append(len(premises))
        for predicate in premises:
            waiting[predicate].append(number)

    possible, fresh = set(), list(given)
    fresh += (goal for number, count in enumerate(missing) if not count for goal in goals_of(constraints[number]))
    while fresh:
        predicate = fresh.pop()
        if predicate in possible or (predicate in theory.closed and predicate not in given):
            continue
        possible.add(predicate)
        for number in waiting.get(predicate, ()):
            missing[number] -= 1
            if not missing[number]:
                fresh += goals_of(constraints[number])

    live = (constraint for constraint, count in zip(constraints, missing, strict=True) if not count)
    return [kept for constraint in live for kept in _among(constraint, possible)]


def _among(constraint: Constraint, possible: set[Predicate]) -> Iterator[Constraint]:
    """Drop the tallies that stay at zero, and the count itself if it then cannot fail."""
    if isinstance(constraint, Clause):
        yield constraint
        return
    tallies = tuple(tally for tally in constraint.tallies if tally.atom.predicate in possible)
    rising = [tally for tally in tallies if tally.weight > 0]
    limited = not any(tally.over for tally in rising) and isinstance(constraint.bound, int)
    if not (limited and sum(tally.weight for tally in rising) <= constraint.bound):  # type: ignore[operator]
        yield constraint._replace(tallies=tallies)


def _inescapable(constraints: list[Constraint], bound: set[Predicate]) -> list[Constraint]:
    """Drop the constraints that a free predicate satisfies, if it can be true everywhere without harm."""
    threats: dict[Predicate, int] = defaultdict(int)
    excuses: dict[Predicate, list[int]] = defaultdict(list)
    for number, constraint in enumerate(constraints):
        for predicate in _threats(constraint):
            threats[predicate] += 1
        for literal in constraint.literals if isinstance(constraint, Clause) else constraint.unless:
            if literal.positive and literal.predicate not in bound:
                excuses[literal.predicate].append(number)

    dropped = set()
    harmless = [predicate for predicate in excuses if not threats[predicate]]
    while harmless:
        for number in excuses.pop(harmless.pop(), ()):
            if number not in dropped:
                dropped.add(number)
                for predicate in _threats(constraints[number]):
                    threats[predicate] -= 1
                    if not threats[predicate]:
                        harmless.append(predicate)
    return [constraint for number, constraint in enumerate(constraints) if number not in dropped]


def _premises(constraint: Constraint) -> list[Predicate]:
    """The predicates that must all be true somewhere for the constraint to fail."""
    literals = constraint.literals if isinstance(constraint, Clause) else constraint.unless
    return [literal.predicate for literal in literals if not literal.positive]


def _threats(constraint: Constraint) -> list[Predicate]:
    """The predicates whose truth can make the constraint fail."""
    tallies = constraint.tallies if isinstance(constraint, Count) else ()
    return _premises(constraint) + [tally.atom.predicate for tally in tallies if tally.weight > 0]


def goals_of(constraint: Constraint) -> list[Predicate]:
    """The predicates whose truth can make the constraint hold."""
    if isinstance(constraint, Clause):
        return [literal.predicate for literal in constraint.literals if literal.positive]
    helpers = [tally.atom.predicate for tally in constraint.tallies if tally.weight < 0]
    return helpers + [literal.predicate for literal in constraint.unless if literal.positive]


def predicates_of(constraints: Iterable[Constraint]) -> Iterator[Predicate]:
    for constraint in constraints:
        yield from _threats(constraint)
        yield from goals_of(constraint)
        for tally in constraint.tallies if isinstance(constraint, Count) else ():
            yield from (literal.predicate for literal in tally.within)
