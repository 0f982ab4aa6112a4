"""Probabilities under the constraints, held against every possible world."""

import pickle
from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

import regr
from regr import Concept
from regr.errors import InputError
from regr.inference import ApproximationWarning, ContradictionError
from regr.inference.probability import levels, shapes, tensors
from regr.inference.probability.distribution import Distribution
from regr.inference.reading import read_batch
from regr_solvers.circuits import compiler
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
    """A third have huge scores, of which some cancel."""
    for seed in range(count):
        case = random_case(np.random.default_rng(seed), formulas=formulas)
        scores = case.rng.normal(-0.5, 2, case.cells)
        if seed % 3 == 2:
            scores += case.rng.choice([-1e4, 0, 1e4], case.cells)
        scores[case.rng.random(case.cells) < 0.05] *= np.inf
        yield case, scores


@pytest.fixture(params=["on the CPU", "by levels"])
def either_device(request, monkeypatch):
    """The sums that a GPU would do can be done on the CPU too."""

    def by_levels(distribution, scores, _):
        return levels.sum_by_levels(distribution.jobs, torch.as_tensor(scores), distribution.layout.samples)

    if request.param == "by levels":
        monkeypatch.setattr(tensors, "_exact_sums", by_levels)


@pytest.fixture
def no_circuits(monkeypatch):
    monkeypatch.setattr(compiler, "MOST_WORK", 0)


@FORMULAS
def test_probabilities_and_the_partition_match_enumeration(formulas, either_device):
    for case, scores in scored_cases(150, formulas):
        decoder = case.decoder()
        if (expected := truth(case, scores)) is None:
            for method in (decoder.marginals, decoder.log_partition):
                with pytest.raises(ContradictionError):
                    call(case, method, scores)
            continue
        found = call(case, decoder.marginals, scores)
        (probabilities,), (is_exact,) = flat(found)
        assert found.method == "exact"
        assert is_exact.all()
        assert probabilities == pytest.approx(expected[1] @ expected[0], abs=1e-9)
        assert call(case, decoder.log_partition, scores).item() == pytest.approx(expected[2], abs=1e-9)


@FORMULAS
def test_approximations_are_coherent_and_within_their_errors(formulas, no_circuits):
    hits = []
    for case, scores in scored_cases(75, formulas):
        if case.cells and (expected := truth(case, scores)):
            found, outputs = call(case, case.decoder().marginals, scores, tolerance=0.05), expected[0] * 1.0
            (p,), _ = flat(found)
            assert ((p >= 0) & (p <= 1)).all()
            assert (p[:, None] <= p + 1e-9)[outputs.T @ (1 - outputs) == 0].all()
            assert (p[:, None] + p <= 1 + 1e-9)[outputs.T @ outputs == 0].all()
            errors = np.append(found.errors, found.pair_errors)
            if found.method != "exact":
                hits.append((np.abs(p - expected[1] @ outputs) <= errors + 1e-9).all())
    assert len(hits) > 40
    assert np.mean(hits) >= 0.95


def as_tensors(case, cells):
    _, pairs, _, samples = case.arguments(np.zeros(case.cells))
    unary = case.size * len(case.scored_concepts)
    return cells[:unary].view(case.size, -1), pairs, cells[unary:].view(len(pairs), len(case.scored_relations)), samples


@FORMULAS
def test_gradients_are_the_mean_and_the_covariance(formulas, either_device):
    for case, scores in scored_cases(60, formulas):
        if not case.cells or not (expected := truth(case, scores)):
            continue
        decoder, cells = case.decoder(), torch.tensor(scores, requires_grad=True)
        arguments, observed = as_tensors(case, cells), {"v": case.observed}
        found = decoder.marginals(*arguments, observed=observed)
        outputs, chances, _ = expected
        mean, direction = chances @ outputs, case.rng.normal(size=case.cells)
        along = torch.cat((found.probabilities.flatten(), found.pair_probabilities.flatten())) @ torch.tensor(direction)
        covariance = (outputs - mean).T * chances @ (outputs - mean)
        assert torch.autograd.grad(along, cells)[0].numpy() == pytest.approx(covariance @ direction, abs=1e-6)
        (gradient,) = torch.autograd.grad(decoder.log_partition(*arguments, observed=observed), cells)
        assert gradient.numpy() == pytest.approx(mean * np.isfinite(scores), abs=1e-9)


