"""Derived losses against values worked out by hand."""

from math import exp, log

import pytest
import torch
from pytest import approx
from torch import nn

from regr import Concept, Program, load_ontology
from regr.errors import DeclarationError, InputError
from regr.sensor import FunctionSensor, LabelSensor, LogisticRegressionLearner, ModuleLearner, ReaderSensor, SensorError


def yes(score):
    return log(1 + exp(-score))


def no(score):
    return yes(-score)


def sigmoid(score):
    return 1 / (1 + exp(-score))


def losses(concept, samples, settings, **overrides):
    program = Program(concept, **settings, **overrides)
    program.fit(samples)
    return {str(target): loss for target, loss in program.loss(samples).items()}


SOFTMAX = -log(exp(2) / (exp(0) + exp(1) + exp(2)))


@pytest.mark.parametrize(
    ("outputs", "labels", "objective", "loss", "answers"),
    [
        ([2.0, -1.0], [True, True], "binary", yes(2) + yes(-1), [True, False]),
        ([[2.0], [-1.0]], [0, 1], "binary", no(2) + yes(-1), [True, False]),
        ([[2.0, -1.0]], [[1, 0]], "binary", yes(2) + no(-1), [[True, False]]),
        ([[0.0, 1, 2], [2.0, 0, 1]], [2, 0], "categorical", 2 * SOFTMAX, [2, 0]),
        ([[0.0, 1, 2], [2.0, 0, 1], [0.0, 2, 1]], ["z", "x", "y"], "categorical", 3 * SOFTMAX, ["z", "x", "y"]),
        ([1.0, 2.0, 9.0], [1.5, 4, None], "regression", 0.25 + 4, [1, 2, 9]),
        ([[1.0, 2.0]], [[2.5, 0.0]], "regression", 2.25 + 4, [[1, 2]]),
    ],
)
def test_the_label_chooses_the_loss(echo, still, outputs, labels, objective, loss, answers):
    thing = Concept("thing")
    echo(thing["y"], thing, "output")
    thing["y"] = ReaderSensor("y")
    samples = [{"output": output, "y": label} for output, label in zip(outputs, labels, strict=True)]
    program = Program(thing, **still)
    program.fit(samples)
    assert program.losses == {thing["y"]: objective}
    assert program.loss(samples) == {thing["y"]: approx(loss / len(samples))}
    assert [prediction[thing["y"]] for prediction in program.predict(samples)] == answers


def test_two_logits_on_a_label_are_decoded_as_their_difference(pets, echo, still):
    thing, _, dog, cat = pets
    for concept in (dog, cat):
        echo(concept["label"], thing, f"{concept.name}?")
        concept["label"] = ReaderSensor(concept.name)
    samples = [{"dog?": [5.0, 6.0], "cat?": [-3.0, 0.0], "dog": 0, "cat": 1}]
    program = Program(thing, **still)
    program.fit(samples)
    assert program.loss(samples)[dog["label"]] == approx(no(1))
    assert [fact.concept for fact in program.predict(samples)[0].entities] == [cat]


@pytest.mark.parametrize(
    ("complete", "gold", "expected"),
    [
        (True, "dog", [yes(1), yes(2), no(3)]),
        (True, [], [no(1), no(2), no(3)]),
        (True, None, [0, 0, 0]),
        (True, "puppy", [yes(1), yes(2), no(3)]),
        (False, "dog", [yes(1), yes(2), 0]),
        (False, ["animal"], [yes(1), 0, 0]),
        (False, {"dog": True, "cat": False}, [yes(1), yes(2), no(3)]),
    ],
)
def test_gold_is_closed_upward_and_the_unlisted_is_false_or_masked(pets, echo, still, complete, gold, expected):
    thing, *kinds = pets
    Concept("puppy").is_a(kinds[1])
    for concept in kinds:
        echo(concept["label"], thing, concept.name)
        concept["label"] = LabelSensor("gold", complete=complete)
    program = Program(thing, **still)
    program.fit([{"gold": "cat"}])
    found = program.loss([{"animal": 1, "dog": 2, "cat": 3, "gold": gold}])
    assert [found[concept["label"]] for concept in kinds] == approx(expected)


