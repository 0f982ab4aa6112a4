"""Matching what a file calls things to an ontology's concepts, whatever the letter case and the spacing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from regr.errors import UnknownConceptError
from regr.graph import Concept, Graph

_SPACING = re.compile(r"(?<=\d)([\s_:-])[\s_:-]*+(?=\d)|(?<=.)(?:[\s_:]|-(?!\Z))+")


def folded(name: str) -> str:
    """Return what "Work For" and "workFor" share, and "GO:01" and "GO_01". "CD4-" is not "CD4", nor "1-1" "11"."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip()
    return _SPACING.sub(lambda gap: "_" if gap[1] else "", plain)


def listed(names: Iterable[str], most: int = 12) -> str:
    """Return the first few, quoted, for a message."""
    every = list(names)
    more = f" and {len(every) - most} more" if every[most:] else ""
    return ", ".join(repr(name[:80]) for name in every[:most]) + more


class Vocabulary:
    """Finds a graph's classes and relations by IRI, name or label. An exact spelling beats a folded one.

    Args:
        mapping: the concept for each other name, or "" for a name that stands for none. A "*" in a name matches any
            text, which then takes the place of a "*" in the concept.
    """

    def __init__(self, graph: Graph, mapping: Mapping[str, str] | None = None) -> None:
        self.graph, self._mapping = graph, dict(mapping or {})
        self._patterns = {
            name: re.compile(re.escape(name).replace(r"\*", "(.*)"), re.IGNORECASE)
            for name in self._mapping
            if "*" in name
        }
        self._plain = {folded(name): name for name in self._mapping}
        self._used: set[str] = set()
        self._index: dict[tuple[bool, int, str], dict[Concept, str]] = defaultdict(dict)
        for concept in (*graph.concepts, *graph.relations):
            for rank, spellings in enumerate([(concept.iri, concept.name), concept.labels]):
                for spelling in spellings:
                    self._index[concept.is_relation, rank, spelling][concept] = spelling
                    self._index[concept.is_relation, rank + 2, folded(spelling)][concept] = spelling
        for name, target in self._mapping.items():
            if target and name not in self._patterns and not (self._found(target, False) or self._found(target, True)):
                graph[target]  # raises, with the nearest name

    @property
    def unused(self) -> list[str]:
        """The mapped names that nothing has asked for."""
        return [name for name in self._mapping if name not in self._used]

    def is_set_aside(self, name: str) -> bool:
        """Whether the name was declared to be no concept."""
        return self._mapped(name) == ""

    def find(self, name: str, *, relation: bool = False) -> Concept | None:
        target = self._mapped(name)
        found = self._found(name if target is None else target, relation)
        if len(found) > 1:
            iris = " and ".join(concept.iri for concept in found)
            raise UnknownConceptError(f"{name!r} is ambiguous in {self.graph.name}: it names {iris}. Map it to one.")
        return next(iter(found), None)

    def spelling(self, name: str, concept: Concept) -> str:
        """Return the name, label or IRI that was matched, as the ontology has it."""
        return self._found(name, concept.is_relation).get(concept, concept.name)

    def guess(self, name: str, *, relation: bool = False) -> str | None:
        """Return the concept that an unknown name most likely means."""
        concepts = self.graph.relations if relation else self.graph.concepts
        known = {folded(text): each.name for each in concepts for text in (*each.labels, each.name)}
        longer = {concept for text, concept in known.items() if len(name) > 2 and text.startswith(folded(name))}
        nearest = get_close_matches(folded(name), known, n=1, cutoff=0.7)
        return longer.pop() if len(longer) == 1 else known[nearest[0]] if nearest else None

    def _mapped(self, name: str) -> str | None:
        if key := name if name in self._mapping else self._plain.get(folded(name)):
            self._used.add(key)
            return self._mapping[key]
        for key, pattern in self._patterns.items():
            if match := pattern.fullmatch(name):
                self._used.add(key)
                return self._mapping[key].replace("*", match[1])
        return None

    def _found(self, name: str, relation: bool) -> dict[Concept, str]:
        keys = ((relation, rank, key) for rank, key in enumerate([name, name, *[folded(name)] * 2]))
        return next((self._index[key] for key in keys if key in self._index), {})
