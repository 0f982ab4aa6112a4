"""The learner in a Program, and the explainers."""

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier

from regr import Concept, Program, RegrError
from regr.rules import RuleBase, RuleLearner, distil, distil_program
from regr.sensor import FunctionSensor, LabelSensor, ReaderSensor

ANIMALS = [
    {"skin": skin, "size": [size, 0.5], "kind": kind}
    for size in np.linspace(1, 9, 30).tolist()
    for skin, kind in [("fur", "dog" if size > 5 else "cat"), ("feathers", "bird"), ("bark", [])]
]


def zoo():
    thing, mammal, dog, cat, bird = map(Concept, ["thing", "mammal", "dog", "cat", "bird"])
    for child, parent in [(mammal, thing), (bird, thing), (dog, mammal), (cat, mammal)]:
        child.is_a(parent)
    thing["skin"], thing["size"] = ReaderSensor("skin"), ReaderSensor("size")
    learner = RuleLearner(thing["skin"], thing["size"])
    for concept in (mammal, dog, cat, bird):
        concept["label"] = LabelSensor("kind")
        concept["label"] = learner
    return Program(thing, progress=False), learner


def kinds(program, *animals):
    predictions = program.predict([{"skin": skin, "size": [size, 0.5]} for skin, size in animals])
    return [{fact.concept.name for fact in prediction.entities} for prediction in predictions]


def test_it_learns_labels_and_is_saved_with_the_program(tmp_path):
    program, learner = zoo()
    program.fit(ANIMALS)
    animals = [("fur", 8), ("fur", 2), ("feathers", 8), ("bark", 2)]
    assert kinds(program, *animals) == [{"dog", "mammal"}, {"cat", "mammal"}, {"bird"}, set()]
    assert learner.base.infer({"skin": "fur", "size_0": 8}) == {("dog", "mammal")}
    program.save(tmp_path)
    again, loaded = zoo()
    again.load(tmp_path)
    assert loaded.base.rules == learner.base.rules
    assert again.predict(ANIMALS)[0].confidence("cat") == program.predict(ANIMALS)[0].confidence("cat") > 0.9


def test_more_samples_revise_it_and_an_edited_base_replaces_it():
    program, learner = zoo()
    program.fit([*ANIMALS, {"skin": "scales", "size": [1, 0.5], "kind": None}])
    assert "scales" not in learner.base.symbols["skin"]
    program.partial_fit([{"skin": "wool", "size": [8, 0.5], "kind": "mammal"}])
    assert kinds(program, ("wool", 8), ("fur", 8)) == [{"mammal"}, {"dog", "mammal"}]

    text = learner.base.to_text().replace("conclusion label: ", "conclusion label: brid, ")
    learner.base = RuleBase.from_text(text + "when skin = bark: bird [2]")
    assert kinds(program, ("bark", 8)) == [{"bird"}]
    learner.base = RuleBase.from_text(text + "when skin = bark: brid [2]")
    with pytest.raises(RegrError, match=r"concludes 'brid'.*Did you mean 'bird'"):
        kinds(program, ("bark", 8))


def sentences():
    sentence, word, name, knows = map(Concept, ["sentence", "word", "name", "knows"])
    sentence.contains(word)
    name.is_a(word)
    knows.has_a(name, name)
    word["text"] = ReaderSensor("words")
    word["title"] = FunctionSensor(str.istitle, word["text"])
    for concept, key in [(name, "tags"), (knows, "links")]:
        concept["label"] = LabelSensor(key)
        concept["label"] = RuleLearner(word["title"])
    sample = {"words": ["Ada", "met", "Bo"], "tags": ["name", [], "name"], "links": [(0, 2, "knows"), (2, 0, "knows")]}
    program = Program(sentence, progress=False)
    program.fit([sample] * 4)
    return program, word, name, knows


def test_on_pairs_each_argument_is_a_sensor():
    program, _, _, knows = sentences()
    assert knows["label"].assignments[1].base.sensors == ("title.1", "title.2")
    prediction = program.predict([{"words": ["so", "Cy", "Di"]}])[0]
    assert {fact.rows for fact in prediction.relations} == {(1, 2), (2, 1)}


def test_a_program_is_distilled_on_samples_and_on_parts():
    program, word, name, _ = sentences()
    data = [{"words": ["so", "Cy", "ran", "off"]}] * 8
    found = distil_program(program, data, [name], [word["title"]])
    assert [rule.sentence for rule in found.base] == ["usually ()", "except when title = true: name"]
    assert (found.fidelity, found.baseline, found.held_out.total) == (1, 0.75, 8)

    program, _ = zoo()
    program.fit(ANIMALS)
    dog, thing = program.graph["dog"], program.graph["thing"]
    by_skin, by_both = (
        distil_program(program, ANIMALS, [dog], [thing[n] for n in names]) for names in (["skin"], ["skin", "size"])
    )
    assert by_skin.fidelity < 0.95 < by_both.fidelity


def test_any_kind_of_model_is_distilled():
    states = np.random.default_rng(0).uniform(-1, 1, size=(800, 3))
    module = torch.nn.Sequential(torch.nn.Linear(3, 2, bias=False), torch.nn.Dropout(0.9))
    module[0].weight.data = torch.tensor([[0.0, -1, 0], [0, 1, 0]])
    forest = RandomForestClassifier(5, random_state=0).fit(states, states[:, 1] > 0)
    for model in (module, forest, lambda state: state[1] > 0):
        found = distil(model, states, sensors=["a", "b", "c"])
        assert [[sensor for sensor, _ in rule.premise] for rule in found.base] == [[], ["b"]]
        assert found.fidelity > 0.98
    assert module.training


def test_fidelity_is_measured_on_states_that_the_rules_never_saw():
    random = np.random.default_rng(0)
    found = distil(lambda state: random.integers(2), [[f"id {number}"] for number in range(400)], min_gain=0)
    assert found.seen.accuracy == 1
    assert 0.35 < found.fidelity < 0.65
    assert f"on {found.held_out.right} of 100 held-out states" in str(found)
    with pytest.raises(RegrError, match="answers with measurements"):
        distil(lambda state: random.random(), [[1]] * 50)
