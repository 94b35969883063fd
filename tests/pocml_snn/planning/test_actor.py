"""The actor from Python. Its spiking tests share one network of 32 cells and 4 actions, but for the rules'."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import environments
from pocml_snn.learners.acting.sleep import is_due, last_due
from pocml_snn.planning import Actor, ActorMap, label_of, play

ENGINES = pytest.mark.parametrize("engine", ["rate", "spiking"])
GRID = pocml.grid(4)
AWAKE = {"replays": 0, "plateaus": False}


def env_of(world=GRID, goal=15, start=0, **options):
    return gymnasium.wrappers.TimeLimit(environments.WorldEnv(world, goal, start, **options), 60)


def frozen_steps(actor, env):
    actor.freeze()
    return [episode.steps for episode in play(actor, env, episodes=3, seed=1)]


def lead(actor, walk):
    """Feed a walk step by step."""
    rewards, ends = (walk.signals.get(name, np.zeros(len(walk))) for name in ("reward", "terminated"))
    for action, seen, reward, end in zip(walk.actions, walk.observations, rewards, ends, strict=True):
        label = walk.observation_labels[seen]
        actor.start(label) if action < 0 else actor.step(label, reward, end, taken=action)


def rewarded(walk, state, size=1.0):
    return replace(walk, signals={"reward": size * (walk.states == state) * ~walk.starts})


def assert_same(first, second, atol=0.0):
    assert first.symbols == second.symbols
    for name in ("links", "rewards", "spread", "paid", "barred", "memory", "ended", "tallies"):
        np.testing.assert_allclose(
            getattr(first.counts, name), getattr(second.counts, name), atol=atol, err_msg=name
        )
    assert first.counts.variables.keys() == second.counts.variables.keys()
    for name, values in first.counts.variables.items():
        np.testing.assert_allclose(values, second.counts.variables[name], atol=atol)


@ENGINES
@pytest.mark.parametrize("masked", [False, True])
def test_it_explores_every_move_and_then_takes_the_shortest_path(engine, masked):
    with Actor(4, engine) as actor:
        play(actor, env_of(masked=masked), steps=200, seed=0)
        moves = (GRID.transitions[:15] >= 0).sum() if masked else 15 * 4
        assert (actor.map.counts.links[:, 1:].sum(axis=2) > 0.5).sum() == moves
        assert frozen_steps(actor, env_of(masked=masked)) == [6, 6, 6]


@ENGINES
def test_step_by_step_gives_the_map_of_the_whole_walk(engine):
    walk = rewarded(GRID.relabelled(6).walk(400, episode_steps=50), 5)
    with Actor(GRID.action_labels, engine) as whole, Actor(GRID.action_labels, engine) as stepwise:
        whole.learn(walk)
        lead(stepwise, walk)
        assert_same(whole.map, stepwise.map)
        assert whole.map.counts.memory[1:].sum() == pytest.approx(len(walk), abs=1e-9)


@pytest.mark.slow
def test_that_holds_through_a_sleep_and_a_saved_map(tmp_path):
    world = pocml.with_bumping(pocml.grid(3)).relabelled(4)
    walk = rewarded(world.walk(1100, episode_steps=100), 4)
    whole, stepwise, first = (Actor(world.action_labels, "rate", {"replay_cells": 32}) for _ in range(3))
    whole.learn(walk)
    lead(stepwise, walk)
    first.learn(walk[:606])
    first.map.save(tmp_path / "map.npz")
    resumed = Actor(ActorMap.load(tmp_path / "map.npz"), "rate")
    resumed.learn(walk[606:])
    assert whole.map.cells > len(whole.map.symbols)
    assert_same(whole.map, stepwise.map)
    assert_same(whole.map, resumed.map)


@pytest.mark.parametrize("seed", range(3))
def test_the_engines_learn_and_value_alike_where_moves_slip_and_rewards_have_either_sign(seed):
    world, rng = pocml.with_bumping(GRID), np.random.default_rng(seed)
    walk = world.walk(600, seed, slip=0.2, episode_steps=40)
    walk = replace(walk, signals={"reward": rng.choice([-3.0, 0, 0, 1], 16)[walk.states]})
    values, maps = [], []
    for engine in ("rate", "spiking"):
        with Actor(world.action_labels, engine, AWAKE) as actor:
            actor.learn(walk)
            actor.freeze()
            actor.start(world.observation_labels[0])
            values.append(actor.values)
            maps.append(actor.map)
    assert_same(*maps, atol=1e-9)
    assert np.corrcoef(*values)[0, 1] > 0.99
    np.testing.assert_allclose(
        values[1], values[0], atol=0.06 * abs(values[0]).max()
    )  # the cost of two steps


def test_the_engines_hold_the_same_belief_among_look_alikes():
    world = pocml.with_bumping(pocml.grid(3)).relabelled(4)
    learner = Actor(world.action_labels, "rate", {"replay_cells": 32, "shortcuts": False})
    learner.learn(world.walk(2000, episode_steps=50))
    walk, beliefs = world.walk(30, 1, episode_steps=2), {}
    for engine in ("rate", "spiking"):
        with Actor(learner.map, engine) as actor:
            actor.freeze()
            beliefs[engine] = np.array(
                [(lead(actor, walk[row : row + 2]), actor.belief)[1] for row in range(0, 45, 3)]
            )
    assert beliefs["rate"].max(axis=1).min() < 0.8
    assert abs(beliefs["rate"] - beliefs["spiking"]).sum(axis=1).max() / 2 < 0.08  # one latency step is 16%


@ENGINES
def test_a_truncated_episode_has_a_future_and_a_terminated_one_has_none(engine):
    """Action 0 pays 1, and may terminate. Action 1 pays 0.5, and is only ever truncated."""
    for terminated, wanted in ((True, 1), (False, 0)):
        with Actor(4, engine, AWAKE) as actor:
            for first, second in ((1, 1), (1, 0), (0, 0), (0, 1)):
                actor.start("here")
                for action in (first, second):
                    if actor.step("here", 1 - action / 2, terminated and not action, taken=action) is None:
                        break
                else:
                    actor.step("here", 0.5, truncated=True, taken=1)
            actor.freeze()
            assert actor.start("here", [1, 1, 0, 0]) == wanted


@ENGINES
def test_a_frozen_actor_learns_nothing_and_survives_the_unknown(engine):
    with Actor(4, engine, AWAKE) as actor:
        play(actor, env_of(), steps=200, seed=0)
        actor.freeze()
        before = actor.map
        play(actor, env_of(pocml.grid(5), 24), episodes=2)
        assert frozen_steps(actor, env_of()) == [6, 6, 6]
        assert_same(before, replace(before, counts=actor._mind.map.counts))
        with pytest.raises(pocml.InputError, match="frozen"):
            actor.learn(GRID.walk(5))


@ENGINES
def test_a_new_wall_is_bumped_once_and_then_planned_around(engine):
    ring = pocml.grid(3, walls=(4,))
    blocked = replace(ring, transitions=np.where(ring.transitions == ring.index(1), -1, ring.transitions))
    with Actor(4, engine, AWAKE | {"whim": 0}) as actor:
        play(actor, env_of(ring, 2), steps=150, seed=0)
        with Actor(actor.map, engine) as before:
            assert frozen_steps(before, env_of(blocked, 2)) == [7, 7, 7]
        play(actor, env_of(blocked, 2), episodes=1)
        assert frozen_steps(actor, env_of(blocked, 2)) == [6, 6, 6]


@ENGINES
def test_a_lesion_of_links_costs_it_the_way(engine):
    learner = Actor(4, "rate", AWAKE)
    play(learner, env_of(), steps=200, seed=0)
    with Actor(learner.map, engine) as whole, Actor(learner.map, engine, {"link_lesion": 0.8}) as damaged:
        assert sum(frozen_steps(damaged, env_of())) > 2 * sum(frozen_steps(whole, env_of())) == 36


@pytest.mark.parametrize("damage", ["state_lesion", "link_lesion"])
def test_a_lesion_takes_the_same_cells_and_links_in_both_engines(damage):
    walk, maps = rewarded(GRID.walk(300, episode_steps=50), 5), []
    for engine, share in (("rate", 0.3), ("spiking", 0.3), ("rate", 0)):
        with Actor(GRID.action_labels, engine, AWAKE | {damage: share}, seed=3) as actor:
            actor.learn(walk)
            maps.append(actor.map)
    assert_same(*maps[:2], atol=1e-9)
    assert maps[0].counts.links.sum() < 0.9 * maps[2].counts.links.sum()


def test_a_lesion_does_not_spread_as_the_actor_grows():
    actor = Actor(4, "rate", AWAKE | {"link_lesion": 0.5})
    actor.start(0)
    for seen in range(1, 100):
        actor.step(seen, taken=0)
        if seen == 25:
            early = actor.map.counts.links
    assert 0 < np.count_nonzero(early[0, 1:]) < 25
    np.testing.assert_array_equal(actor.map.counts.links[:, :27, :27], early)


def test_the_wave_tells_steps_apart_under_a_discount_near_one():
    learner = Actor(4, "rate", AWAKE)
    play(learner, env_of(), steps=200, seed=0)
    with Actor(learner.map, "spiking", {"discount": 0.997}) as actor:
        actor.freeze()
        actor.start(0)
        assert actor.values @ actor.belief == pytest.approx(0.997**5, abs=0.003)  # the cost of one step


def led_round_a_line():
    world = pocml.grid(3)
    table = world.transitions.copy()
    table[[0, 3], world.action_labels.index("right")] = table[[1, 4], world.action_labels.index("left")] = -1
    walk = replace(world, transitions=table).walk(450)
    ended = walk.states == 2
    kept = ~(ended & np.append(True, ended[:-1]))
    actions = np.where(np.append(False, ended[:-1]), -1, walk.actions)[kept]
    actions[0] = -1
    signals = {"reward": ended[kept] * 1.0, "terminated": ended[kept]}
    return world, pocml.Walk(
        actions, walk.observations[kept], walk.action_labels, walk.observation_labels, signals=signals
    )


@ENGINES
def test_binding_finds_a_shortcut_and_links_alone_do_not(engine):
    world, walk = led_round_a_line()
    for shortcuts, steps in ((True, 2), (False, 6)):
        with Actor(world.action_labels, engine, {"shortcuts": shortcuts}) as actor:
            actor.learn(walk)
            assert frozen_steps(actor, env_of(world, 2)) == [steps] * 3


def test_shortcuts_come_as_it_goes_are_stored_and_give_way_to_a_wall(tmp_path):
    world, walk = led_round_a_line()
    actor = Actor(world.action_labels, "rate")
    for _ in range(2):  # past its first sleep
        actor.learn(walk)
    actor.map.save(tmp_path / "actor.npz")
    stored = ActorMap.load(tmp_path / "actor.npz")
    names = [symbol.observation for symbol in stored.cell_symbols]
    assert {names[i] + names[j] for _, i, j in stored.shortcuts} == {"01", "10", "34", "43"}
    assert stored.counts.links[tuple(stored.shortcuts.T)].all()

    actor, right = Actor(stored, "rate"), world.action_labels.index("right")
    actor.start("0")
    actor.step("0", taken=right)
    actor.freeze()
    assert np.flatnonzero(actor.map.counts.links[right, names.index("0")]).tolist() == [names.index("0")]


def test_phases_are_replayed_again_only_after_a_new_move():
    world, walk = led_round_a_line()
    actor = Actor(world.action_labels, "rate")
    for _ in range(2):
        actor.learn(walk)
    learned, right = actor.map, world.action_labels.index("right")
    for new_move, left in ((False, 4), (True, 3)):
        actor, replayed = Actor(learned, "rate"), []
        if new_move:
            actor.start("0")
            actor.step("1", taken=right)
        actor.freeze(lambda done, _, replayed=replayed: replayed.append(done))
        assert bool(replayed) == new_move
        assert len(actor.map.shortcuts) == left


def test_the_last_sleep_was_the_latest_that_fell_due():
    for rows in range(5000):
        assert last_due(rows) == max(filter(is_due, range(500, rows, 500)), default=0)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_replay_lets_it_carry_a_cue_along_look_alike_places(seed):
    env, wins = gymnasium.make("pocml/TMaze-v0", corridor=2), {}
    for replays in (25, 0):
        actor = Actor(4, "rate", {"replays": replays, "replay_cells": 64, "plateaus": False}, seed=seed)
        play(actor, env, steps=1500, seed=seed)
        actor.freeze()
        wins[replays] = np.mean([episode.reward for episode in play(actor, env, episodes=40)])
    assert wins[25] == 1 and wins[0] < 0.75


@pytest.mark.slow
def test_it_does_so_in_spikes():
    env = gymnasium.make("pocml/TMaze-v0")
    with Actor(4, "spiking") as actor:
        play(actor, env, steps=5000, seed=0)
        actor.freeze()
        assert np.mean([episode.reward for episode in play(actor, env, episodes=40)]) >= 0.95


def test_it_makes_room_for_more_cells():
    world = pocml.grid(7)
    actor = Actor(4, "rate")
    play(actor, env_of(world, 48), steps=700, seed=0)
    assert actor.map.cells == 50 and frozen_steps(actor, env_of(world, 48)) == [12] * 3


def dread_twin(s):
    s.pain += s.flow * np.minimum(s.reward, 0)
    s.value += s.rate * s.flow * s.speed * (s.reward - s.value)


def tally_twin(s):
    s.paid += s.observed * s.posterior * s.reward
    s.count += s.posterior * (s.observed - 0.01 * s.visits * s.count)


def gated_twin(s):
    s.count = s.count * 0.99 + s.flow * (1 + s.reward**2 + s.surprise * s.belief * s.posterior)


@pytest.mark.slow
def test_users_rules_read_the_reward_in_both_engines_and_keep_their_variables(tmp_path):
    update = "pain += flow*clip(reward, -inf, 0)\nvalue += rate*flow*speed*(reward - value)"
    dread = pocml.Rule("dread", "reward", update, "pain : 1", {"speed": 0.1}, twin=dread_twin)
    update = "count = count*0.99 + flow*(1 + reward**2 + surprise*belief*posterior)"
    gated = pocml.Rule("gated", "link", update, every_cycle=True, twin=gated_twin)
    update = "paid += observed*posterior*reward\ncount += posterior*(observed - 0.01*visits*count)"
    tally = pocml.Rule("tally", "memory", update, "paid : 1", twin=tally_twin)
    walk, maps = rewarded(GRID.walk(200, episode_steps=60), 5, -2.0), []
    for engine in ("rate", "spiking"):
        with Actor(
            GRID.action_labels,
            engine,
            {"reward_rule": dread, "link_rule": gated, "memory_rule": tally, "reward_rule.speed": 0.5},
        ) as actor:
            actor.learn(walk)
            maps.append(actor.map)
    assert_same(*maps, atol=1e-9)
    maps[1].save(tmp_path / "map.npz")
    counts = ActorMap.load(tmp_path / "map.npz").counts
    assert counts.variables["memory.paid"].sum() == pytest.approx(walk.signals["reward"].sum())
    assert counts.variables["rewards.pain"].sum() == pytest.approx(walk.signals["reward"].sum())
    np.testing.assert_allclose(
        counts.rewards, -2 * (1 - 0.5 ** (-counts.variables["rewards.pain"][..., 0] / 2)), atol=1e-9
    )


def test_equal_observations_share_a_label_and_others_do_not():
    image = np.zeros((7, 7, 3), np.uint8)
    other = image.copy()
    other[3, 3, 1] = 1
    same = [
        (3, np.int64(3)),
        ((1, 2), np.array([1.0, 2.0])),
        ({"a": image, "b": 1}, {"b": 1, "a": image.copy()}),
        (0.0, -0.0),
    ]
    assert all(label_of(first) == label_of(second) for first, second in same)
    distinct = [
        image,
        other,
        image.reshape(3, 7, 7),
        (1, 23),
        (12, 3),
        ("1", 23),
        0.1,
        0.1 + 1e-12,
        {"a": 1},
        {"b": 1},
    ]
    assert len(set(map(label_of, distinct))) == len(distinct)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda actor: actor.step(1), "call start first"),
        (lambda actor: actor.start(object()), "not object"),
        (lambda actor: actor.start(np.array([np.nan])), "holds nan"),
        (lambda actor: actor.start(0, [1, 0]), "4 values of 0 or 1"),
        (lambda actor: actor.start(0, [0, 0, 0, 0]), "no move is on offer"),
        (lambda actor: (actor.start(0), actor.step(1, np.nan)), "a reward must be"),
        (lambda actor: (actor.start(0), actor.step(1, taken=4)), "the move taken"),
        (lambda actor: actor.learn(pocml.grid(3).walk(9)), "unknown action"),
        (lambda actor: actor.wave, "no spikes"),
        (lambda actor: play(actor, env_of()), "how long"),
        (lambda actor: play(actor, gymnasium.make("Blackjack-v1"), steps=5), "has 2 actions"),
        (lambda _: Actor(0), "number of actions"),
        (lambda _: Actor(4, "rate", {"discont": 0.9}), "discount"),
    ],
)
def test_misuse_is_refused_with_its_cause(misuse, message):
    with pytest.raises(pocml.InputError, match=message):
        misuse(Actor(4, "rate"))


def test_a_damaged_map_is_refused(tmp_path):
    actor = Actor(GRID.action_labels, "rate")
    actor.learn(GRID.walk(30))
    actor.map.save(tmp_path / "map.npz")
    arrays = dict(np.load(tmp_path / "map.npz")) | {"shortcuts": np.array([[0, 1, 2]])}
    for name in arrays.keys() - {"header"}:
        damaged = arrays[name] + 1000 if name == "shortcuts" else arrays[name][:-1]
        np.savez(tmp_path / "damaged.npz", **arrays | {name: damaged})
        with pytest.raises(pocml.InputError, match="damaged map"):
            ActorMap.load(tmp_path / "damaged.npz")
