"""Programs whose scores the samples give, and a way to read a report without a browser."""

import gzip
import json
import re
from base64 import b64decode

from torch import nn

from regr import Concept
from regr.sensor import LabelSensor, ModuleLearner, ReaderSensor
from tests.support.employment import GOLD, SCORES, employment, started

PLAIN = {"words": ["Bo", "Li", "sleeps"], "tags": ["P", "P", []], "links": [], "people": [4, 3, -4], "firm": [-4] * 3}
MISTAKEN = {
    "words": ["Cy", "joins", "ibm"],
    "tags": ["P", [], "F"],
    "links": [(0, 2, "W")],
    "people": [4, -4, -4],
    "firm": [-4, -4, -1],
}
SENTENCES = [GOLD | SCORES, PLAIN, MISTAKEN]


def echo(target, kind, key):
    kind[key] = ReaderSensor(key, default=-9.0)
    target.concept[target.name] = ModuleLearner(nn.Identity(), kind[key])


def employer(among=None):
    return started(employment(echo, among), [GOLD])


def pets(names=("animal", "dog", "cat"), field="name"):
    """A hierarchy over table rows, whose scores are under "s0", "s1" and "s2"."""
    row, (animal, dog, cat) = Concept("row"), (concepts := list(map(Concept, names)))
    row["field"] = ReaderSensor(field, default="")
    animal.is_a(row)
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    for number, concept in enumerate(concepts):
        echo(concept["label"], row, f"s{number}")
        concept["label"] = LabelSensor("kind")
    return started(row, [{"kind": names[1]}])


def data_of(html):
    data = json.loads(gzip.decompress(b64decode(re.search(r'type="text/plain">(.*?)<', html)[1])))
    return data | {"samples": list(map(json.loads, data.get("samples", ())))}


def plain(record, text):
    """Return a text of the graph's record with names in place of the entities' numbers."""
    names = [entity.get("quoted", entity["title"]) for entity in record["entities"]]
    return "".join(piece if isinstance(piece, str) else names[piece] for piece in text)
