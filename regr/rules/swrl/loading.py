"""From ontologies, files and texts to clauses.

In rule text a name needs no declaration, so a typing error would quietly make a new class or property, and its rule
would never fire. Loading therefore looks twice at each name that is not the ontology's and that no rule concludes.

An entity is a class, a property or an individual. The `Translator` collects the clauses, and its `gaps` say why an
axiom is not used in full. A text's `new_iris` are its names that the ontology lacks and that no colon marks as new.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TypeAlias

from regr.data.files import read_text
from regr.errors import UnknownConceptError, suggestion
from regr.graph import Graph, swrl
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.owl import load_ontology
from regr.rdf.iris import local_name
from regr.rules.swrl.axioms import add_axiom, define_thing
from regr.rules.swrl.builtins import IRIS
from regr.rules.swrl.errors import RuleError
from regr.rules.swrl.text import RuleText
from regr.rules.swrl.translation import DIFFERENT, Translator
from regr.rules.swrl.vocabulary import RuleVocabulary
from regr.storage.compression import format_suffix

Source: TypeAlias = Graph | str | os.PathLike[str] | swrl.SwrlRule

_TEXT_SUFFIXES = (".swrl", ".rules", ".txt")
# Plain words are left out: `contain` or `replaces` may well be a property.
_UNLIKE_PROPERTIES = {name.casefold(): name for name in IRIS if not name.islower() or name == "equal"}
# What no path does: end in an atom, have an arrow or several lines, or be blank.
_LOOKS_LIKE_RULES = re.compile(r"\)\s*(\.|#.*)?\s*$|->|→|\n|^\s*$")


@dataclass
class RuleSources:
    """All that some rules are made from, as plain data. A saved model holds this, and so needs none of their files.

    Attributes:
        axioms, concepts, labels: those of the ontologies, as they were when they were read. The labels are by IRI.
    """

    has_ontology: bool = False
    axioms: list[ax.Axiom] = field(default_factory=list)
    concepts: list[ex.Entity] = field(default_factory=list)
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    rules: list[swrl.SwrlRule] = field(default_factory=list)
    texts: list[tuple[str, str]] = field(default_factory=list)  # each with its name, for errors

    def add_ontology(self, graph: Graph) -> None:
        self.has_ontology = True
        self.axioms += graph.axioms
        for concept in (*graph.concepts, *graph.relations):
            self.concepts.append(ex.Role(concept.iri) if concept.is_relation else ex.Named(concept.iri))
            self.labels[concept.iri] = concept.labels


def load(given: RuleSources, leave_out: Iterable[str], unique_names: bool) -> Translator:
    """Return the clauses and facts of all the sources. The other arguments are those of `Rules`."""
    axioms = list(dict.fromkeys([*given.axioms, *given.rules]))

    entities: list[ex.Entity] = [ex.THING, ex.NOTHING]
    if not unique_names:
        entities.append(DIFFERENT)
    entities += given.concepts
    for axiom in axioms:
        entities += axiom.entities()
    vocabulary = RuleVocabulary(entities, given.labels)

    written_rules: list[swrl.SwrlRule] = []
    if given.texts:
        written_rules, text_entities = _read_texts(given, vocabulary)
        entities += text_entities
        vocabulary = RuleVocabulary(entities, given.labels)
    vocabulary.merge(axiom.members for axiom in axioms if isinstance(axiom, ax.SameIndividual))

    translator = Translator(vocabulary, unique_names)
    ontology_rules = []
    for axiom in axioms:
        if isinstance(axiom, swrl.SwrlRule):
            ontology_rules.append(axiom)
        else:
            add_axiom(axiom, translator)
    rules = list(dict.fromkeys([*ontology_rules, *written_rules]))
    left_out = _rules_with_words(rules, leave_out)
    translator.gaps |= dict.fromkeys(left_out, "it was left out")
    for rule in rules:
        if rule in left_out:
            continue
        try:
            translator.add_rule(rule)
        except RuleError as error:
            raise _unusable(rule, error, can_be_edited=rule not in ontology_rules) from None
    if not unique_names:
        add_axiom(ax.Characteristic("Symmetric", DIFFERENT), translator)
    define_thing(translator, [entity for entity in dict.fromkeys(entities) if isinstance(entity, ex.Individual)])
    return translator


def read_sources(sources: Sequence[Source]) -> RuleSources:
    """Tell the kinds of source apart, and read those that are files."""
    if len(sources) == 1 and isinstance(sources[0], RuleSources):  # from a saved model
        return sources[0]
    given = RuleSources()
    for source in sources:
        if isinstance(source, Graph):
            given.add_ontology(source)
        elif isinstance(source, swrl.SwrlRule):
            given.rules.append(source)
        elif isinstance(source, str) and _LOOKS_LIKE_RULES.search(source):
            given.texts.append((source, "the rules"))
        elif isinstance(source, str | os.PathLike) and format_suffix(Path(source)) in _TEXT_SUFFIXES:
            # Unlike pathlib's, this leaves `~name` as it is if there is no such user.
            path = Path(os.path.expanduser(source))  # noqa: PTH111
            given.texts.append((read_text(path), str(source)))
        else:
            given.add_ontology(load_ontology(source))
    return given


def _read_texts(given: RuleSources, known: RuleVocabulary) -> tuple[list[swrl.SwrlRule], list[ex.Entity]]:
    """Return the rules of the texts and all that they mention, after looking for typing errors."""
    cursors = [RuleText(text, known, name) for text, name in given.texts]
    rules = [rule for cursor in cursors for rule in cursor.rules()]
    entities = [entity for rule in rules for entity in rule.entities()]
    new_iris: set[str] = set()
    for cursor in cursors:
        entities += cursor.path_properties
        new_iris |= cursor.new_iris
    for rule in rules:
        for atom in rule.head:
            new_iris -= {entity.iri for entity in atom.entities()}

    suspects = [entity for entity in entities if entity.iri in new_iris and not isinstance(entity, ex.Individual)]
    for entity in suspects:
        if isinstance(entity, ex.Role | ex.DataRole):
            _refuse_mistyped_built_in(local_name(entity.iri))
    if suspects and given.has_ontology:
        name = local_name(suspects[0].iri)
        hint = suggestion(name, (predicate.name for predicate in known.predicates.values()))
        raise UnknownConceptError(
            f"The ontology has no {name!r}, and no rule concludes it.{hint} If it is your own, write :{name}."
        )
    return rules, entities


def _refuse_mistyped_built_in(name: str) -> None:
    """With two arguments and no prefix, a mistyped built-in would be a new property."""
    nearest = get_close_matches(name.casefold(), _UNLIKE_PROPERTIES, n=1, cutoff=0.85)
    if nearest:
        raise RuleError(
            f"The built-in {name!r} is unknown. Did you mean {_UNLIKE_PROPERTIES[nearest[0]]!r}? If it is a "
            f"property of your own, write :{name}."
        )


def _rules_with_words(rules: list[swrl.SwrlRule], words: Iterable[str]) -> dict[ax.Axiom, None]:
    """Return, in order, the rules that have one of the words as a whole word, other than as a variable's name."""
    if isinstance(words, str):
        words = [words]
    found: dict[ax.Axiom, None] = {}
    for word in words:
        whole_word = re.compile(rf"(?<![\w?]){re.escape(word)}(?!\w)")
        having = [rule for rule in rules if whole_word.search(str(rule))]
        if not having:
            raise RuleError(f"No rule has the word {word!r}, which is in leave_out.")
        found |= dict.fromkeys(having)
    return found


def _unusable(rule: swrl.SwrlRule, cause: RuleError, can_be_edited: bool) -> RuleError:
    message = f"Cannot use {rule}: {cause}"
    if not message.endswith((".", "?")):
        message += "."
    if not can_be_edited:
        message += " To run the other rules, pass a word of this one in leave_out."
    return RuleError(message)
