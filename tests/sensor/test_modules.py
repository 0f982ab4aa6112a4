import subprocess
import sys
from collections import Counter, OrderedDict, defaultdict, deque

import numpy as np
import pytest
import torch
from torch import nn

from regr import Concept, Program, RegrError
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
    assert second.seen == 7 and first.weight.tolist() == second.weight.tolist()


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
        (lambda: nn.Sequential(nn.BatchNorm1d(2, track_running_stats=False), nn.Linear(2, 1)), {"batch_size": 7}),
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
    first.seen["collections"] = [Counter("aab"), OrderedDict(a=1), defaultdict(list, a=[1]), deque([1], maxlen=3)]
    first.seen["names"] = np.array([["a", "bc"]])
    program_of(first).fit(DATA, dev=DATA, epochs=2, out=tmp_path)
    program_of(second).load(tmp_path)
    assert second.edges.layout == layout and torch.equal(second.edges.to_dense(), 3 * torch.eye(2))
    assert repr(second.seen) == repr(first.seen)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (defaultdict(lambda: 1), "has a defaultdict"),
        (np.array([None]), "not JSON"),
        (torch.ones(1, dtype=torch.complex128), "complex128"),
    ],
)
def test_state_that_would_not_come_back_is_refused(tmp_path, value, cause):
    module = Counting(2, 1)
    module.seen = value
    with pytest.raises(RegrError, match=cause):
        program_of(module).fit(DATA, epochs=1, out=tmp_path)


def test_a_shared_weight_with_two_learning_rates_is_pointed_out():
    shared = nn.Linear(2, 2)
    thing = Concept("thing")
    thing["x"] = ReaderSensor("x")
    thing["y"] = ReaderSensor("x")
    thing["hidden"] = ModuleLearner(shared, thing["x"], learning_rate=0.1)
    thing["y"] = ModuleLearner(shared, thing["hidden"], learning_rate=0.2)
    with pytest.warns(UserWarning, match="shares weights .* at 0.2"):
        Program(thing, epochs=1, progress=False).fit(DATA)


class Calling(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


class Versioned(nn.Linear):
    _version = 2  # the first stored its bias negated

    def _load_from_state_dict(self, state, prefix, metadata, *others):
        if metadata.get("version", 1) < 2:
            state[f"{prefix}bias"] = -state[f"{prefix}bias"]
        super()._load_from_state_dict(state, prefix, metadata, *others)


def with_new_head():
    return nn.Sequential(nn.Linear(2, 8)).eval().extend([nn.Dropout(), nn.Linear(8, 1)])


def with_random_edges(layout, holder):
    edges = torch.randn(9, 9).relu().to_sparse(layout=layout)
    return Calling(lambda m, x: m.out(x) * m.edges.values().mean(), out=nn.Linear(2, 1), edges=holder(edges))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "build",
    [
        with_new_head,
        lambda: Versioned(2, 1),
        lambda: nn.Sequential(nn.LazyBatchNorm1d(affine=False), nn.Linear(2, 1)),
        lambda: with_random_edges(torch.sparse_csr, nn.Buffer),
        lambda: with_random_edges(torch.sparse_csc, lambda edges: nn.Parameter(edges, requires_grad=False)),
        lambda: Calling(lambda m, x: m.out(x.cfloat()).real, out=nn.Linear(2, 1, dtype=torch.cfloat)),
        lambda: Calling(lambda m, x: m.out(x).squeeze(), out=nn.Linear(2, 1)),
    ],
)
def test_a_loaded_module_scores_as_the_trained_one(tmp_path, build):
    def scores(program):
        return [float(score) for score in program.query(program.graph["big"]["label"], DATA)]

    torch.manual_seed(0)
    trained = program_of(build())
    trained.fit(DATA, epochs=2, batch_size=7, out=tmp_path)
    assert scores(program_of(build()).load(tmp_path)) == scores(trained)
    copied = program_of(build())
    copied.load_state_dict(trained.state_dict())
    assert scores(copied) == scores(trained)


def test_a_layer_converts_what_its_earlier_version_saved(tmp_path):
    earlier, later = nn.Linear(2, 1), Versioned(2, 1)
    program_of(earlier).fit(DATA, epochs=1, out=tmp_path)
    program_of(later).load(tmp_path)
    assert later.bias.item() == -earlier.bias.item()


class OwnAdamW(torch.optim.AdamW):
    pass


@pytest.mark.parametrize(
    "build",
    [
        lambda: Calling(lambda m, x: (x @ m.weight).sum(1), weight=nn.Parameter(torch.randn(2, 6)[:, :2])),
        lambda: Calling(
            lambda m, x: m.table(x[:, 0].long()) @ x.new_tensor([1, -2]),
            table=nn.Embedding.from_pretrained(torch.randn(2, 3).T, freeze=False, sparse=True),
        ),
    ],
)
def test_the_default_optimizer_is_adamw_whatever_the_strides(build):
    weights = []
    for optimizer in (None, OwnAdamW):
        torch.manual_seed(0)
        module = build()
        program_of(module).fit(DATA, epochs=3, optimizer=optimizer)
        weights += module.parameters()
    torch.testing.assert_close(*weights)


def test_a_module_that_works_in_place_leaves_the_inputs_of_others_alone():
    thing = Concept("thing")
    thing["x"] = ReaderSensor("x")
    thing["positive"] = ModuleLearner(nn.ReLU(inplace=True), thing["x"])
    thing["both"] = ModuleLearner(nn.CosineSimilarity(), thing["positive"], thing["x"])
    thing["both"] = ReaderSensor("gold")
    assert Program(thing).query(thing["both"], [{"x": [-3.0, 4.0]}]) == [pytest.approx(0.8)]


def test_a_weight_that_is_unfrozen_during_fit_is_not_passed_over():
    module = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 1))
    program = program_of(module)
    with pytest.raises(RegrError, match=r"0\.weight of .* between two calls of fit"):
        program.fit(DATA, on_epoch=lambda epoch: module.requires_grad_(True))
    before = module[0].weight.clone()
    program.fit(DATA, epochs=1)
    assert not torch.equal(module[0].weight, before)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Calling(lambda m, x: x[:, 0], spare=nn.LazyLinear(1)), r"spare\.weight has no size"),
        (
            lambda: Calling(
                lambda m, x: torch.sparse.mm(m.weight, x.T).T, weight=nn.Parameter(torch.ones(1, 2).to_sparse())
            ),
            "itself sparse",
        ),
    ],
)
def test_what_cannot_be_trained_is_named(build, message):
    with pytest.raises(RegrError, match=message):
        program_of(build()).fit(DATA)
