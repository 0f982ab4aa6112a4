import json
import shutil
from pathlib import Path

import pytest
import torch
from pytest import approx
from torch import nn

from regr import Concept, Program
from regr.program import ModelError
from regr.sensor import EmbedderLearner, LabelSensor, LogisticRegressionLearner, ModuleLearner, ReaderSensor

SAVED = Path(__file__).with_name("saved_v1")


def answers(program, samples):
    return [
        (p.confidence("people") + list(p.confidence("works").values()), json.loads(json.dumps(p.labelled())))
        for p in program.predict(samples)
    ]


def test_the_first_format_opens_and_predicts_what_it_did(tagger):
    recorded = json.loads(SAVED.with_name("saved_v1_predictions.json").read_text())
    samples = [{"words": labelled["words"], "heads": labelled["heads"]} for _, labelled in recorded]
    with torch.backends.cudnn.flags(allow_tf32=False):  # on a GPU, torch by default rounds a recurrent layer's products
        found = answers(tagger().load(SAVED), samples)
    assert found == [(approx(scores, abs=1e-4), labels) for scores, labels in recorded]


def test_a_loaded_model_predicts_the_same_and_a_save_replaces_the_last(tagger, sentences, tmp_path):
    program, folder = tagger(), tmp_path / "new" / "model"
    for _ in range(2):
        program.fit(sentences, epochs=1)
        program.save(folder)
    assert sorted(path.suffix for path in folder.glob("[!.]*")) == [".json", ".json", ".safetensors"]
    assert answers(tagger().load(folder), sentences) == answers(program, sentences)


def test_the_order_of_declarations_and_new_axioms_do_not_matter(tagger, sentences):
    names = ("sentence", "word", "people", "firm", "pair", "works")
    declared = f"{', '.join(names)} = map(Concept, {names})".replace("'", '"')
    moved = [f"{name} = Concept('{name}', iri='http://example.org/{name}', graph=graph)" for name in reversed(names)]
    changed = tagger(declared, "\n".join(["import regr", "graph = regr.Graph()", *moved, "people.not_a(sentence)"]))
    assert answers(changed.load(SAVED), sentences) == answers(tagger().load(SAVED), sentences)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"firm", "pair"', '"company", "pair"', r"firm\[label\] is in the model, but not in the script"),
        ("hidden=3", "hidden=4", r"word\[state\] had hidden 3, and now has 4"),
        ('word["vector"], word["own"]', 'word["own"], word["vector"]', r"word\[window\] had inputs"),
        ('"tags", "P"', '"tags", "Q"', r"people\[label\] was learned from the label 'P', and now stands for 'Q'"),
        ("nn.Linear(6, 2)", "nn.Linear(6, 3)", r"(?s)does not fit ModuleLearner on sentence\['tense'\].*size mismatch"),
    ],
)
def test_another_script_or_ontology_is_named(tagger, sentences, old, new, message):
    program = tagger(old, new)
    with pytest.raises(ModelError, match=message):
        program.load(SAVED)
    with pytest.raises(ModelError, match="not trained"):
        program.predict(sentences)


def edit(old, new):
    return lambda manifest, arrays: manifest.write_text(manifest.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda manifest, arrays: manifest.unlink(), "holds no model"),
        (lambda manifest, arrays: manifest.write_text(manifest.read_text()[:500]), "damaged: model.json is not JSON"),
        (lambda manifest, arrays: manifest.write_text("[]"), "not a model of regr"),
        (edit('"version": 1', '"version": 4'), "format version 4, and this release reads up to 3. Upgrade"),
        (edit('"version": 1,', ""), "damaged: model.json lacks 'version'"),
        (edit('"Ada"', '"Eve"'), "damaged: model.json was changed"),
        (lambda manifest, arrays: arrays.unlink(), r"damaged: arrays-\w+.safetensors is missing"),
        (lambda manifest, arrays: arrays.write_bytes(arrays.read_bytes()[:-1] + b"!"), "cut short or changed"),
    ],
)
def test_a_damaged_or_newer_model_is_named(tagger, tmp_path, damage, message):
    folder = shutil.copytree(SAVED, tmp_path / "model")
    damage(folder / "model.json", next(folder.glob("*.safetensors")))
    with pytest.raises(ModelError, match=message):
        tagger().load(folder)


def test_someone_elses_file_is_not_replaced(tagger, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(ModelError, match="not a model of regr"):
        tagger().load(SAVED).save(tmp_path)
    assert (tmp_path / "model.json").read_text() == "{}"


def test_word_vectors_lazy_modules_and_tied_weights_are_saved(tmp_path):
    def declare():
        city, capital = Concept("city"), Concept("capital")
        shared = nn.LazyLinear(2)
        city["name"] = ReaderSensor("name")
        city["vector"] = EmbedderLearner("names", 2, city["name"], vectors=tmp_path / "vectors.txt")
        city["once"] = ModuleLearner(shared, city["vector"])
        city["twice"] = ModuleLearner(shared, city["once"])
        capital["label"] = LabelSensor("is")
        capital["label"] = LogisticRegressionLearner(city["twice"])
        return Program(city, progress=False, epochs=2), city["twice"]

    (tmp_path / "vectors.txt").write_text("oslo 1 2\nrome 3 4\n")
    program, source = declare()
    program.fit([{"name": "Oslo", "is": "capital"}], out=tmp_path / "model")
    (tmp_path / "vectors.txt").unlink()
    loaded, same = declare()
    samples = [{"name": "Rome"}]
    assert torch.equal(loaded.load(tmp_path / "model").query(same, samples)[0], program.query(source, samples)[0])
