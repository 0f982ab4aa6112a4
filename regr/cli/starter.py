"""The folder that `regr new` writes: an ontology, a script that learns its concepts from text, and toy data."""

import json
import re
from collections import Counter
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.inference import ContradictionError, Decoder
from regr.owl import save_ontology

MOST_CLASSES, MOST_RELATIONS = 20, 5
FILES = ("program.py", "ontology.ttl", "train.jsonl")

_SCRIPT = Template('''\
"""Learns the classes of mentions in text, and the relations between them, within the rules of ontology.ttl.

    python program.py
    regr train program.py --train train.jsonl --out model
    regr predict program.py --model model train.jsonl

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


def write_starter(graph: Graph, folder: Path, names: list[str]) -> list[Concept]:
    """Write the three files for the named concepts, or for a few that it picks, and return those concepts."""
    if taken := [name for name in FILES if (folder / name).exists()]:
        raise OntologyError(f"{folder} already has {' and '.join(taken)}. Name another folder, or remove them.")
    chosen = list(dict.fromkeys(graph[name] for name in names))
    classes = [concept for concept in chosen if not concept.is_relation] or _some_classes(graph)
    relations = [concept for concept in chosen if concept.is_relation] if names else _some_relations(graph)
    samples, shown = _samples(graph, classes, relations)
    if impossible := [concept.name for concept in chosen if concept not in shown]:
        raise OntologyError(f"{graph.name} lets nothing be {' or '.join(impossible)}. `regr inspect` says why.")
    classes, relations = ([concept for concept in each if concept in shown] for each in (classes, relations))
    if not classes:
        raise OntologyError(f"{graph.name} has no class that anything can be, so there is nothing to learn.")

    folder.mkdir(parents=True, exist_ok=True)
    script, ontology, data = (folder / name for name in FILES)
    save_ontology(graph, ontology)
    listed = {"classes": _listing(graph, classes), "relations": _listing(graph, relations)}
    script.write_text(_SCRIPT.substitute(listed), encoding="utf-8")
    data.write_text("".join(f"{json.dumps(sample)}\n" for sample in samples), encoding="utf-8")
    return classes + relations


def _some_classes(graph: Graph) -> list[Concept]:
    """The classes with the most subclasses say the most about an ontology."""
    children = Counter(parent for concept in graph.concepts for parent in concept.parents)
    single = (concept for concept in graph.concepts if len(graph.with_iri(concept.iri)) == 1)
    return sorted(single, key=lambda concept: -children[concept])[:MOST_CLASSES]


def _some_relations(graph: Graph) -> list[Concept]:
    single = (relation for relation in graph.relations if len(graph.with_iri(relation.iri)) == 1)
    return sorted(single, key=lambda relation: -len(relation.arguments))[:MOST_RELATIONS]


def _samples(graph: Graph, classes: list[Concept], relations: list[Concept]) -> tuple[list[Any], set[Concept]]:
    """Return a sample for each concept that can hold, with the least labels that the ontology then calls for."""
    decoder, samples, shown = Decoder(graph, classes, relations), [], set()
    for concept in (*classes, *relations):
        pairs = np.array([[0, 1], [1, 0]] if concept.is_relation else np.empty((0, 2)), dtype=int)
        scores = np.full((1 + concept.is_relation, len(classes)), -1.0), np.full((len(pairs), len(relations)), -1.0)
        scores[concept.is_relation][0, (relations if concept.is_relation else classes).index(concept)] = np.inf
        try:
            out = decoder(scores[0], pairs, scores[1])
        except ContradictionError:
            continue
        words = _words(concept)
        samples.append(
            {
                "mentions": [f"source_of_{words} one", f"target_of_{words} two"] if concept.is_relation else [words],
                "classes": [[_key(graph, classes[k]) for k in np.flatnonzero(row)] for row in out.labels],
                "relations": [[*pairs[p].tolist(), _key(graph, relations[k])] for p, k in np.argwhere(out.pair_labels)],
            }
        )
        shown.add(concept)
    return samples, shown


def _words(concept: Concept) -> str:
    return "_".join(re.findall(r"[^\W_]+", concept.name)) or "something"


def _key(graph: Graph, concept: Concept) -> str:
    """Return its name where that is enough to find it, and otherwise its IRI."""
    return concept.name if concept.name in graph and graph[concept.name] is concept else concept.iri


def _listing(graph: Graph, concepts: list[Concept]) -> str:
    notes = ("" if concept.title == concept.name else f"  # {concept.title!r}" for concept in concepts)
    lines = (f"\n    {_key(graph, concept)!r},{note}" for concept, note in zip(concepts, notes, strict=True))
    return "".join(["[", *lines, "\n]" if concepts else "]"])
