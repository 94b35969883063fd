"""The built-in tasks, by name."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.worlds.builtin import LARGEST_SIDE, MOST_LEVELS, grid, tree, two_tunnel_maze
from pocml_snn.worlds.graphs import one_way_ring, random_moves
from pocml_snn.worlds.irregular import hexagonal_grid, room, torus, with_headings
from pocml_snn.worlds.task import Task, trial_task
from pocml_snn.worlds.walk import MOST_SYMBOLS

# The trials of Sun et al., Nature (2025): grey wall (A), the cue (B or C), two reward zones (D, E), water (F).
CUE_DELAY_CHOICE = {"near": "AAAAAABBBBAAADFAAAEEAAGHHH", "far": "AAAAAACCCCAAADDAAAEFAAGHHH"}


class Entry(NamedTuple):
    make: Callable[[int, int], Task]  # from a size and a seed
    size: int = 0  # by default; 0 if it takes none
    largest: int = LARGEST_SIDE
    symbols: int | None = None  # by default; 0 if it has observations of its own
    steps: int | None = (
        None  # the same at every size, so that a walk's length tells a learner nothing of the world
    )


def _room(size: int, *, uniform: bool = False) -> Task:
    return Task(room(size, size + size // 3, uniform=uniform))


def _t_maze(stem: int) -> Task:
    approach = "S" + "A" * stem + "J"
    return trial_task({"left": approach + "LMN", "right": approach + "RPQ"}, "cycle")


def _laps(count: int) -> Task:
    return trial_task({f"lap{lap}": "ABCD" + "R" * (lap == count) for lap in range(1, count + 1)}, "cycle")


TASKS = {
    "grid": Entry(lambda size, _: Task(grid(size)), 3),
    "tree": Entry(lambda size, _: Task(tree(size)), 3, MOST_LEVELS),
    "maze": Entry(lambda *_: Task(two_tunnel_maze()), symbols=0),
    "ring": Entry(lambda size, _: Task(one_way_ring(size)), 12, symbols=4, steps=3000),
    "room": Entry(lambda size, _: _room(size), 6, symbols=4, steps=5000),
    "egocentric": Entry(lambda size, _: Task(with_headings(room(size, size))), 5, 64, 12, 5000),
    "torus": Entry(lambda size, _: Task(torus(size)), 5, symbols=8, steps=3000),
    "hexagonal": Entry(lambda size, _: Task(hexagonal_grid(size)), 4, 64, 8, 3000),
    "aliased-tree": Entry(lambda size, _: Task(tree(size)), 4, MOST_LEVELS, 4, 3000),
    "t-maze": Entry(lambda size, _: _t_maze(size), 3, symbols=0, steps=5000),
    "laps": Entry(lambda size, _: _laps(size), 4, symbols=0, steps=5000),
    "cue-delay-choice": Entry(lambda *_: trial_task(CUE_DELAY_CHOICE), symbols=0, steps=5000),
    "uniform-room": Entry(lambda size, _: _room(size, uniform=True), 6, symbols=0, steps=20_000),
    "noisy-room": Entry(
        lambda size, _: replace(_room(size), observation_noise=0.1), 6, symbols=4, steps=15_000
    ),
    "slippery-room": Entry(lambda size, _: replace(_room(size), slip=0.1), 6, symbols=4, steps=15_000),
    "episodic-room": Entry(
        lambda size, _: replace(_room(size), episode_steps=30), 6, symbols=4, steps=10_000
    ),
    "random-graph": Entry(lambda size, seed: Task(random_moves(size, seed)), 20, symbols=5, steps=5000),
}


def checked_entry(name: object, size: int | None = None, symbols: int | None = None) -> Entry:
    """Return a task's entry, with the size and symbols asked for, or say why it cannot have them."""
    if not isinstance(name, str) or name not in TASKS:
        raise unknown_name("task", name, TASKS)
    entry = TASKS[name]
    if size is not None:
        if not entry.size:
            raise InputError(f"the {name} task has one size, so it takes no size")
        entry = entry._replace(size=as_number(f"the {name} task's size", size, 2, entry.largest, whole=True))
    if symbols is not None:
        if entry.symbols == 0:
            raise InputError(f"the {name} task has its own observations, so it takes no symbols")
        entry = entry._replace(symbols=as_number("symbols", symbols, 1, MOST_SYMBOLS, whole=True))
    return entry


def builtin_task(name: str, *, size: int | None = None, symbols: int | None = None, seed: int = 0) -> Task:
    """Return the task that `pocml run --task NAME` runs with the same `--size`, `--symbols` and `--seed`.

    The seed draws the symbols, and a random graph's moves.

    `size` is a grid's, torus's, hexagon's or egocentric room's side, a tree's levels, or a ring's or random graph's
    places. It is the rows of a room, which has a third more columns, the look-alike steps of the T-maze's stem, or
    the number of laps. Symbols are drawn with replacement, and a walk picks evenly among the moves on offer.
    """
    entry = checked_entry(name, size, symbols)
    task = entry.make(entry.size, seed)
    world = task.world.relabelled(entry.symbols, seed) if entry.symbols else task.world
    return replace(task, world=world, steps=entry.steps)
