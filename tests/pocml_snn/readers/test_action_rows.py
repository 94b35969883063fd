"""A walk's actions may be those that led to each row, or those taken from it."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.readers import read_walk

GRID = pocml.grid(3)


def rows_of(walk):
    return [
        (walk.action_labels[action] if action >= 0 else None, walk.observation_labels[seen])
        for action, seen in zip(walk.actions, walk.observations, strict=True)
    ]


def text_of(walk, reading, filler, columns):
    """`filler` stands where there is no move; `None` puts a real action there."""
    random = np.random.default_rng(0)
    moves = [action for action, _ in rows_of(walk)]
    moves = moves if reading == "led-to" else [*moves[1:], None]
    cells = {
        "episode": np.cumsum(walk.starts),
        "action": [
            move or (random.choice(walk.action_labels) if filler is None else filler) for move in moves
        ],
        "observation": [seen for _, seen in rows_of(walk)],
        "state": [walk.state_labels[state] for state in walk.states],
    }
    rows = zip(*(cells[name] for name in columns.split(",")), strict=True)
    return "\n".join([columns, *(",".join(map(str, row)) for row in rows)])


@pytest.mark.parametrize("reading", ["led-to", "taken-from"])
@pytest.mark.parametrize("filler", ["", "NA"])
@pytest.mark.parametrize("columns", ["episode,action,observation", "action,observation,state"])
def test_the_end_with_no_action_tells(saved, reading, filler, columns):
    walk = GRID.relabelled(3).walk(12, episode_steps=4)
    assert rows_of(read_walk(saved(text_of(walk, reading, filler, columns)))) == rows_of(walk)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("reading", ["led-to", "taken-from"])
@pytest.mark.parametrize("filler", [None, "-1"])
@pytest.mark.parametrize(
    ("columns", "slip"), [("episode,action,observation,state", 0.1), ("episode,action,observation", 0)]
)
def test_with_an_action_on_every_row_the_outcomes_tell(saved, seed, reading, filler, columns, slip):
    walk = GRID.relabelled(5, seed).walk(1000, seed, episode_steps=200, slip=slip)
    assert rows_of(read_walk(saved(text_of(walk, reading, filler, columns)))) == rows_of(walk)


@pytest.mark.parametrize("reading", ["led-to", "taken-from"])
def test_a_world_tells_in_a_few_rows(saved, reading):
    walk = GRID.walk(6)
    assert rows_of(read_walk(saved(text_of(walk, reading, None, "action,state")), world=GRID)) == rows_of(
        walk
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_short_or_noisy_walk_is_read_rightly_or_refused(saved, seed):
    random = np.random.default_rng(seed)
    world = GRID.relabelled(int(random.integers(2, 9)), seed)
    walk = world.walk(int(random.integers(5, 200)), seed, slip=random.choice([0, 0.2, 0.6]))
    reading = str(random.choice(["led-to", "taken-from"]))
    path = saved(text_of(walk, reading, None, "action,observation"))
    assert rows_of(read_walk(path, actions=reading)) == rows_of(walk)
    with suppress(pocml.InputError):
        assert rows_of(read_walk(path)) == rows_of(walk)


def test_a_fixed_route_needs_the_option(saved):
    path = saved("action,observation\n" + "out,home\nleft,fork\nback,food\n" * 40)
    with pytest.raises(pocml.InputError, match="--actions led-to or --actions taken-from"):
        read_walk(path)
    assert rows_of(read_walk(path, actions="taken-from"))[:2] == [(None, "home"), ("out", "fork")]
    assert rows_of(read_walk(path, actions="led-to"))[:2] == [(None, "home"), ("left", "fork")]
    assert pocml.run(walk=path, actions="taken-from", protocol="grounded", engine="rate", epochs=2).summary[
        "rate"
    ]
    with pytest.raises(pocml.InputError, match="did you mean 'taken-from'"):
        read_walk(path, actions="taken_from")


def test_a_choice_that_follows_from_the_outcome_is_not_taken_for_its_cause(saved):
    outcomes = np.random.default_rng(0).integers(2, size=500)
    text = "".join(f"{['shift', 'stay'][won]},{['lost', 'won'][won]}\n" for won in outcomes)
    with pytest.raises(pocml.InputError, match="--actions"):
        read_walk(saved("action,observation\n" + text))


def test_a_walk_of_actions_taken_is_learned(saved):
    path = saved(text_of(GRID.relabelled(5).walk(1000), "taken-from", "", "action,observation,state"))
    assert pocml.run(walk=path, engine="rate").summary["rate"]["accuracy"] == 1


def log_of(walk, columns, truth=("0", "1")):
    """One row for each move, as a Gymnasium loop would write it."""
    lasts, visits = np.roll(walk.starts, -1), rows_of(walk)
    rows = [
        {
            "episode": walk.starts[: row + 1].sum(),
            "state": walk.states[row],
            "obs": visits[row][1],
            "action": visits[row + 1][0],
            "next_state": walk.states[row + 1],
            "next_obs": visits[row + 1][1],
            "done": truth[int(lasts[row + 1])],
            "terminated": truth[int(lasts[row + 1] and row % 2)],
            "truncated": truth[int(lasts[row + 1] and not row % 2)],
        }
        for row in np.flatnonzero(~lasts)
    ]
    return "\n".join([",".join(columns), *(",".join(str(row[name]) for name in columns) for row in rows)])


EPISODES = GRID.walk(300, seed=0, episode_steps=7)


@pytest.mark.parametrize(
    "columns",
    [
        "obs action next_obs done",
        "episode obs action next_obs",
        "state obs action next_state next_obs terminated truncated",
    ],
)
@pytest.mark.parametrize("truth", [("0", "1"), ("False", "TRUE"), ("0.0", "1.0")])
def test_a_log_of_moves_is_the_walk_that_made_it(saved, columns, truth):
    assert rows_of(read_walk(saved(log_of(EPISODES, columns.split(), truth)))) == rows_of(EPISODES)


@pytest.mark.parametrize(
    "columns", ["obs action done", "obs action next_obs", "state obs action next_obs done"]
)
def test_a_log_of_moves_gives_no_move_between_its_episodes(saved, columns):
    def moves(walk):
        rows = rows_of(walk)
        return {(before[1], *after) for before, after in pairwise(rows) if after[0]}

    assert moves(read_walk(saved(log_of(EPISODES, columns.split())))) == moves(EPISODES)


def test_a_mark_of_an_ending_must_be_true_or_false(saved):
    with pytest.raises(pocml.InputError, match="row 3: 'done' is 'soon'"):
        read_walk(saved("obs,action,done\na,go,0\nb,go,soon\na,go,1\n"))


def test_a_row_of_totals_under_a_log_is_refused(saved):
    with pytest.raises(pocml.InputError, match="row 4: it has no action"):
        read_walk(saved("obs,action,next_obs,reward\na,go,b,1\nb,go,a,1\nTotal,,,2\n"))
