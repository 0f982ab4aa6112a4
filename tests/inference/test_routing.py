"""Decoding by circuits gives what searching gives, ties included."""

import subprocess
import sys

import numpy as np
import pytest

import regr
from regr.inference import ContradictionError, checking, solving
from regr.inference.probability import routing
from regr.inference.reading import read_batch
from regr_solvers import SolveProgress
from tests.support.programs import keeps_infinities, random_scores
from tests.support.worlds import random_case


@pytest.mark.parametrize("formulas", [False, True], ids=["axioms", "formulas"])
def test_circuits_and_search_agree(formulas, monkeypatch):
    by_circuits = 0
    decode_by_circuits = routing.DecodingRouter._decode_by_circuits

    def with_credit(router, batch, labels, pair_labels, allowance, *options):
        nonlocal by_circuits
        left_over, seconds = decode_by_circuits(router, batch, labels, pair_labels, np.inf, *options)
        by_circuits += left_over is None or not left_over.all()
        return left_over, seconds

    monkeypatch.setattr(routing.DecodingRouter, "_decode_by_circuits", with_credit)
    for seed in range(120):
        case = random_case(np.random.default_rng(seed), formulas=formulas)
        scores = np.array([random_scores(case.rng, case.cells, 0.01) for _ in range(9)])
        outputs = []
        for loading_seconds in (np.inf, -1):
            monkeypatch.setattr(routing, "LOADING_SECONDS", loading_seconds)
            try:
                outputs.append(case.decode(case.decoder(), scores).tolist())
            except ContradictionError:
                outputs.append(None)
        assert outputs[0] == outputs[1], seed
    assert by_circuits > 80


def test_a_search_that_drags_on_gives_way_to_circuits(monkeypatch):
    """This search never ends, and only reports that it goes on."""

    def endless_solve(program, backend, deadline, progress):
        while True:
            progress(SolveProgress(0.0, -np.inf, np.inf))

    monkeypatch.setattr(solving, "solve", endless_solve)
    monkeypatch.setattr(routing, "PATIENCE_SECONDS", 0.0)
    dog, animal = regr.Concept("dog"), regr.Concept("animal")
    dog.is_a(animal)
    out = regr.Decoder(dog.graph, [dog, animal])([[2.0, -1.0], [1.0, -2.0]])
    assert out.labels.tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize("formulas", [False, True], ids=["axioms", "formulas"])
def test_circuits_clear_just_the_consistent_labels(formulas, monkeypatch):
    monkeypatch.setattr(checking, "COMPILING_SECONDS", np.inf)
    cleared = 0
    for seed in range(40):
        case = random_case(np.random.default_rng(seed), formulas=formulas)
        scores = case.rng.choice([-np.inf, 0, 0, 0, np.inf], (6, case.cells))
        outputs, _ = case.outputs()
        is_consistent = [keeps_infinities(own, outputs).any() for own in scores]
        decoder = case.decoder()
        context = {"observed": {"v": np.tile(case.observed, 6)}} if decoder.reads else {}
        batch = read_batch(decoder.planner.columns, *case.arguments(scores), context)
        doubtful = checking._not_cleared(decoder.planner, batch, np.inf)
        rows = [] if doubtful is None else [doubtful.original(row) for row in range(doubtful.size)]
        is_cleared = ~np.isin(range(6), batch.samples[rows])
        assert is_cleared.tolist() in (is_consistent, [False] * 6), seed  # none, if the shape has no circuit
        cleared += is_cleared.sum()
    assert cleared > 60


def test_a_check_that_drags_on_searches_only_what_circuits_do_not_clear(monkeypatch):
    searched_rows = []
    violations = checking.violations

    def endless_at_first(sheet, solver):
        searched_rows.append(sheet.batch.size)
        while len(searched_rows) == 1:
            solver.watch()
        return violations(sheet, solver)

    monkeypatch.setattr(checking, "violations", endless_at_first)
    monkeypatch.setattr(checking, "PATIENCE_SECONDS", 0.0)
    monkeypatch.setattr(checking, "COMPILING_SECONDS", np.inf)
    tag = regr.bio(regr.Concept("word"), ["PER"])
    decoder = regr.Decoder(tag.owner.graph, tag)
    outside, inside, unknown = [1, 0, 0], [0, 0, 1], [np.nan] * 3
    for _ in range(2):
        [violation] = decoder.check([unknown, inside, outside, inside], samples=[0, 0, 1, 1])
        assert "I-PER continues" in violation.axiom
        assert set(violation.rows) <= {2, 3}
    assert searched_rows == [4, 2, 2]


def test_the_faster_way_is_taken_and_the_slower_tried_now_and_then():
    searching, circuits = routing._Timings(), routing._Timings()
    searching.note(0.1, 100)
    assert routing._favours_circuits(searching, circuits)
    circuits.note(10.0, 100)  # numba compiles its loops
    assert routing._favours_circuits(searching, circuits)
    circuits.note(0.001, 100)
    assert routing._favours_circuits(searching, circuits)
    searching.idle_seconds = 2.1
    assert not routing._favours_circuits(searching, circuits)
    searching.note(0.0001, 100)
    assert not routing._favours_circuits(searching, circuits)
    circuits.idle_seconds = 0.021
    assert routing._favours_circuits(searching, circuits)


def test_a_first_decoding_loads_no_numba_and_probabilities_no_torch():
    script = """
import sys, regr
a, b = regr.Concept("a"), regr.Concept("b")
a.is_a(b)
decoder = regr.Decoder(a.graph, [a, b])
decoder([[1.0, -2.0]])
assert not {"numba", "pyarrow", "scipy", "regr.tuning", "regr.logic.shapes"} & sys.modules.keys()
decoder.marginals([[1.0, -2.0]])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
