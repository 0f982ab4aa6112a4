"""What a program takes as data, and what it shows of it."""

from math import log

import pytest
from pytest import approx

from regr import Concept, Program
from regr.errors import InputError
from regr.sensor import LabelSensor, LogisticRegressionLearner, ReaderSensor, SplitSensor


@pytest.fixture
def program(pets, still):
    thing, _, dog, _ = pets
    thing["name"], thing["size"] = ReaderSensor("name"), ReaderSensor("size")
    dog["label"] = LabelSensor("species")
    dog["label"] = LogisticRegressionLearner(thing["size"])
    return Program(thing, **still)


def test_a_head_starts_at_its_base_rate_and_only_once(program):
    program.fit([{"size": 0, "species": species} for species in ["dog", "cat", "cat", "cat", "cat", None]])
    program.fit([{"size": 0, "species": "dog"}])
    assert program.predict([{"size": 0}])[0].confidence("dog") == approx(1.5 / 6)


def test_a_data_frame_is_its_records_and_an_empty_cell_is_unknown(program):
    pandas = pytest.importorskip("pandas")
    records = [{"size": 1.0, "species": "dog"}, {"size": -1.0, "species": "cat"}, {"size": 2.0}]
    program.fit(pandas.DataFrame(records))
    assert program.evaluate(pandas.DataFrame(records)) == program.evaluate(records)


def test_what_is_no_data_is_named(program):
    with pytest.raises(InputError, match="not None"):
        program.fit(None)


def test_a_sample_is_shown_by_its_text(program):
    program.fit([{"size": 0, "species": "dog"}])
    assert str(program.predict([{"name": "Rex", "size": 0}])[0]).startswith("Rex\n")


def test_overlapping_parts_do_not_spell_the_samples_text(still):
    note, span, place = map(Concept, ("note", "span", "place"))
    note.contains(span)
    note["text"], note["size"] = ReaderSensor("text"), ReaderSensor("size")
    span["text"] = SplitSensor(lambda text: [*text.split(), text], note["text"])
    place.is_a(span)
    place["label"] = LabelSensor("tags")
    place["label"] = LogisticRegressionLearner(note["size"])
    samples = [{"text": "New York", "size": 0, "tags": [[], [], "place"]}]
    program = Program(note, **still)
    program.fit(samples)
    assert str(program.predict(samples)[0]).splitlines()[0] == "New York"


def test_the_confidence_of_a_class_is_its_softmax(echo, still):
    fruit = Concept("fruit")
    echo(fruit["colour"], fruit, "logits")
    fruit["colour"] = ReaderSensor("colour")
    samples = [{"logits": [0, log(3)], "colour": colour} for colour in ("green", "red")]
    program = Program(fruit, **still)
    program.fit(samples)
    prediction = program.predict(samples)[0]
    assert (prediction[fruit["colour"]], prediction.confidence(fruit["colour"])) == ("red", approx(0.75))
