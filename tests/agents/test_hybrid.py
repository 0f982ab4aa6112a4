import gymnasium
import numpy as np
import pytest
from pytest import approx

from programs.gridworld import LAKE, MOVES, OPEN, RIVER, GridWorld
from regr import RegrError
from regr.agents import HybridAgent, distil_policy
from regr.rules import Rule, RuleBase


def agent(grid, **options):
    return HybridAgent(GridWorld(grid), actions=list(MOVES), **options)


def test_the_table_reaches_the_true_values():
    learner = agent("A.B", threshold=0, exploration=1, learning_rate=1)
    learner.train(200)
    assert learner.values == {(0, 0): approx([-1.9, -1.9, -1, -1.9]), (1, 0): approx([-1, -1, 0, -1.9])}


def test_rules_find_the_shortest_path_sooner_than_the_table():
    def successes(threshold):
        runs = (agent(OPEN, threshold=threshold, seed=seed).train(30) for seed in range(20))
        return sum(min(map(len, episodes)) == 7 for episodes in runs)

    assert successes(0.2) >= successes(0) + 5


def test_it_ends_with_the_rules_of_figure_5_2():
    learner = agent(RIVER)
    learner.train(300)
    expected = {"usually East", "except when y = 0: North", "except when x = 7: South"}
    assert {rule.sentence for rule in learner.rules} == expected
    assert learner.depth == approx((1 + 3 * 2 * 2 / 14) / 19)
    assert learner.play().reward == -8


def test_rules_lead_only_while_they_are_simple_and_fresh():
    learner, led = agent(LAKE, patience=5), []
    for _ in range(60):
        led.append((learner.follows_rules, learner.depth, learner.rules))
        learner.train(1)
    assert all(depth < 0.2 for follows, depth, _ in led if follows)
    assert max(sum(follows for follows, _, rules in led if rules is base) for _, _, base in led) == 5


def test_a_good_prior_leads_at_once_and_a_wrong_one_is_outgrown():
    good = RuleBase(["y", "x"], [Rule.of({}, "East"), Rule.of({"y": 0}, "North"), Rule.of({"x": 7}, "South")])
    assert agent(RIVER, prior=good, exploration=0).train(1)[0].reward == -8
    learner = agent(OPEN, prior=RuleBase([], [Rule.of({}, "West")]), most_steps=200)
    assert not learner.train(400)[0].is_finished
    assert len(learner.play()) == 7


def test_it_learns_a_gymnasium_environment_and_repeats_with_its_seed():
    first, second = (
        HybridAgent(gymnasium.make("CliffWalking-v1"), learning_rate=0.5, seed=seed) for seed in (3, np.int64(3))
    )
    assert first.train(150) == second.train(150)
    assert first.play().reward == -13


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: HybridAgent(gymnasium.make("CartPole-v1")), "DiscretizeObservation"),
        (lambda: HybridAgent(gymnasium.make("Pendulum-v1")), "must be a Discrete space"),
        (lambda: agent(OPEN, prior=RuleBase(["z"])), "no sensor 'z'"),
        (lambda: agent(OPEN, prior=RuleBase([], [Rule.of({}, "east")])), "Did you mean 'East'"),
        (lambda: agent(OPEN, prior=RuleBase(["x"], [Rule.of({"x": "0"}, "East")])), "sensors give whole numbers"),
        (lambda: agent(OPEN, prior="river.rules"), "RuleBase.load"),
        (lambda: agent(OPEN, threshold=None), "`threshold` must be a number"),
        (lambda: agent(OPEN, patience=-1), "`patience` must be a whole number"),
        (lambda: agent(OPEN).train(-1), "`episodes` must be a whole number"),
        (lambda: HybridAgent("CliffWalking-v1"), "gymnasium.make"),
        (lambda: agent(OPEN, discount=2), "`discount` must be from 0 to 1"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(RegrError, match=message):
        make()


def test_a_policy_over_floats_is_distilled_and_its_rules_are_tried():
    def swing(observation):
        return 2 * int(observation[1] >= 0)

    names = {"sensors": ["position", "speed"], "actions": ["left", "wait", "right"]}
    found = distil_policy(swing, gymnasium.make("MountainCar-v0"), episodes=8, **names)
    assert found.base.infer([-0.5, 0.03]) == {"right"} and found.base.infer([-0.5, -0.03]) == {"left"}
    assert found.fidelity > 0.95 and found.rules_reward == approx(found.policy_reward, rel=0.1)
    assert distil_policy(swing, gymnasium.make("MountainCar-v0"), episodes=2, depth=0).rules_reward == -200
