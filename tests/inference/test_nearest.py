"""The nearest coherent probabilities, against enumeration, a linear program and a general optimiser."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

import regr
from regr.errors import InputError
from regr.inference import ContradictionError


def concepts_called(names):
    graph = regr.Graph()
    return [regr.Concept(name, relation=False, graph=graph) for name in names]


def random_constraints(random, size):
    """Return concepts under random constraints, and the assignments that obey them, worked out here."""
    concepts = concepts_called(f"c{number}" for number in range(size))
    graph = concepts[0].graph
    worlds = np.array(list(product([False, True], repeat=size)))
    [x] = regr.variables("x")
    for kind in random.integers(0, 5, 5):
        a, b, c = random.choice(size, 3, replace=False)
        first, second, third = worlds[:, [a, b, c]].T
        if kind <= 1:
            concepts[a].is_a(concepts[b])
            holds = ~first | second
        elif kind == 2:
            concepts[a].not_a(concepts[b])
            holds = ~(first & second)
        elif kind == 3:
            graph.require(concepts[a](x) >> (concepts[b](x) | concepts[c](x)))
            holds = ~first | second | third
        else:
            graph.require((concepts[a](x) & concepts[b](x)) >> concepts[c](x))
            holds = ~(first & second) | third
        worlds = worlds[holds]
    return concepts, worlds.astype(float)


def distance_from_mixtures(point, worlds):
    """The least largest difference from a mixture of the worlds."""
    count, size = worlds.shape
    slack = -np.ones((size, 1))
    rows = np.block([[worlds.T, slack], [-worlds.T, slack]])
    cost = np.append(np.zeros(count), 1)
    return linprog(cost, rows, np.append(point, -point), [1 - cost], [1]).fun


@pytest.mark.parametrize("seed", range(30))
def test_the_result_is_a_mixture_of_consistent_outputs_and_a_mixture_stays(seed):
    random = np.random.default_rng(seed)
    concepts, worlds = random_constraints(random, 7)
    scored = 7 - seed % 3  # the others are unscored
    worlds = worlds[:, :scored]
    decoder = regr.Decoder(concepts[0].graph, concepts[:scored], [])

    estimates = random.random((3, scored)).round(1)
    found = decoder.nearest(estimates).probabilities
    assert max(distance_from_mixtures(point, worlds) for point in found) < 1e-7
    assert decoder.nearest(estimates[1:2]).probabilities[0] == pytest.approx(found[1], abs=1e-9)

    mixtures = (random.dirichlet(np.full(len(worlds), 0.1), 5) @ worlds).clip(0, 1)
    assert decoder.nearest(mixtures).probabilities == pytest.approx(mixtures, abs=1e-7)


def test_calibrated_scores_of_a_parent_and_many_children_stay():
    parent, *children = concepts = concepts_called(f"c{number}" for number in range(31))
    for child in children:
        child.is_a(parent)
    estimates = np.array([[0.2] + [0.1] * 30])
    assert (regr.Decoder(parent.graph, concepts).nearest(estimates).probabilities == estimates).all()


@pytest.mark.parametrize("seed", range(5))
def test_no_point_under_implications_has_a_smaller_largest_move(seed):
    random = np.random.default_rng(seed)
    size = 25
    concepts = concepts_called(f"c{number}" for number in range(size))
    edges = np.array([random.choice(size, 2, replace=False) for _ in range(30)])  # with circles
    for child, parent in edges:
        concepts[child].is_a(concepts[parent])
    estimates = random.random(size)
    decoder = regr.Decoder(concepts[0].graph, concepts)
    [found] = decoder.nearest([estimates]).probabilities
    assert (found[edges[:, 0]] <= found[edges[:, 1]]).all()

    one = np.eye(size)
    slack = -np.ones((size, 1))
    rows = np.block([[one, slack], [-9 * one, slack], [one[edges[:, 0]] - one[edges[:, 1]], np.zeros((30, 1))]])
    least = linprog(np.eye(size + 1)[-1], rows, np.concatenate((estimates, -9 * estimates, np.zeros(30)))).fun
    assert max((found - estimates).max(), 9 * (estimates - found).max()) == pytest.approx(least)

    # A fact about another row takes the batch off the shortcut for plain hierarchies.
    with_fact = decoder.nearest([estimates, estimates], true={concepts[0]: [1]}).probabilities
    assert with_fact[0] == pytest.approx(found)
    assert with_fact[1, 0] == 1


@pytest.mark.parametrize("has_middle_estimates", [True, False])
def test_a_large_tree_with_exclusive_siblings_gets_the_least_squares_answer(has_middle_estimates):
    random = np.random.default_rng(0)
    concepts = concepts_called(f"c{number}" for number in range(21))
    paths = np.eye(21)  # each consistent output but the empty one: a node with its ancestors
    for node in range(1, 21):
        parent = (node - 1) // 4
        concepts[node].is_a(concepts[parent])
        for sibling in range(4 * parent + 1, node):
            concepts[node].not_a(concepts[sibling])
        paths[node] += paths[parent]
    estimates = np.concatenate(([0.7], random.uniform(0.4, 0.6, 4), random.uniform(0, 0.4, 16)))
    if not has_middle_estimates:
        estimates[1:5] = np.nan
    [found] = regr.Decoder(concepts[0].graph, concepts).nearest([estimates]).probabilities

    best = minimize(
        lambda weights: np.nansum((weights @ paths - estimates) ** 2),
        np.zeros(21),
        bounds=[(0, 1)] * 21,
        constraints={"type": "ineq", "fun": lambda weights: 1 - weights.sum()},
        tol=1e-14,
    )
    is_estimated = ~np.isnan(estimates)
    assert found[is_estimated] == pytest.approx((best.x @ paths)[is_estimated], abs=1e-5)
    assert distance_from_mixtures(found, np.vstack((paths, np.zeros(21)))) < 1e-7


def test_a_relation_is_no_likelier_than_its_ends_and_obeys_its_count():
    person, firm = concepts_called(["person", "firm"])
    works_for = regr.Concept("works_for")
    works_for.has_a(person, firm)
    x, y = regr.variables("x y")
    person.graph.require(regr.count(y, works_for(x, y)) <= 1)
    decoder = regr.Decoder(person.graph, [person, firm], [works_for])
    found = decoder.nearest([[1, 0], [0, 1], [0, 0.2]], [[0, 1], [0, 2]], [[0.9], [0.7]])
    assert found.pair_probabilities.sum() == pytest.approx(1)
    assert found.pair_probabilities[1, 0] <= found.probabilities[2, 1]
    assert found.probabilities[2, 1] > 0.2


def test_an_estimate_that_a_fact_rules_out_raises_nothing():
    feline, dog, cat = concepts = concepts_called(["feline", "dog", "cat"])
    cat.is_a(feline)
    dog.not_a(cat)
    decoder = regr.Decoder(feline.graph, concepts)
    assert decoder.nearest([[0.1, 0.5, 0.9]], true={dog: [0]}).probabilities.tolist() == [[0.1, 1, 0]]
    assert decoder.nearest([[0, 0, 0]]).probabilities.tolist() == [[0, 0, 0]]
    assert decoder.nearest([]).probabilities.shape == (0, 3)


def test_zero_and_one_are_estimates_but_facts_and_infinities_bind():
    animal, dog, cat = concepts = concepts_called(["animal", "dog", "cat"])
    dog.is_a(animal)
    dog.not_a(cat)
    decoder = regr.Decoder(animal.graph, concepts)
    assert decoder.nearest([[0, 1, 0]]).probabilities[0] == pytest.approx([0.9, 0.9, 0])
    assert decoder.nearest([[-np.inf, 1, 0.3]]).probabilities[0] == pytest.approx([0, 0, 0.3])
    assert decoder.nearest([[0.1, 0.1, 0.9]], true={dog: [0]}).probabilities[0] == pytest.approx([1, 1, 0])
    masked = np.ma.array([[0, 0.3, 0.1]], mask=[[True, False, False]])
    assert decoder.nearest(masked).probabilities[0] == pytest.approx([0.3, 0.3, 0.1])
    with pytest.raises(ContradictionError):
        decoder.nearest([[0.5, np.inf, np.inf]])
    with pytest.raises(InputError, match="between 0 and 1, but one is -2"):
        decoder.nearest([[-2, 0.5, 0.5]])


@pytest.mark.parametrize("seed", range(12))
def test_rows_that_share_one_program_get_what_grounding_each_gives(seed):
    random = np.random.default_rng(seed)
    concepts = [regr.Concept(f"c{number}") for number in range(random.integers(4, 30))]
    for number, concept in enumerate(concepts[1:], 1):
        for parent in set(random.integers(number, size=random.integers(1, 3))):
            concept.is_a(concepts[parent])
    for first, second in (random.choice(len(concepts), 2, replace=False) for _ in range(4)):
        concepts[first].not_a(concepts[second])
    columns = [concept for concept in concepts if random.random() < 0.8 or concept is concepts[0]]
    decoder = regr.Decoder(concepts[0].graph, columns)
    estimates = random.random((6, len(columns)))
    estimates[1, -1] = 0
    estimates[2, 0] = np.nan

    # One infinity in a batch has all its rows grounded.
    with_fixed_row = np.vstack((estimates, np.full(len(columns), -np.inf)))
    grounded = decoder.nearest(with_fixed_row).probabilities[:-1]
    np.testing.assert_allclose(decoder.nearest(estimates).probabilities, grounded, atol=1e-6)
