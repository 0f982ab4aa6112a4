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


@pytest.mark.parametrize(
    ("load", "noise"), [("light", "low"), ("heavy", "high"), ("heavy", "harsh"), ("light", "replaced")]
)
def test_the_rules_restore_the_clean_observation(program, load, noise):
    env = program.augmented(program.JobShop(load, noise), program.load_rules())
    np.testing.assert_array_equal(walk(env, 1000)[0], walk(program.JobShop(load), 1000)[0])


def test_the_wrapper_needs_the_observation_alone(program):
    clean, noisy = (walk(program.JobShop("light", level), 200)[0] for level in ("none", "harsh"))
    never_started = program.augmented(program.JobShop(), program.load_rules())
    np.testing.assert_array_equal([never_started.observation(seen) for seen in noisy[::-1]], clean[::-1])


def test_four_working_times_are_replaced_by_whole_numbers(program):
    clean, noisy = (
        walk(program.AgentView(program.JobShop("light", level), "room"), 500)[0] for level in ("none", "replaced")
    )
    is_replaced = clean != noisy
    assert (is_replaced.sum(axis=1) == 4).all()
    assert is_replaced.mean(axis=0) == pytest.approx([0] * 8 + [0.5] * 8, abs=0.08)
    assert set(noisy[is_replaced]) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("mask", ["orders", "room"])
def test_the_agent_sees_the_mask_and_the_working_times_alone(program, mask):
    shop = program.JobShop()
    view = program.AgentView(shop, mask)
    view.reset(seed=0)
    for action in np.random.default_rng(0).integers(8, size=90):
        seen, *_ = view.step(action)
        waiting = {order.group for source in shop._sources for order in source}
        machines = zip(program.GROUPS, shop.machines, strict=True)
        allowed = [group in waiting and (mask == "orders" or machine.is_free) for group, machine in machines]
        times = [each.current_time(shop.clock.now) + sum(each.input + each.output) for each in shop.machines]
        assert seen == pytest.approx([*map(float, allowed), *np.divide(times, 180)])


def test_the_simple_rules_choose_as_they_are_named(program):
    run = program.Run("", "light", "room", "none", False, 0, 1)
    seen = np.array([[0, 1, 1, 0, 0, 0, 0, 0, 0.1, 0.9, 0.5, 0, 0, 0, 0, 0]])
    choosers = {name: program.DISPATCHERS[name](run) for name in ("least-loaded", "any-allowed", "round-robin")}
    choices = {name: [choose(seen).item() for _ in range(10)] for name, choose in choosers.items()}
    assert choices["least-loaded"] == [2] * 10
    assert set(choices["any-allowed"]) == {1, 2}
    assert choices["round-robin"] == [0, 1, 2, 3, 4, 5, 6, 7, 0, 1]


def test_repairs_give_a_dispatcher_its_clean_result(program, monkeypatch):
    monkeypatch.setattr(program, "SHOPS", 2)
    clean, noisy, repaired = (
        program.train_and_test(program.Run("least-loaded", "light", "orders", *condition, 0, 1))
        for condition in [("none", False), ("replaced", False), ("replaced", True)]
    )
    assert clean == repaired != noisy


def test_the_report_takes_gains_seed_by_seed(program, tmp_path, monkeypatch, capsys):
    scores = {("none", False): [0.9, 0.8], ("low", False): [0.5, 0.4], ("low", True): [0.8, 0.7]}
    lines = [
        {"run": program.Run("TRPO", "light", "room", *sight, seed, 7)._asdict(), "utilisation": value, "orders": 50}
        for sight, values in scores.items()
        for seed, value in enumerate(values)
    ]
    (tmp_path / "runs").write_text("\n".join(map(json.dumps, lines)))
    options = "--dispatcher TRPO --mask room --noise low --seeds 2 --steps 7 --results"
    monkeypatch.setattr(sys, "argv", ["job_shop.py", *options.split(), str(tmp_path / "runs")])
    program.main()
    row = "| light | low | room | TRPO | 85.0 ± 63.5 | 45.0 ± 63.5 | 75.0 ± 63.5 | +67.5 ± 95.3 |"
    assert row in capsys.readouterr().out


@pytest.mark.slow
def test_trpo_does_better_on_repaired_readings(program):
    noisy, repaired = (
        program.train_and_test(program.Run("TRPO", "light", "orders", "replaced", with_rules, 0, 40_000))
        for with_rules in (False, True)
    )
    assert repaired["utilisation"] > noisy["utilisation"] + 0.04
