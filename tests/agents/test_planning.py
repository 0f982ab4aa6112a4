from itertools import product

import gymnasium
import pytest

from programs import gridworld
from programs.gridworld import BENDS, LAKE, MOVES, RIVER, GridWorld
from regr import RegrError
from regr.agents import ForwardModel, PlanningAgent
from regr.rules import RuleBase


def explored(world):
    agent = PlanningAgent(world, actions=list(MOVES), most_steps=200)
    agent.explore(5000)
    return agent


def test_the_model_matches_the_world_and_can_be_stored_as_text():
    world = GridWorld(RIVER)
    agent = explored(world)
    assert len(agent.model.bases["x"]) == 5
    model = ForwardModel(agent.senses, {part: RuleBase.from_text(b.to_text()) for part, b in agent.model.bases.items()})
    for place, action in product(set(world.cells) - {(7, 0)}, range(4)):
        world.x, world.y = place
        observation, reward, is_final, *_ = world.step(action)
        assert model.predict(place, action) == (place, action, reward, tuple(observation.values()), is_final)


@pytest.mark.parametrize(("grid", "steps"), [(RIVER, 9), (LAKE, 17), (BENDS, 27)])
def test_it_plans_the_shortest_dry_path(grid, steps):
    episode = explored(GridWorld(grid)).play()
    assert (len(episode), episode.reward) == (steps, 1 - steps)


def test_a_changed_world_is_revised_into_the_model_and_out_again():
    world = GridWorld(RIVER)
    agent = explored(world)
    before = agent.model.bases["x"].rules
    world.build("........ ........ ........ ........ ....#... A~~~~~~B")
    assert not agent.play(revise=False).is_finished
    assert [len(agent.play()) for _ in range(4)][-1] == 11
    assert len(agent.model.bases["x"]) == len(before) + 1

    assert agent.model.revise(agent.model.predict((3, 1), 2)._replace(following=(4, 1)))
    assert agent.model.bases["x"].rules == before


def test_it_finds_a_rare_reward():
    agent = PlanningAgent(gymnasium.make("FrozenLake-v1", is_slippery=False))
    with pytest.raises(RegrError, match="Call explore"):
        agent.play()
    agent.explore(3000)
    episode = agent.play()
    assert (len(episode), episode.reward) == (6, 1)


def test_the_program_runs(capsys):
    gridworld.main()
    assert "except when x = 3 and y = 1 and action = East: 0" in capsys.readouterr().out
