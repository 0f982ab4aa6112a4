"""Transitivity and other chains, which are grounded only where an answer needs them."""

from itertools import permutations, product

import numpy as np
import pytest

import regr
from regr.errors import InputError
from regr.inference import ContradictionError, TimeLimitError, lazy, solving
from regr.logic.grounding import chains, closure

ONTOLOGIES = {
    "order": "ObjectProperty: r Characteristics: Transitive, Asymmetric",
    "equivalence": "ObjectProperty: r Characteristics: Transitive, Symmetric\nClass: a SubClassOf: r only (not b)",
    "inverse": "ObjectProperty: r Characteristics: Transitive, Irreflexive InverseOf: s\n"
    "ObjectProperty: s Characteristics: Transitive Domain: a",
    "chain": "ObjectProperty: r SubPropertyChain: r o s\nObjectProperty: s DisjointWith: r",
    "parent": "ObjectProperty: r SubPropertyOf: t\nObjectProperty: s SubPropertyOf: t\n"
    "ObjectProperty: t Characteristics: Transitive, Asymmetric\nClass: a SubClassOf: t only (a or b)",
}
FORMULAS = {
    "distinct": lambda r, s, a, x, y, z: [(r(x, y) & r(y, z) & (x != z)) >> r(x, z), r(x, y) >> r(y, x)],
    "guarded": lambda r, s, a, x, y, z: [(r(x, y) & r(y, z) & a(y)) >> r(x, z), ~r(x, x)],
    "end guard": lambda r, s, a, x, y, z: [(r(x, y) & r(y, z) & a(z)) >> r(x, z), ~r(x, x)],
    "choice": lambda r, s, a, x, y, z: [(r(x, y) & r(y, z)) >> (r(x, z) | s(x, z)), ~r(x, x), ~s(x, x)],
    "count": lambda r, s, a, x, y, z: [(r(x, y) & r(y, z)) >> r(x, z), regr.count(y, r(x, y)) <= 2],
    "soft": lambda r, s, a, x, y, z: [((r(x, y) & r(y, z)) >> r(x, z), 0.7), r(x, y) >> ~r(y, x)],
}


def graph_of(kind, tmp_path):
    declarations = "Ontology: <http://example.org/t>\nClass: a\nClass: b\nObjectProperty: r\nObjectProperty: s\n"
    (tmp_path / "t.omn").write_text(declarations + ONTOLOGIES.get(kind, ""))
    graph = regr.load_ontology(tmp_path / "t.omn")
    if kind in FORMULAS:
        for formula in FORMULAS[kind](graph["r"], graph["s"], graph["a"], *regr.variables("x y z")):
            formula, weight = formula if isinstance(formula, tuple) else (formula, None)
            graph.require(formula, weight=weight)
    return graph


@pytest.fixture(params=["small", "large"])
def lazily(request, monkeypatch):
    """Have tiny samples take the ways of larger ones."""
    monkeypatch.setattr(lazy, "SMALL_SAMPLE", 0)
    if request.param == "large":
        monkeypatch.setattr(chains, "MOST_ROWS_JOINED", 0)


@pytest.fixture
def order(tmp_path):
    return regr.Decoder(graph_of("order", tmp_path), [], ["r"])


def some_pairs(rng, rows, count):
    return rng.permutation(list(permutations(range(rows), 2)))[:count]


def links(count):
    return np.column_stack((np.arange(count), np.arange(count) + 1))


def reachable(pairs, rows):
    """Warshall's algorithm."""
    reach = np.zeros((rows, rows), bool)
    reach[*pairs.T] = True
    for middle in range(rows):
        reach |= np.outer(reach[:, middle], reach[middle])
    return reach


def is_an_order(pairs, kept, rows):
    reach = reachable(pairs[kept], rows)
    return not reach.diagonal().any() and (reach[*pairs.T] == kept).all()


def test_orders_match_enumeration(order, lazily):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        pairs, scores = some_pairs(rng, 6, 9), rng.normal(1, 1.5, (9, 1))
        arguments = {"pairs": pairs, "samples": [0] * 6}
        outputs = np.array(list(product([False, True], repeat=9)))
        allowed = np.array([is_an_order(pairs, kept, 6) for kept in outputs])
        values = np.sort(outputs[allowed] @ scores[:, 0])[::-1]

        out = order(np.zeros((6, 0)), pair_scores=scores, **arguments)
        assert is_an_order(pairs, out.pair_labels[:, 0], 6)
        assert scores[out.pair_labels].sum() == pytest.approx(values[0])
        ranked = order.best(4, np.zeros((6, 0)), pair_scores=scores, **arguments)
        assert [scores[each.pair_labels].sum() for each in ranked] == pytest.approx(values[:4])
        for line in rng.permutation(len(outputs))[:6]:
            assert allowed[line] == (not order.check(np.zeros((6, 0)), pair_labels=outputs[line, :, None], **arguments))

        reversing = outputs[allowed & (outputs[:, 0] != out.pair_labels[0, 0])]
        why = order.why("r", tuple(pairs[0]), np.zeros((6, 0)), pair_scores=scores, **arguments)
        assert why.loss == pytest.approx(values[0] - (reversing @ scores[:, 0]).max())
        assert all(change.reason for change in why.changes)


