"""A whole graph as JSON data, and back: its concepts, links, axioms, shapes and constraints, but not its sensors.

Unlike an ontology file, this keeps the order of everything and what only Python can declare. The graph that is read
therefore compiles to the same problem, and its explanations have the same words.

A concept's *key* is what the data calls it: its name, with a number after it if an earlier concept has that name.
"""

from collections.abc import Mapping
from typing import Any

from regr.graph.aliases import Aliases
from regr.graph.axioms import Axiom, Header
from regr.graph.choices import Choice, checked_values
from regr.graph.graph import Concept, Graph
from regr.graph.names import Wording
from regr.graph.shapes import ShapeNode
from regr.graph.syntax import Requirement
from regr.graph.term_data import term_from_data, term_to_data

_LINKS = ("is_a", "not_a", "has_a")


class ConceptKeys:
    """Gives the key of each concept of a graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._keys: dict[tuple[str, bool], str] = {}
        self.concepts: dict[str, Concept] = {}
        for concept in graph._contents.everything():
            key = concept.name
            if key in self.concepts:
                key = f"{key} #{len(self.concepts)}"
            while key in self.concepts:  # a concept may really be called so
                key += "#"
            self.concepts[key] = concept
            self._keys[concept.iri, concept.is_relation] = key

    def __contains__(self, concept: Concept) -> bool:
        return concept.graph._contents is self._graph._contents

    def __getitem__(self, concept: Concept) -> str:
        # Not by identity: graphs that were joined may each have made the same structural relation.
        return self._keys[concept.iri, concept.is_relation]


def graph_to_data(graph: Graph, keys: ConceptKeys) -> dict[str, Any]:
    """Return all that is declared of a graph."""
    contents = graph._contents
    aliases = graph.names.aliases
    return {
        "name": graph.name,
        "ontology": term_to_data(graph.ontology),
        "prefixes": aliases.prefixes,
        "successors": aliases.successors,
        "obsolete": aliases.obsolete,
        "wordings": graph.names.wordings,
        "concepts": {key: _concept_to_data(concept, keys) for key, concept in keys.concepts.items()},
        "links": [
            [keys[concept], kind, *(keys[other] for other in others)] for kind, concept, others in contents.links
        ],
        "containment": [
            [keys[whole], keys[part], keys[relation]] for (whole, part), relation in graph.containment.items()
        ],
        "choices": {name: _choice_to_data(choice, keys) for name, choice in graph.choices.items()},
        "closed": [keys[relation] for relation in graph.closed],
        "axioms": term_to_data(contents.stated),
        "shapes": term_to_data(contents.shapes),
        "requirements": term_to_data(contents.requirements),
    }


def graph_from_data(data: Mapping[str, Any]) -> tuple[Graph, dict[str, Concept]]:
    """Undo `graph_to_data`, and return the graph with its concepts by key. Their properties have no sensors yet."""
    graph = Graph(name=term_from_data(data["name"], str))
    graph.ontology = term_from_data(data["ontology"], Header)
    graph.names.aliases = Aliases(
        prefixes=_table(data["prefixes"], str),
        successors=_table(data["successors"], str),
        obsolete=_table(data["obsolete"], tuple[str, ...]),
    )
    wordings = _table(data.get("wordings", {}), tuple[str, tuple[str, ...], str])
    graph.names.wordings = {iri: Wording(*fields) for iri, fields in wordings.items()}
    concepts = {key: _concept_from_data(entry, graph) for key, entry in data["concepts"].items()}
    for key, entry in data["concepts"].items():
        concepts[key]._arguments = {name: concepts[other] for name, other in entry.get("arguments", {}).items()}

    # The contents are filled in directly, since `is_a` and its like would make concepts and constraints a second time.
    contents = graph._contents
    for key, kind, *others in data["links"]:
        if kind not in _LINKS:
            raise ValueError(f"{kind!r} is no link")
        contents.add_link(kind, concepts[key], tuple(concepts[other] for other in others))
    for whole, part, relation in data["containment"]:
        contents.containment[concepts[whole], concepts[part]] = concepts[relation]
    for name, entry in data["choices"].items():
        contents.choices[name] = _choice_from_data(name, entry, concepts)
    contents.closed += [concepts[key] for key in data["closed"]]
    contents.requirements += [term_from_data(entry, Requirement) for entry in data["requirements"]]
    graph.add(term_from_data(entry, Axiom) for entry in data["axioms"])
    graph.add_shapes(term_from_data(entry, ShapeNode) for entry in data["shapes"])
    return graph, concepts


def _concept_to_data(concept: Concept, keys: ConceptKeys) -> dict[str, Any]:
    entry = {"name": concept.name, "iri": concept.iri, "title": concept.title, "relation": concept._is_relation}
    often_empty = {
        "labels": list(concept.labels),
        "definition": concept.definition,
        "arguments": {name: keys[argument] for name, argument in concept._arguments.items()},
        "properties": list(concept.properties),
    }
    return entry | {name: value for name, value in often_empty.items() if value}


def _concept_from_data(entry: Mapping[str, Any], graph: Graph) -> Concept:
    concept = Concept(
        entry["name"],
        iri=term_from_data(entry["iri"], str),
        labels=term_from_data(entry.get("labels", []), tuple[str, ...]),
        title=term_from_data(entry["title"], str),
        definition=term_from_data(entry.get("definition", ""), str),
        relation=term_from_data(entry["relation"], bool | None),
        graph=graph,
    )
    concept.declare(*term_from_data(entry.get("properties", []), tuple[str, ...]))
    return concept


def _choice_to_data(choice: Choice[Concept], keys: ConceptKeys) -> dict[str, Any]:
    return {"of": keys[choice.owner], "values": choice.values, "concepts": [keys[each] for each in choice.concepts]}


def _choice_from_data(name: str, entry: Mapping[str, Any], concepts: Mapping[str, Concept]) -> Choice[Concept]:
    values = checked_values(name, entry["values"])
    by_value = {value: concepts[key] for value, key in zip(values, entry["concepts"], strict=True)}
    return Choice(concepts[entry["of"]], name, by_value)


def _table(entries: Mapping[str, Any], expected: Any) -> dict[str, Any]:
    """Return a JSON object with each of its values read, and checked to be of the `expected` type."""
    return {key: term_from_data(entry, expected) for key, entry in entries.items()}
