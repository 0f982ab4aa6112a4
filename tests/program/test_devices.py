"""A program on another device learns and predicts just as it does on the CPU."""

import pytest
import torch

import regr
from regr import Concept, Program
from regr.errors import DeclarationError
from regr.program.devices import choose_device
from regr.sensor import (
    DenseLearner,
    EmbedderLearner,
    FunctionSensor,
    HierarchicalLearner,
    LabelSensor,
    LogisticRegressionLearner,
    ModuleLearner,
    PoolSensor,
    ReaderSensor,
    SensorError,
    TorchLearner,
    WindowSensor,
)
from tests.support.device import fake_device

SAMPLES = [
    {"words": ["Ada", "met", "Bob"], "tags": ["B-P", "O", "B-P"], "size": 0.5, "kind": "dog", "mood": "glad"},
    {"words": ["Bob", "Lee", "left"], "tags": ["B-P", "I-P", "O"], "size": -1.0, "kind": "cat", "mood": "sad"},
] * 3


def declared(seen):
    torch.manual_seed(0)
    text, word, animal, dog, cat = map(Concept, ["text", "word", "animal", "dog", "cat"])
    text.contains(word)
    animal.is_a(text)
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    regr.bio(word, ["P"])
    word["text"] = ReaderSensor("words")
    word["vector"] = EmbedderLearner("words", 4, word["text"])
    word["window"] = WindowSensor(3, word["vector"])
    word["hidden"] = DenseLearner(word["window"], size=4)
    word["tag"] = LabelSensor("tags")
    word["tag"] = LogisticRegressionLearner(word["hidden"])
    text["pooled"] = PoolSensor(word["hidden"])
    text["own"] = FunctionSensor(lambda vector: seen.add(vector.device.type) or vector * 2, text["pooled"])
    text["size"] = ReaderSensor("size")
    text["mood"] = ReaderSensor("mood")
    text["mood"] = ModuleLearner(torch.nn.Linear(4, 2), text["own"])
    for concept in (animal, dog, cat):
        concept["label"] = LabelSensor("kind")
        concept["label"] = HierarchicalLearner(text["pooled"], text["size"])
    return text


def trained(folder, seen, **options):
    settings = {"epochs": 2, "batch_size": 4, "optimizer": torch.optim.SGD, "learning_rate": 0.3, "progress": False}
    program = Program(declared(seen), **settings, **options)
    losses = [epoch.loss for epoch in program.fit(SAMPLES, SAMPLES[:2], out=folder)]
    return program, losses, [str(prediction) for prediction in program.predict(SAMPLES)]


@pytest.mark.parametrize("objective", ["independent", "likelihood", "margin", "constraints"])
def test_no_tensor_strays_from_the_device(objective, tmp_path):
    _, expected_losses, expected = trained(tmp_path / "cpu", set(), objective=objective, device="cpu")
    seen = set()
    with fake_device() as device:
        program, losses, predictions = trained(tmp_path / "other", seen, objective=objective, device=device)
    modules = [node.sensor.module for node in program.model.plan.nodes if isinstance(node.sensor, TorchLearner)]
    assert {weight.device for module in modules for weight in module.parameters()} == {device}
    assert seen == {"cpu"}  # a user's function need not know of devices
    assert losses == pytest.approx(expected_losses, rel=1e-4)
    assert predictions == expected

    loaded = Program(declared(set()), objective=objective, device="cpu").load(tmp_path / "other")
    assert [str(prediction) for prediction in loaded.predict(SAMPLES)] == expected


def test_a_module_that_keeps_a_tensor_on_the_cpu_is_told_what_to_do():
    class Scaled(torch.nn.Linear):
        scale = torch.ones(2)

        def forward(self, x):
            return super().forward(x * self.scale)

    def fit(module, device):
        thing, big = Concept("thing"), Concept("big")
        big.is_a(thing)
        thing["x"] = ReaderSensor("x")
        big["label"] = LabelSensor("kind")
        big["label"] = ModuleLearner(module, thing["x"])
        Program(thing, epochs=1, progress=False, device=device).fit([{"x": [0.0, 1.0], "kind": "big"}] * 2)

    with fake_device() as device:
        with pytest.raises(SensorError, match=f'runs it on {device}.*device="cpu"'):
            fit(Scaled(2, 1), device)
        with pytest.raises(SensorError, match="shapes cannot be multiplied") as unrelated:
            fit(torch.nn.Linear(3, 1), device)
    assert "runs it on" not in str(unrelated.value)
    fit(Scaled(2, 1), "cpu")


def test_the_processes_of_a_launcher_take_the_gpus_in_turn(monkeypatch):
    asked = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: asked.append(str(device)) or tensor)
    monkeypatch.setenv("LOCAL_RANK", "3")
    choose_device(None)
    assert asked == ["cuda:1"]


@pytest.mark.parametrize("device", ["gpu", "cuda:99", 2.5])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(DeclarationError, match="cannot be used"):
        Program(declared(set()), device=device)


def test_the_fake_device_refuses_what_a_gpu_does():
    with fake_device() as device:
        elsewhere = torch.ones(2, device=device)
        with pytest.raises(RuntimeError, match="same device"):
            elsewhere + torch.ones(2)
        with pytest.raises(RuntimeError, match="same device"):
            elsewhere.index_select(0, torch.tensor([0]))
        with pytest.raises((RuntimeError, TypeError)):
            elsewhere.numpy()
