"""What concepts are called, and finding a concept's IRI from any of that.

A concept has one IRI, one *name* for scripts and data files, any number of *labels* from its ontology, and one *title*,
which explanations show.
"""

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from regr.errors import UnknownConceptError, suggestion
from regr.graph.aliases import Aliases

# How the IRIs start of concepts that are declared in Python, and of the relations that `contains` and `has_a` make.
NAMESPACE = "urn:regr:concept#"
STRUCTURE = "urn:regr:structure#"

LABEL = "label"  # the property that says whether its concept holds

HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # a lone surrogate. JSON can spell one, and no IRI can hold it


class Wording(NamedTuple):
    """What an ontology calls something, and how it defines it in words."""

    title: str
    labels: tuple[str, ...] = ()
    definition: str = ""


class Names:
    """An index of everything that a graph's concepts are called. It holds text only, so it pickles.

    Args:
        title: what messages call the graph.

    Attributes:
        aliases: the prefixes of its ontology, and the terms that were merged or withdrawn.
        wordings: by IRI, those of the data properties and individuals that have any. A concept holds its own.
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self.aliases = Aliases()
        self.wordings: dict[str, Wording] = {}
        self._name_of: dict[str, str] = {}
        self._title_of: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = {}
        self._by_label: dict[str, list[str]] = {}

    def add(self, iri: str, name: str, labels: Iterable[str] = (), title: str | None = None) -> None:
        self._name_of[iri] = name
        self._title_of[iri] = title or name
        _enter(self._by_name, name, iri)
        for label in labels:
            _enter(self._by_label, label, iri)

    def name(self, iri: str) -> str:
        return self._name_of[iri]

    def shown(self, iri: str) -> str | None:
        """Return a concept's title, or its name where the title could stand for another concept too."""
        title = self._title_of.get(iri)
        if title is None:
            return None
        called_so = {*self._by_name.get(title, ()), *self._by_label.get(title, ())}
        if called_so - {iri}:
            return self._name_of[iri]
        return title

    def find(self, key: str, among: Container[str], noun: str) -> str:
        """Return the one IRI that `key` stands for. An IRI beats a name, and a name beats a label.

        A prefixed name comes last. A term that was merged or replaced stands for its successor.

        Args:
            among: the IRIs that count.
            noun: what a message calls those, such as "concept".
        """
        expansions = self.aliases.expansions(str(key))
        for candidates in ([key], self._by_name.get(key, []), self._by_label.get(key, []), expansions):
            current = dict.fromkeys(map(self.aliases.current, candidates))
            found = [iri for iri in current if iri in among]
            if len(found) == 1:
                return found[0]
            if found:
                raise UnknownConceptError(
                    f"{key!r} is ambiguous in {self.title}: it names {' and '.join(found)}. Use the full IRI."
                )
        hint = suggestion(str(key), self._spellings(among))
        raise UnknownConceptError(f"{self.title} has no {noun} {key!r}.{hint}")

    def _spellings(self, among: Container[str]) -> Iterator[str]:
        """Yield each label and name of the IRIs that count, from which an error may suggest one."""
        for index in (self._by_label, self._by_name):
            for spelling, iris in index.items():
                if any(iri in among for iri in iris):
                    yield spelling


def _enter(index: dict[str, list[str]], spelling: str, iri: str) -> None:
    """File an IRI under a spelling, once."""
    iris = index.setdefault(spelling, [])
    if iri not in iris:
        iris.append(iri)
