"""Table 5.2 of the thesis, on fewer runs than the benchmark makes."""

from pathlib import Path
from runpy import run_path

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("scenario", "abc")
def test_the_hybrid_agent_beats_q_learning(scenario):
    table = run_path(str(Path(__file__).parents[2] / "benchmarks" / "rules_agents.py"))
    plain, hybrid = (
        sum(table["succeeds"](*table["SCENARIOS"][scenario], threshold, seed) for seed in range(20))
        for threshold in (0, 0.2)
    )
    assert hybrid >= plain + 4
