"""The three snippets of Guo, Uszok and Kordjamshidi, "From Ontologies to Learning-Based Programs", as printed."""

import pytest

from regr import Concept, Program

ONTOLOGY = """
from regr import Concept
# ...
people = Concept(name='people')
people.is_a(entity)
people.not_a(organization)
# ...
work_for = Concept(name='work_for')
work_for.is_a(pair)
work_for.has_a(people, organization)
"""
SENSORS = """
from regr.sensor import *
sentence['raw'] = ReaderSensor('sentence')
people['label'] = ReaderSensor('peop')
"""
LEARNERS = """
from regr.sensor import *
phrase['w2v'] = EmbedderLearner('phrase',
    embedding_dim, sentence['raw'])
entity['emb'] = RNNLearner(embedding_dim,
    phrase['w2v'])
people['label'] = LogisticRegressionLearner(
    embedding_dim * 2, entity['emb'])
"""
SAMPLES = [
    {"sentence": "Washington works for Northwind", "peop": [1, 0, 0, 0], "org": [0, 0, 0, 1], "work": [(0, 3)]},
    {"sentence": ["Northwind", "hired", "Washington"], "peop": [0, 0, 1], "org": [1, 0, 0], "work": [(2, 0)]},
] * 2


def run_snippets(entity_is_a_phrase):
    names = {name: Concept(name=name) for name in ("sentence", "phrase", "entity", "organization", "pair")}
    if entity_is_a_phrase:
        names["entity"].is_a(names["phrase"])
    names["embedding_dim"] = 8
    for snippet in (ONTOLOGY, SENSORS, LEARNERS):
        exec(snippet, names)
    return names


@pytest.mark.parametrize("entity_is_a_phrase", [False, True])
def test_the_snippets_train_and_predict(entity_is_a_phrase):
    names = run_snippets(entity_is_a_phrase)
    program = Program(names["people"].graph, progress=False, epochs=30, learning_rate=0.05)
    program.fit(SAMPLES)
    assert program.losses == {names["people"]["label"]: "binary"}
    [prediction] = program.predict([{"sentence": "Washington works for Northwind"}])
    assert [fact.texts for fact in prediction.entities] == [("Washington",)]
    assert prediction.labelled()["peop"] == [True, False, False, False]


def test_the_same_lines_extend_to_the_relation():
    names = run_snippets(entity_is_a_phrase=False)
    more = """
organization['label'] = ReaderSensor('org')
organization['label'] = LogisticRegressionLearner(embedding_dim * 2, entity['emb'])
work_for['label'] = ReaderSensor('work')
work_for['label'] = LogisticRegressionLearner(embedding_dim * 4, entity['emb'])
"""
    exec(more, names)
    program = Program(names["people"].graph, progress=False, epochs=40, learning_rate=0.05)
    program.fit(SAMPLES)
    [prediction] = program.predict([{"sentence": "Northwind hired Washington"}])
    assert [fact.texts for fact in prediction.relations] == [("Washington", "Northwind")]