def test_soft_weights_can_be_replaced_and_have_gradients(either_device):
    """All soft constraints are scaled alike, so the derivative by the scale is minus the mean penalty."""
    tried = 0
    for case, scores in scored_cases(90, formulas=True):
        decoder = case.decoder()
        if not (case.cells and decoder.soft_constraints and truth(case, scores)):
            continue
        outputs, penalty = case.outputs()
        order = np.argsort(penalty, kind="stable")
        order = order[keeps_infinities(scores, outputs[order])]
        order = order[np.unique(outputs[order] @ 2.0 ** np.arange(case.cells), return_index=True)[1]]
        values = outputs[order] @ finite(scores) - 0.3 * penalty[order]

        scale = torch.tensor(0.3, dtype=torch.double, requires_grad=True)
        weights = scale * torch.tensor([weight for _, weight in decoder.soft_constraints], dtype=torch.double)
        found = call(case, decoder.log_partition, scores, weights=weights)
        assert found.item() == pytest.approx(logsumexp(values), abs=1e-9)
        assert torch.autograd.grad(found, scale)[0].item() == pytest.approx(-softmax(values) @ penalty[order], abs=1e-8)
        out = call_decoder(case, decoder, scores, weights=weights)
        assert values[(outputs[order] == out).all(1)] == pytest.approx([values.max()])
        tried += 1
    assert tried > 15


def call_decoder(case, decoder, scores, **options):
    out = call(case, decoder.__call__, scores, **options)
    return np.append(out.labels, out.pair_labels)


@pytest.mark.parametrize("most_work", [0, compiler.MOST_WORK])
def test_a_batch_changes_nothing(most_work, monkeypatch):
    monkeypatch.setattr(compiler, "MOST_WORK", most_work)
    options = {"tolerance": None, "draws": 8}
    for case, _ in scored_cases(20, formulas=True):
        if case.allowed.any():
            decoder, scores = case.decoder(), case.rng.normal(-1, 2, (9, case.cells))
            alone = np.vstack([flat(call(case, decoder.marginals, line, **options))[0] for line in scores])
            assert flat(call(case, decoder.marginals, scores, **options), 9)[0] == pytest.approx(alone, abs=1e-9)
            if most_work:
                totals = [call(case, decoder.log_partition, line).item() for line in scores]
                assert call(case, decoder.log_partition, scores, by_sample=True).tolist() == pytest.approx(totals)


