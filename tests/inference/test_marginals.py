"""Probabilities under the constraints, held against every possible world."""

from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

import regr
from regr import Concept
from regr.errors import InputError
from regr.inference import ContradictionError, batch
from regr.inference.probability import circuit
from tests.support.programs import finite, keeps_infinities
from tests.support.worlds import random_case

FORMULAS = pytest.mark.parametrize("formulas", [False, True], ids=["axioms", "formulas"])
EMR = Path(__file__).parents[2] / "ontologies" / "emr.owl"


def truth(case, scores):
    """Each distinct output with its probability, and the log-partition."""
    outputs, penalty = case.outputs()
    order = np.argsort(penalty, kind="stable")
    order = order[keeps_infinities(scores, outputs[order])]
    order = order[np.unique(outputs[order] @ 2.0 ** np.arange(case.cells), return_index=True)[1]]
    values = outputs[order] @ finite(scores) - penalty[order]
    return (outputs[order], softmax(values), logsumexp(values)) if len(order) else None


def call(case, method, cells, **options):
    observed = {"v": np.tile(case.observed, len(np.atleast_2d(cells)))} if method.__self__.reads else {}
    return method(*case.arguments(cells), observed=observed, **options)


def flat(found, copies=1):
    tables = (found.probabilities, found.pair_probabilities, found.exact, found.pair_exact)
    lines = [table.reshape(copies, table.size // copies) for table in tables]
    return np.hstack(lines[:2]), np.hstack(lines[2:])


def scored_cases(count, formulas):
    for seed in range(count):
        case = random_case(np.random.default_rng(seed), formulas=formulas)
        scores = case.rng.normal(-0.5, 2, case.cells)
        scores[case.rng.random(case.cells) < 0.05] *= np.inf
        yield case, scores


@pytest.fixture(params=["listing", "elimination"])
def either_sum(request, monkeypatch):
    if request.param == "elimination":
        monkeypatch.setattr(circuit, "MOST_ATOMS", 0)


@FORMULAS
def test_what_is_called_exact_matches_enumeration(formulas, either_sum):
    exact = 0
    for case, scores in scored_cases(120, formulas):
        decoder = case.decoder()
        if (expected := truth(case, scores)) is None:
            with pytest.raises(ContradictionError):
                call(case, decoder.marginals, scores)
            continue
        found = call(case, decoder.marginals, scores, draws=4)
        (probabilities,), (is_exact,) = flat(found)
        assert probabilities[is_exact] == pytest.approx((expected[1] @ expected[0])[is_exact], abs=1e-9)
        assert is_exact.all() or found.method != "exact"
        if found.method == "exact":
            assert call(case, decoder.log_partition, scores).item() == pytest.approx(expected[2])
            exact += 1
    assert exact > 75


@FORMULAS
def test_approximations_keep_every_implication_and_exclusion(formulas, monkeypatch):
    monkeypatch.setattr(circuit, "MOST_ATOMS", 0)
    monkeypatch.setattr(circuit, "MOST_NODES", 0)
    errors = {"exact": [], "propagation": [], "sampling": []}
    for case, scores in scored_cases(80, formulas):
        if case.cells and (expected := truth(case, scores)):
            found, outputs = call(case, case.decoder().marginals, scores, draws=30), expected[0] * 1.0
            (p,), _ = flat(found)
            assert ((p >= 0) & (p <= 1)).all()
            assert (p[:, None] <= p + 1e-9)[outputs.T @ (1 - outputs) == 0].all()
            assert (p[:, None] + p <= 1 + 1e-9)[outputs.T @ outputs == 0].all()
            errors[found.method].append(np.abs(p - expected[1] @ outputs).mean())
    assert max(errors["exact"]) < 1e-9
    assert np.mean(errors["propagation"]) < 0.03
    assert np.mean(errors["sampling"]) < 0.03


@FORMULAS
def test_gradients_are_the_mean_and_the_covariance(formulas, either_sum):
    for case, scores in scored_cases(60, formulas):
        if not case.cells or not (expected := truth(case, scores)):
            continue
        decoder, cells = case.decoder(), torch.tensor(scores, requires_grad=True)
        _, pairs, _, samples = case.arguments(scores)
        unary = case.size * len(case.scored_concepts)
        tables = cells[:unary].view(case.size, -1), cells[unary:].view(len(pairs), len(case.scored_relations))
        arguments, observed = (tables[0], pairs, tables[1], samples), {"v": case.observed}
        found = decoder.marginals(*arguments, observed=observed, draws=4)
        if found.method == "exact":
            outputs, chances, _ = expected
            mean, direction = chances @ outputs, case.rng.normal(size=case.cells)
            along = torch.cat((found.probabilities.flatten(), found.pair_probabilities.flatten())) @ torch.tensor(
                direction
            )
            covariance = (outputs - mean).T * chances @ (outputs - mean)
            assert torch.autograd.grad(along, cells)[0].numpy() == pytest.approx(covariance @ direction, abs=1e-8)
            (gradient,) = torch.autograd.grad(decoder.log_partition(*arguments, observed=observed), cells)
            assert gradient.numpy() == pytest.approx(mean * np.isfinite(scores), abs=1e-9)


@pytest.mark.parametrize(("most_atoms", "most_nodes"), [(0, 0), (0, 1000), (63, 0)])
def test_a_batch_and_its_chunks_change_nothing(most_atoms, most_nodes, monkeypatch):
    monkeypatch.setattr(circuit, "MOST_NODES", most_nodes)
    monkeypatch.setattr(circuit, "MOST_ATOMS", most_atoms)
    monkeypatch.setattr(batch, "CHUNK_ROWS", 1)
    for case, _ in scored_cases(12, formulas=True):
        if case.allowed.any():
            decoder, scores = case.decoder(), case.rng.normal(-1, 2, (5, case.cells))
            alone = np.vstack([flat(call(case, decoder.marginals, line, draws=4))[0] for line in scores])
            assert flat(call(case, decoder.marginals, scores, draws=4), 5)[0] == pytest.approx(alone, abs=1e-9)


def test_spans_that_must_not_overlap_are_summed_exactly():
    """Against the forward and backward sums over the ways to cover 40 words."""
    span = Concept("span")
    span.declare("start", "end")
    regr.forbid_overlaps(span)
    bounds = np.array([(start, end) for start in range(40) for end in range(start + 1, min(start + 4, 40) + 1)])
    scores, (starts, ends) = np.random.default_rng(0).normal(0, 2, len(bounds)), bounds.T
    before, after = np.ones(41), np.ones(41)
    for word in range(1, 41):
        before[word] = before[word - 1] + (before[starts] * np.exp(scores))[ends == word].sum()
        after[40 - word] = after[41 - word] + (after[ends] * np.exp(scores))[starts == 40 - word].sum()
    context = {"samples": np.zeros(len(bounds), int), "observed": {"start": starts, "end": ends}}
    found = regr.Decoder(span.graph, [span]).marginals(scores[:, None], **context)
    assert found.method == "exact"
    assert found.probabilities[:, 0] == pytest.approx(before[starts] * np.exp(scores) * after[ends] / before[40])


def tree(depth, width, *, covering=False):
    concepts = [Concept(f"c{k}") for k in range(sum(width**level for level in range(depth + 1)))]
    (x,) = regr.variables("x")
    for k, parent in enumerate(concepts[: -(width**depth)]):
        children = concepts[k * width + 1 :][:width]
        for child in children:
            child.is_a(parent)
        for one, other in combinations(children, 2):
            one.not_a(other)
        if covering:
            parent.graph.require(parent(x) >> (sum(child(x) for child in children) >= 1))
    return concepts


@pytest.mark.parametrize("covering", [False, True])
def test_the_leaves_of_a_large_exclusive_tree_are_a_softmax(covering):
    concepts = tree(4, 4, covering=covering)
    scores = np.random.default_rng(0).normal(-3, 4, (3, 256))
    found = regr.Decoder(concepts[0].graph, concepts[-256:]).marginals(scores)
    assert found.method == "exact"
    assert found.probabilities == pytest.approx(softmax(np.c_[scores, np.zeros(3)], axis=1)[:, :-1], rel=1e-9)


def test_a_parent_of_a_disjoint_union_is_the_sum_of_its_children():
    concepts = tree(4, 4, covering=True)
    scores = torch.randn(5, len(concepts), generator=torch.Generator().manual_seed(0)) * 3
    found = regr.Decoder(concepts[0].graph, concepts).marginals(scores, true={"c0": range(5)})
    assert found.method == "exact"
    assert found.probabilities.dtype == torch.float32
    paths = scores[:, 1:5].repeat_interleave(64, 1) + scores[:, 5:21].repeat_interleave(16, 1)
    paths = paths + scores[:, 21:85].repeat_interleave(4, 1) + scores[:, 85:]
    assert torch.allclose(found.probabilities[:, 85:], paths.softmax(1), atol=1e-5)
    assert torch.allclose(found.probabilities[:, :85], found.probabilities[:, 1:].view(5, 85, 4).sum(2), atol=1e-5)


@pytest.mark.parametrize(("mean", "tolerance"), [(0, 0.03), (-3, 0.003)], ids=["untrained", "sparse"])
def test_propagation_comes_close_on_entities_and_relations(mean, tolerance):
    """With the rows' types given, the pairs are independent, so five rows can be summed over."""
    types = ["people", "organization", "location", "other"]
    signatures = {"work_for": (0, 1), "live_in": (0, 2), "located_in": (2, 2), "orgbase_on": (1, 2), "kill": (0, 0)}
    decoder, rng = regr.Decoder(regr.load_ontology(EMR), types, list(signatures)), np.random.default_rng(0)
    pairs, worlds = np.array(list(permutations(range(5), 2))), np.array(list(product(range(5), repeat=5)))
    fits = (worlds[:, pairs, None] == np.array(list(signatures.values())).T).all(2)
    errors = []
    for _ in range(10):
        scores, pair_scores = rng.normal(0, 2, (5, 4)), rng.normal(mean, 2, (20, 5))
        values = np.c_[scores, np.zeros(5)][range(5), worlds].sum(1) + (fits * np.logaddexp(0, pair_scores)).sum((1, 2))
        chances, found = softmax(values), decoder.marginals(scores, pairs, pair_scores)
        assert found.method == "propagation"
        errors.append(np.abs(found.probabilities - np.tensordot(chances, worlds[..., None] == range(4), 1)).mean())
        assert decoder.log_partition(scores, pairs, pair_scores).item() == pytest.approx(logsumexp(values), abs=1)
        assert (found.pair_probabilities[:, 0] <= found.probabilities[pairs[:, 1], 1] + 1e-12).all()
    assert np.mean(errors) < tolerance


@pytest.mark.parametrize("size", [1e-30, 1e4, 1e9, 3e38])
def test_extreme_scores_give_finite_probabilities_and_gradients(size):
    concepts = tree(3, 3)
    decoder = regr.Decoder(concepts[0].graph, concepts[4:])
    scores = (torch.randn(4, 36, generator=torch.Generator().manual_seed(0)).sign() * size).requires_grad_()
    probabilities = decoder.marginals(scores).probabilities
    probabilities[:, 0].sum().backward()
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert (probabilities[:, :9].sum(1) <= 1 + 1e-5).all()
    assert scores.grad.isfinite().all()


def test_an_empty_batch_and_nan():
    concepts = tree(1, 2)
    decoder = regr.Decoder(concepts[0].graph, concepts)
    assert decoder.marginals(np.zeros((0, 3))).probabilities.shape == (0, 3)
    assert decoder.log_partition(torch.zeros(0, 3, requires_grad=True)).item() == 0
    for row in range(2):
        scores = np.zeros((2, 3))
        scores[row, 1] = np.nan
        with pytest.raises(InputError, match=rf"c1\({row}\) is NaN"):
            decoder.marginals(scores)


def test_backing_off_gives_the_most_specific_likely_classes():
    animal, pet, dog, hound, cat = concepts = [Concept(name) for name in ("animal", "pet", "dog", "hound", "cat")]
    mammal = Concept("mammal")  # unscored
    mammal.is_a(animal)
    dog.is_a(mammal, hound)
    hound.is_a(dog)
    cat.is_a(mammal, pet)
    decoder = regr.Decoder(animal.graph, concepts)
    probabilities = [[0.9, 0.2, 0.5, 0.5, 0.1], [0.9, 0.8, 0.1, 0.1, 0.3], [1, 0.1, 0.9, 0.9, 0], [0.3, 0, 0, 0, 0]]
    found = [[concepts[k] for k in line.nonzero()[0]] for line in decoder.deepest(probabilities, 0.8)]
    assert found == [[animal], [animal, pet], [dog, hound], []]
    with pytest.raises(InputError, match="between 0 and 1"):
        decoder.deepest([[3.0, 0, 0, 0, 0]], 0.8)
