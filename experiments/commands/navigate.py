"""`pocml navigate`: find the way to a goal from an unknown start, with a learned map."""

import argparse
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_snn.planning import Navigator, Route
from pocml_snn.plots import COLOURS, belief_heatmap, literal, panels, route_map
from pocml_snn.readers import read_world
from pocml_snn.toolkit import atomic_folder, relabelled_world, require_free_folder, save_figure, write_json

SUMMARY_FORMAT = 1
ENGINES = ("spiking", "rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pocml navigate`."""
    add = parser.add_argument
    add("--map", type=Path, required=True, metavar="FILE", help="a map that pocml run wrote")
    place = parser.add_mutually_exclusive_group(required=True).add_argument
    place("--task", metavar="NAME", help="a built-in task, as given to pocml run")
    place("--world", type=Path, metavar="FILE", help="a drawn maze, an edge table or a graph")
    add("--start", required=True, metavar="STATE", help="where the agent is placed; it is not told")
    add("--goal", required=True, metavar="STATE", help="where the trial ends")
    add("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--engine", choices=(*ENGINES, "both"), default="both", help="(default: both)")
    add("--backend", default="auto", metavar="NAME", help="Brian2's back end (default: auto)")
    add("--size", type=int, metavar="N", help="as given to pocml run (a grid's or tree's is the map's)")
    add("--symbols", type=int, metavar="N", help="as given to pocml run (default: the map's)")
    add("--column", action="append", metavar="ROLE=NAME", help="the header of a column of the edge table")
    add("--encoding", metavar="NAME", help="that of the world's file, such as windows-1251")
    add("--max-steps", type=int, metavar="N", help="give up after this many (default: 10 per state)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")


def _built_in(task: str, size: int | None, learned: pocml.CognitiveMap) -> pocml.World:
    """The task at the size, and with the tree's actions, that the map's labels point to."""
    if task == "maze":
        return pocml.two_tunnel_maze()
    names = learned.state_labels if learned.names_states else learned.observation_labels
    names = learned.origin.get("symbol_of", names)  # symbols hide the size, but their places are on record
    states = 1 + max((int(name) for name in names if re.fullmatch(r"[0-9]{1,4}", name)), default=8)
    if task == "grid":
        return pocml.grid(max(math.ceil(math.sqrt(states)), 2) if size is None else size)
    levels = max(states.bit_length(), 2) if size is None else size
    first = learned.action_labels[0]
    return pocml.tree(levels, actions="edge" if "-to-" in first else "level" if "-" in first else "shared")


def _as_learned(world: pocml.World, symbols: int | None, learned: pocml.CognitiveMap) -> pocml.World:
    """Give the world the symbols that `pocml run` gave it. A map of format 1 shows them by its labels and seed."""
    if (count := learned.origin.get("symbols")) and symbols in (None, count):
        return relabelled_world(world, count, dict(learned.origin))[0]
    seen = set(learned.observation_labels)
    drawn = all(re.fullmatch(r"symbol[0-9]{1,5}", label) for label in seen)
    if symbols is None and drawn and seen.isdisjoint(world.observation_labels) and seen:
        # Transfer draws from as many symbols as there are states, and its memory holds only those met.
        novel = world.relabelled(len(world.state_labels), learned.seed)
        if seen == {novel.observation_labels[index] for index in novel.observations}:
            return novel
        symbols = 1 + max(int(label.removeprefix("symbol")) for label in seen)
    return world if symbols is None else world.relabelled(symbols, learned.seed)


def _world(arguments: argparse.Namespace, learned: pocml.CognitiveMap) -> pocml.World:
    if arguments.size is not None and arguments.task in (None, "maze"):
        raise pocml.InputError("--size is for a built-in task other than the maze")
    if arguments.symbols is not None and not 1 <= arguments.symbols <= 20_000:
        raise pocml.InputError(f"--symbols must be from 1 to 20,000, not {arguments.symbols}")
    if arguments.column and (arguments.task or not all("=" in text for text in arguments.column)):
        raise pocml.InputError("--column takes ROLE=NAME, and is for a --world file")
    if arguments.task not in (None, "grid", "tree", "maze"):
        seed = learned.origin.get("seed", learned.seed)
        task = pocml.builtin_task(
            arguments.task,
            size=arguments.size,
            symbols=arguments.symbols,
            seed=seed,
        )
        if task.passive or task.slip or task.observation_noise:
            raise pocml.InputError(
                f"navigate cannot run {arguments.task}: it needs a choice of moves, and no slips or noise"
            )
        return task.world
    if arguments.task:
        world = _built_in(arguments.task, arguments.size, learned)
    else:
        columns = dict(text.split("=", 1) for text in arguments.column or ())
        world = read_world(arguments.world, columns=columns or None, encoding=arguments.encoding)
    return _as_learned(world, arguments.symbols, learned)


def _entry(route: Route, numbered: bool) -> dict[str, Any]:
    return {
        "reached_goal": route.reached_goal,
        "path": [int(state) for state in route.path] if numbered else route.path,
        "actions": route.actions,
        "steps": route.steps,
        "message": route.message,
        "beliefs": route.beliefs,
    }


def _figure(routes: Mapping[str, Route], world: pocml.World, states: tuple[str, ...]) -> Any:
    figure, axes = panels(len(routes), 2, size=(4.2, 3.6))
    for (left, right), (engine, route) in zip(axes, routes.items(), strict=True):
        route_map(route, world, left, colour=COLOURS[engine])
        left.set_title(f"{engine}: {'arrived' if route.reached_goal else 'stopped'} at step {route.steps}")
        truth = [states.index(state) if state in states else -1 for state in route.path]
        belief_heatmap(route.beliefs, states, truth, right)  # type: ignore[arg-type]
        rows = range(0, len(states), len(states) // 25 + 1)  # named by label, which may skip numbers
        right.set_yticks(rows, [literal(states[row]) for row in rows], fontsize=7)
    return figure


def main(arguments: argparse.Namespace) -> None:
    """Run one trial on each engine. A trial that fails is written too, and then reported as a failure."""
    require_free_folder(arguments.out)
    learned = pocml.CognitiveMap.load(arguments.map)
    world = _world(arguments, learned)

    def trial(agent: pocml.Agent | None) -> Route:
        navigator = Navigator(agent, world, seed=arguments.seed)
        return navigator.route(arguments.start, arguments.goal, max_steps=arguments.max_steps)

    exact = trial(None)  # first, so that a bad start or goal is refused before anything compiles
    engines = ENGINES if arguments.engine == "both" else (arguments.engine,)
    routes = {engine: trial(pocml.Agent(learned, engine, backend=arguments.backend)) for engine in engines}
    numbered = arguments.task is not None and all(map(str.isdecimal, world.state_labels))
    summary = {
        "format": SUMMARY_FORMAT,
        "protocol": learned.protocol,
        "seed": arguments.seed,
        "start": arguments.start,
        "goal": arguments.goal,
        "shortest": exact.shortest,
        "map_states": learned.state_labels,
        **{engine: _entry(routes[engine], numbered) if engine in routes else None for engine in ENGINES},
        "exact_filter": _entry(exact, numbered) | {"beliefs": None},
    }
    with atomic_folder(arguments.out) as draft:
        write_json(draft / "summary.json", summary)
    save_figure(lambda: _figure(routes, world, learned.state_labels), arguments.out / "route.png")
    print(f"In a world of {len(world.state_labels):,} states, with a map learned {learned.protocol}:")
    for engine, route in routes.items():
        print(
            f"{engine:8}{route.message}\n{'':8}{' > '.join(route.path[:40])}{' > ...' * (route.steps >= 40)}"
        )
    print(f"Results are in {arguments.out}")
    for engine, route in routes.items():
        if not route.reached_goal:
            raise pocml.SimulationError(f"the {engine} agent {route.message}")
