from pathlib import Path

import pytest
import torch
from torch import nn

from regr import Concept
from regr.program import load_script
from regr.sensor import ModuleLearner, ReaderSensor


class Echo(nn.Module):
    """A learner that says what it is told, so that a test chooses the scores."""

    def __init__(self):
        super().__init__()
        self.shift = nn.Parameter(torch.zeros(()))

    def forward(self, scores):
        return scores + self.shift


@pytest.fixture
def echo():
    """Assign to a property a learner whose output is `sample[key]`, read on the rows of `kind`."""

    def echo(target, kind, key):
        kind[key] = ReaderSensor(key, default=0.0)
        target.concept[target.name] = ModuleLearner(Echo(), kind[key])

    return echo


@pytest.fixture
def pets():
    thing, animal, dog, cat = map(Concept, ("thing", "animal", "dog", "cat"))
    animal.is_a(thing)
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    return thing, animal, dog, cat


@pytest.fixture
def still():
    """Settings under which training changes nothing."""
    return {"learning_rate": 0, "epochs": 1, "progress": False}


@pytest.fixture
def tagger(tmp_path):
    """Make the program of tagger.py afresh, after replacing some text of the script."""

    def tagger(old="", new=""):
        script = Path(__file__).with_name("tagger.py").read_text()
        assert old in script
        (tmp_path / "script.py").write_text(script.replace(old, new))
        return load_script(tmp_path / "script.py")

    return tagger


@pytest.fixture
def sentences():
    return [
        {"words": words.split(), "heads": [1, 0, -1], "tags": tags, "links": [link], "tense": tense}
        for words, tags, link, tense in [
            ("Ada joins Acme", ["P", "", "F"], (0, 2), "present"),
            ("Acme hired Bo", ["F", "", "P"], (2, 0), "past"),
            ("Bo joined Tessel", ["P", "", "F"], (0, 2), "past"),
            ("Tessel hires Ada", ["F", "", "P"], (2, 0), "present"),
        ]
    ]