@pytest.mark.parametrize("kind", [*ONTOLOGIES, *FORMULAS])
def test_every_kind_of_chain_matches_the_plain_ilp_alone_and_in_a_batch(kind, lazily, tmp_path):
    graph = graph_of(kind, tmp_path)
    decoder, plain = (regr.Decoder(graph, ["a", "b"], ["r", "s"], plain=each) for each in (False, True))
    rng = np.random.default_rng(0)
    rows, copies = 5, 4
    pairs = np.concatenate([some_pairs(rng, rows, 6) + rows * copy for copy in range(copies)])
    scores, pair_scores = rng.normal(0, 2, (rows * copies, 2)), rng.normal([1.5, -0.5], 2, (len(pairs), 2))
    samples = np.arange(copies).repeat(rows)

    out, expected = (each(scores, pairs, pair_scores, samples) for each in (decoder, plain))
    assert np.array_equal(out.labels, expected.labels)
    assert np.array_equal(out.pair_labels, expected.pair_labels)
    assert decoder.check(out.labels, pairs, out.pair_labels, samples) == []
    alone = decoder(scores[:rows], pairs[:6], pair_scores[:6], samples[:rows])
    assert np.array_equal(alone.pair_labels, out.pair_labels[:6])


@pytest.mark.parametrize("kind", ["order", "equivalence", "inverse", "parent", "distinct", "guarded", "soft"])
def test_a_consistent_chain_needs_no_solver_and_finds_each_atom_a_few_times(kind, tmp_path, monkeypatch):
    decoder = regr.Decoder(graph_of(kind, tmp_path), ["a"], ["r"], backend=object())
    found, derive = [], closure.ForwardClosure._derive
    monkeypatch.setattr(
        closure.ForwardClosure, "_derive", lambda self, some: found.append(len(some.heads)) or derive(self, some)
    )
    out = decoder(np.ones((151, 1)), links(150), np.ones((150, 1)))
    assert out.pair_labels.all()
    assert 150**2 / 2 < sum(found) < 10 * 150**2  # as written, transitivity has 150 ** 3 / 6 instances
    assert decoder.check(out.labels, links(150), out.pair_labels) == []


def test_labels_that_list_a_whole_order_are_joined_by_its_steps(order, monkeypatch):
    pairs = np.array([(first, second) for first in range(150) for second in range(first + 1, 150)])
    found, derive = [], closure.ForwardClosure._derive
    monkeypatch.setattr(
        closure.ForwardClosure, "_derive", lambda self, some: found.append(len(some.heads)) or derive(self, some)
    )
    assert order.check(np.zeros((150, 0)), pairs, np.ones((len(pairs), 1))) == []
    assert sum(found) < 3 * len(pairs)

    labels = np.ones((len(pairs), 1))
    labels[70] = 0
    found = order.check(np.zeros((150, 0)), pairs, labels)
    assert found
    assert all("not r(0, 71)" in map(str, violation.facts) for violation in found)


def test_a_cycle_loses_its_weakest_link_and_is_reported_once_with_all_its_links(order):
    long_cycle = np.vstack((links(120), [(120, 0)]))
    pairs = np.vstack((long_cycle, [(200, 201), (201, 202), (202, 200), (5, 200)]))
    scores = np.full((len(pairs), 1), 3.0)
    scores[[40, 122]] = 1
    samples = [0] * 203
    out = order(np.zeros((203, 0)), pairs, scores, samples)
    assert np.flatnonzero(~out.pair_labels).tolist() == [40, 122]

    found = order.check(np.zeros((203, 0)), pairs, scores > 0, samples)
    cycles = [{fact.rows for fact in violation.facts} for violation in found if "Asymmetric" in violation.axiom]
    assert any(cycle >= set(map(tuple, long_cycle.tolist())) for cycle in cycles)
    assert any(cycle >= {(200, 201), (201, 202), (202, 200)} for cycle in cycles)
    assert len(found) == 2


def test_a_wrong_link_across_many_paths_is_found_in_a_few_rounds(order, monkeypatch):
    steps = [(row, row + skip) for row in range(1, 198) for skip in (1, 2, 3)]
    pairs = np.array([(0, 1), *steps, (190, 10)])
    rounds, complete = [], lazy.complete
    monkeypatch.setattr(lazy, "complete", lambda *given: rounds.append(given) or complete(*given))
    scores = np.random.default_rng(0).uniform(2, 3, (len(pairs), 1))
    scores[-1] = 3.5  # the surest of all, but any other way to cut the cycles takes two links or more
    out = order(np.zeros((201, 0)), pairs, scores)
    assert np.flatnonzero(~out.pair_labels).tolist() == [len(pairs) - 1]
    assert len(rounds) <= 5


def test_a_contradiction_in_a_large_sample_names_its_cycle(order):
    with pytest.raises(ContradictionError) as caught:
        order(np.zeros((151, 0)), true={"r": np.vstack((links(150), [(13, 10)]))})
    assert sorted(fact.rows for fact in caught.value.facts) == [(10, 11), (11, 12), (12, 13), (13, 10)]