@pytest.mark.parametrize("most_work", [0, compiler.MOST_WORK])
def test_outputs_are_drawn_with_their_probabilities(most_work, monkeypatch):
    monkeypatch.setattr(compiler, "MOST_WORK", most_work)
    for case, scores in scored_cases(14, formulas=True):
        if case.cells and (expected := truth(case, scores)):
            observed = {"v": case.observed}
            drawn = case.decoder().sample(3000, *case.arguments(scores), seed=1, tolerance=0.05, observed=observed)
            lines = np.hstack([table.reshape(3000, table.size // 3000) for table in (drawn.labels, drawn.pair_labels)])
            codes = 2.0 ** np.arange(case.cells)
            assert np.isin(lines @ codes, expected[0] @ codes).all()
            assert lines.mean(0) == pytest.approx(expected[1] @ expected[0], abs=0.08)


def test_no_tensor_strays_from_its_device():
    """The meta device refuses any operation that mixes its tensors with the CPU's."""
    concepts = tree(2, 3)
    decoder = regr.Decoder(concepts[0].graph, concepts)
    batch = read_batch(decoder.planner.columns, np.zeros((4, 13)), None, None, None, {})
    distribution = Distribution(decoder.planner.plan(batch, literal=False), batch)
    found = tensors._exact_sums(distribution, distribution.scores, torch.device("meta"))
    assert [(each.device.type, each.shape) for each in found] == [("meta", (4,)), ("meta", (52,))]


def digits_with_bounds(constraint, **options):
    item = Concept("item")
    item.declare("low", "high")
    digits = [Concept(f"digit{value}") for value in range(4)]
    x, y = regr.variables("x y")
    for digit in digits:
        digit.is_a(item)
    item.graph.require(item(x) >> (sum(digit(x) for digit in digits) == 1))
    total = sum(value * regr.count(y, digit(y)) for value, digit in enumerate(digits) if value)
    item.graph.require(item(x) >> constraint(total, x["low"], x["high"]), **options)
    return regr.Decoder(item.graph, digits)


@pytest.mark.parametrize("weight", [None, 1.5])
@pytest.mark.parametrize(
    "constraint",
    [
        lambda total, low, high: total == low,
        lambda total, low, high: total != low,
        lambda total, low, high: (total >= low) & (total <= high),
        lambda total, low, high: 2 * total < high + low,
    ],
    ids=["equal", "unequal", "between", "scaled"],
)
def test_each_sample_has_its_own_observed_bounds(constraint, weight):
    decoder, rng = digits_with_bounds(constraint, weight=weight), np.random.default_rng(0)
    worlds = np.array(list(product(range(4), repeat=3)))
    # The first batch has equal bounds, so its shape may not serve the second. The third is far outside the sums' range.
    for low, high in [([3, 7], [3, 7]), ([0, 2, 9, 4], [5, 2, 9, 8.5]), ([-50, 1e9, 2.5], [1e12, 2e9, 3])]:
        scores = rng.normal(size=(len(low), 3, 4))
        is_met = constraint(worlds.sum(1), np.array(low)[:, None], np.array(high)[:, None])
        values = scores[:, range(3), worlds].sum(2) - np.where(is_met, 0, weight or np.inf)
        on_second_row = np.full((2, len(low), 3), np.nan)
        on_second_row[:, :, 1] = low, high
        context = {
            "samples": np.arange(len(low)).repeat(3),
            "true": {"item": np.arange(3 * len(low))},
            "observed": {"low": on_second_row[0].ravel(), "high": on_second_row[1].ravel()},
        }
        if np.isneginf(values.max(1)).any():
            with pytest.raises(ContradictionError):
                decoder.log_partition(scores.reshape(-1, 4), **context)
            continue
        found = decoder.log_partition(scores.reshape(-1, 4), by_sample=True, **context)
        assert found.numpy() == pytest.approx(logsumexp(values, axis=1))


def test_one_shape_serves_all_totals(monkeypatch):
    decoder = digits_with_bounds(lambda total, low, high: total == low)
    compiled = []
    monkeypatch.setattr(shapes, "compile_program", lambda *a: compiled.append(1) or compiler.compile_program(*a))
    for total in range(10):
        context = {"samples": [0, 0, 0], "true": {"item": [0, 1, 2]}, "observed": {"low": [total, None, None]}}
        found = decoder.marginals(np.zeros((3, 4)), **context)
        assert (found.probabilities @ np.arange(4)).sum() == pytest.approx(total)
    assert len(compiled) == 1
    assert pickle.loads(pickle.dumps(decoder)).marginals(np.zeros((3, 4)), **context).probabilities[0, 3] == 1


def test_lengths_that_a_batch_skips_are_compiled_with_it(monkeypatch):
    """No two neighbouring words may both be marked, so the outputs of n words number Fibonacci's n + 2."""
    word, marked = Concept("word"), Concept("marked")
    word.declare("place")
    marked.is_a(word)
    x, y = regr.variables("x y")
    word.graph.require(~(marked(x) & marked(y) & (x["place"] + 1 == y["place"])))
    decoder = regr.Decoder(word.graph, [marked])

    def outputs(lengths):
        place = np.concatenate([np.arange(length) for length in lengths])
        context = {"observed": {"place": place}, "true": {word: np.arange(len(place))}, "by_sample": True}
        return decoder.log_partition(np.zeros((len(place), 1)), samples=np.repeat(lengths, lengths), **context).exp()

    assert outputs([1, 2, 4, 6, 7]).tolist() == pytest.approx([2, 3, 8, 21, 34])
    monkeypatch.setattr(shapes, "compile_program", None)
    assert outputs([3, 5]).tolist() == pytest.approx([5, 13])


def test_kept_shapes_stay_within_their_memory(monkeypatch):
    monkeypatch.setattr(shapes, "MOST_BYTES", 5 * shapes.BYTES_A_SHAPE)
    concepts = tree(1, 2)
    decoder, sizes = regr.Decoder(concepts[0].graph, concepts), np.arange(1, 21)
    found = decoder.log_partition(np.zeros((sizes.sum(), 3)), samples=sizes.repeat(sizes), by_sample=True)
    assert found.numpy() == pytest.approx(sizes * np.log(4))
    [plan] = decoder.planner._plans.values()
    assert len(plan.circuits["shapes"]._shapes) <= 5


def test_weighted_transitions_among_many_tags_match_the_forward_algorithm():
    rng, size, words = np.random.default_rng(0), 24, 40
    word = Concept("word")
    word.declare("place")
    tags = [Concept(f"tag{number}", graph=word.graph) for number in range(size)]
    x, y = regr.variables("x y")
    word.graph.require(sum(tag(x) for tag in tags) == 1)
    costs, scores = rng.uniform(0.1, 3, (size, size)), rng.normal(size=(words, size))
    for first, second in product(range(size), repeat=2):
        is_next = x["place"] + 1 == y["place"]
        word.graph.require(~(tags[first](x) & tags[second](y) & is_next), weight=costs[first, second])
    forward = scores[0]
    for own in scores[1:]:
        forward = logsumexp(forward[:, None] - costs, axis=0) + own
    context = {"samples": np.zeros(words, int), "observed": {"place": np.arange(words)}}
    assert regr.Decoder(word.graph, tags).log_partition(scores, **context).item() == pytest.approx(logsumexp(forward))


def test_a_class_with_two_parents_is_exact():
    pet, fish, goldfish, *sisters = concepts = [Concept(f"class{k}") for k in range(16)]
    goldfish.is_a(pet, fish)
    for sister in sisters:
        sister.is_a(pet)
    rest = (1 + np.exp(-4)) ** 13  # of the sisters, given pet
    weights = np.array([1, np.exp(-8), np.exp(5) * rest, np.exp(5 - 8) * rest, np.exp(5 - 8 + 12) * rest])
    found = regr.Decoder(pet.graph, concepts).marginals([[5, -8, 12] + [-4] * 13])
    assert found.probabilities[0, 2] == pytest.approx(weights[-1] / weights.sum())


def order_of(size):
    event, before = Concept("event"), Concept("before")
    before.has_a(event, event)
    x, y, z = regr.variables("x y z")
    event.graph.require((before(x, y) & before(y, z)) >> before(x, z))
    event.graph.require(before(x, y) >> ~before(y, x))
    return regr.Decoder(event.graph, [], [before]), np.array(list(permutations(range(size), 2)))


def test_sampling_that_stops_short_warns():
    decoder, pairs = order_of(12)
    scores = np.random.default_rng(0).normal(-1, 1, (len(pairs), 1))
    with pytest.warns(ApproximationWarning, match="tolerance is 0.01"):
        found = decoder.marginals(np.zeros((12, 0)), pairs, scores, draws=200)
    assert found.method == "sampling"
    assert found.pair_errors.max() > 0.01


def test_a_sample_too_large_to_ground_is_refused():
    decoder, pairs = order_of(250)
    with pytest.raises(InputError, match="links too many rows"):
        decoder.marginals(np.zeros((250, 0)), pairs, np.zeros((len(pairs), 1)))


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


def test_a_large_disjoint_union_with_some_leaves_scored_is_exact():
    concepts = tree(4, 4, covering=True)
    scores = np.random.default_rng(0).normal(-3, 4, (3, 86))
    found = regr.Decoder(concepts[0].graph, concepts[-256::3]).marginals(scores)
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


@pytest.mark.parametrize(("mean", "method"), [(0, "exact"), (-11, "pruning")], ids=["untrained", "confident"])
def test_entities_and_relations(mean, method, monkeypatch):
    """With the rows' types given, the pairs are independent, so five rows can be summed over."""
    monkeypatch.setattr("regr.inference.probability.matching.DENSE_CELLS", 0)
    monkeypatch.setattr("regr.inference.probability.matching.DENSE_PAIRS_A_ROW", 0)
    types = ["people", "organization", "location", "other"]
    signatures = {"work_for": (0, 1), "live_in": (0, 2), "located_in": (2, 2), "orgbase_on": (1, 2), "kill": (0, 0)}
    decoder, rng = regr.Decoder(regr.load_ontology(EMR), types, list(signatures)), np.random.default_rng(0)
    pairs, worlds = np.array(list(permutations(range(5), 2))), np.array(list(product(range(5), repeat=5)))
    fits = (worlds[:, pairs, None] == np.array(list(signatures.values())).T).all(2)
    for _ in range(10):
        scores, pair_scores = rng.normal(0, 2, (5, 4)), rng.normal(mean, 3, (20, 5))
        values = np.c_[scores, np.zeros(5)][range(5), worlds].sum(1) + (fits * np.logaddexp(0, pair_scores)).sum((1, 2))
        chances, found = softmax(values), decoder.marginals(scores, pairs, pair_scores)
        assert found.method == method
        assert found.errors.max() <= 0.005
        misses = np.abs(found.probabilities - np.tensordot(chances, worlds[..., None] == range(4), 1))
        assert (misses <= found.errors + 1e-12).all()
        log_partition = decoder.log_partition(scores, pairs, pair_scores).item()
        assert log_partition == pytest.approx(logsumexp(values), abs=found.errors.max() + 1e-9)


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


@pytest.mark.parametrize("rows", [2, 3, 40])
def test_infinite_scores_that_cannot_all_hold_are_a_contradiction(rows, either_device):
    chosen = Concept("chosen")
    (x,) = regr.variables("x")
    chosen.graph.require(regr.count(x, chosen(x)) < rows)
    decoder = regr.Decoder(chosen.graph, [chosen])
    for method in (decoder.marginals, decoder.log_partition):
        with pytest.raises(ContradictionError):
            method(torch.full((rows, 1), np.inf), samples=[0] * rows)


def test_gradients_are_those_of_the_scores_as_they_were():
    decoder = regr.Decoder(Concept("a").graph)
    scores = torch.zeros(1, 1, requires_grad=True)
    reused = scores.clone()
    probability = decoder.marginals(reused).probabilities.sum()
    reused += 5
    assert torch.autograd.grad(probability, scores)[0].item() == pytest.approx(0.25)


@pytest.mark.parametrize(("pattern", "types"), [(regr.bilou, 18), (regr.bio, 66)])
def test_tags_of_many_types_match_the_forward_algorithm(pattern, types):
    tag = pattern(Concept("word"), [f"type {number}" for number in range(types)])
    is_bilou = pattern is regr.bilou

    def may_follow(earlier, later):
        if later[0] in "IL":
            return earlier[0] in "BI" and earlier[2:] == later[2:]
        return not (is_bilou and earlier[0] in "BI")

    moves = np.array([[0 if may_follow(earlier, later) else -np.inf for later in tag.values] for earlier in tag.values])
    scores = np.random.default_rng(0).normal(size=(60, len(tag.values)))
    totals = moves[0] + scores[0]  # a sentence begins as if after an "O", and ends as if before one
    for emissions in scores[1:]:
        totals = logsumexp(totals[:, None] + moves, axis=0) + emissions
    found = regr.Decoder(tag.owner.graph, tag).log_partition(scores, samples=[0] * 60, draws=2)
    assert found.item() == pytest.approx(logsumexp(totals + moves[:, 0]), abs=1e-9)


def test_a_bad_seed_is_named():
    with pytest.raises(InputError, match="seed is a whole number"):
        regr.Decoder(Concept("a").graph).sample(1, [[0.0]], seed=-1)


@pytest.mark.parametrize("weight", [None, 0.7])
@pytest.mark.parametrize("answer_holds", [True, False])
def test_what_every_row_asks_of_its_whole_sample_is_exact(answer_holds, weight):
    question, answer = Concept("question"), Concept("answer")
    graph = regr.Graph(question, answer)
    x, y = regr.variables("x y")
    graph.require(question(x) >> regr.exists(y, answer(y) if answer_holds else ~answer(y)), weight=weight)
    scores = np.random.default_rng(0).normal((-3, -5 if answer_holds else 5), 1, (60, 2))

    # Either some row answers, and the questions are free, or none does, and each question pays.
    questions, answers = scores.T
    all_answers = np.exp(np.logaddexp(0, answers).sum())
    no_answer = 1 if answer_holds else np.exp(answers.sum())
    free = np.prod(1 + np.exp(questions))
    paying = np.prod(1 + np.exp(questions - (weight or np.inf)))
    found = regr.Decoder(graph, [question, answer]).log_partition(scores, samples=[0] * 60, draws=2)
    assert found.item() == pytest.approx(np.log((all_answers - no_answer) * free + no_answer * paying), abs=1e-9)
