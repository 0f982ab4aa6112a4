"""ARFF's instance weights count in training."""

import pytest

from regr import Concept, Program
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
    program = Program(animal, objective=objective, epochs=60, batch_size=60, learning_rate=0.1, progress=False)
    program.fit(file)
    [prediction] = program.predict([{"size": 1}])
    assert prediction.probabilities()[dog] == pytest.approx(6 / 7.5, abs=0.03)
