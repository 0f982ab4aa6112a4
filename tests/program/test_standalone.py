"""A model's folder is enough to make its program again."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from torch import nn

import regr
from benchmarks.experts_corpora import ACCURACIES, simulate, typing_program
from regr import Concept, ModelError, Program
from regr.data import Tabular
from regr.experts import EPLearner, ExpertProcess, MEPLearner, Passive, ProcessLearner, Recorded, SpanStep, Stack
from regr.program import load_script
from regr.rules import RuleLearner
from regr.rules.swrl import Rules, RuleSensor
from regr.sensor import (
    FunctionSensor,
    LabelSensor,
    LogisticRegressionLearner,
    ModuleLearner,
    PoolSensor,
    ReaderSensor,
    ScaleSensor,
    SplitSensor,
    TransformerLearner,
    word_spans,
)
from tests.support.blueprints import all_said, holds_text
from tests.support.encoder import save_encoder

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RECORDED = json.loads((HERE / "menu_predictions.json").read_text())
PIZZAS = [{key: each["labelled"][key] for key in ("name", "toppings")} for each in RECORDED]
DEVICES = [
    {"volts": volts, "amps": 2, "name": "ab"[volts % 2], "state": "hot" if volts > 3 else []} for volts in range(8)
]


def predicts_as_recorded(program):
    for prediction, recorded in zip(program.predict(PIZZAS), RECORDED, strict=True):
        assert prediction.labelled() == recorded["labelled"]
        assert prediction.confidence("meat") == approx(recorded["meat"], abs=1e-5)


def reloaded(program, samples, folder):
    program.save(folder)
    loaded = regr.load(folder)
    assert all_said(loaded, samples) == all_said(program, samples)
    return loaded


def devices():
    device, hot = Concept("device"), Concept("hot")
    hot.is_a(device)
    for key in ("volts", "amps", "name"):
        device[key] = ReaderSensor(key)
    hot["label"] = LabelSensor("state")
    return device, hot


def trained(concept, *format, **settings):
    program = Program(concept, *format, **{"epochs": 1, "progress": False} | settings)
    program.fit(DEVICES)
    return program


def test_the_third_format_opens_alone_and_with_its_script():
    alone = regr.load(HERE / "menu_v3")
    predicts_as_recorded(alone)
    assert all_said(alone, PIZZAS) == all_said(load_script(HERE / "menu.py").load(HERE / "menu_v3"), PIZZAS)
    [why] = [str(prediction.why("vegetarian")) for prediction in alone.predict(PIZZAS[:1])]
    assert "vegetarian SubClassOf has_topping only (not meat)" in why


def test_the_second_format_needs_its_script_until_it_is_saved_again(tmp_path):
    folder = shutil.copytree(HERE / "menu_v2", tmp_path / "model")
    with pytest.raises(ModelError, match="earlier format, which needs its script"):
        regr.load(folder)
    program = load_script(HERE / "menu.py").load(folder)
    predicts_as_recorded(program)
    program.save(folder)
    predicts_as_recorded(regr.load(folder))


def test_emr_predicts_when_its_script_ontology_and_vectors_are_gone(tmp_path, monkeypatch):
    project = tmp_path / "project"
    for name in ("programs/emr.py", "ontologies/emr.owl"):
        (project / name).parent.mkdir(parents=True)
        shutil.copy(ROOT / name, project / name)
    (project / "glove.txt").write_text("the" + " 0.5" * 50 + "\n")
    monkeypatch.setenv("EMR_GLOVE", str(project / "glove.txt"))
    program = load_script(project / "programs/emr.py")
    samples = list(program.read(ROOT / "programs/data/emr.corp"))[:16]
    program.fit(samples, out=tmp_path / "model", epochs=2, progress=False)
    shutil.rmtree(project)

    assert not holds_text(tmp_path / "model", str(tmp_path))
    loaded = regr.load(tmp_path / "model")
    assert list(loaded.read(ROOT / "programs/data/emr.corp"))[:16] == samples
    assert all_said(loaded, samples[:3]) == all_said(program, samples[:3])
    assert loaded.evaluate(samples).as_dict() == program.evaluate(samples).as_dict()


def test_a_tuning_and_the_columns_of_a_table_come_back(tmp_path):
    device, hot = devices()
    device["size"] = ReaderSensor("size")
    device["scaled"] = ScaleSensor(device["size"])
    hot["label"] = LogisticRegressionLearner(device["scaled"], threshold=0.999)
    rows = "".join(f"{volts},2,a,{'hot' if volts > 100 else '[]'}\n" for volts in range(200))
    data = tmp_path / "data.csv"
    data.write_text("volts,amps,name,state\n" + rows)
    program = Program(device, Tabular(size=["volts", "amps"]), epochs=2, learning_rate=0.3, progress=False)
    program.fit(data, data, out=tmp_path / "model")
    loaded = regr.load(tmp_path / "model")
    assert program.tuned is not None
    assert loaded.tuned == program.tuned
    assert all_said(loaded, list(loaded.read(data))[::40]) == all_said(program, list(program.read(data))[::40])

    with pytest.raises(regr.UnknownConceptError):
        loaded.fit(data, data, measure=["hto"])
    assert loaded.tuned == program.tuned


def test_an_encoder_comes_back_when_its_folder_is_gone(tmp_path):
    pytest.importorskip("transformers")
    device, hot = devices()
    word = Concept("word")
    device.contains(word)
    word["text"] = SplitSensor(str.split, device["name"])
    word["vector"] = TransformerLearner(save_encoder(tmp_path / "encoder"), word["text"], freeze="all")
    device["vector"] = PoolSensor(word["vector"])
    hot["label"] = LogisticRegressionLearner(device["vector"])
    program = trained(device)
    shutil.rmtree(tmp_path / "encoder")
    reloaded(program, DEVICES, tmp_path / "model")
    assert not holds_text(tmp_path / "model", str(tmp_path))


def test_rules_come_back_when_their_files_are_gone(tmp_path):
    (tmp_path / "power.swrl").write_text("volts(?d, ?v) ^ amps(?d, ?a) ^ multiply(?w, ?v, ?a) -> :watts(?d, ?w)")
    (tmp_path / "power.omn").write_text("Ontology: <urn:p>\nDataProperty: volts\nDataProperty: amps\n")
    device, hot = devices()
    rules = Rules(tmp_path / "power.omn", str(tmp_path / "power.swrl"))
    device["watts"] = RuleSensor(rules, "watts", {"volts": device["volts"], "amps": device["amps"]})
    hot["label"] = RuleLearner(device["watts"], depth=2, min_gain=None)
    program = trained(device)
    for path in tmp_path.glob("power.*"):
        path.unlink()
    loaded = reloaded(program, DEVICES, tmp_path / "model")
    assert loaded.query(loaded.graph["device"]["watts"], DEVICES[:3]) == [0, 2, 4]
    assert not holds_text(tmp_path / "model", str(tmp_path))


@pytest.mark.parametrize(("kind", "method"), [(EPLearner, Stack(trees=3)), (MEPLearner, Passive())])
def test_recorded_experts_on_spans_come_back(tmp_path, kind, method):
    program, _ = typing_program(kind, ACCURACIES, method=method)
    documents = simulate(12, ACCURACIES)
    program.fit(documents)
    reloaded(program, documents[:2], tmp_path)


def test_a_process_of_experts_comes_back(tmp_path):
    sentence, span, dog = map(Concept, ("sentence", "span", "dog"))
    sentence.contains(span)
    dog.is_a(span)
    sentence["text"] = ReaderSensor("text")
    word_spans(span, sentence["text"], longest=2)
    experts = {
        name: Recorded("any", {"Rex barks": [(start, start + 3, "dog")]}) for name, start in [("a", 0), ("b", 4)]
    }
    dog["label"] = LabelSensor("gold", by=span["bounds"])
    dog["label"] = ProcessLearner(ExpertProcess(SpanStep(experts, "vote")), sentence["text"], span["bounds"])
    program = Program(sentence, progress=False)
    samples = [{"text": "Rex barks", "gold": [(0, 3, "dog")]}] * 4
    program.fit(samples)
    reloaded(program, samples[:1], tmp_path)


def test_arguments_are_saved_as_the_sensors_use_them(tmp_path):
    device, hot = devices()
    ignored = ["warm"]
    hot.properties["label"] = [LabelSensor("state", ignore=ignored)]
    ignored.clear()
    device["absent"] = ReaderSensor("absent", default=np.array([1.5, np.inf], np.float32))
    device["changed"] = reader = ReaderSensor("amps")
    reader.key = "volts"
    hot["label"] = RuleLearner(device["changed"], columns=iter([hot]))
    loaded = reloaded(trained(device), DEVICES, tmp_path)

    label, learner = loaded.graph["hot"]["label"].assignments
    assert (label.ignore, learner.columns) == ({"warm"}, (loaded.graph["hot"],))
    assert loaded.query(loaded.graph["device"]["changed"], DEVICES[5:6]) == [5]
    [default] = loaded.query(loaded.graph["device"]["absent"], DEVICES[:1])
    assert (default.tolist(), default.dtype) == ([1.5, np.inf], np.float32)


def test_a_sensor_that_was_changed_in_place_is_saved_as_it_is(tmp_path):
    device, hot = devices()
    [label] = hot["label"].assignments
    label.ignore.add("warm")
    expert = Recorded("table", {"a": "hot"}, cost=1)
    hot["label"] = EPLearner(device["name"], experts=[expert], method="vote")
    expert.cost = 3.0
    loaded = reloaded(trained(device), DEVICES, tmp_path)
    label, learner = loaded.graph["hot"]["label"].assignments
    assert (label.ignore, learner.step.experts[0].cost) == ({"warm"}, 3)


def test_a_constraint_with_numpys_text_and_a_number_for_a_name_explains_the_same(tmp_path):
    device, hot = devices()
    hot["label"] = LogisticRegressionLearner(device["volts"], threshold=0.9999)
    [x] = regr.variables("x")
    device.graph.require((x["name"] == np.str_("a")) >> hot(x), name=7)
    assert "== 'a'" in str(all_said(reloaded(trained(device), DEVICES, tmp_path), DEVICES))


def test_the_labels_of_individuals_and_data_properties_come_back(tmp_path):
    (tmp_path / "o.omn").write_text(
        'Ontology: <urn:o>\nClass: hot\nDataProperty: volts Annotations: rdfs:label "voltage"\n'
        'Individual: sun Annotations: rdfs:label "the Sun", rdfs:comment "A star."'
    )
    hot = regr.load_ontology(tmp_path / "o.omn")["hot"]
    hot["input"] = ReaderSensor("volts")
    hot["label"] = LabelSensor("state")
    hot["label"] = LogisticRegressionLearner(hot["input"])
    wordings = reloaded(trained(hot), DEVICES, tmp_path / "model").graph.names.wordings
    assert wordings == hot.graph.names.wordings
    assert {wording.title for wording in wordings.values()} == {"voltage", "the Sun"}


def test_a_constraint_that_came_after_training_is_saved(tmp_path):
    script = runpy.run_path(str(HERE / "menu.py"))
    program = script["program"].load(HERE / "menu_v3")
    program.save(tmp_path)
    script["graph"].require(~script["graph"]["vegetarian"](script["x"]), name="none today")
    assert not any(prediction["vegetarian"] for prediction in reloaded(program, PIZZAS, tmp_path).predict(PIZZAS))


def test_a_run_that_is_resumed_with_a_new_constraint_leaves_it_in_the_folder(tmp_path):
    device, hot = devices()
    hot["label"] = LogisticRegressionLearner(device["volts"])
    program = Program(device, epochs=1, progress=False)
    program.fit(DEVICES, out=tmp_path)
    [x] = regr.variables("x")
    device.graph.require(device(x) >> hot(x))
    program.fit(DEVICES, out=tmp_path, resume=True)  # which has no epoch left to write a better model
    assert all(prediction["hot"] for prediction in regr.load(tmp_path).predict(DEVICES))
    assert regr.load(tmp_path).graph == program.graph


def test_the_users_own_code_is_named_and_its_script_still_opens_the_model(tmp_path):
    def double(volts):
        return 2 * volts

    class Doubled(ReaderSensor):
        pass

    def declare():
        device, hot = devices()
        device["double"] = FunctionSensor(double, device["volts"])
        device["own"] = Doubled("amps")
        endless = []
        endless += [endless, endless]
        device["endless"] = ReaderSensor("name", default=endless)
        device["twice"] = device["own"].assignments[0]
        hot["label"] = ModuleLearner(nn.PReLU(), device["double"])
        return Program(device, losses={hot: lambda output, label: (output - label).abs().mean()}, progress=False)

    program = declare()
    program.fit(DEVICES, out=tmp_path, epochs=1)
    with pytest.raises(ModelError, match="needs its script") as raised:
        regr.load(tmp_path)
    assert set(str(raised.value).splitlines()[1:-1]) == {
        "  hot['label'] has a loss function",
        "  device['double'] has the function double",
        "  device['own'] has an object of the class Doubled",
        "  device['endless'] has an argument that contains itself",
        "  hot['label'] has a ModuleLearner of PReLU. Any module is code, even one of torch's own layers",
    }
    assert all_said(declare().load(tmp_path), DEVICES) == all_said(program, DEVICES)


def test_a_loaded_program_trains_on_as_its_script_would(tmp_path):
    device, hot = devices()
    hot["label"] = LogisticRegressionLearner(device["volts"])
    program = trained(device, optimizer=torch.optim.SGD, learning_rate=0.2)
    loaded = reloaded(program, DEVICES, tmp_path)
    program.fit(DEVICES)
    loaded.fit(DEVICES)
    assert all_said(loaded, DEVICES) == all_said(program, DEVICES)


def test_a_function_that_only_training_calls_is_missed_only_by_training(tmp_path):
    def cautious(groups):
        return torch.optim.SGD(groups, momentum=0.1)

    device, hot = devices()
    hot["label"] = LogisticRegressionLearner(device["volts"])
    loaded = reloaded(trained(device, optimizer=cautious, progress=lambda epoch: None), DEVICES, tmp_path / "first")
    loaded = reloaded(loaded, DEVICES, tmp_path / "second")
    with pytest.raises(ModelError, match="optimizer is the function cautious, which only its script has"):
        loaded.fit(DEVICES)
    assert loaded.fit(DEVICES, optimizer=cautious)


def test_a_training_that_lacks_the_scripts_measure_changes_nothing(tmp_path):
    device, hot = devices()
    hot["label"] = LogisticRegressionLearner(device["volts"])
    program = trained(device, measure=lambda results: results.f1)
    loaded = reloaded(program, DEVICES, tmp_path)
    with pytest.raises(ModelError, match="measure is the function <lambda>"):
        loaded.fit(DEVICES, DEVICES)
    assert all_said(loaded, DEVICES) == all_said(program, DEVICES)
    assert loaded.fit(DEVICES)  # without dev data, nothing is measured
