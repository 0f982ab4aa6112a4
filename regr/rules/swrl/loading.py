"""From ontologies, files and texts to clauses."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from regr.data.files import read_text
from regr.errors import UnknownConceptError, suggestion
from regr.graph import Graph, swrl
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.expressions import local_name
from regr.owl import load_ontology
from regr.rules.swrl.builtins import IRIS
from regr.rules.swrl.errors import RuleError
from regr.rules.swrl.ontology import STANDARD, populate_thing, translate
from regr.rules.swrl.text import RuleText
from regr.rules.swrl.translation import DIFFERENT, Translator
from regr.rules.swrl.vocabulary import Vocabulary

Source: TypeAlias = Graph | str | PathLike[str] | swrl.Rule

_TEXT_SUFFIXES = (".swrl", ".rules", ".txt")
# Plain words are left out: `contain` or `replaces` may well be a property.
_UNLIKE_PROPERTIES = {name.casefold(): name for name in IRIS if not name.islower() or name == "equal"}
_LOOKS_LIKE_RULES = re.compile(r"\)\s*(\.|#.*)?\s*$|->|→|\n|^\s*$")


def load(sources: Iterable[Source], leave_out: Iterable[str], unique_names: bool) -> Translator:
    graphs, texts, axioms = _sort(sources)
    concepts = [concept for graph in graphs for concept in [*graph.concepts, *graph.relations]]
    labels = {concept.iri: concept.labels for concept in concepts}
    entities: list[ex.Entity] = [*STANDARD, *([] if unique_names else [DIFFERENT])]
    entities += ((ex.Role if concept.is_relation else ex.Named)(concept.iri) for concept in concepts)
    entities += (entity for axiom in axioms for entity in axiom.entities())

    known = Vocabulary(entities, labels)
    cursors = [RuleText(text, known, name) for text, name in texts]
    written = [rule for cursor in cursors for rule in cursor.rules()]
    entities += (entity for rule in written for entity in rule.entities())
    entities += (role for cursor in cursors for role in cursor.hops)
    concluded = {entity.iri for rule in written for atom in rule.head for entity in atom.entities()}
    unknown = {iri for cursor in cursors for iri in cursor.unknown} - concluded
    _refuse_mistyped_built_ins(unknown, entities)
    if graphs:
        _refuse_typos(unknown, entities, known)

    into = Translator(Vocabulary(entities, labels) if texts else known, unique_names)
    into.vocabulary.merge(axiom.members for axiom in axioms if isinstance(axiom, ax.SameIndividual))
    rules = [axiom for axiom in [*axioms, *written] if isinstance(axiom, swrl.Rule)]
    for axiom in axioms:
        if not isinstance(axiom, swrl.Rule):
            translate(axiom, into)
    for rule in _kept(rules, leave_out, into):
        try:
            into.rule(rule)
        except RuleError as error:
            way_out = " To run the other rules, pass a word of this one in leave_out." if rule in axioms else ""
            raise RuleError(f"Cannot use {rule}: {str(error).rstrip('.')}{_stop(error)}{way_out}") from None
    if not unique_names:
        translate(ax.Characteristic("Symmetric", DIFFERENT), into)
    populate_thing(into, [entity for entity in dict.fromkeys(entities) if isinstance(entity, ex.Individual)])
    return into


def _stop(error: Exception) -> str:
    return "" if str(error).endswith("?") else "."


def _sort(sources: Iterable[Source]) -> tuple[list[Graph], list[tuple[str, str]], list[ax.Axiom]]:
    """Return the ontologies, the texts with their names, and all the axioms that need no parsing."""
    graphs, texts, rules = [], [], []
    for source in sources:
        if isinstance(source, Graph):
            graphs.append(source)
        elif isinstance(source, swrl.Rule):
            rules.append(source)
        elif isinstance(source, str) and _LOOKS_LIKE_RULES.search(source):
            texts.append((source, "the rules"))
        elif isinstance(source, str | PathLike) and Path(source).suffix.lower() in _TEXT_SUFFIXES:
            texts.append((read_text(Path(source).expanduser()), str(source)))
        else:
            graphs.append(load_ontology(source))
    return graphs, texts, list(dict.fromkeys([*(axiom for graph in graphs for axiom in graph.axioms), *rules]))


def _refuse_mistyped_built_ins(unknown: set[str], entities: list[ex.Entity]) -> None:
    """With two arguments and no prefix, a mistyped built-in would be a new property, and its rule would never fire."""
    for entity in entities:
        if entity.iri in unknown and isinstance(entity, ex.Role | ex.DataRole):
            name = local_name(entity.iri)
            for nearest in get_close_matches(name.casefold(), _UNLIKE_PROPERTIES, n=1, cutoff=0.85):
                raise RuleError(
                    f"The built-in {name!r} is unknown. Did you mean {_UNLIKE_PROPERTIES[nearest]!r}? If it is a "
                    f"property of your own, write :{name}."
                )


def _refuse_typos(unknown: set[str], entities: list[ex.Entity], known: Vocabulary) -> None:
    for entity in entities:
        if entity.iri in unknown and not isinstance(entity, ex.Individual):
            name = local_name(entity.iri)
            hint = suggestion(name, (predicate.name for predicate in known.predicates.values()))
            raise UnknownConceptError(
                f"The ontology has no {name!r}, and no rule concludes it.{hint} If it is your own, write :{name}."
            )


def _kept(rules: list[swrl.Rule], leave_out: Iterable[str], into: Translator) -> list[swrl.Rule]:
    dropped: dict[ax.Axiom, str] = {}
    for word in [leave_out] if isinstance(leave_out, str) else leave_out:
        if not (having := [rule for rule in rules if re.search(rf"(?<![\w?]){re.escape(word)}(?!\w)", str(rule))]):
            raise RuleError(f"No rule has the word {word!r}, which is in leave_out.")
        dropped |= dict.fromkeys(having, "it was left out")
    into.gaps |= dropped
    return [rule for rule in dict.fromkeys(rules) if rule not in dropped]
