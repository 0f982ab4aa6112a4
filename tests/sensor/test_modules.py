import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from regr import Concept, Program
from regr.data import Tabular
from regr.sensor import LabelSensor, ModuleLearner, ReaderSensor

DATA = [{"x": [k % 2, 1.0], "kind": "big" if k % 2 else []} for k in range(8)]


class Counting(nn.Linear):
    seen = 0

    def get_extra_state(self):
        return {"seen": self.seen}

    def set_extra_state(self, state):
        self.seen = state["seen"]


def program_of(module):
    thing, big = Concept("thing"), Concept("big")
    big.is_a(thing)
    thing["x"] = ReaderSensor("x")
    big["label"] = LabelSensor("kind")
    big["label"] = ModuleLearner(module, thing["x"])
    return Program(thing, epochs=40, learning_rate=0.3, progress=False)


def test_the_extra_state_of_a_module_is_saved(tmp_path):
    first, second = Counting(2, 1), Counting(2, 1)
    first.seen = 7
    program = program_of(first)
    program.fit(DATA)
    program.save(tmp_path)
    program_of(second).load(tmp_path)
    assert second.seen == 7 and torch.equal(first.weight, second.weight)


def test_a_module_in_double_precision_learns():
    program = program_of(nn.Linear(2, 1).double())
    program.fit(DATA)
    assert [bool(prediction["big"]) for prediction in program.predict(DATA[:2])] == [False, True]


class Recording(nn.Linear):
    def forward(self, x):
        self.given = x
        return super().forward(x)


@pytest.mark.parametrize("source", ["numbers", "array", "dtype", "table", "frame"])
def test_a_module_in_double_precision_gets_its_inputs_unrounded(source, tmp_path):
    exact = [1 + 2**-40, 2**24 + 1]
    first, second = Recording(2, 2).double(), Recording(2, 1).double()
    thing = Concept("thing")
    thing["x"] = ReaderSensor("x", dtype=torch.float64 if source == "dtype" else None)
    thing["hidden"] = ModuleLearner(first, thing["x"])
    thing["output"] = ModuleLearner(second, thing["hidden"])
    thing["single"] = ModuleLearner(nn.Linear(2, 1), thing["hidden"])
    thing["single"] = ReaderSensor("gold")
    program = Program(thing, Tabular(x=["a", "b"]))
    data = [{"x": np.array(exact) if source == "array" else exact}]
    if source == "table":
        data = tmp_path / "data.csv"
        data.write_text(f"a,b\n{exact[0]},{exact[1]}\n")
    if source == "frame":
        data = pytest.importorskip("pandas").DataFrame([exact], columns=["a", "b"])
    program.query(thing["output"], data)
    assert first.given.tolist() == [exact]
    assert torch.equal(second.given, first(first.given))
    assert program.query(thing["single"], data)[0].dtype == torch.float32


def test_every_sensor_imports_without_the_optional_libraries():
    optional = ["spacy", "transformers", "tokenizers", "sklearn", "pandas", "httpx", "rdflib"]
    code = f"import sys; sys.modules.update(dict.fromkeys({optional})); from regr.sensor import *"
    subprocess.run([sys.executable, "-c", code], check=True)


class Bag(nn.Embedding):
    def forward(self, x):
        return super().forward(x.long()).sum(1)


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        (lambda: nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1)), {"batch_size": 7}),
        (lambda: nn.Linear(2, 1).bfloat16(), {}),
        (lambda: Bag(2, 1, sparse=True), {}),
        (lambda: Bag(2, 1, sparse=True), {"optimizer": torch.optim.SparseAdam}),
        (lambda: Bag(2, 1, sparse=True), {"optimizer": torch.optim.SGD}),
        (lambda: Bag(2, 1, sparse=True), {"optimizer": torch.optim.RMSprop}),
    ],
)
def test_any_module_learns_and_is_saved(tmp_path, build, settings):
    torch.manual_seed(0)
    program_of(build()).fit(DATA, out=tmp_path, **settings)
    loaded = program_of(build()).load(tmp_path)
    assert [bool(prediction["big"]) for prediction in loaded.predict(DATA[:2])] == [False, True]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_sparse_buffers_and_nested_extra_state_are_saved(tmp_path, layout):
    def module(scale):
        built = Counting(2, 1)
        built.register_buffer("edges", (scale * torch.eye(2)).to_sparse(layout=layout))
        return built

    first, second = module(3.0), module(1.0)
    first.seen = {1: (b"a", {2}), "dict": [None], "mean": torch.ones(2), "counts": np.arange(2)}
    program_of(first).fit(DATA, dev=DATA, epochs=2, out=tmp_path)
    program_of(second).load(tmp_path)
    assert second.edges.layout == layout and torch.equal(second.edges.to_dense(), 3 * torch.eye(2))
    assert repr(second.seen) == repr(first.seen)
