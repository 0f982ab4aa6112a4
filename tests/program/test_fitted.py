"""Learners without gradients."""

import numpy as np
import pytest
from torch import nn

from regr import Concept, Program
from regr.sensor import FittedLearner, LabelSensor, ModuleLearner, ReaderSensor, SensorError


class Counting(FittedLearner):
    """The log-odds of each concept given a row's value, from smoothed counts."""

    def __init__(self, source):
        super().__init__(source)
        self.fits = 0
        self.reset()

    def reset(self):
        self.counts = {}
        self.fits += 1

    def partial_fit(self, examples, gold):
        for value, labels in zip(examples.inputs[0], gold, strict=True):
            self.counts[str(value)] = self.counts.get(str(value), 0) + np.stack([labels == 0, labels == 1]) * 1.0

    def score(self, examples):
        unseen = np.zeros((2, len(self.concepts)))
        counts = np.array([self.counts.get(str(value), unseen) for value in examples.inputs[0]]) + 0.5
        return np.log(counts[:, 1] / counts[:, 0])

    def save(self):
        return {"values": list(self.counts)}, {"counts": np.array(list(self.counts.values()))}

    def load(self, values, arrays):
        self.counts = dict(zip(values["values"], arrays["counts"], strict=True))


def sounds():
    sound, animal, dog, cat = map(Concept, ("sound", "animal", "dog", "cat"))
    animal.is_a(sound)
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    sound["heard"] = ReaderSensor("heard")
    learner = Counting(sound["heard"])
    for concept in (dog, cat, animal):
        concept["label"] = LabelSensor("kind")
        concept["label"] = learner
    return sound.graph, learner


SAMPLES = [{"heard": "woof", "kind": "dog"}] * 3 + [{"heard": "purr", "kind": "cat"}, {"heard": "beep", "kind": []}]


def test_it_serves_several_concepts_and_sees_gold_closed_upward():
    graph, learner = sounds()
    program = Program(graph, progress=False)
    history = program.fit([*SAMPLES, {"heard": "woof"}])
    assert [concept.name for concept in learner.concepts] == ["animal", "cat", "dog"]
    assert learner.counts["woof"].tolist() == [[0, 3, 0], [3, 0, 3]]  # the unlabelled sample counts for neither
    assert len(history) == 1
    assert program.predict([{"heard": "woof"}])[0].labelled() == {"heard": "woof", "kind": ["dog"]}


def test_partial_fit_adds_to_what_was_learned():
    graph, learner = sounds()
    program = Program(graph, progress=False)
    program.partial_fit(SAMPLES[:2])
    program.partial_fit(SAMPLES[2:])
    assert learner.counts["woof"][1].tolist() == [3, 0, 3]
    assert program.predict([{"heard": "purr"}])[0]["cat"]


def test_its_state_is_saved_with_the_program(tmp_path):
    program = Program(sounds()[0], progress=False)
    program.fit(SAMPLES, out=tmp_path)
    loaded = Program(sounds()[0]).load(tmp_path)
    assert loaded.predict([{"heard": "woof"}])[0].confidence("dog") == pytest.approx(3.5 / 4)


def test_beside_a_gradient_learner_it_is_averaged_and_gets_no_loss():
    graph, _ = sounds()
    graph["sound"]["volume"] = ReaderSensor("volume", default=[0.0])
    linear = nn.Linear(1, 1, bias=False)
    graph["dog"]["label"] = ModuleLearner(linear, graph["sound"]["volume"])
    program = Program(graph, progress=False, epochs=2)
    program.fit(SAMPLES)
    losses = program.loss(SAMPLES)
    assert losses[graph["dog"]["label"]] == pytest.approx(np.log(2))
    assert losses[graph["cat"]["label"]] == 0
    assert program.query(graph["dog"]["label"], SAMPLES[:1]) == [pytest.approx(np.log(7) / 2)]


def test_it_is_fitted_again_while_its_input_is_being_learned():
    thing, big = Concept("thing"), Concept("big")
    big.is_a(thing)
    thing["size"] = ReaderSensor("size")
    thing["code"] = ModuleLearner(nn.Linear(1, 1), thing["size"])
    big["label"] = ReaderSensor("big")
    big["label"] = learner = Counting(thing["code"])
    learner.fits = 0
    Program(thing, progress=False, epochs=3).fit([{"size": [1.0], "big": True}])
    assert learner.fits == 4


def test_a_wrong_shape_names_the_learner():
    graph, learner = sounds()
    learner.score = lambda examples: np.zeros((len(examples), 2))
    with pytest.raises(
        SensorError, match=r"Counting on animal\['label'\] and 2 more gave the shape \[5, 2\].*\[5, 3\]"
    ):
        Program(graph, progress=False).fit(SAMPLES)
