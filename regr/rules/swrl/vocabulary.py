"""What the classes, properties and individuals of a rule set are called."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from regr.errors import UnknownConceptError, suggestion
from regr.graph import expressions as ex
from regr.graph.expressions import local_name
from regr.rules.swrl.builtins import IRIS
from regr.rules.swrl.clauses import Predicate
from regr.rules.swrl.values import from_literal

OWN = "urn:regr:rules#"  # for the names that only a text has
INDIVIDUAL, CLASS, PROPERTY = range(3)  # a predicate's sort is its arity

_SORTS = {ex.Individual: INDIVIDUAL, ex.Named: CLASS, ex.Role: PROPERTY, ex.DataRole: PROPERTY}
_NOUNS = {CLASS: "class", PROPERTY: "property"}


class Vocabulary:
    """Everything goes by its local name, or by its IRI where two of a sort share that name.

    Attributes:
        aliases: the name in facts of each individual's IRI, and of each name that is the same as another.
        iris: of the individuals.
    """

    def __init__(self, entities: Iterable[ex.Entity], labels: Mapping[str, Iterable[str]]) -> None:
        distinct = [entity for entity in dict.fromkeys(entities) if not isinstance(entity, ex.Datatype)]
        self.predicates: dict[tuple[str, int], Predicate] = {}
        self.aliases: dict[str, str] = {}
        self.iris: dict[str, str] = {}
        self._spellings: dict[tuple[str, int], list[str]] = {}
        data = {entity.iri for entity in distinct if isinstance(entity, ex.DataRole)}
        sorted_iris = dict.fromkeys((entity.iri, _SORTS[type(entity)]) for entity in distinct)
        uses = Counter((local_name(iri), sort) for iri, sort in sorted_iris)
        for iri, sort in sorted_iris:
            local = local_name(iri)
            name = local if uses[local, sort] == 1 and not iri.startswith("_:") else iri
            spare_labels = (label for label in labels.get(iri, ()) if (label, sort) not in uses)
            for spelling in {iri, local, *spare_labels}:
                self._spellings.setdefault((spelling, sort), []).append(iri)
            if sort == INDIVIDUAL:
                self.aliases[iri], self.iris[name] = name, iri
            else:
                self.predicates[iri, sort] = Predicate(name, sort, iri, sort == PROPERTY and iri in data)

    def merge(self, groups: Iterable[Iterable[ex.Individual]]) -> None:
        """Give the individuals of each group one name: the first in the alphabet."""
        same: dict[str, set[str]] = {}
        for group in groups:
            names = {name for member in map(self.constant, group) for name in same.get(member, [member])}
            same |= dict.fromkeys(names, names)
        for name, names in same.items():
            self.aliases[name] = self.aliases[self.iris[name]] = min(names)

    def predicate(self, entity: ex.Named | ex.AnyRole) -> Predicate:
        sort = _SORTS[type(entity)]
        return self.predicates.get((entity.iri, sort)) or self.find(entity.iri.removeprefix(OWN), sort)

    def constant(self, term: ex.Individual | ex.Value) -> Any:
        if isinstance(term, ex.Value):
            return from_literal(term)
        return self.aliases.get(term.iri) or (local_name(term.iri) if term.iri.startswith(OWN) else term.iri)

    def iri(self, key: str, *sorts: int) -> str | None:
        """Return what a name, a label or an IRI stands for."""
        found = sorted({iri for sort in sorts for iri in self._spellings.get((key, sort), ())})
        if found[1:]:
            raise UnknownConceptError(f"{key!r} is ambiguous: it names {' and '.join(found)}. Use the full IRI.")
        return found[0] if found else None

    def find(self, key: str, *sorts: int) -> Predicate:
        """Return a class or a property. A name that is both stands for the first of `sorts`."""
        for sort in sorts:
            if iri := self.iri(key, sort):
                return self.predicates[iri, sort]
        hint = suggestion(str(key), (each.name for each in self.predicates.values() if each.arity in sorts))
        if key in IRIS:
            hint = f" In a rule, {key} is a built-in: write :{key} for your own."
        for sort in _NOUNS.keys() - sorts:
            hint = f" It is a {_NOUNS[sort]}." if (key, sort) in self._spellings else hint
        nouns = " or ".join(_NOUNS[sort] for sort in sorted(sorts))
        raise UnknownConceptError(f"The rules know no {nouns} {key!r}.{hint}")
