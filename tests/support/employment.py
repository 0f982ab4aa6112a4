"""A program whose scores the samples give: people who work for firms."""

from regr import Concept, Program
from regr.sensor import CandidateSensor, FunctionSensor, LabelSensor, ReaderSensor


def employment(echo, among=None):
    sentence, word, people, firm, pair, works = map(Concept, ("sentence", "word", "people", "firm", "pair", "works"))
    sentence.contains(word)
    word["text"] = ReaderSensor("words")
    people.not_a(firm)
    pair.has_a(word, word)
    works.is_a(pair)
    works.has_a(people, firm)
    if among:
        word["keep"] = FunctionSensor(among, word["text"])
        pair["candidates"] = CandidateSensor(among=word["keep"])
    for concept in (people, firm):
        concept.is_a(word)
        echo(concept["label"], word, concept.name)
        concept["label"] = LabelSensor("tags", concept.name[0].upper())
    echo(works["label"], pair, "works")
    works["label"] = LabelSensor("links", "W")
    return word.graph


def started(graph, samples):
    program = Program(graph, learning_rate=0, epochs=1, progress=False)
    program.fit(samples)
    return program


GOLD = {"words": ["Ada", "at", "Acme"], "tags": ["P", [], "F"], "links": [(0, 2, "W")]}
SCORES = {"people": [3, -5, 1], "firm": [-3, -5, -0.5], "works": {(0, 2): 4, (1, 2): 1}}
