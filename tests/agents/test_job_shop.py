import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env


@pytest.fixture(scope="module")
def program():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "programs")
        return import_module("job_shop")


def walk(env, steps, seed=0):
    """Return the observations, rewards and episode summaries under seeded random actions."""
    seen, rewards, episodes = [env.reset(seed=seed)[0]], [], []
    for action in np.random.default_rng(seed).integers(8, size=steps):
        observation, reward, _, ended, info = env.step(action)
        seen.append(env.reset()[0] if ended else observation)
        rewards.append(reward)
        episodes += [info] * ended
    return np.array(seen), np.array(rewards), episodes


def field(program, seen, name):
    return seen[:, program.FIELDS.index(name) : 8 * len(program.FIELDS) : len(program.FIELDS)]


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_is_a_gymnasium_environment(program):
    check_env(program.JobShop("heavy", "high"), skip_render_check=True)


def test_the_shop_keeps_to_its_figures(program):
    shop = program.JobShop()
    seen, rewards, episodes = walk(shop, 10_000)
    held = sum(field(program, seen, name) for name in ("in_input", "in_process", "in_output"))
    assert held.max() == 3
    assert 0 <= rewards.min() <= rewards.max() <= 1 + 1e-9
    working, broken = (sum(each.spent(status, shop.clock.now) for each in shop.machines) for status in (1, 2))
    mean_of_the_cut_times = 60 * (1 - np.exp(-150 / 60))
    assert working / sum(episode["orders"] for episode in episodes) == pytest.approx(mean_of_the_cut_times, rel=0.04)
    assert broken / working == pytest.approx(200 / 1000, rel=0.2)
    utilisation = working / (8 * shop.clock.now - broken)
    assert np.mean([episode["utilisation"] for episode in episodes]) == pytest.approx(utilisation, abs=0.02)


@pytest.mark.parametrize(
    ("noise", "full_as_free", "hiding", "mistimed"), [("low", 0.005, 0, 2), ("high", 0.01, 4, 0), ("harsh", 0.75, 8, 8)]
)
def test_noise_is_that_of_its_level_and_leaves_the_shop_alone(program, noise, full_as_free, hiding, mistimed):
    (clean, rewards, _), (noisy, same, _) = (walk(program.JobShop("light", level), 3000) for level in ("none", noise))
    wrong = clean != noisy
    capacity, status, time = (field(program, wrong, name) for name in program.FIELDS[:3])
    assert (rewards == same).all()
    assert wrong.sum() == capacity.sum() + status.sum() + time.sum()
    assert capacity.sum() / (field(program, clean, "capacity") == 0).sum() == pytest.approx(full_as_free, rel=0.4)
    assert status.sum() / (field(program, clean, "status") == 2).sum() == pytest.approx(hiding / 8, abs=0.15)
    assert (time.sum(axis=1) == mistimed).all()


@pytest.mark.parametrize(("load", "noise"), [("light", "low"), ("heavy", "high"), ("heavy", "harsh")])
def test_the_rules_restore_the_clean_observation(program, load, noise):
    env = program.augmented(program.JobShop(load, noise), program.load_rules())
    np.testing.assert_array_equal(walk(env, 1000)[0], walk(program.JobShop(load), 1000)[0])


def test_the_wrapper_needs_the_observation_alone(program):
    clean, noisy = (walk(program.JobShop("light", level), 200)[0] for level in ("none", "harsh"))
    never_started = program.augmented(program.JobShop(), program.load_rules())
    np.testing.assert_array_equal([never_started.observation(seen) for seen in noisy[::-1]], clean[::-1])


def test_the_report_takes_gains_seed_by_seed(program, tmp_path, monkeypatch, capsys):
    scores = {("none", False): [0.9, 0.8], ("low", False): [0.5, 0.4], ("low", True): [0.8, 0.7]}
    lines = [
        {"run": program.Run("light", *sight, seed, 7)._asdict(), "utilisation": value, "orders": 50}
        for sight, values in scores.items()
        for seed, value in enumerate(values)
    ]
    (tmp_path / "runs").write_text("\n".join(map(json.dumps, lines)))
    options = "--load light --noise low --seeds 2 --steps 7 --results"
    monkeypatch.setattr(sys, "argv", ["job_shop.py", *options.split(), str(tmp_path / "runs")])
    program.main()
    assert "| low, light | 85.0 ± 63.5 | 45.0 ± 63.5 | 75.0 ± 63.5 | +67.5 ± 95.3 | 75% |" in capsys.readouterr().out


@pytest.mark.slow
def test_trpo_learns_to_beat_random_choices(program):
    chance = np.mean([episode["utilisation"] for episode in walk(program.JobShop(), 10_000)[2]])
    assert program.train_and_test(program.Run("light", "high", True, 0, 40_000))["utilisation"] > chance + 0.04
