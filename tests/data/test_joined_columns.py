"""Columns that `Tabular` joins under one key: they go in the same from every source, and come out as they were."""

import csv
import json

import pandas as pd
import pytest
import torch

from regr import Concept, Program
from regr.data import Tabular
from regr.errors import InputError
from regr.sensor import (
    EmbedderLearner,
    LabelSensor,
    LogisticRegressionLearner,
    ModuleLearner,
    ReaderSensor,
    ScaleSensor,
)

# Neither 121.46 nor 16777217 is a float32.
TABLE = "price,id,weight,kind,tame\n121.46,a,16777217,dog,tame\n,b,2,cat,\n-3,c,0.5,dog,\n"
ROWS = [
    {"price": 121.46, "id": "a", "weight": 16777217, "kind": "dog", "tame": "tame"},
    {"price": None, "id": "b", "weight": 2, "kind": "cat", "tame": []},
    {"price": -3, "id": "c", "weight": 0.5, "kind": "dog", "tame": []},
]

pytestmark = pytest.mark.filterwarnings("ignore:.*an empty cell")


class Restarting:
    def __iter__(self):
        return iter(ROWS)


def shop():
    animal = Concept("animal")
    animal["numbers"] = ReaderSensor("numbers")
    animal["scaled"] = ScaleSensor(animal["numbers"])
    for concept in map(Concept, ["dog", "cat", "tame"]):
        concept.is_a(animal)
        concept["label"] = LabelSensor("labels")
        concept["label"] = LogisticRegressionLearner(animal["scaled"])
    columns = Tabular(numbers=["weight", "price"], labels=["kind", "tame"])
    return Program(animal, columns, epochs=2, learning_rate=0.2, progress=False)


def trained_on(data):
    program = shop()
    program.fit(data)
    return program


def confidences(predictions):
    return [list(each.probabilities().values()) for each in predictions]


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "pets.csv"
    path.write_text(TABLE)
    return path


@pytest.mark.parametrize("source", [lambda: ROWS, lambda: tuple(ROWS), lambda: iter(ROWS), Restarting])
def test_dicts_train_and_predict_as_the_rows_of_a_table_do(table, source):
    expected = trained_on(table).predict(table)
    found = trained_on(source()).predict(source())
    assert confidences(found) == confidences(expected)
    assert "numbers" not in ROWS[0]


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"weight": 1, "prize": 2}, r"sample 1 has no 'price', which is a part of 'numbers'.*Did you mean 'prize'"),
        ({"weight": "heavy", "price": 2}, r"sample 1 has 'heavy' as 'weight'.*must be a number"),
    ],
)
def test_a_part_that_is_absent_or_no_number_is_named(sample, message):
    with pytest.raises(InputError, match=message):
        trained_on(ROWS).predict([ROWS[0], sample])


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("source", [lambda table: table, lambda _: ROWS, lambda _: pd.DataFrame(ROWS)])
def test_an_output_has_the_columns_as_they_were(table, source, suffix):
    program = trained_on(table)
    output = table.with_name(f"out{suffix}")
    program.write(output, program.predict(source(table)))
    if suffix == ".csv":
        rows = list(csv.DictReader(output.read_text().splitlines()))
    elif suffix == ".jsonl":
        rows = list(map(json.loads, output.read_text().splitlines()))
    else:
        rows = pd.read_parquet(output).to_dict("records")
    assert list(rows[0]) == ["price", "id", "weight", "labels"]
    assert [float(row["weight"]) for row in rows] == [16777217, 2, 0.5]
    assert float(rows[0]["price"]) == 121.46
    assert rows[1]["price"] == "" or pd.isna(rows[1]["price"])
    assert len(program.predict(output)) == 3


def test_gold_that_was_joined_does_not_pass_for_a_prediction(table):
    animal = Concept("animal")
    animal["kind"] = ReaderSensor("kind")
    animal["vector"] = EmbedderLearner("kinds", 2, animal["kind"], min_count=1)
    animal["size"] = ReaderSensor("size")
    animal["size"] = ModuleLearner(torch.nn.Linear(2, 2), animal["vector"])
    program = Program(animal, Tabular(size=["weight", "price"]), epochs=1, progress=False)
    table.write_text("kind,weight,price\ndog,1.5,2.5\ncat,0.5,1.5\n")
    program.fit(table)
    program.write(table.with_name("out.csv"), program.predict(table))
    assert table.with_name("out.csv").read_text().splitlines()[0] == "kind,size"
