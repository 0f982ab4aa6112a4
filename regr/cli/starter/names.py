"""The concepts that the data's labels stand for.

A *spelling* is what the data calls a concept. A `LabelSensor` takes one, and also knows the ontology's own names. Any
further spelling is a *synonym*, which the script declares as a subclass, so that it counts as a label of its concept.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from regr.cli.starter.folder import ScriptDraft, key_of
from regr.data.matching import ConceptFinder, folded, listed
from regr.errors import InputError, UnknownConceptError
from regr.graph import Concept, Graph
from regr.graph.names import HALF_CHARACTER
from regr.logic.ontology import Taxonomy
from regr.tables.options import concept_finder

_MOST_GUESSES = 12  # each takes a pass over the ontology

_SYNONYMS = """
for spelling, name in SYNONYMS.items():
    regr.Concept(spelling, graph=graph).is_a(graph[name])
"""


@dataclass
class MatchedNames:
    """The names under one column or key.

    Attributes:
        concepts: what each name that was matched stands for, the most frequent first.
        ignored: the other names.
    """

    concepts: dict[str, Concept]
    ignored: list[str]

    @property
    def spellings(self) -> dict[Concept, str]:
        """The most frequent spelling of each concept."""
        spellings: dict[Concept, str] = {}
        for name, concept in self.concepts.items():
            spellings.setdefault(concept, name)
        return spellings

    def synonyms(self, normal_form: Callable[[str], str] = str) -> dict[str, Concept]:
        """Return the spellings that need declaring, given that the reader equates those of one normal form."""
        spellings = self.spellings
        synonyms = {}
        for name, concept in self.concepts.items():
            if normal_form(name) == normal_form(spellings[concept]):
                continue
            if name not in concept.graph:
                synonyms[name] = concept
            elif concept.graph[name] is not concept:
                raise InputError(
                    f"{name!r} is a concept of its own, so it cannot be a second name for {concept.name!r}. Rename it "
                    "in the data."
                )
        return synonyms


class LabelMatcher:
    """Finds the concepts of labels by the rules of `regr decode`, and keeps a record of what it did.

    Args:
        graph: the ontology. With None, it makes one, with a concept for each label.
        mapping: what some names mean, as --map says.
        set_aside: the names that mean no concept, as --ignore says.

    Attributes:
        remarks: what the user should know of the matching so far.
    """

    def __init__(self, graph: Graph | None, mapping: Mapping[str, str], set_aside: Iterable[str]) -> None:
        if graph is None and mapping:
            raise InputError("--map names concepts of an ontology. Give the ontology first, and the data with --data.")
        self.makes_concepts = graph is None
        self.graph = Graph(name="the data's own ontology") if graph is None else graph
        self.finder: ConceptFinder = concept_finder(self.graph, mapping, set_aside)
        self.remarks: list[str] = []
        self._made: dict[str, Concept] = {}

    def is_class(self, name: str) -> bool:
        """Whether the name stands for a class of the ontology, or for several."""
        try:
            return self.finder.find(name) is not None
        except UnknownConceptError:
            return True

    def share_of_classes(self, names: Iterable[str]) -> float:
        """Return the share of these names, with their repeats, that are classes. Those set aside do not count."""
        counts = Counter(name for name in names if not self.finder.is_set_aside(name))
        matched = sum(count for name, count in counts.items() if self.is_class(name))
        return matched / max(counts.total(), 1)

    def match(self, counts: Counter[str], where: str, *, relation: bool = False) -> MatchedNames:
        """Return the concepts of the names that one column or key has.

        Args:
            counts: how often each name occurs.
            where: what messages call the column or key.
            relation: whether the names are those of relations.

        Raises:
            InputError: if a name is only nearly a concept's, or if no name is a class.
        """
        matched = MatchedNames({}, [])
        unknown = []
        for name, _ in counts.most_common():
            if HALF_CHARACTER.search(name):
                raise InputError(f"The label {name!r} of {where} is not Unicode. Mend the file.")
            if self.finder.is_set_aside(name):
                matched.ignored.append(name)
                continue
            concept = self._concept(name, relation)
            if concept:
                matched.concepts[name] = concept
            else:
                unknown.append(name)
        self._ask_about_near_misses(unknown, where, relation)
        if not matched.concepts and not relation:
            raise InputError(
                f"No label of {where} is a class of {self.graph.name}. It has {listed(counts) or 'none'}. "
                "Say what each means with --map NAME=CONCEPT, or name other labels with --labels."
            )
        if unknown:
            share = sum(counts[name] for name in unknown) / counts.total()
            self.remarks.append(
                f"Not matched: {listed(unknown)} in {where}, {share:.1%} of its labels. They count as no label. "
                "--map NAME=CONCEPT gives one a meaning."
            )
        matched.ignored += unknown
        return matched

    def require_satisfiable(self, classes: Iterable[Concept]) -> None:
        """Raise for a class that the ontology lets nothing be, since it could never be predicted."""
        impossible = Taxonomy(self.graph, classes).unsatisfiable
        if impossible:
            raise InputError(
                f"The data has the label(s) {listed(concept.name for concept in impossible)}, but {self.graph.name} "
                "lets nothing be that. `regr inspect` says why. Mend the ontology, or use --ignore."
            )

    def _concept(self, name: str, relation: bool) -> Concept | None:
        if not self.makes_concepts:
            return self.finder.find(name, relation=relation)
        if folded(name) not in self._made:
            self._made[folded(name)] = Concept(name, relation=relation, graph=self.graph)
        concept = self._made[folded(name)]
        if concept.is_relation != relation:
            raise InputError(f"The data calls both a class and a relation {name!r}. Give an ontology, or rename one.")
        return concept

    def _ask_about_near_misses(self, unknown: list[str], where: str, relation: bool) -> None:
        """To ignore "Peop" would lose every person, and to take it for "people" would be a guess."""
        guesses = {name: self.finder.guess(name, relation=relation) for name in unknown[:_MOST_GUESSES]}
        meant = {name: guess for name, guess in guesses.items() if guess}
        if meant:
            options = " ".join(f"--map {shlex.quote(f'{name}={guess}')}" for name, guess in meant.items())
            raise InputError(
                f"{self.graph.name} has no {listed(unknown)}, which {where} has. Did you mean {options}? "
                "For a name that stands for no concept, add --ignore NAME."
            )


def spellings_by_key(spellings: Mapping[Concept, str]) -> dict[str, str]:
    """Return the spellings under what a script calls their concepts."""
    return {key_of(concept): spelling for concept, spelling in spellings.items()}


def declare_other_names(script: ScriptDraft, synonyms: Mapping[str, Concept], ignored: Iterable[str]) -> None:
    """Give a script the constant IGNORED, and the declaration of any synonyms."""
    script.constant("IGNORED", list(dict.fromkeys(ignored)), "The labels that stand for no concept.")
    if synonyms:
        meanings = {spelling: key_of(concept) for spelling, concept in synonyms.items()}
        script.constant("SYNONYMS", meanings, "Further names that the data has for a concept.")
        script.add(_SYNONYMS)
