"""ARFF's instance weights count in training."""

import numpy as np
import pytest

from regr import Concept, Program
from regr.data import Sample
from regr.program.inputs.samples import shuffled
from regr.sensor import LabelSensor, LogisticRegressionLearner, ReaderSensor

pytestmark = pytest.mark.filterwarnings("ignore::regr.InputWarning")


@pytest.fixture
def file(write):
    rows = "1,dog,{6}\n1,cat,{1.5}\n1,cat,{0}\n" * 40
    return write("@attribute size real\n@attribute kind {dog,cat}\n@data\n" + rows, "a.arff")


def dogs(**settings):
    animal = Concept("animal")
    dog = Concept("dog")
    dog.is_a(animal)
    animal["size"] = ReaderSensor("size")
    dog["label"] = LabelSensor("kind", ignore=["cat"])
    dog["label"] = LogisticRegressionLearner(animal["size"])
    return dog, Program(animal, epochs=20, batch_size=15, learning_rate=0.05, progress=False, **settings)


@pytest.mark.parametrize("objective", ["independent", "likelihood"])
def test_rows_that_look_alike_get_the_weighted_share_of_their_labels(file, objective):
    dog, program = dogs(objective=objective)
    program.fit(file)
    [prediction] = program.predict([{"size": 1}])
    assert prediction.probabilities()[dog] == pytest.approx(6 / 7.5, abs=0.03)


def test_dev_data_with_weights_does_not_undo_them(file):
    dog, program = dogs(patience=None)
    history = program.fit(file, file)
    [prediction] = program.predict([{"size": 1}])
    assert prediction.probabilities()[dog] == pytest.approx(6 / 7.5, abs=0.05)
    # All rows are called dogs. By weight four fifths of them are, and by number a third.
    assert history[-1].dev_f1 == pytest.approx(2 * 0.8 / 1.8, abs=0.04)
    assert program.tuned is None


def test_an_epoch_takes_each_sample_as_often_as_its_weight_says():
    samples = [Sample({}, "a file") for _ in range(4)]
    for sample, weight in zip(samples, [0, 1, 2, 5], strict=True):
        sample.weight = weight
    random = np.random.default_rng(0)
    drawn = [number for _ in range(500) for batch, _ in shuffled(samples, np.ones(4), 3, random) for number in batch]
    assert np.bincount(drawn) / 500 == pytest.approx([0, 0.5, 1, 2.5], abs=0.06)