def test_gold_is_closed_under_what_the_ontology_entails(tmp_path, echo, still):
    (tmp_path / "pets.ttl").write_text("""
        @prefix : <http://example.org/pets#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
        :thing a owl:Class . :dog a owl:Class . :cat a owl:Class .
        :pet a owl:Class ; owl:equivalentClass [ a owl:Class ; owl:unionOf (:dog :cat) ] .
    """)
    graph = load_ontology(tmp_path / "pets.ttl")
    echo(graph["pet"]["label"], graph["thing"], "score")
    graph["pet"]["label"] = LabelSensor("gold")
    assert losses(graph, [{"score": 2, "gold": "cat"}], still) == {"pet['label']": approx(yes(2))}


def test_gold_is_closed_upward_across_readers(pets, echo, still):
    thing, animal, dog, cat = pets
    echo(animal["label"], thing, "score")
    animal["label"] = ReaderSensor("animal")
    echo(dog["label"], thing, "other")
    dog["label"] = ReaderSensor("dog")
    cat["label"] = LabelSensor("kind")
    samples = [{"score": 1, "dog": True}, {"score": 2, "kind": "cat"}, {"score": 3, "animal": False}, {"score": 4}]
    assert losses(thing, samples, still)["animal['label']"] == approx((yes(1) + yes(2) + no(3)) / 4)


def test_two_learners_are_held_to_the_label_and_to_each_other_and_predict_their_mean(pets, echo, still):
    thing, _, dog, _ = pets
    echo(dog["label"], thing, "first")
    echo(dog["label"], thing, "second")
    dog["label"] = LabelSensor("gold")
    samples = [{"first": 3, "second": -1, "gold": "dog"}, {"first": 0, "second": 2}]
    agreement = (sigmoid(3) - sigmoid(-1)) ** 2 + (sigmoid(0) - sigmoid(2)) ** 2
    program = Program(thing, agreement=0.5, **still)
    program.fit(samples)
    assert program.loss(samples)[dog["label"]] == approx((yes(3) + yes(-1) + 0.5 * agreement) / 2)
    assert program.predict(samples)[0].confidence(dog) == approx(sigmoid(1))


def test_learners_without_a_label_come_to_agree(echo):
    thing = Concept("thing")
    echo(thing["code"], thing, "first")
    echo(thing["code"], thing, "second")
    samples = [{"first": [1.0, 1.0], "second": [3.0, 3.0]}]
    program = Program(thing, progress=False, epochs=80, learning_rate=0.1)
    history = program.fit(samples)
    assert program.losses == {thing["code"]: "agreement"}
    assert history[0].loss == approx(8)
    assert history[-1].loss < 0.01


def test_two_heads_on_one_property_are_two_learners(pets, still):
    thing, _, dog, cat = pets
    thing["x"] = ReaderSensor("x")
    for concept in (dog, dog, cat):
        concept["label"] = LogisticRegressionLearner(thing["x"])
    cat["label"] = LabelSensor("gold")
    assert losses(thing, [{"x": [5, 5], "gold": "cat"}], still)["dog['label']"] > 0


def test_a_function_of_learners_is_trained_through(echo):
    thing = Concept("thing")
    echo(thing["half"], thing, "x")
    thing["whole"] = FunctionSensor(lambda half: 2 * half, thing["half"])
    thing["whole"] = ReaderSensor("y")
    program = Program(thing, progress=False, epochs=80, learning_rate=0.1)
    program.fit([{"x": 0.0, "y": 3.0}])
    assert program.query(thing["half"], [{"x": 0.0}]) == [approx(1.5, abs=0.05)]


