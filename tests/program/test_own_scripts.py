"""Scripts unlike the examples: gaps in tables, labels that are computed, and edits between training and loading."""

from math import inf, nan

import pytest
import torch
from pytest import approx
from torch import nn

from regr import Concept, Program
from regr.data import Tabular
from regr.errors import DeclarationError, InputError
from regr.program import ModelError
from regr.sensor import (
    ConcatSensor,
    DenseLearner,
    EmbedderLearner,
    FunctionSensor,
    HierarchicalLearner,
    LabelSensor,
    LikelySensor,
    LogisticRegressionLearner,
    ModuleLearner,
    ReaderSensor,
    ScaleSensor,
    SplitSensor,
    VocabularySensor,
)


def dogs(learner=LogisticRegressionLearner, format=None):
    """Return a program whose `learner` reads the key "x"."""
    thing, dog = Concept("thing"), Concept("dog")
    dog.is_a(thing)
    thing["x"] = ReaderSensor("x")
    dog["label"] = LabelSensor("kind")
    dog["label"] = learner(thing["x"])
    return Program(thing, format, epochs=1, batch_size=2, progress=False)


def behind(sensor):
    def learner(source):
        source.concept["made"] = sensor(source)
        return LogisticRegressionLearner(source.concept["made"])

    return learner


def beside_a_learner(source):
    source.concept["dense"] = DenseLearner(source.concept["other"], size=2)
    source.concept["other"] = FunctionSensor(len, source)
    return ConcatSensor(source, source.concept["dense"])


def rows(*values):
    return [{"x": value, "kind": ["dog"] * (place % 2)} for place, value in enumerate(values)]


@pytest.mark.parametrize("bad", ["Infinity", "NaN"])
@pytest.mark.parametrize(
    "learner", [LogisticRegressionLearner, lambda x: ModuleLearner(nn.Linear(1, 1), x), behind(beside_a_learner)]
)
def test_a_number_that_is_not_finite_is_named_by_its_line_before_training(learner, bad, tmp_path):
    path, program = tmp_path / "data.jsonl", dogs(learner)
    path.write_text("".join(f'{{"x": [{x}], "kind": "dog"}}\n' for x in (1, 2, 3, bad)))
    with pytest.raises(InputError, match=r"thing\['x'\] must hold finite numbers, but .*data.jsonl, line 4"):
        program.fit(path)
    assert not program.model.started


def test_an_infinite_input_is_no_sure_prediction():
    program = dogs()
    program.fit(rows(1, 2))
    with pytest.raises(InputError, match="sample 1 has inf"):
        program.predict(rows(1, inf))


def test_a_module_may_deal_with_nan_itself():
    class Filling(nn.Linear):
        def forward(self, x):
            return super().forward(x.nan_to_num())

    assert len(dogs(lambda x: ModuleLearner(Filling(1, 1), x)).fit(rows([1], [nan]))) == 1


def test_an_empty_cell_is_scaled_as_the_mean(tmp_path):
    (path := tmp_path / "data.csv").write_text("x,kind\n1,dog\n,dog\n3,dog\n")
    program = dogs(behind(ScaleSensor))
    program.fit(path)
    scaled = program.query(program.graph["thing"]["made"], path)
    assert [value.sinh().item() for value in scaled] == approx([-1, 0, 1])


def test_a_data_frame_gives_the_vectors_that_its_file_does(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"b": [1.0, None, 4.0], "a": pandas.array([7, 8, None]), "kind": "dog"})
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    program = dogs(behind(ScaleSensor), Tabular(x=["a", "b"]))
    program.fit(frame)
    assert [p.confidence("dog") for p in program.predict(frame)] == [p.confidence("dog") for p in program.predict(path)]
    for changed, cause in [(frame.drop(columns="a"), "no column 'a'"), (frame.assign(b="tall"), "'b'.*numbers")]:
        with pytest.raises(InputError, match=cause):
            program.predict(changed)


def test_a_category_is_the_same_as_a_float():
    program = dogs(behind(lambda x: EmbedderLearner("codes", 2, x, min_count=1)))
    program.fit(rows(3, 4))
    whole, real, unseen = (p.confidence("dog") for p in program.predict(rows(3, 3.0, 3.5)))
    assert whole == approx(real) and whole != approx(unseen)


def test_refused_data_settles_no_vocabulary():
    program = dogs(behind(VocabularySensor))
    with pytest.raises(InputError, match="unknown label"):
        program.fit([{"x": "wrong", "kind": "dgo"}])
    program.fit(rows("a", "b"))
    assert program.query(program.graph["thing"]["made"], rows("a", "b", "wrong")) == [1, 2, 0]


