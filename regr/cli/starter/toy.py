"""The starter folder for an ontology without data: a script that learns its concepts from text, and toy data."""

import json
import re
from collections import Counter
from string import Template
from typing import Any

import numpy as np

from regr.cli.starter.folder import SCRIPT_FILE, Starter, key_of
from regr.data.matching import listed
from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.inference import ContradictionError, Decoder

MOST_CLASSES = 20
MOST_RELATIONS = 5

DATA_FILE = "train.jsonl"

_SCRIPT = Template('''\
"""Learns the classes of mentions in text, and the relations between them, within the rules of ontology.ttl.

    python program.py
    regr train program.py --train train.jsonl --out model
    regr predict --model model train.jsonl

train.jsonl is toy data made from the ontology's own names. Put your data in its place, one sample a line:

    {"mentions": ["some words", "more words"], "classes": [["A"], ["B"]], "relations": [[0, 1, "r"]]}
"""

from pathlib import Path

from regr import Concept, Program, load_ontology
from regr.sensor import DenseLearner, EmbedderLearner, LabelSensor, LogisticRegressionLearner, ReaderSensor

HERE = Path(__file__).parent
graph = load_ontology(HERE / "ontology.ttl")

# What to predict, by name or IRI. `regr inspect ontology.ttl` lists all that there is.
CLASSES = $classes
RELATIONS = $relations

sample = Concept("sample of the data", graph=graph)
mention = Concept("mention in a sample", graph=graph)
sample.contains(mention)
mention["text"] = ReaderSensor("mentions")
mention["vector"] = EmbedderLearner("words", 32, mention["text"], min_count=1)

for name in CLASSES:
    graph[name]["label"] = LabelSensor("classes", name)
    graph[name]["label"] = LogisticRegressionLearner(mention["vector"])

if RELATIONS:
    pair = Concept("pair of mentions", graph=graph)
    pair.has_a(mention, mention)
    pair["vector"] = DenseLearner(mention["vector"], size=64)
    for name in RELATIONS:
        graph[name]["label"] = LabelSensor("relations", name)
        graph[name]["label"] = LogisticRegressionLearner(pair["vector"])

program = Program(graph, epochs=30, batch_size=4, learning_rate=0.05)

if __name__ == "__main__":
    program.fit(HERE / "train.jsonl")
    print(program.evaluate(HERE / "train.jsonl"))
    print(program.predict(HERE / "train.jsonl")[-1])
''')


def toy_starter(graph: Graph, names: list[str]) -> Starter:
    """Return a script and toy data for the named concepts, or for a few that it picks."""
    named = list(dict.fromkeys(graph[name] for name in names))
    classes = [concept for concept in named if not concept.is_relation] or _some_classes(graph)
    relations = [concept for concept in named if concept.is_relation] if names else _some_relations(graph)

    samples = _toy_samples(graph, classes, relations)
    impossible = [concept.name for concept in named if concept not in samples]
    if impossible:
        raise OntologyError(f"{graph.name} lets nothing be {' or '.join(impossible)}. `regr inspect` says why.")
    classes = [concept for concept in classes if concept in samples]
    relations = [relation for relation in relations if relation in samples]
    if not classes:
        raise OntologyError(f"{graph.name} has no class that anything can be, so there is nothing to learn.")

    script = _SCRIPT.substitute(classes=_list_code(classes), relations=_list_code(relations))
    data = "".join(f"{json.dumps(sample)}\n" for sample in samples.values())
    remarks = [
        "No data was given, so this is a model of text, on toy data. For your own table or corpus, add --data FILE.",
        _choice_remark("classes", classes, graph.concepts, named, "those with the most subclasses"),
    ]
    if relations:
        remarks.append(_choice_remark("relations", relations, graph.relations, named, "first those with a domain"))
    return Starter(graph, {SCRIPT_FILE: script, DATA_FILE: data}, remarks)


def _choice_remark(noun: str, chosen: list[Concept], every: list[Concept], named: list[Concept], rule: str) -> str:
    """Say which classes or relations the script learns, and by what rule they were picked if the user named none."""
    titles = listed((concept.title for concept in chosen), most=MOST_CLASSES)
    if len(chosen) == len(every):
        return f"It learns all the {noun}: {titles}."
    choice = f"It learns {len(chosen)} of {len(every)} {noun}: {titles}."
    return choice if chosen[0] in named else f"{choice} It picked {rule}; --concept NAME picks others."


def _some_classes(graph: Graph) -> list[Concept]:
    """The classes with the most subclasses say the most about an ontology."""
    child_counts = Counter(parent for concept in graph.concepts for parent in concept.parents)
    ranked = sorted(_unambiguous(graph, graph.concepts), key=lambda concept: -child_counts[concept])
    return ranked[:MOST_CLASSES]


def _some_relations(graph: Graph) -> list[Concept]:
    """The relations with a domain and a range show best what inference does."""
    ranked = sorted(_unambiguous(graph, graph.relations), key=lambda relation: -len(relation.arguments))
    return ranked[:MOST_RELATIONS]


def _unambiguous(graph: Graph, concepts: list[Concept]) -> list[Concept]:
    """Leave out each whose IRI is both a class and a relation, since the script could not name it."""
    return [concept for concept in concepts if len(graph.with_iri(concept.iri)) == 1]


def _toy_samples(graph: Graph, classes: list[Concept], relations: list[Concept]) -> dict[Concept, dict[str, Any]]:
    """Return a sample for each concept that can hold, with the fewest labels that the ontology then calls for.

    The decoder finds those labels: the concept is scored as certain, and all else as unlikely.
    """
    decoder = Decoder(graph, classes, relations)
    class_keys = [key_of(concept) for concept in classes]
    relation_keys = [key_of(relation) for relation in relations]
    samples = {}
    for concept in (*classes, *relations):
        words = "_".join(re.findall(r"[^\W_]+", concept.name)) or "something"
        if concept.is_relation:
            mentions = [f"source_of_{words} one", f"target_of_{words} two"]
            pairs = np.array([[0, 1], [1, 0]])
        else:
            mentions = [words]
            pairs = np.empty((0, 2), dtype=int)
        class_scores = np.full((len(mentions), len(classes)), -1.0)
        pair_scores = np.full((len(pairs), len(relations)), -1.0)
        if concept.is_relation:
            pair_scores[0, relations.index(concept)] = np.inf
        else:
            class_scores[0, classes.index(concept)] = np.inf
        try:
            decoded = decoder(class_scores, pairs, pair_scores)
        except ContradictionError:
            continue
        labels = [[class_keys[column] for column in np.flatnonzero(row)] for row in decoded.labels]
        links = [[*pairs[pair].tolist(), relation_keys[column]] for pair, column in np.argwhere(decoded.pair_labels)]
        samples[concept] = {"mentions": mentions, "classes": labels, "relations": links}
    return samples


def _list_code(concepts: list[Concept]) -> str:
    """Return the Python for a list of concepts' keys, one a line, with a title that differs as a comment."""
    if not concepts:
        return "[]"
    lines = ["["]
    for concept in concepts:
        comment = "" if concept.title == concept.name else f"  # {concept.title!r}"
        lines.append(f"    {key_of(concept)!r},{comment}")
    return "\n".join([*lines, "]"])
