"""The decoder on random graphs, held against every possible world and against the plain ILP."""

import numpy as np
import pytest

from regr.inference import ContradictionError, Pulp
from tests.support.programs import assignments, finite, keeps_infinities, random_scores, tolerance
from tests.support.worlds import flat, random_case

FORMULAS = pytest.mark.parametrize("formulas", [False, True], ids=["axioms", "formulas"])


def cases(count, formulas, start=0, **options):
    return (
        random_case(np.random.default_rng(seed), formulas=formulas, **options) for seed in range(start, start + count)
    )


def worth(outputs, penalty, scores, labels):
    """The score of some labels in the best world that has them."""
    return labels @ finite(scores) - penalty[(outputs == labels).all(1)].min()


def assert_decodes_exactly(case, draws, **options):
    decoder, (outputs, penalty) = case.decoder(**options), case.outputs()
    for _ in range(draws):
        scores = random_scores(case.rng, case.cells)
        open_to = keeps_infinities(scores, outputs)
        if not open_to.any():
            with pytest.raises(ContradictionError):
                case.decode(decoder, scores)
            continue
        (labels,) = case.decode(decoder, scores)
        assert (outputs[open_to] == labels).all(1).any(), case.graph.snapshot()
        best = (outputs @ finite(scores) - penalty)[open_to].max()
        slack = tolerance(np.append(scores, [each.weight or 0 for each in case.graph.requirements]))
        assert worth(outputs, penalty, scores, labels) >= best - slack, case.graph.snapshot()


@FORMULAS
def test_the_output_is_the_best_consistent_one(formulas):
    for case in cases(250, formulas):
        assert_decodes_exactly(case, draws=4)


@pytest.mark.slow
@FORMULAS
def test_a_hundred_thousand_cases_agree(formulas):
    for case in cases(5000, formulas, start=1000):
        assert_decodes_exactly(case, draws=10)


@FORMULAS
@pytest.mark.parametrize("backend", [None, Pulp("HiGHS")], ids=["highs", "pulp"])
def test_the_plain_ilp_agrees(formulas, backend):
    for case in cases(60, formulas):
        assert_decodes_exactly(case, draws=1, plain=True, backend=backend)


@FORMULAS
def test_ties_fall_the_same_way_alone_and_in_a_batch(formulas):
    for case in cases(80, formulas):
        if case.allowed.any():
            decoder, scores = case.decoder(), case.rng.integers(-1, 3, (5, case.cells)).astype(float)
            alone = np.vstack([case.decode(decoder, line) for line in scores])
            assert (case.decode(decoder, scores) == alone).all()


@FORMULAS
def test_the_k_best_are_the_top_of_the_full_ranking(formulas):
    for case in cases(60, formulas):
        outputs, penalty = case.outputs()
        scores, k = case.rng.normal(-1, 2, case.cells).round(1), int(case.rng.integers(1, 7))
        if not len(outputs):
            continue
        order = np.argsort(penalty - outputs @ scores, kind="stable")
        firsts = np.sort(np.unique(outputs[order] @ 2.0 ** np.arange(case.cells), return_index=True)[1])
        expected = (outputs @ scores - penalty)[order[firsts[:k]]]

        ranked = [
            flat(out)[0] for out in case.decoder().best(k, *case.arguments(scores), observed={"v": case.observed})
        ]
        assert len({labels.tobytes() for labels in ranked}) == len(ranked)
        assert [worth(outputs, penalty, scores, labels) for labels in ranked] == pytest.approx(expected)


@FORMULAS
def test_check_passes_exactly_the_labels_that_some_world_has(formulas):
    for case in cases(80, formulas):
        decoder, (outputs, _) = case.decoder(), case.outputs()
        for table in (assignments(case.cells), outputs):
            for labels in table[case.rng.permutation(len(table))[:2]]:
                known = case.rng.random(case.cells) < 0.85
                found = decoder.check(*case.arguments(np.where(known, labels, np.nan)), observed={"v": case.observed})
                assert (not found) == (outputs == labels)[:, known].all(1).any()
