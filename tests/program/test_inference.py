"""From the learners' scores, through the decoder, to predictions and their evaluation."""

from itertools import permutations, product
from operator import itemgetter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx
from torch import nn

import regr
from regr import Concept, Program
from regr.errors import DeclarationError, InputError
from regr.inference import ContradictionError
from regr.program import ModelError
from regr.sensor import (
    CandidateSensor,
    FunctionSensor,
    LabelSensor,
    LogisticRegressionLearner,
    ModuleLearner,
    ReaderSensor,
    SensorError,
    SplitSensor,
)
from tests.support.employment import GOLD, SCORES, employment, started


def test_a_prediction_shows_what_inference_changed(echo):
    [prediction] = started(employment(echo), [GOLD]).predict([{"words": GOLD["words"], **SCORES}])
    assert str(prediction).splitlines() == [
        "Ada at Acme",
        "    people(Ada)  0.95",
        "  - people(Acme)  0.73  removed by inference",
        "  + firm(Acme)  0.38  added by inference",
        "    works(Ada, Acme)  0.98",
        "  - works(at, Acme)  0.73  removed by inference",
    ]
    assert [fact.rows for fact in prediction.entities + prediction.relations] == [(0,), (2,), (0, 2)]
    assert len(prediction.changes) == 3
    assert prediction["firm"] == [False, False, True]
    assert prediction["works"][0, 2]
    assert itemgetter("tags", "links")(prediction.labelled()) == ([["P"], [], ["F"]], [(0, 2, "W")])


def test_evaluation_counts_both_ways(echo):
    evaluation = started(employment(echo), [GOLD]).evaluate([GOLD | SCORES, {"words": GOLD["words"], **SCORES}])
    raw, decoded = evaluation.raw, evaluation.decoded
    assert (raw.scores["people"].precision, raw.scores["people"].recall) == (0.5, 1)
    assert (raw.entities.f1, raw.relations.f1) == approx((0.5, 2 / 3))
    assert (decoded.entities.f1, decoded.relations.f1, decoded.violations) == (1, 1, 0)
    assert raw.violations == 6  # in each sample, two ranges and one domain
    assert "works 1 0.5000 1.0000 0.6667 1.0000 1.0000 1.0000" in " ".join(str(evaluation).split())


def test_a_gold_relation_that_is_no_candidate_is_a_miss(echo):
    program = started(employment(echo, among=str.istitle), [GOLD])
    sample = {"words": ["Ada", "Acme", "ibm"], "tags": ["P", "F", "F"], "links": [(0, 1, "W"), (0, 2, "W")]}
    score = program.evaluate([sample | {"works": {(0, 1): 9}}]).decoded.relations
    assert (score.precision, score.recall) == (1, 0.5)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 3), min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_predictions_are_the_best_consistent_ones(echo, sizes, random):
    samples = [
        {"words": ["w"] * size, "works": {pair: random.randint(-9, 9) for pair in permutations(range(size), 2)}}
        | {name: [random.randint(-9, 9) for _ in range(size)] for name in ("people", "firm")}
        for size in sizes
    ]
    for sample, prediction in zip(samples, started(employment(echo), [GOLD]).predict(samples), strict=True):
        best = max(
            sum(sample[name][row] for row, name in enumerate(names) if name)
            + sum(max(s, 0) for (i, j), s in sample["works"].items() if (names[i], names[j]) == ("people", "firm"))
            for names in product((None, "people", "firm"), repeat=len(sample["words"]))
        )
        found = sum(sample[fact.concept.name][fact.rows[0]] for fact in prediction.entities)
        assert found + sum(sample["works"][fact.rows] for fact in prediction.relations) == best


def test_empty_input_and_sentences_without_a_pair(echo):
    program = started(employment(echo), [GOLD])
    assert program.predict([]) == []
    lone, empty = {"words": ["Ada"], "people": [2], "tags": ["P"], "links": []}, {"words": [], "tags": [], "links": []}
    for samples in ([lone], [empty], [empty, lone]):
        assert [len(p.entities) for p in program.predict(samples)] == [len(s["words"]) for s in samples]
        assert program.evaluate(samples).decoded.violations == 0
        assert program.partial_fit(samples) >= 0


def test_nan_is_traced_to_where_it_starts(echo):
    program = started(employment(echo), [GOLD])
    faulty = GOLD | {"firm": [0, float("nan"), 0]}
    with pytest.raises(SensorError, match=r"ReaderSensor on word\['firm'\] gives nan for sample 1"):
        program.predict([GOLD, faulty])
    with pytest.raises(InputError, match=r"word\['firm'\] must hold finite numbers, but sample 1 has nan"):
        program.fit([GOLD, faulty])
    assert program.predict([GOLD | SCORES])[0].confidence("people")[0] == approx(0.952574)


