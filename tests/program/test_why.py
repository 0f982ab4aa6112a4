"""Explaining the atoms of a prediction."""

from itertools import permutations, product

import pytest
from pytest import approx

from regr import Concept
from regr.errors import InputError
from regr.sensor import ReaderSensor
from tests.support.employment import GOLD, SCORES, employment, started


@pytest.fixture
def prediction(echo):
    """The second of a batch, so that its rows are not the batch's."""
    samples = [{"words": ["Bo", "left"]}, {"words": GOLD["words"], **SCORES}]
    return started(employment(echo), [GOLD]).predict(samples)[1]


def test_a_change_is_explained_in_the_samples_own_words_and_rows(prediction):
    explanation = prediction.why("firm", "Acme")
    assert str(explanation).startswith("firm(Acme) holds, although the learner gave it 0.38.")
    assert [(str(given), given.rows) for given in explanation.reason.given] == [("works(Ada, Acme)", (0, 2))]
    assert explanation == prediction.why("firm", 2) == prediction.why(prediction.changes[1])


def test_every_atoms_loss_is_that_of_the_best_opposite_by_enumeration(prediction):
    pairs = list(permutations(range(3), 2))
    scores = {(name, row): SCORES[name][row] for name in ("people", "firm") for row in range(3)}
    scores |= {("works", *pair): SCORES["works"].get(pair, 0) for pair in pairs}
    worlds = []
    for types, links in product(product(("people", "firm", None), repeat=3), product((0, 1), repeat=len(pairs))):
        linked = [pair for pair, link in zip(pairs, links, strict=True) if link]
        if all((types[a], types[b]) == ("people", "firm") for a, b in linked):
            true = {(name, row) for row, name in enumerate(types) if name} | {("works", *pair) for pair in linked}
            worlds.append((sum(scores[atom] for atom in true), true))
    best, actual = max(worlds, key=lambda world: world[0])
    for atom in scores:
        explanation = prediction.why(*atom)
        opposite = max(value for value, true in worlds if (atom in true) != (atom in actual))
        assert (explanation.decision.holds, explanation.loss) == (atom in actual, approx(best - opposite))


def test_why_not_for_a_pair_that_is_no_candidate(echo):
    [prediction] = started(employment(echo, among=str.istitle), [GOLD]).predict([GOLD | SCORES])
    assert "works(at, Acme) does not hold, because it is no candidate" in str(prediction.why("works", "at", "Acme"))


def test_an_atom_of_the_sample_itself_and_of_three_arguments(pets, echo):
    thing, _, dog, cat = pets
    word, triple, gives = map(Concept, ("word", "triple", "gives"))
    thing.contains(word)
    word["text"] = ReaderSensor("words")
    triple.has_a(word, word, word)
    gives.is_a(triple)
    for concept, kind in ((dog, thing), (cat, thing), (gives, triple)):
        echo(concept["label"], kind, concept.name)
    sample = {"words": ["a", "b", "c"], "dog": 2, "cat": 1, "gives": {(2, 0, 1): 3}}
    prediction = started(thing, [sample]).predict([sample, sample])[1]
    assert [str(given) for given in prediction.why(cat).reason.given] == ["dog"]
    decision = prediction.why(gives, "c", "a", "b").decision
    assert (str(decision), decision.rows) == ("gives(c, a, b)", (2, 0, 1))


@pytest.mark.parametrize(
    ("atom", "message"),
    [
        (("firm",), "takes 1 row"),
        (("firm", 3), "the sample has 3"),
        (("firm", "Acne"), "Did you mean 'Acme'"),
        (("firm", "at"), "is the word 0 and 1"),
    ],
)
def test_an_unclear_atom_is_named(echo, atom, message):
    [prediction] = started(employment(echo), [GOLD]).predict([{"words": ["at", "at", "Acme"]}])
    with pytest.raises(InputError, match=message):
        prediction.why(*atom)


def test_without_inference_there_is_nothing_to_explain(echo):
    [prediction] = started(employment(echo), [GOLD]).predict([GOLD], inference=False)
    with pytest.raises(InputError, match="without inference"):
        prediction.why("firm", 0)
