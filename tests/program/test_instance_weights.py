"""ARFF's instance weights count in training."""

import numpy as np
import pytest

from regr import Concept, Program
from regr.data import Sample
from regr.program.inputs.samples import shuffled
from regr.sensor import LabelSensor, LogisticRegressionLearner, ReaderSensor


@pytest.mark.filterwarnings("ignore::regr.InputWarning")
@pytest.mark.parametrize("objective", ["independent", "likelihood"])
def test_rows_that_look_alike_get_the_weighted_share_of_their_labels(tmp_path, objective):
    file = tmp_path / "a.arff"
    file.write_text(
        "@attribute size real\n@attribute kind {dog,cat}\n@data\n" + "1,dog,{6}\n1,cat,{1.5}\n1,cat,{0}\n" * 20
    )
    animal = Concept("animal")
    dog = Concept("dog")
    dog.is_a(animal)
    animal["size"] = ReaderSensor("size")
    dog["label"] = LabelSensor("kind", ignore=["cat"])
    dog["label"] = LogisticRegressionLearner(animal["size"])
    program = Program(animal, objective=objective, epochs=40, batch_size=15, learning_rate=0.05, progress=False)
    program.fit(file)
    [prediction] = program.predict([{"size": 1}])
    assert prediction.probabilities()[dog] == pytest.approx(6 / 7.5, abs=0.03)


def test_an_epoch_takes_each_sample_as_often_as_its_weight_says():
    samples = [Sample({}, "a file") for _ in range(4)]
    for sample, weight in zip(samples, [0, 1, 2, 5], strict=True):
        sample.weight = weight
    random = np.random.default_rng(0)
    drawn = [number for _ in range(500) for batch, _ in shuffled(samples, np.ones(4), 3, random) for number in batch]
    assert np.bincount(drawn) / 500 == pytest.approx([0, 0.5, 1, 2.5], abs=0.06)