def test_a_relation_to_a_missing_row_is_named(echo):
    with pytest.raises(InputError, match=r"'links' of sample 1 lists \(0, 3\)"):
        started(employment(echo), [GOLD, GOLD | {"links": [(0, 3, "W")]}])


def test_an_untrained_program_does_not_predict(echo):
    with pytest.raises(ModelError, match="not trained yet"):
        Program(employment(echo)).predict([GOLD])


def test_contradictory_constraints_stop_training_before_it_starts(echo):
    graph = employment(echo)
    graph["word"].is_a(graph["people"], graph["firm"])
    with pytest.raises(ContradictionError, match=r"(?s)people.*firm.*sample 0"):
        Program(graph).fit([GOLD])


def test_a_constraint_follows_containment_and_only_parts_can_meet_it(echo):
    graph = employment(echo)
    sentence, people = graph["sentence"], graph["people"]
    x, y = regr.variables("x y")
    graph.require(sentence(x) >> regr.exists(y, sentence.contains(graph["word"])(x, y) & people(y)))
    program = started(graph, [GOLD])
    samples = [{"words": ["a", "b"], "people": [-3, -1]}, {"words": ["c"], "people": [-2]}]
    assert [prediction["people"] for prediction in program.predict(samples)] == [[False, True], [True]]
    with pytest.raises(ContradictionError, match="sample 2"):
        program.predict([*samples, {"words": []}])


def test_a_label_without_a_learner_is_a_fact(pets, echo):
    thing, _, dog, cat = pets
    dog["label"] = ReaderSensor("known dog")
    echo(cat["label"], thing, "score")
    samples = [{"score": 5, "known dog": known} for known in (True, False, None)]
    assert [prediction[cat] for prediction in Program(thing).predict(samples)] == [False, True, True]


def test_relations_of_three_arguments(echo):
    sentence, word, people, gives = map(Concept, ("sentence", "word", "people", "gives"))
    sentence.contains(word)
    people.is_a(word)
    gives.has_a(giver=people, gift=word, taker=people)
    word["text"] = ReaderSensor("words")
    echo(people["label"], word, "people")
    echo(gives["label"], gives, "scores")
    gives["label"] = ReaderSensor("gifts")
    sample = {"words": ["Ada", "tea", "Bo"], "people": [2, -9, -1], "scores": {(0, 1, 2): 3, (1, 0, 2): 3}}
    program = started(word.graph, [sample | {"gifts": [(0, 1, 2)]}])
    [prediction] = program.predict([sample])
    assert [fact.texts for fact in prediction.relations] == [("Ada", "tea", "Bo")]
    assert prediction["people"] == [True, False, True]
    assert prediction.labelled()["gifts"] == [(0, 1, 2)]


def test_two_sets_of_candidates_meet_in_the_decoder(echo):
    sentence, word, likes, hates = map(Concept, ("sentence", "word", "likes", "hates"))
    sentence.contains(word)
    word["text"] = ReaderSensor("words")
    for relation in (likes, hates):
        relation.has_a(word, word)
        relation["candidates"] = CandidateSensor(listed=f"{relation.name}?")
        echo(relation["label"], relation, relation.name)
    likes.not_a(hates)
    sample = {"words": ["a", "b"], "likes?": [(1, 0), (0, 1)], "likes": [1, 1], "hates?": [(0, 1)], "hates": [2]}
    [prediction] = Program(word).predict([sample])
    assert (prediction[likes], prediction[hates]) == ({(1, 0): True, (0, 1): False}, {(0, 1): True})


def spans_from_a_learner():
    sentence, word, span, name, meets = map(Concept, ("sentence", "word", "span", "name", "meets"))
    sentence.contains(word)
    sentence.contains(span)
    name.is_a(span)
    meets.has_a(name, name)
    word["given"] = ReaderSensor("starts")
    word["start"] = ModuleLearner(nn.Identity(), word["given"])
    span["bounds"] = SplitSensor(
        lambda s: [(k, k + n) for k in range(len(s)) if s[k] > 0 for n in (1, 2)], word["start"]
    )
    span["from"] = FunctionSensor(itemgetter(0), span["bounds"])
    span["to"] = FunctionSensor(itemgetter(1), span["bounds"])
    name["label"] = FunctionSensor(lambda start, end: float(end + (end - start) ** 2), span["from"], span["to"])
    name["label"] = LabelSensor("names", by=span["bounds"])
    meets["label"] = FunctionSensor(lambda first, second: second - first - 0.5, span["from"])
    meets["label"] = LabelSensor("meetings", by=span["bounds"])
    x, y = regr.variables("x y")
    word.graph.require((name(x) & name(y) & (x != y)) >> ((x["to"] <= y["from"]) | (y["to"] <= x["from"])))
    return word.graph


