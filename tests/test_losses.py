"""The losses that read the constraints, held against every possible world."""

from pathlib import Path

import numpy as np
import pytest
import torch

import regr
from regr import Concept
from regr.errors import InputError
from regr.inference.probability import incoherence
from regr.losses import ConstraintLoss, likelihood_loss, margin_loss
from tests.support.worlds import random_case

FORMULAS = pytest.mark.parametrize("formulas", [False, True], ids=["axioms", "formulas"])
EMR = Path(__file__).parents[1] / "ontologies" / "emr.owl"


def lessons(count, formulas):
    """Cases with their distinct outputs, scores, and part of one output as the labels."""
    for seed in range(count):
        case = random_case(np.random.default_rng(seed), formulas=formulas, soft=False)
        outputs = case.outputs()[0]
        if case.cells and len(outputs):
            outputs = outputs[np.unique(outputs @ 2.0 ** np.arange(case.cells), return_index=True)[1]] * 1.0
            labels = np.where(case.rng.random(case.cells) < 0.7, outputs[case.rng.integers(len(outputs))], np.nan)
            yield (
                case,
                torch.tensor(outputs),
                torch.tensor(case.rng.normal(0, 2, case.cells), requires_grad=True),
                labels,
            )


def tables(case, cells):
    unary = case.size * len(case.scored_concepts)
    return cells[:unary].reshape(case.size, -1), cells[unary:].reshape(len(case.pairs), len(case.scored_relations))


def supervised(loss, case, decoder, scores, labels):
    (table, pair_table), (gold, pair_gold) = tables(case, scores), tables(case, labels)
    return loss(decoder, table, gold, case.pairs, pair_table, pair_gold, [0] * case.size, observed={"v": case.observed})


def unsupervised(loss, case, scores):
    table, pair_table = tables(case, scores)
    return loss(table, case.pairs, pair_table, [0] * case.size, observed={"v": case.observed})


def assert_same(found, expected, scores):
    assert found.item() == pytest.approx(expected.item(), abs=1e-8)
    ours, theirs = (torch.autograd.grad(value, scores)[0] for value in (found, expected))
    assert torch.allclose(ours, theirs, atol=1e-8)


@FORMULAS
def test_the_likelihood_and_the_margin_match_enumeration(formulas):
    exact = 0
    for case, outputs, scores, labels in lessons(50, formulas):
        decoder, mistakes = case.decoder(), (outputs - torch.tensor(labels)).abs().nansum(1)
        values = outputs @ scores
        margin = (values + mistakes).max() - values[mistakes == 0].max()
        assert_same(supervised(margin_loss, case, decoder, scores, labels), margin, scores)
        arguments = case.arguments(scores.detach().numpy())
        if decoder.marginals(*arguments, draws=2, observed={"v": case.observed}).method == "exact":
            likelihood = -(outputs @ scores).log_softmax(0)[mistakes == 0].logsumexp(0)
            assert_same(supervised(likelihood_loss, case, decoder, scores, labels), likelihood, scores)
            exact += 1
    assert exact > 25


def pets():
    animal, dog, cat, plant = concepts = [Concept(name) for name in ("animal", "dog", "cat", "plant")]
    dog.is_a(animal)
    cat.is_a(animal)
    dog.not_a(cat)
    animal.not_a(plant)
    return concepts


def test_labels_that_contradict_the_ontology_count_as_unknown():
    concepts = pets()
    decoder, scores = regr.Decoder(concepts[0].graph, concepts), torch.tensor([[0.5, -1.0, 2.0, 0.0]])
    for loss in (likelihood_loss, margin_loss):
        assert loss(decoder, scores, [[0, 1, 0, 0]]) == pytest.approx(loss(decoder, scores, [[1, 1, 0, 0]]))