def test_weights_and_loss_functions_can_be_overridden(pets, echo, still):
    thing, animal, dog, cat = pets
    for concept in (animal, dog, cat):
        echo(concept["label"], thing, concept.name)
        concept["label"] = LabelSensor("gold")
    echo(thing["age"], thing, "guess")
    thing["age"] = ReaderSensor("age")
    samples = [{"animal": 1, "dog": 2, "cat": 3, "gold": "dog", "guess": 5, "age": 2}, {"cat": 9}]
    functions = {cat: lambda score, gold: (score - gold).abs(), thing["age"]: nn.L1Loss()}
    found = losses(thing, samples, still, weights={dog: 4, thing["age"]: 10}, losses=functions)
    expected = {"animal['label']": yes(1), "dog['label']": 4 * yes(2), "cat['label']": 3, "thing['age']": 30}
    assert found == approx({name: loss / 2 for name, loss in expected.items()})
    with pytest.raises(DeclarationError, match=r"`weights` names thing\['guess'\]"):
        Program(thing, weights={thing["guess"]: 2})


def test_a_masked_label_sends_no_gradient(pets, echo):
    thing, _, dog, cat = pets
    for concept in (dog, cat):
        echo(concept["label"], thing, concept.name)
        concept["label"] = LabelSensor("gold", complete=False)
    program = Program(thing, progress=False, epochs=3)
    program.fit([{"gold": "dog"}, {"cat": float("inf")}])
    assert program.query(cat["label"], [{}]) == [0]
    assert program.query(dog["label"], [{}])[0] > 0


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (
            [{"gold": "dog"}] * 40 + [{"gold": "Dog"}],
            "'gold' of sample 40 has the unknown label 'Dog'. Did you mean 'dog'",
        ),
        ([{"golds": "dog"}], r"No sample of the training data has 'gold', the gold label of dog\['label'\]. Did you"),
        ([], "The training data has no samples"),
    ],
)
def test_bad_labels_stop_training_before_the_first_step(pets, echo, samples, message):
    thing, _, dog, _ = pets
    echo(dog["label"], thing, "score")
    dog["label"] = LabelSensor("gold")
    with pytest.raises(InputError, match=message):
        Program(thing).fit(samples)
    assert dog["label"].assignments[0].module.shift == 0


def test_labels_that_do_not_fit_their_learner_are_named(still):
    def fit(learner, labels, dev=None):
        thing = Concept("thing")
        thing["x"] = ReaderSensor("x")
        thing["y"] = learner(thing["x"])
        thing["y"] = ReaderSensor("y")
        Program(thing, **still).fit([{"x": [1], "y": label} for label in labels], dev)

    def linear(size):
        return lambda source: ModuleLearner(nn.Linear(1, size), source)

    with pytest.raises(InputError, match=r"thing\['y'\] is predicted as log-odds.*sample 1 has 3.5"):
        fit(LogisticRegressionLearner, [1, 3.5])
    with pytest.raises(InputError, match=r"thing\['y'\] must be one of range\(0, 3\), but sample 1 has 3"):
        fit(linear(3), [0, 3])
    with pytest.raises(
        InputError, match=r"must be one of \('no', 'yes'\), but sample 0 has 'yess'. Did you mean 'yes'"
    ):
        fit(linear(2), ["yes", "no"], [{"x": [1], "y": "yess"}])
    with pytest.raises(SensorError, match=r"thing\['y'\] has 3 classes"):
        fit(linear(2), ["a", "b", "c"])
    with pytest.raises(SensorError, match=r"gives the shape \[3\] for a row, but its label has the shape \[2\]"):
        fit(linear(3), [torch.tensor([0.5, 2])])


def test_a_head_with_nothing_to_learn_from_is_refused(pets):
    thing, _, dog, cat = pets
    thing["x"] = ReaderSensor("x")
    dog["label"] = LabelSensor("gold")
    for concept in (dog, cat):
        concept["label"] = LogisticRegressionLearner(thing["x"])
    with pytest.raises(DeclarationError, match=r"cat\['label'\] has a learner but nothing to learn from"):
        Program(thing)
