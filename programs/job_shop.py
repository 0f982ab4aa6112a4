"""TRPO and simple rules in a job shop whose sensors err, with and without the ontology's repairs.

Each run is added to the results file as it ends, and a run that is there already is not repeated.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import count, product
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from job_shop_simulator import CAPACITY, EPISODE, FIELDS, GROUPS, LOADS, MASKS, NOISES, ROOM, STATUS, AgentView, JobShop
from scipy.stats import t as student

from regr import RegrError
from regr.agents import AugmentObservation, Reading
from regr.data.files import parse_json, read_text
from regr.rules.swrl import Rules

ONTOLOGY = Path(__file__).resolve().parents[1] / "ontologies" / "job_shop.owl"
SHOPS = 20  # simulated side by side
TEST_EPISODES = 5  # in each of them, after one to fill the shop
TEST_SEED = 1_000_000
MACHINES = [f"m{number + 1}" for number in range(len(GROUPS))]

# Given what `AgentView` shows of each shop, [shops, 2 * machines], it chooses a machine in each, [shops].
Dispatcher = Callable[[np.ndarray], np.ndarray]


def layout(m: str) -> str:
    """State a machine's parts. An order is known by the place that it takes, and an empty place has the time 0."""
    return f"""
        Machine({m}), hasInitialCapacity({m}, {CAPACITY}), inProcess({m}_order, {m}),
        hasInputBuffer({m}, {m}_input), hasOutputBuffer({m}, {m}_output), hasProcessingBuffer({m}, {m}_processing),
        inInputBuffer({m}_input_1, {m}_input), inInputBuffer({m}_input_2, {m}_input),
        inOutputBuffer({m}_output_1, {m}_output), inOutputBuffer({m}_output_2, {m}_output),
        inOutputBuffer({m}_output_3, {m}_output)
    """


def load_rules() -> Rules:
    return Rules(ONTOLOGY, "JobShopScheduler(agent)", *map(layout, MACHINES))


def readings(machine: str) -> list[Reading | None]:
    """Say what each of a machine's readings means in the ontology."""
    meanings = {
        "capacity": Reading(machine, "hasRemainingCapacity", values=ROOM, noisy=True),
        "status": Reading(machine, "hasStatus", values=STATUS, noisy=True),
        "working_time": Reading(machine, "hasWorkingTime", noisy=True),
        "in_input": Reading(f"{machine}_input", "hasNumber"),
        "in_process": Reading(f"{machine}_processing", "hasNumber"),
        "in_output": Reading(f"{machine}_output", "hasNumber"),
        "last_broken_start": Reading(machine, "hasLastBrokenStart"),
        "last_process_start": Reading(machine, "hasLastProcessStart"),
        "failure_time": Reading(machine, "hasFailureTime"),
        "current_time": Reading(f"{machine}_order", "hasCurrentProcessingTime"),
    }
    return [meanings.get(field) or Reading(f"{machine}_{field}", "hasActualProcessingTime") for field in FIELDS]


def augmented(shop: JobShop, rules: Rules, **options: Any) -> gymnasium.Env:
    meanings = [reading for machine in MACHINES for reading in readings(machine)]
    waiting_orders = [None] * (shop.observation_space.shape[0] - len(meanings))
    return AugmentObservation(shop, rules, meanings + waiting_orders, **options)


class Run(NamedTuple):
    """The settings of one dispatcher's training, if it needs any, and of its test."""

    dispatcher: str
    load: str
    mask: str
    noise: str
    augmented: bool
    seed: int
    steps: int


def make_shops(run: Run) -> list[gymnasium.Env]:
    """Return the shops as a dispatcher sees them. The rules come first, since they need readings that it lacks."""
    shops = [JobShop(run.load, run.noise) for _ in range(SHOPS)]
    if run.augmented:
        rules = load_rules()
        shops = [augmented(shop, rules) for shop in shops]
    return [AgentView(shop, run.mask) for shop in shops]


def trpo(run: Run) -> Dispatcher:
    """Train a policy. It draws each action from its distribution, in the test as in training."""
    import torch
    from sb3_contrib import TRPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    torch.set_num_threads(1)
    shops = DummyVecEnv([lambda shop=shop: shop for shop in make_shops(run)])
    training = VecNormalize(shops, gamma=0.8)
    settings = dict(n_steps=EPISODE, batch_size=500, n_critic_updates=4, cg_max_steps=10, target_kl=0.02)
    settings["policy_kwargs"] = dict(net_arch=dict(pi=[], vf=[64]))  # a linear policy learns sooner here
    agent = TRPO("MlpPolicy", training, gamma=0.8, gae_lambda=0.8, seed=run.seed * SHOPS, device="cpu", **settings)
    agent.learn(run.steps)

    def choose(seen: np.ndarray) -> np.ndarray:
        actions, _ = agent.predict(training.normalize_obs(seen))
        return actions

    return choose


def round_robin(_: Run) -> Dispatcher:
    """Choose the machines in turn, whatever they read."""
    turns = count()
    return lambda seen: np.full(len(seen), next(turns) % len(MACHINES))


def least_loaded(_: Run) -> Dispatcher:
    """Choose the machine with the least working time, among those that the mask allows."""

    def choose(seen: np.ndarray) -> np.ndarray:
        mask, working_times = np.split(seen, 2, axis=1)
        return np.where(mask, working_times, np.inf).argmin(axis=1)

    return choose


