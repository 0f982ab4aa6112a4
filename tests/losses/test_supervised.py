"""The likelihood and the margin, held against every possible world."""

from pathlib import Path

import numpy as np
import pytest
import torch

import regr
from regr.errors import InputError
from regr.inference.probability.matching import library_of
from regr.losses import ConstraintLoss, labelled, likelihood_loss, margin_loss
from tests.support.device import fake_device
from tests.support.lessons import FORMULAS, assert_same, pets
from tests.support.worlds import random_case

EMR = Path(__file__).parents[2] / "ontologies" / "emr.owl"
COPIES = 3


def cases(count, formulas):
    """Cases with their distinct outputs, and the least that each pays for soft constraints."""
    for seed in range(count):
        case = random_case(np.random.default_rng(seed), formulas=formulas)
        outputs, penalties = case.outputs()
        if case.cells and len(outputs):
            cheapest_first = penalties.argsort(kind="stable")
            codes = outputs[cheapest_first] @ 2.0 ** np.arange(case.cells)
            kept = cheapest_first[np.unique(codes, return_index=True)[1]]
            yield case, torch.tensor(outputs[kept] * 1.0), torch.tensor(penalties[kept])


def scores_and_labels(case, outputs, style):
    """For several samples, [copies, cells]. The first has complete labels, and so may the others."""
    gold = outputs[case.rng.integers(len(outputs), size=COPIES)].numpy()
    scores = case.rng.normal(0, 2, gold.shape)
    is_odd = case.rng.random(gold.shape) < 0.3
    if style == "huge":
        scores += is_odd * case.rng.choice([-1e4, 1e4], gold.shape)
    if style == "infinite":
        scores = np.where(is_odd, np.where(gold == 1, np.inf, -np.inf), scores)
    is_known = case.rng.random(gold.shape) < case.rng.choice([0.6, 1])
    is_known[0] = True
    return torch.tensor(scores, requires_grad=True), np.where(is_known, gold, np.nan)


def by_enumeration(loss, outputs, penalties, scores, labels):
    is_possible = ((outputs[:, None] == (scores > 0)) | scores.isfinite()).all(2)  # [outputs, copies]
    values = outputs @ scores.where(scores.isfinite(), 0).T - penalties[:, None]
    values = values.masked_fill(~is_possible, -torch.inf)
    mistakes = (outputs[:, None] - torch.tensor(labels)).abs().nansum(2)
    right = values.masked_fill(mistakes > 0, -torch.inf)
    if loss is margin_loss:
        return (values + mistakes).amax(0) - right.amax(0)
    return values.logsumexp(0) - right.logsumexp(0)


def by_regr(loss, case, decoder, scores, labels, **options):
    unary = case.size * len(case.scored_concepts)
    gold, pairs, pair_gold, samples = case.arguments(labels)
    table = scores[:, :unary].reshape(gold.shape)
    pair_table = scores[:, unary:].reshape(pair_gold.shape)
    observed = {"v": np.tile(case.observed, len(labels))}
    return loss(decoder, table, gold, pairs, pair_table, pair_gold, samples, observed=observed, **options)


@FORMULAS
@pytest.mark.parametrize("style", ["plain", "huge", "infinite"])
@pytest.mark.parametrize("loss", [likelihood_loss, margin_loss])
def test_each_sample_s_loss_and_gradient_match_enumeration(loss, style, formulas):
    mix = torch.tensor([1.0, -2.0, 0.5]).double()
    for case, outputs, penalties in cases(40, formulas):
        scores, labels = scores_and_labels(case, outputs, style)
        found = by_regr(loss, case, case.decoder(), scores, labels, by_sample=True)
        expected = by_enumeration(loss, outputs, penalties, scores, labels)
        assert torch.allclose(found, expected, atol=1e-8)
        assert_same(found @ mix, expected @ mix, scores)


@pytest.mark.parametrize("loss", [likelihood_loss, margin_loss])
def test_soft_weights_have_gradients(loss):
    tried = 0
    for case, outputs, penalties in cases(80, formulas=True):
        decoder = case.decoder()
        if len(decoder.soft_constraints) == 1:
            [(_, declared)] = decoder.soft_constraints
            weights = torch.tensor([1.7], dtype=torch.double, requires_grad=True)
            scores, labels = scores_and_labels(case, outputs, "plain")
            expected = by_enumeration(loss, outputs, penalties / declared * weights, scores, labels).sum()
            assert_same(by_regr(loss, case, decoder, scores, labels, weights=weights), expected, weights)
            tried += 1
    assert tried > 10


@FORMULAS
@pytest.mark.parametrize("loss", [likelihood_loss, margin_loss])
def test_no_tensor_strays_from_the_scores_device(loss, formulas):
    for case, outputs, penalties in cases(12, formulas):
        scores, labels = scores_and_labels(case, outputs, "plain")
        expected = by_enumeration(loss, outputs, penalties, scores, labels).sum()
        with fake_device() as device:
            found = by_regr(loss, case, case.decoder(), scores.to(device), labels)
            assert found.device == device
            assert_same(found, expected, scores)


