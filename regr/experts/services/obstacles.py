"""Why a goal cannot be reached."""

from collections.abc import Sequence, Set

from regr.errors import suggestion
from regr.experts.services.catalogue import Catalogue
from regr.experts.services.facts import Facts
from regr.experts.services.patterns import Filter, Pattern
from regr.experts.services.teams import Team
from regr.experts.services.terms import TYPE, Triple

_MOST_LINES = 12


def explain(goal: Pattern, facts: Facts, teams: Sequence[Team], catalogue: Catalogue, callable_: Set[int]) -> str:
    """Follow the conditions that do not hold back to those that nothing supplies.

    Args:
        facts: the start, and all that the services would give.
        callable_: the teams that have something to work on.
    """
    queue, seen, lines = [("The goal", goal)], set(callable_), []
    ends = []
    for who, pattern in queue:
        if (missing := _missing(pattern, facts)) is None:
            continue
        need = f"{who} needs {pattern.show(missing)}"
        if isinstance(missing, Filter):
            subjects = {subject for subject, _, target in pattern.triples if target in missing.variables}
        else:
            subjects = {missing[0]}
        suppliers = sorted(set().union(*(catalogue.suppliers(pattern, subject) for subject in subjects)) - callable_)
        if suppliers:
            lines.append(f"{need}, which {_listed([teams[number].name for number in suppliers])} could supply.")
            queue += [(teams[n].name, teams[n].conditions.loose) for n in suppliers if n not in seen]
            seen.update(suppliers)
        elif isinstance(missing, Filter):
            ends.append(f"{need}, and no value passes it.")
        elif _exists(pattern, missing, facts):
            ends.append(f"{need}, and nothing supplies that together with the rest of its condition.")
        else:
            ends.append(f"{need}, and nothing supplies that.{_hint(pattern, missing, facts, teams, catalogue)}")
    ends = ends or ["These services only supply one another, and the start feeds none of them."]
    return "\n".join(["The goal cannot be reached.", *_cut(lines), *_cut(ends)])


def _missing(pattern: Pattern, facts: Facts) -> Triple | Filter | None:
    absent = [triple for triple in pattern.triples if not _exists(pattern, triple, facts)]
    if not absent:
        return facts.obstacle(pattern)
    triple = min(absent, key=lambda triple: triple[1] != TYPE)
    return next((test for test in pattern.filters if test.choices and test.variables[0] == triple[2]), triple)


def _exists(pattern: Pattern, triple: Triple, facts: Facts) -> bool:
    subject = None if triple[0][0] == "?" else triple[0]
    return any(facts.find(subject, triple[1], target) for target in pattern.targets(triple))


def _hint(pattern: Pattern, missing: Triple, facts: Facts, teams: Sequence[Team], catalogue: Catalogue) -> str:
    """Suggest a spelling for a term of the triple that neither the facts nor the postconditions have."""
    terms = {term for triple in facts.triples for term in triple[1:] if term[0] == "<"} | catalogue.constants
    unknown = next((term for term in missing[1:] if term[0] == "<" and term not in terms), None)
    if unknown is None:
        return ""
    needed = {term for team in teams for triple in team.conditions.pre.triples for term in triple[1:]}
    known = (pattern.short(term) for term in terms | needed if term[0] == "<" and term != unknown)
    return suggestion(pattern.short(unknown), known)


def _listed(names: list[str]) -> str:
    return " or ".join(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"])


def _cut(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"... and {len(lines) - _MOST_LINES} more."]