def test_the_constraint_loss_of_a_worked_case():
    animal, dog, cat, plant = pets()
    loss = ConstraintLoss(regr.Decoder(animal.graph, [dog, cat, plant]), rate=0.5)
    scores = torch.tensor([[0.7, 0.6, 0.5], [0.1, 0.2, 0.3]], dtype=torch.double).logit().requires_grad_()
    assert loss(scores).item() == 0
    # In the first of two rows, dog and cat are 0.3 too much. Unscored, animal is as likely as dog: 0.2 too much.
    assert {axiom: each for axiom, each in loss.multipliers.items() if each} == pytest.approx(
        {"cat DisjointWith dog": 0.5 * 0.3 / 2, "animal DisjointWith plant": 0.5 * 0.2 / 2}
    )
    p = scores[0].sigmoid()
    assert_same(loss(scores), 0.075 * (p[0] + p[1] - 1) + 0.05 * (p[0] + p[2] - 1), scores)


def test_a_soft_constraint_keeps_its_weight():
    animal, dog, _, _ = pets()
    (x,) = regr.variables("x")
    animal.graph.require(animal(x) >> dog(x), weight=3)
    loss = ConstraintLoss(regr.Decoder(animal.graph, [animal, dog]))
    assert loss(torch.tensor([[0.7, 0.6]]).logit()).item() == pytest.approx(0.3)


def settled_loss(case, scores):
    loss = ConstraintLoss(case.decoder(), rate=0)
    unsupervised(loss, case, scores)
    loss.multipliers = {axiom: len(axiom) for axiom in loss.multipliers}
    return loss


@FORMULAS
def test_no_mixture_of_consistent_outputs_has_a_constraint_loss(formulas):
    for case, outputs, scores, _ in lessons(60, formulas):
        mixture = torch.tensor(case.rng.dirichlet([1, 1, 1])) @ outputs[case.rng.integers(len(outputs), size=3)]
        assert unsupervised(settled_loss(case, scores), case, mixture.clamp(0, 1).logit()).item() < 1e-9


def test_an_output_that_breaks_an_axiom_has_a_constraint_loss():
    broken = 0
    for case, outputs, scores, _ in lessons(80, formulas=False):
        labels = scores > 0
        if not (outputs == labels).all(1).any():
            assert unsupervised(settled_loss(case, scores), case, (labels.double() - 0.5) * 100).item() > 0.9
            broken += 1
    assert broken > 20


@FORMULAS
def test_reading_the_tables_equals_grounding(formulas, monkeypatch):
    for case, _, scores, _ in lessons(60, formulas):
        direct = unsupervised(settled_loss(case, scores), case, scores)
        with monkeypatch.context() as patch:
            patch.setattr(incoherence, "_local", lambda *_: None)
            assert_same(direct, unsupervised(settled_loss(case, scores), case, scores), scores)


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


@pytest.mark.parametrize(
    ("formula", "weight", "expected"),
    [
        (lambda a, b, y: regr.exists(y, a(y) & b(y)), None, 1 - (0.1 + 0.2)),
        (lambda a, b, y: regr.exists(y, a(y) & b(y)), 2, 2 * (1 - (0.1 + 0.2))),
        (lambda a, b, y: regr.count(y, b(y)) <= 1, 3, 3 * (0.9 + 0.2 + 0.4 - 1)),
    ],
)
def test_subformulas_are_as_likely_as_their_parts_allow(formula, weight, expected):
    graph = regr.Graph()
    a, b = Concept("a", graph=graph), Concept("b", graph=graph)
    graph.require(formula(a, b, *regr.variables("y")), weight=weight, name="rule")
    loss, scores = ConstraintLoss(regr.Decoder(graph, [a, b])), torch.tensor([[0.1, 0.9], [0.3, 0.2], [0, 0.4]]).logit()
    loss(scores, samples=[0, 0, 0])
    loss.multipliers = dict.fromkeys(loss.multipliers, 1)
    assert loss(scores, samples=[0, 0, 0]).item() == pytest.approx(expected, abs=1e-6)