@FORMULAS
def test_splitting_samples_changes_no_total(formulas):
    for case, outputs, penalties in cases(40, formulas):
        if len(case.pairs):
            scores, labels = scores_and_labels(case, outputs, "plain")
            expected = by_enumeration(likelihood_loss, outputs, penalties, scores, labels).sum()
            assert_same(by_regr(likelihood_loss, case, case.decoder(), scores, labels), expected, scores)


def test_a_sentence_s_unpaired_words_do_not_make_a_new_shape():
    decoder = regr.Decoder(regr.load_ontology(EMR), ["people", "location"], ["live_in"])
    scores = torch.zeros(3, 2)
    for pair in ([0, 1], [0, 2], [1, 2]):
        loss = likelihood_loss(decoder, scores, scores, [pair], torch.zeros(1, 1), [[0]], [0, 0, 0])
        # A lone row has 3 outputs. A pair has 3 x 3 without the relation, and one with it.
        assert loss.item() == pytest.approx(np.log(3 * 10))
    plan = decoder.planner.plan_for(frozenset(), paired=True, literal=False)
    assert len(library_of(plan)._shapes) == 2


def test_consistent_labels_are_not_decoded(monkeypatch):
    monkeypatch.delattr(labelled, "best_labels")
    concepts = pets()
    decoder = regr.Decoder(concepts[0].graph, concepts)
    loss = likelihood_loss(decoder, torch.zeros(2, 4), [[1, 1, 0, 0], [1, np.nan, np.nan, np.nan]], by_sample=True)
    assert loss.tolist() == pytest.approx([np.log(5), np.log(5 / 3)])


@pytest.mark.parametrize("loss", [likelihood_loss, margin_loss])
def test_a_class_that_is_ruled_out_does_not_teach_another(loss):
    kind = regr.Concept("thing").one_of("kind", ["a", "b", "c"])
    scores = torch.tensor([[-np.inf, 1, 2]], requires_grad=True)
    loss(regr.Decoder(kind.owner.graph, kind.concepts), scores, [[1, 0, 0]], true={"thing": [0]}).backward()
    assert scores.grad.abs().max() < 1e-6


def test_concepts_without_a_column_teach_through_the_constraints():
    animal, dog, cat, plant = pets()
    decoder = regr.Decoder(animal.graph, [dog, cat])
    unknown = np.full((2, 2), np.nan)
    loss = likelihood_loss(decoder, torch.zeros(2, 2), unknown, other_labels={"true": {plant: [1]}}, by_sample=True)
    assert loss.tolist() == pytest.approx([0, np.log(3)])


def test_labels_that_contradict_the_ontology_count_as_unknown():
    concepts = pets()
    decoder, scores = regr.Decoder(concepts[0].graph, concepts), torch.tensor([[0.5, -1.0, 2.0, 0.0]])
    for loss in (likelihood_loss, margin_loss):
        assert loss(decoder, scores, [[0, 1, 0, 0]]) == pytest.approx(loss(decoder, scores, [[1, 1, 0, 0]]))


def test_an_empty_batch_gives_zero():
    decoder = regr.Decoder(regr.load_ontology(EMR), ["people", "location"], ["live_in"])
    scores, pairs, pair_scores = torch.zeros(0, 2, requires_grad=True), np.zeros((0, 2), int), torch.zeros(0, 1)
    losses = [each(decoder, scores, scores, pairs, pair_scores, pair_scores) for each in (likelihood_loss, margin_loss)]
    for loss in (*losses, ConstraintLoss(decoder)(scores, pairs, pair_scores)):
        assert loss.item() == 0
        loss.backward()


def test_bad_arguments_are_named():
    concepts = pets()
    decoder = regr.Decoder(concepts[0].graph, concepts)
    with pytest.raises(InputError, match=r"labels must have the shape of its scores, \[1, 4\], not \[1, 2\]"):
        likelihood_loss(decoder, torch.zeros(1, 4), [[1, 0]])
    for loss in (ConstraintLoss(decoder), lambda scores: likelihood_loss(decoder, scores, [[1, 1, 0, 0]])):
        with pytest.raises(InputError, match=r"dog\(0\) is NaN"):
            loss(torch.tensor([[0, np.nan, 0, 0]]))


def test_labels_that_break_a_soft_constraint_are_learned():
    animal, dog, _, _ = pets()
    (x,) = regr.variables("x")
    animal.graph.require(animal(x) >> dog(x), weight=5)
    scores = torch.tensor([[-3.0, 3.0]])
    loss = likelihood_loss(regr.Decoder(animal.graph, [animal, dog]), scores, [[1, 0]])
    assert loss.item() == pytest.approx(-torch.tensor([0.0, -8, 0]).log_softmax(0)[1].item())
