"""A row's prediction does not depend on the other rows of its file."""

import runpy
from pathlib import Path

import pytest

from regr import Concept, Program
from regr.errors import InputError
from regr.sensor import FunctionSensor, LabelSensor, LogisticRegressionLearner, ReaderSensor

CODES = runpy.run_path(str(Path(__file__).with_name("codes.py")))
declare = CODES["declare"]


@pytest.fixture
def table(tmp_path):
    def table(text, name="rows.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return table


def require_codes_stay_text(program, table):
    [expected] = program.predict([{"code": "0042"}])
    assert expected["fragile"]
    for others in ("", "310\n", "310\nA17\n", "A17\nB2\nC9\n"):
        prediction = program.predict(table(f"code\n0042\n{others}"))[0]
        assert prediction.sample["code"] == "0042"
        assert prediction.confidence("fragile") == pytest.approx(expected.confidence("fragile"))


@pytest.mark.parametrize("learner", CODES["LEARNERS"])
def test_a_model_keeps_the_types_that_it_was_trained_on(learner, table, tmp_path):
    program = declare(learner)
    dev = table("code,kind\n0042,fragile\n310,fragile\n", "dev.csv")
    history = program.fit(table(CODES["TRAINING_TABLE"]), dev, out=tmp_path / "model")
    assert history[-1].dev_f1 == 1
    require_codes_stay_text(program, table)
    require_codes_stay_text(declare(learner).load(tmp_path / "model"), table)


@pytest.mark.parametrize("learner", CODES["LEARNERS"])
def test_a_model_of_format_1_recovers_its_types_and_saves_them(learner, table, tmp_path):
    program = declare(learner).load(Path(__file__).with_name("codes_v1") / learner)
    require_codes_stay_text(program, table)
    program.save(tmp_path / "model")
    require_codes_stay_text(declare(learner).load(tmp_path / "model"), table)


def reading(key):
    thing, big = Concept("thing"), Concept("big")
    big.is_a(thing)
    thing["given"] = ReaderSensor(key)
    thing["length"] = FunctionSensor(lambda value: float(len(str(value))), thing["given"])
    big["label"] = LabelSensor("kind")
    big["label"] = LogisticRegressionLearner(thing["length"])
    return Program(thing, epochs=1, progress=False)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("trained_on", "cells", "first"),
    [
        ("a", "true\nfalse", "true"),
        ("a", "[1]\n[2]", "[1]"),
        (1, "3\n2.5", 3),
        (1.5, "3\n4", 3.0),
        (True, "1\n0", True),
    ],
)
def test_the_types_come_from_samples_of_any_origin(table, method, trained_on, cells, first):
    program = reading("x")
    getattr(program, method)([{"x": trained_on, "kind": "big"}])
    read = program.read(table(f"x\n{cells}\n"))[0]["x"]
    assert (read, type(read)) == (first, type(first))


def test_text_in_a_column_of_numbers_is_named(table):
    program = reading("x")
    program.fit([{"x": 1.5, "kind": "big"}])
    with pytest.raises(InputError, match=r"line 3.*'tall'"):
        program.predict(table("x\n2\ntall\nshort\n"))


def test_data_that_is_refused_settles_no_type(table):
    program = reading("x")
    with pytest.raises(InputError, match="unknown label"):
        program.fit([{"x": 1.5, "kind": "huge"}])
    assert len(program.fit(table("x,kind\ntall,big\n"))) == 1


def one_column_program(reader, label):
    parcel = Concept("parcel")
    fragile = Concept("fragile")
    fragile.is_a(parcel)
    parcel["code"] = reader
    parcel["is odd"] = FunctionSensor(lambda code: float(code in ("007", "5more", "3")), parcel["code"])
    fragile["label"] = label
    fragile["label"] = LogisticRegressionLearner(parcel["is odd"])
    return Program(parcel, epochs=30, learning_rate=0.2, progress=False)


def test_a_column_that_is_read_as_text_may_be_mostly_numbers(table):
    file = table("code,gold\n007,1\n7,0\n5more,1\n2,0\n")
    with pytest.raises(InputError, match=r"'5more'.*as_text=True"):
        one_column_program(ReaderSensor("code"), ReaderSensor("gold")).fit(file)
    program = one_column_program(ReaderSensor("code", as_text=True), ReaderSensor("gold"))
    program.fit(file)
    assert [prediction["fragile"] for prediction in program.predict(file)] == [True, False, True, False]
    assert [prediction["fragile"] for prediction in program.predict([{"code": 3.0}, {"code": 4}])] == [True, False]


@pytest.mark.parametrize("yes, no", [(True, False), (1, 0)])
def test_truth_values_under_a_label_sensor_lead_to_a_reader_sensor(table, yes, no):
    rows = [{"code": "3", "gold": yes}, {"code": "x", "gold": no}]
    for data in (rows, table(f"code,gold\n007,{yes}\nx,{no}\ny,{no}\n")):
        with pytest.raises(InputError, match=r"use ReaderSensor\('gold'\)"):
            one_column_program(ReaderSensor("code"), LabelSensor("gold")).fit(data)
        program = one_column_program(ReaderSensor("code"), ReaderSensor("gold"))
        program.fit(data)
        assert [prediction["fragile"] for prediction in program.predict(rows)] == [True, False]
