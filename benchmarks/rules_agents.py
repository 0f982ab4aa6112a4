"""Table 5.2 of Apeldoorn (2023): how often an agent walks a shortest path within its first 50 episodes.

    python benchmarks/rules_agents.py [--runs 200]

Each run has its own seed, from 0 on. The intervals are Wilson's, at 95%.
"""

import argparse
from pathlib import Path
from runpy import run_path

from scipy.stats import binomtest

from regr.agents import HybridAgent

WORLD = run_path(str(Path(__file__).parents[1] / "programs" / "gridworld.py"))
EPISODES = 50
SCENARIOS = {"a": ("OPEN", 7), "b": ("RIVER", 9), "c": ("LAKE", 17), "d": ("BENDS", 27)}  # and the shortest dry path
THRESHOLDS = {"Q-learning": 0, "Hybrid": 0.2, "Rules only": 1}


def succeeds(grid: str, steps: int, threshold: float, seed: int) -> bool:
    patience = {"patience": None} if threshold == 1 else {}
    agent = HybridAgent(WORLD["GridWorld"](WORLD[grid]), threshold=threshold, seed=seed, **patience)
    return any(agent.train(1)[0].reward == 1 - steps for _ in range(EPISODES))


def share(successes: int, runs: int) -> str:
    low, high = binomtest(successes, runs).proportion_ci(method="wilson")
    return f"{successes / runs:.1%} ({100 * low:.0f} to {100 * high:.0f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    print(f"| Scenario | {' | '.join(THRESHOLDS)} |")
    for name, scenario in SCENARIOS.items():
        counts = [sum(succeeds(*scenario, each, seed) for seed in range(runs)) for each in THRESHOLDS.values()]
        print(f"| ({name}) | {' | '.join(share(count, runs) for count in counts)} |", flush=True)
