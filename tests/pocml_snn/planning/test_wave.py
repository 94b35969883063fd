"""The planner alone, on graphs that it is given: the wave of spikes against value iteration."""

from contextlib import closing, contextmanager

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.planning.navigator import arrivals, graph_of, planner_on

ENGINES = pytest.mark.parametrize("engine", ["rate", "spiking"])


@contextmanager
def planning(chances, goal, engine):
    """Yield the planner, and a function that chooses. `chances` is indexed [state, action, next state]."""
    states, actions, _ = chances.shape
    graph, goals = graph_of(chances.any(axis=2), lambda s, a: chances[s, a]), np.arange(states) == goal
    with closing(planner_on(graph, actions, engine)) as planner:
        planner.aim(goals, arrivals(graph, goals))

        def choose(belief, offered=None):
            belief = np.eye(states)[belief] if np.isscalar(belief) else np.array(belief, float)
            return planner.choose(
                belief,
                np.ones(actions, bool) if offered is None else np.array(offered),
                -1e-3 * np.arange(actions),
            )

        yield planner, choose


def chances_of(world):
    return 1.0 * (world.transitions[:, :, None] == np.arange(len(world.transitions)))


@ENGINES
@pytest.mark.parametrize("world", [pocml.walled_grid(7, 1), pocml.grid(3, walls=(1, 4, 7))])
def test_value_falls_by_the_discount_with_each_step_from_the_goal(world, engine):
    distances = world.distances_to(0)
    with planning(chances_of(world), 0, engine) as (planner, choose):
        choose(1)
        values = planner.values()[: len(distances)]
    np.testing.assert_allclose(
        1 + np.log(values[distances > 0]) / np.log(0.97), distances[distances > 0], rtol=0.1, atol=0.1
    )
    assert (abs(values[distances < 0]) < 1e-4).all()


def test_a_spike_comes_later_for_each_step_from_the_goal():
    world = pocml.walled_grid(7, 2)
    with planning(chances_of(world), 0, "spiking") as (planner, choose):
        choose(1)
        times, distances = planner._waves.latencies[1 : len(world.state_labels)], world.distances_to(0)[1:]
    assert (np.sign(times[:, None] - times) == np.sign(distances[:, None] - distances)).all()
    assert np.corrcoef(times, distances)[0, 1] > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_the_wave_is_value_iteration_where_moves_slip(seed):
    rng, world = np.random.default_rng(seed), pocml.grid(4)
    sure = chances_of(world)
    chances = 0.7 * sure + 0.3 * sure[:, rng.permutation(4)] * sure.any(axis=2, keepdims=True)
    chances += 0.05 * np.eye(16)[:, None] * sure.any(axis=2, keepdims=True)
    chances /= np.maximum(chances.sum(axis=2, keepdims=True), 1e-9)
    found = []
    for engine in ("rate", "spiking"):
        with planning(chances, seed, engine) as (planner, choose):
            for _ in range(30):
                choose(8)
            found.append(planner.values()[:16])
    exact = np.zeros(16)
    for _ in range(1000):
        exact = (chances @ np.where(np.arange(16) == seed, 1, 0.97 * exact)).max(axis=1) * (
            np.arange(16) != seed
        )
    np.testing.assert_allclose(found[0], exact, atol=0.001)
    np.testing.assert_allclose(found[1], exact, atol=0.015)  # half of what one step costs


def test_with_its_links_cut_no_wave_gets_past_the_goals_neighbours():
    world = pocml.grid(4)
    with planning(chances_of(world), 0, "spiking") as (planner, choose):
        planner.network.simulator.set({"links.count": 0})
        choose(15)
        assert np.flatnonzero(planner.values() > 0.01).tolist() == [1, 4]


@ENGINES
def test_each_cell_votes_with_its_share_of_the_belief(engine):
    world = pocml.grid(3)
    for belief, move in ((0.8, "right"), (0.2, "left")):
        with planning(chances_of(world), 4, engine) as (_, choose):
            shares = belief * np.eye(9)[3] + (1 - belief) * np.eye(9)[5]
            assert world.action_labels[choose(shares)] == move


@ENGINES
def test_a_move_that_may_lead_nowhere_loses_to_a_longer_sure_way(engine):
    chances = np.zeros((3, 2, 3))
    chances[0, 0, 2], chances[0, 1, 1], chances[1, 0, 2] = 0.4, 1, 1
    with planning(chances, 2, engine) as (_, choose):
        assert choose(0) == 1


@ENGINES
def test_an_unresolved_belief_does_not_repeat_one_move_for_ever(engine):
    world = pocml.grid(3)
    with planning(chances_of(world), 1, engine) as (_, choose):
        chosen = [choose(4) for _ in range(12)]
    assert world.action_labels[chosen[0]] == "up" and set(chosen) == {0, 1, 2, 3}


@ENGINES
@pytest.mark.parametrize(
    ("other_way", "certainty", "action"), [(1, 1, 1), (0.01, 1, 0), (0, 1, 0), (1, 0.8, 0)]
)
def test_a_wall_is_forgotten_once_the_agent_is_lost_or_cut_off(other_way, certainty, action, engine):
    """From 0, action 0 leads by 1 to the goal, 2, and action 1 by 3 and 4, where it works with this chance."""
    chances = np.zeros((5, 2, 5))
    for state, move, reached in [(0, 0, 1), (0, 1, 3), (1, 0, 2), (1, 1, 0), (3, 0, 4), (4, 0, 2)]:
        chances[state, move, reached] = other_way if state == 4 else 1
    with planning(chances, 2, engine) as (_, choose):
        choose(1, offered=[False, True])
        assert choose([certainty, 0, 0, 1 - certainty, 0]) == action


@ENGINES
def test_a_move_made_once_still_beats_one_that_leads_away(engine):
    """The circuit has spare terminals, which must not tire along with those of the first cell and action."""
    chances = np.zeros((4, 2, 4))
    chances[0, 0, 1] = chances[1, 0, 2] = chances[0, 1, 3] = chances[3, 0, 0] = 1
    with planning(chances, 2, engine) as (_, choose):
        assert [choose(0), choose(0)] == [0, 0]
