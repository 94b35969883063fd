"""An actor in several worlds."""

from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.planning import Actor, ActorMap, play

pytest.importorskip("gymnasium")
environments = pytest.importorskip("pocml_snn.environments")
ROOM = pocml.builtin_task("room", size=4).world


def room(seed, goal, first_label=0):
    seen = first_label + np.random.default_rng(seed).permutation(20)
    world = replace(ROOM, observations=seen, observation_labels=tuple(map(str, range(40))))
    return environments.WorldEnv(world, goal)


def detour(learned, env, engine="rate"):
    """Steps over the fewest, after an episode in which to find the context."""
    with Actor(learned, engine) as actor:
        actor.freeze()
        steps = [play(actor, env, episodes=1, seed=seed, longest=40)[0].steps for seed in range(9)][1:]
    starts = [env.reset(seed=seed) and env.state for seed in range(1, 9)]
    return sum(steps) / env.world.distances_to(env.goals[0])[starts].sum()


def played(start, env, steps, engine="rate", **parameters):
    with Actor(start, engine, parameters) as actor:
        play(actor, env, steps=steps, seed=1)
        return actor.map


@pytest.fixture(scope="module")
def first():
    return played(4, room(0, 3), 400)


@pytest.mark.parametrize("engine", ["rate", pytest.param("spiking", marks=pytest.mark.slow)])
@pytest.mark.parametrize("first_label", [0, 20])
def test_it_borrows_the_rooms_links_and_keeps_each_goal(first, first_label, engine, tmp_path):
    new = room(1, 16, first_label)
    played(first, new, 130, engine).save(tmp_path / "map.npz")
    both = ActorMap.load(tmp_path / "map.npz")
    assert (both.contexts, both.context, both.borrowed) == (2, 1, True)
    assert detour(both, new, engine) == detour(both, room(0, 3), engine) == 1
    again = played(both, room(0, 3), 60, engine)
    assert (again.contexts, again.context) == (2, 0) and detour(again.in_context(1), new) == 1


def test_with_one_context_a_shuffled_room_overwrites_the_first(first):
    kept, lost = (played(first, room(1, 16), 300, stored_rows=256, most_contexts=most) for most in (2, 1))
    assert detour(kept, room(0, 3)) == 1 and detour(lost, room(0, 3)) > 1.5


def test_a_moved_goal_is_no_new_world(first):
    assert played(first, room(0, 16), 300).contexts == 1


def test_watched_cells_belong_to_one_context_each(first):
    with Actor(played(first, room(1, 16), 130), "rate") as actor:
        actor.freeze()
        with actor.watched() as watched:
            play(actor, room(1, 16), episodes=3, seed=0, longest=40)
            play(actor, room(0, 3), episodes=4, seed=0, longest=40)
    found = watched.prediction
    contexts, cells = found.contexts.argmax(axis=1), found.posteriors.argmax(axis=1)
    assert (contexts[0], contexts[-1]) == (1, 0) and cells[contexts == 0].max() < cells[contexts == 1].min()
    assert found.correct[-2:].all()