def any_allowed(run: Run) -> Dispatcher:
    """Choose at random among the machines that the mask allows."""
    random = np.random.default_rng(run.seed)

    def choose(seen: np.ndarray) -> np.ndarray:
        mask, _ = np.split(seen, 2, axis=1)
        return (mask + random.random(mask.shape)).argmax(axis=1)

    return choose


DISPATCHERS = {"TRPO": trpo, "least-loaded": least_loaded, "any-allowed": any_allowed, "round-robin": round_robin}


def train_and_test(run: Run) -> dict[str, float]:
    """Return the mean utilisation and orders of an episode, in shops that training has not met."""
    choose = DISPATCHERS[run.dispatcher](run)
    shops = make_shops(run)
    for number, shop in enumerate(shops):
        shop.reset(seed=TEST_SEED + run.seed * SHOPS + number)
    play_episode(choose, shops)  # a new shop is empty, so its first episode does not count
    summaries = []
    for _ in range(TEST_EPISODES):
        summaries += play_episode(choose, shops)
    return {measure: np.mean([summary[measure] for summary in summaries]) for measure in ("utilisation", "orders")}


def play_episode(choose: Dispatcher, shops: list[gymnasium.Env]) -> list[dict[str, float]]:
    """Run each shop on for an episode, and return the utilisation and the orders of each."""
    seen = [shop.reset()[0] for shop in shops]
    for _ in range(EPISODE):
        actions = choose(np.array(seen))
        outcomes = [shop.step(action) for shop, action in zip(shops, actions, strict=True)]
        seen = [observation for observation, *_ in outcomes]
    return [summary for *_, summary in outcomes]


def interval(values: np.ndarray, sign: str = "") -> str:
    """Return the mean over seeds, and half the width of its 95% confidence interval."""
    if len(values) < 2:
        return f"{values.mean():{sign}.1f}"
    half = student.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    return f"{values.mean():{sign}.1f} ± {half:.1f}"


def report(runs: list[Run], results: dict[Run, dict[str, Any]]) -> None:
    """Print a table for each measure. Runs with one seed meet the same shops, so gains are taken seed by seed."""
    augmented_runs = defaultdict(list)  # by the row that they belong to
    for run in runs:
        if run.augmented:
            augmented_runs[run.load, run.noise, run.mask, run.dispatcher].append(run)
    for measure, title, scale in [("utilisation", "Utilisation, %", 100), ("orders", "Orders an episode", 1)]:
        print(f"\n{title}\n\n| Load | Noise | Mask | Dispatcher | Clean | Noisy | Augmented | Gain, % |")
        print("|---" * 8 + "|")
        figures = {run: results[run][measure] * scale for run in runs}
        for settings, by_seed in augmented_runs.items():
            clean = np.array([figures[run._replace(noise="none", augmented=False)] for run in by_seed])
            noisy = np.array([figures[run._replace(augmented=False)] for run in by_seed])
            repaired = np.array([figures[run] for run in by_seed])
            gain = interval(100 * (repaired / noisy - 1), "+")
            cells = [*settings, interval(clean), interval(noisy), interval(repaired), gain]
            print(f"| {' | '.join(cells)} |")


def read_results(path: Path) -> dict[Run, dict[str, Any]]:
    if not path.exists():
        return {}
    results = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        match parse_json(line, path, number):
            case {"run": dict(run), "utilisation": _, "orders": _} as result if set(run) == set(Run._fields):
                results[Run(**run)] = result
            case _:
                raise RegrError(f"{path}, line {number} is no result of this experiment. Give --results another file.")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    levels = [level for level in NOISES if level != "none"]
    parser.add_argument("--dispatcher", nargs="+", choices=DISPATCHERS, default=list(DISPATCHERS))
    parser.add_argument("--load", nargs="+", choices=LOADS, default=["light"])
    parser.add_argument("--mask", nargs="+", choices=MASKS, default=["orders"])
    parser.add_argument("--noise", nargs="+", choices=levels, default=["replaced"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=100_000, help="decisions to train on")
    parser.add_argument("--results", type=Path, default=Path("job_shop.jsonl"))
    options = parser.parse_args()
    if min(options.seeds, options.steps) < 1:
        parser.error("--seeds and --steps must be at least 1")

    # Each level of noise without and with the rules. Clean readings need no repair.
    conditions = [("none", False), *product(options.noise, (False, True))]
    settings = product(options.load, options.mask, options.dispatcher, conditions, range(options.seeds))
    runs = []
    for load, mask, dispatcher, (noise, with_rules), seed in settings:
        runs.append(Run(dispatcher, load, mask, noise, with_rules, seed, options.steps))
    runs = list(dict.fromkeys(runs))  # an option may name a value twice
    results = read_results(options.results)
    with options.results.open("a") as file:
        for run in runs:
            if run in results:
                continue
            print(run, file=sys.stderr)
            results[run] = train_and_test(run)
            print(json.dumps({"run": run._asdict(), **results[run]}), file=file, flush=True)
    report(runs, results)


if __name__ == "__main__":
    try:
        main()
    except (RegrError, OSError) as error:
        sys.exit(str(error))
