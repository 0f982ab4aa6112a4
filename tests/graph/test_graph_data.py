"""A graph that is written as JSON data comes back the same, in the same order."""

import json
import random
from math import inf
from pathlib import Path

import numpy as np
import pytest

import regr
from regr import Concept, Graph, load_ontology
from regr.graph.axioms import Axiom
from regr.graph.graph_data import ConceptKeys, graph_from_data, graph_to_data
from regr.graph.term_data import term_from_data
from tests.fuzz.parsers import OBO
from tests.owl.worlds import Dice, graph_of
from tests.shacl.random_shapes import random_shapes
from tests.support.worlds import random_case


def comes_back(graph):
    text = json.dumps(graph_to_data(graph, ConceptKeys(graph)), allow_nan=False)
    read, _ = graph_from_data(json.loads(text))
    assert read == graph
    assert read.snapshot() == graph.snapshot()
    assert regr.to_python(read) == regr.to_python(graph)
    assert (read.name, read.names.aliases) == (graph.name, graph.names.aliases)
    return read


@pytest.mark.parametrize("seed", range(20))
def test_random_axioms_rules_and_shapes(seed, tmp_path):
    dice = Dice(seed)
    comes_back(graph_of([dice.axiom() for _ in range(15)]))
    comes_back(random_case(np.random.default_rng(seed), formulas=True).graph)
    (tmp_path / "shapes.ttl").write_text(random_shapes(random.Random(seed), target_nodes=True))
    assert comes_back(load_ontology(tmp_path / "shapes.ttl")).shapes


def test_every_construct_of_owl_and_the_former_names_of_obo(tmp_path):
    comes_back(load_ontology(Path(__file__).parents[1] / "owl/data/zoo.ofn", reasoner=None, time_limit=3))
    (tmp_path / "x.obo").write_text(OBO)
    assert comes_back(load_ontology(tmp_path / "x.obo", follow=["r"]))["X:9"].title == "one"


def test_what_only_python_declares():
    graph = Graph()
    first = Concept("dog", iri="urn:a#dog", definition="It barks.", title="a dog", labels=["hound"], graph=graph)
    second = Concept("dog", iri="urn:b#dog", relation=False, graph=graph)
    Concept("dog", iri="urn:b#dog", relation=True, graph=graph)
    Concept("dog #1", graph=graph)
    Concept("gift").has_a(giver=first, taker=second, thing=first)
    first.contains(second)
    first.one_of("legs", [4, 3])
    first.declare("age")
    x, y = regr.variables("x y")
    graph.require(regr.total(y, y["legs"]) <= 8, weight=0.25, name="two dogs")
    graph.require(first(x) >> (x["age"] < inf))

    read = comes_back(graph)
    dog = read["urn:a#dog"]
    assert (dog.title, dog.definition, dog.labels) == ("a dog", "It barks.", ("hound",))
    assert dog["legs"].choice.values == [4, 3]
    assert list(read["gift"].arguments) == ["giver", "taker", "thing"]
    assert list(map(str, read.requirements)) == list(map(str, graph.requirements))


@pytest.mark.parametrize(
    "data",
    [
        {"Graph": []},
        {"Named": ["a"]},
        {"SubClassOf": [{"Named": [5]}, {"Named": ["b"]}]},
        {"SubClassOf": [{"Role": ["r", False]}, {"Named": ["b"]}]},
        {"Characteristic": ["Odd", {"Role": ["r", False]}]},
        {"InverseProperties": [[{"Role": ["r", False]}]]},
    ],
)
def test_what_is_no_axiom_is_refused(data):
    with pytest.raises(ValueError, match=r"no kind of|out of place|cannot be made of"):
        term_from_data(data, Axiom)
