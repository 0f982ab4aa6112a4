"""Facts as users give them and get them back: tuples of a name and its arguments."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from reprlib import repr as brief
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.graph.expressions import OWL, THING
from regr.rules.swrl.chaining import Plan
from regr.rules.swrl.clauses import Predicate, Row
from regr.rules.swrl.derivation import Derivation, Evidence, Fact, show_fact
from regr.rules.swrl.relations import GIVEN
from regr.rules.swrl.vocabulary import CLASS, PROPERTY, Vocabulary
from regr.rules.symbols import is_pandas_gap

_PLAIN = frozenset((str, int, float, bool))


class Facts:
    """What holds once no rule adds anything: the facts that were given or stated, and those that follow."""

    def __init__(self, vocabulary: Vocabulary, plan: Plan, evidence: Evidence) -> None:
        self._vocabulary, self._plan, self._evidence = vocabulary, plan, evidence

    def __getitem__(self, name: str) -> list[Any]:
        """Return the members of a class, or the pairs of a property."""
        predicate = self._vocabulary.find(name, PROPERTY, CLASS)
        return [row[0] if predicate.arity == CLASS else row for row in self._rows(predicate)]

    def __contains__(self, fact: Fact) -> bool:
        [(predicate, [row])] = group([fact], self._vocabulary).items()
        return row in self._rows(predicate)

    def __iter__(self) -> Iterator[Fact]:
        return ((predicate.name, *row) for predicate, rows in self._named() for row in rows)

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self._named())

    @property
    def derived(self) -> list[Fact]:
        """The facts that were neither given nor stated."""
        return [(each.name, *row) for each, rows in self._named() for row, when in rows.items() if when != GIVEN]

    def why(self, *fact: Any) -> Derivation:
        """Return the derivation of a fact: `why("hasUncle", "ann", "bob")`."""
        [(predicate, [row])] = group([fact[0] if len(fact) == 1 else fact], self._vocabulary).items()
        if row not in self._rows(predicate):
            raise InputError(f"{show_fact(predicate, row)} does not follow from the rules and the facts.")
        return Derivation(self._evidence, predicate, row)

    def _rows(self, predicate: Predicate) -> dict[Row, int]:
        if predicate.iri == THING.iri:
            raise InputError("owl:Thing is derived only for rules that read it. Conclude a class from it in a rule.")
        if not self._plan.covers(predicate):
            raise InputError(f"{predicate.name} was not derived, since no goal needs it. Add it to the goals.")
        return self._evidence.relations[predicate].rows

    def _named(self) -> list[tuple[Predicate, dict[Row, int]]]:
        found = self._evidence.relations.items()
        return [(each, relation.rows) for each, relation in found if each.iri and not each.iri.startswith(OWL)]

    def __repr__(self) -> str:
        return f"<{len(self):,} facts>"


def group(facts: Iterable[Fact], vocabulary: Vocabulary) -> dict[Predicate, list[Row]]:
    """Check facts, and sort them by predicate."""
    by_name: dict[tuple[str, int], list[Row]] = {}
    for fact in facts:
        if not (isinstance(fact, tuple | list) and 2 <= len(fact) <= 3 and isinstance(fact[0], str)):
            raise InputError(f"A fact is a tuple, such as ('Person', 'ann') or ('age', 'ann', 31), not {brief(fact)}.")
        by_name.setdefault((fact[0], len(fact) - 1), []).append(tuple(fact[1:]))
    grouped: dict[Predicate, list[Row]] = {}
    for (name, arity), rows in by_name.items():
        predicate = vocabulary.find(name, arity)
        columns = [[row[place] for row in rows] for place in range(arity)]
        for place, column in enumerate(columns):
            column[:] = constants(column, vocabulary, place == 1 and predicate.is_data)
            if None in column:
                fact = (name, *rows[column.index(None)])
                raise InputError(f"The fact {brief(fact)} lacks a value. Leave out what is not known.")
        grouped.setdefault(predicate, []).extend(zip(*columns, strict=True))
    return grouped


def constants(values: list[Any], vocabulary: Vocabulary, is_data: bool) -> list[Any]:
    """Return values as facts hold them: plain Python, individuals by name, and None for NaN."""
    if not _PLAIN.issuperset(map(type, values)):
        values = list(map(_plain, values))
    aliases = {} if is_data else vocabulary.aliases
    return [aliases.get(value, value) if value == value else None for value in values]


def _plain(value: Any) -> Any:
    if is_pandas_gap(value):
        return None
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, np.datetime64) and value.dtype == "datetime64[ns]":
        value = value.astype("datetime64[us]")  # with nanoseconds, it would become a whole number
    plain = value.tolist() if hasattr(value, "tolist") else value  # NumPy's and torch's numbers
    if isinstance(plain, list | tuple | dict | set):
        raise InputError(f"An argument of a fact is a name, a number, a string or a time, not {brief(plain)}.")
    return plain