def test_a_closure_past_the_limit_is_refused(order, monkeypatch):
    monkeypatch.setattr(chains, "MOST_ATOMS", 1000)
    with pytest.raises(InputError, match="imply more than 1,000 others"):
        order(np.zeros((151, 0)), links(150), np.ones((150, 1)))


def kept_greedily(pairs, scores, rows):
    """Keep each pair, best first, with all that it implies, unless that closes a cycle or loses score."""
    kept = np.zeros(len(pairs), bool)
    for line in np.argsort(-scores)[: np.count_nonzero(scores > 0)]:
        reach = reachable(pairs[kept | (np.arange(len(pairs)) == line)], rows)
        if not reach.diagonal().any() and scores @ reach[*pairs.T] >= scores @ kept:
            kept = reach[*pairs.T]
    return scores @ kept


@pytest.mark.parametrize(("rows", "count"), [(12, 132), (40, 90), (120, 170)])
def test_an_answer_that_is_cut_short_is_no_worse_than_greedy(order, rows, count):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        pairs, scores = some_pairs(rng, rows, count), rng.normal(1, 1, (count, 1))
        out = order(np.zeros((rows, 0)), pairs, scores, [0] * rows, time_limit=0)
        assert is_an_order(pairs, out.pair_labels[:, 0], rows)
        assert scores[out.pair_labels].sum() >= kept_greedily(pairs, scores[:, 0], rows) - 1e-9


def test_a_large_noisy_sample_settles_for_its_best_pairs_if_even_greedy_takes_too_long(order, monkeypatch):
    monkeypatch.setattr(lazy, "LEAST_GREEDY_SECONDS", 0)
    rng = np.random.default_rng(0)
    pairs, scores = some_pairs(rng, 101, 600), rng.uniform(1, 2, (600, 1))
    out = order(np.zeros((101, 0)), pairs, scores, time_limit=0)
    best_first = np.argsort(-scores[:, 0])[:202]
    assert is_an_order(pairs, out.pair_labels[:, 0], 101)
    assert scores[out.pair_labels].sum() >= kept_greedily(pairs[best_first], scores[best_first, 0], 101)


def test_a_cycle_that_breaks_an_unnamed_class_is_reported_by_its_links(tmp_path):
    decoder, cycle = regr.Decoder(graph_of("inverse", tmp_path), [], ["r"]), np.vstack((links(7), [(7, 0)]))
    (violation,) = decoder.check(np.zeros((8, 0)), cycle, np.ones((8, 1)))
    assert violation.axiom == "Irreflexive: r"
    assert {fact.rows for fact in violation.facts} >= set(map(tuple, cycle.tolist()))


def test_why_best_and_check_keep_to_a_time_limit(order):
    rng = np.random.default_rng(0)
    pairs, scores = some_pairs(rng, 12, 132), rng.normal(0, 1, (132, 1))
    arguments = (np.zeros((12, 0)), pairs, scores)
    why = order.why("r", tuple(pairs[0]), *arguments, time_limit=0)
    assert not why.is_exact
    assert str(why).endswith("may exist.")

    ranked = order.best(3, *arguments, time_limit=0)
    values = [scores[out.pair_labels].sum() for out in ranked]
    assert len({out.pair_labels.tobytes() for out in ranked}) == 3
    assert values == sorted(values, reverse=True)
    assert all(out.status == "feasible" and is_an_order(pairs, out.pair_labels[:, 0], 12) for out in ranked)

    cycle = np.vstack((links(9), [(9, 0)]))
    with pytest.raises(TimeLimitError, match="consistent or not"):
        order.check(np.zeros((10, 0)), cycle, np.ones((10, 1)), time_limit=0)


def test_a_check_reports_its_progress_and_finds_the_same(order, monkeypatch):
    monkeypatch.setattr(solving, "SECONDS_BETWEEN_REPORTS", 0)
    cycle = [(row, (row + 1) % 10) for row in range(10)]
    labels = (np.zeros((10, 0)), cycle, np.ones((10, 1)))
    reports = []
    assert order.check(*labels, progress=reports.append) == order.check(*labels) != []
    assert reports


def test_progress_gives_the_time_and_an_honest_gap_and_changes_nothing(order, monkeypatch):
    monkeypatch.setattr(solving, "SECONDS_BETWEEN_REPORTS", 0)
    rng = np.random.default_rng(1)
    pairs, scores = some_pairs(rng, 40, 70), rng.normal(1, 1, (70, 1))
    reports = []
    out = order(np.zeros((40, 0)), pairs, scores, progress=reports.append)
    assert np.array_equal(out.pair_labels, order(np.zeros((40, 0)), pairs, scores).pair_labels)
    assert [report.elapsed for report in reports] == sorted(report.elapsed for report in reports)
    assert 0 <= reports[-1].gap <= reports[0].gap < scores.clip(0).sum()
    with pytest.raises(InputError, match="progress is a function"):
        order(np.zeros((40, 0)), pairs, scores, progress=True)