def test_spans_from_a_learner_under_a_constraint_on_their_properties():
    names = [(0, 2, "name"), (3, 5, "name"), (2, 3, "name")]
    sample = {"starts": [1, -1, -1, 1, -1], "names": names, "meetings": [(0, 2, 3, 5, "meets")]}
    program = started(spans_from_a_learner(), [sample])
    labelled = program.predict([{"starts": sample["starts"]}])[0].labelled()
    assert (labelled["names"], labelled["meetings"]) == (names[:2], sample["meetings"])
    evaluation = program.evaluate([sample])
    assert (evaluation.decoded.entities.precision, evaluation.decoded.entities.recall) == approx((1, 2 / 3))
    assert evaluation.raw.violations > 0 == evaluation.decoded.violations


def test_a_constraint_on_a_property_without_a_sensor_is_refused(echo):
    graph = employment(echo)
    graph["word"].declare("age")
    x, _ = regr.variables("x y")
    graph.require(graph["people"](x) >> (x["age"] > 0))
    with pytest.raises(DeclarationError, match="reads the property 'age'"):
        Program(graph).fit([GOLD])


def test_control_characters_in_the_data_are_not_printed(echo):
    [prediction] = started(employment(echo), [GOLD]).predict([{"words": ["\x1b[2J[bold]"], "people": [1]}])
    assert "\x1b" not in str(prediction)
    assert r"people(\x1b[2J[bold])" in str(prediction)


def test_a_constraint_that_is_added_after_training_holds(pets, echo):
    thing, animal, dog, cat = pets
    for concept in (animal, dog):
        echo(concept["label"], thing, concept.name)
    program, samples = Program(thing), [{"animal": 2, "dog": -1}]
    assert not program.predict(samples)[0][dog]
    x, _ = regr.variables("x y")
    thing.graph.require(animal(x) >> dog(x))
    assert program.predict(samples)[0][dog]
    dog.is_a(cat)
    assert program.predict(samples)[0].entities == []


def test_an_assignment_after_the_program_was_made_is_refused(echo):
    program = Program(graph := employment(echo))
    echo(graph["people"]["label"], graph["word"], "second opinion")
    with pytest.raises(DeclarationError, match="was assigned to after the Program was made"):
        program.fit([GOLD])


def test_classes_of_pairs_are_read_and_written_alike(still):
    sentence, word, pair = map(Concept, ("sentence", "word", "pair"))
    sentence.contains(word)
    pair.has_a(word, word)
    word["x"] = ReaderSensor("x")
    pair["both"] = FunctionSensor(lambda *both: both, word["x"])
    pair["order"] = ModuleLearner(nn.Identity(), pair["both"])
    pair["order"] = ReaderSensor("order", default="lower")
    program = Program(pair, **still)
    program.fit([{"x": [1, 2], "order": [(1, 0, "higher")]}])
    labelled = program.predict([{"x": [5, 3]}])[0].labelled()
    assert labelled["order"] == [(0, 1, "higher"), (1, 0, "lower")]
    assert program.evaluate([labelled]).measures == {"pair['order'] accuracy": 1}


def test_a_threshold_shifts_predictions_and_not_training(pets):
    thing, _, dog, cat = pets
    thing["size"] = ReaderSensor("size")
    for concept, threshold in ((dog, 0.5), (cat, 0.2)):
        concept["tame"] = ReaderSensor("tame")
        concept["tame"] = LogisticRegressionLearner(thing["size"], threshold=threshold)
    program = Program(thing, epochs=1, progress=False)
    program.fit([{"size": 0.0, "tame": number < 30} for number in range(100)], batch_size=100, epochs=50)
    [prediction] = program.predict([{"size": 0.0}])
    assert prediction.confidence(dog["tame"]) == approx(0.3, abs=0.01)
    assert prediction.confidence(cat["tame"]) == approx(0.3 * 4 / (0.3 * 4 + 0.7), abs=0.01)
    assert (prediction[dog["tame"]], prediction[cat["tame"]]) == (False, True)