def test_a_module_that_would_not_be_trained_is_refused():
    with pytest.raises(DeclarationError, match="ModuleLearner"):
        dogs(lambda x: FunctionSensor(nn.Linear(1, 1), x))


def test_the_parent_of_an_unknown_label_is_unknown(pets, echo, still):
    thing, animal, dog, _ = pets
    for concept in (animal, dog):
        concept["label"] = LabelSensor("kind")
        echo(concept["label"], thing, concept.name)
    program = Program(thing, **still)
    program.fit([{"kind": "dog"}])
    assert program.loss([{"kind": {"dog": None}}])[animal["label"]] == 0
    assert program.loss([{"kind": {"animal": False, "dog": None}}])[animal["label"]] > 0


def test_two_logits_are_likely_by_their_difference(pets, echo, still):
    thing, _, dog, _ = pets
    echo(dog["label"], thing, "logits")
    thing["likely"] = LikelySensor(dog["label"])
    samples = [{"logits": [9, 0]}, {"logits": [-20, -10]}]
    assert Program(thing, **still).query(thing["likely"], samples) == [False, True]


@pytest.mark.parametrize("ambiguous", [False, True])
def test_gold_for_proposed_rows_is_no_part_of_the_prediction(echo, still, ambiguous):
    note, span, name = map(Concept, ("note", "span", "name"))
    note.contains(span)
    name.is_a(span)
    echo(note["score"], note, "given")
    note["names"] = ReaderSensor("names", default=())
    span["place"] = SplitSensor(lambda score: [0, 1], note["score"])
    name["label"] = FunctionSensor(lambda place, names: float(place in names), span["place"], note["names"])
    name["label"] = FunctionSensor(lambda score: score, span["place"] if ambiguous else note["score"])
    if ambiguous:
        with pytest.raises(DeclarationError, match="which is gold"):
            Program(note)
        return
    program = Program(note, **still)
    program.fit([{"names": [1]}])
    assert program.predict([{"names": [1]}])[0].confidence(name) == [0.5, 0.5]


def test_unlabelled_samples_give_no_computed_label(pets, echo, still):
    thing, _, dog, _ = pets
    thing["barks"] = ReaderSensor("barks", default=None)
    dog["label"] = FunctionSensor(lambda barks: barks, thing["barks"])
    echo(dog["label"], thing, "score")
    program, train = Program(thing, objective="constraints", **still), [{"barks": True}]
    losses = [program.fit(train, unlabelled=[more])[0].loss for more in ({"barks": True}, {})]
    assert losses[0] == approx(losses[1])


def hierarchy(nested):
    thing, animal, dog = map(Concept, ("thing", "animal", "dog"))
    animal.is_a(thing)
    dog.is_a(animal if nested else thing)
    thing["x"] = ReaderSensor("x")
    for concept in (animal, dog):
        concept["label"] = LabelSensor("kind")
        concept["label"] = HierarchicalLearner(thing["x"])
    return Program(thing, epochs=1, progress=False)


@pytest.mark.parametrize(
    ("make", "first", "second", "named"),
    [
        (lambda columns: dogs(format=Tabular(x=columns)), ["a", "b"], ["b", "a"], "columns"),
        (lambda f: dogs(lambda x: ModuleLearner(nn.Sequential(f(), nn.Linear(2, 1)), x)), nn.ReLU, nn.Tanh, "Tanh"),
        (hierarchy, True, False, "parent"),
    ],
)
def test_an_edit_that_keeps_the_shapes_is_seen_on_loading(make, first, second, named, tmp_path):
    program = make(first)
    program.fit(rows([1, 2], [3, 4]))
    program.save(tmp_path)
    make(first).load(tmp_path)
    with pytest.raises(ModelError, match=named):
        make(second).load(tmp_path)


def test_a_vocabulary_of_labels_is_saved(still, tmp_path):
    def make():
        fruit = Concept("fruit")
        fruit["x"], fruit["name"] = ReaderSensor("x"), ReaderSensor("name")
        fruit["sort"] = VocabularySensor(fruit["name"])
        fruit["sort"] = ModuleLearner(nn.Linear(1, 3), fruit["x"])
        return Program(fruit, **still)

    torch.manual_seed(0)
    program, samples = make(), [{"x": [1.0], "name": name} for name in ("pear", "pear", "apple")]
    program.fit(samples)
    program.save(tmp_path)
    loaded = make().load(tmp_path)
    loaded.fit(samples[2:])  # on its own, this would number the apple as the pear was
    assert loaded.evaluate(samples) == program.evaluate(samples)
