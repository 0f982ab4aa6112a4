"""The speeds and shares that the docs promise, on the benchmarks' own tasks. Times are CPU seconds."""

import sys
from pathlib import Path
from runpy import run_path
from time import process_time

import numpy as np
import pytest

from regr.rules import extract
from regr.rules.swrl import Rules

pytestmark = pytest.mark.slow


def benchmark(name):
    return run_path(str(Path(__file__).parents[2] / "benchmarks" / f"{name}.py"))


def timed(function, *arguments):
    started = process_time()
    return function(*arguments), process_time() - started


@pytest.mark.parametrize("task", ["planted", "sums", "noise"])
def test_100_000_examples_extract_in_10_s_and_200_000_states_are_answered_in_1_s(task):
    states = np.random.default_rng(1).integers(5, size=(200_000, 10))
    seen = states[:100_000]
    base, extracting = timed(extract, seen, benchmark("rules")[task](seen))
    assert extracting < 10
    assert timed(base.predict, states)[1] < 1


def test_a_million_facts_are_derived_in_10_s():
    chain = [("hasParent", f"p{n}", f"p{n + 1}") for n in range(1414)]
    facts, seconds = timed(Rules(*benchmark("swrl")["ANCESTORS"]).run, chain)
    assert len(facts["hasAncestor"]) == 1414 * 1415 // 2
    assert seconds < 10


def test_the_rules_add_under_200_microseconds_to_a_step_of_the_job_shop(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert max(added for _, added in benchmark("swrl")["step_times"]().values()) < 0.2


@pytest.mark.parametrize("scenario", "abc")
def test_the_hybrid_agent_beats_q_learning_in_table_5_2(scenario):
    table = benchmark("rules_agents")
    plain, hybrid = (
        sum(table["succeeds"](*table["SCENARIOS"][scenario], threshold, seed) for seed in range(20))
        for threshold in (0, 0.2)
    )
    assert hybrid >= plain + 4
