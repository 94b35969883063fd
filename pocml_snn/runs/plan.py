"""Lays out a run: its walks, its starting map, and the defaults that suit them."""

import math
import warnings
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from pocml_snn import readers
from pocml_snn._support.arrays import stream
from pocml_snn._support.errors import InputError
from pocml_snn.agents.cognitive_map import CognitiveMap, suited_to
from pocml_snn.components import encoder
from pocml_snn.components.binding import LARGE_WORLD
from pocml_snn.learners import Parameters
from pocml_snn.migrations import Defaults
from pocml_snn.model.map import labels_met
from pocml_snn.model.protocols import terms_of
from pocml_snn.planning.two_tunnels import require_maze_map
from pocml_snn.runs.inputs import task_of, track_of, walk_of
from pocml_snn.runs.options import Options
from pocml_snn.runs.symbols import Origin, origin_of, relabelled_walks, relabelled_world
from pocml_snn.worlds.builtin import grid
from pocml_snn.worlds.catalogue import TASKS, builtin_task
from pocml_snn.worlds.covering import covering_walk
from pocml_snn.worlds.irregular import with_noise
from pocml_snn.worlds.task import Task
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

TEST_STEPS, MAZE_EXPLORATION, MOST_EPOCHS = 1000, 500, 50
UNSUPERVISED_STEPS = 5000  # at least
HUGE_WORLD, MOST_UNTOLD_STATES = 2048, 1024


@dataclass(frozen=True, eq=False)
class Plan:
    protocol: str
    start: CognitiveMap
    train: Walk
    test: Walk
    epochs: int
    world: World | None
    track: Any = None
    exploration: Walk | None = None  # of the maze, with a fresh memory, after training on the open grid
    follows_maze_policy: bool = False
    recorded: bool = False  # the walk came from a file
    test_track: Any = None  # the part of the track that is held out
    task: Task | None = None  # where the world is known, and not just drawn from a track


def suited_steps(states: int) -> int:
    """The transitions that a grounded map of this many states needs."""
    return max(4000, 100 * states)


def _demand(task: Task) -> float:
    """How much walking it takes to tell a world's states apart, as a number of plain states."""
    world = task.world
    bits = math.log2(max(len(np.unique(world.observations)), 2))
    hindrance = 3 if task.observation_noise or task.slip else 2 if task.episode_steps else 1
    return len(world.state_labels) * max(2 / bits, 1) * hindrance


def _unsupervised_steps(name: object, task: Task) -> int:
    """A built-in task's own length suits its own size, symbols and noise, and rises with them."""
    if task.steps and name not in TASKS:
        return task.steps
    if (states := len(task.world.state_labels)) > MOST_UNTOLD_STATES:
        raise InputError(
            f"the defaults of unsupervised learning suit up to {MOST_UNTOLD_STATES:,} states, and this world has "
            f"{states:,}; give steps and cells, or use the grounded protocol"
        )
    if task.steps:
        return round(task.steps * max(_demand(task) / _demand(builtin_task(str(name))), 1))
    return max(UNSUPERVISED_STEPS, round(100 * _demand(task)))


def _own_protocol(options: Options) -> Any:
    untold = options.map is not None and not options.map.names_states
    return options.protocol or (options.map.protocol if untold else None)


def _subseed(seed: int, purpose: str) -> int:
    return int(stream(seed, purpose).integers(2**62))


def _with_states(walk: Walk) -> Walk:
    """Where a walk names no states, each observation is one."""
    known = walk.states is not None
    return walk if known else replace(walk, states=walk.observations, state_labels=walk.observation_labels)


def _loaded(source: Any) -> CognitiveMap:
    return source if isinstance(source, CognitiveMap) else CognitiveMap.load(source)


def _starting_map(options: Options, protocol: str, source: World | Walk, train: Walk) -> CognitiveMap:
    start = _own_map(options, protocol, source, train)
    start = suited_to(start, train) if terms_of(protocol).learns_map else start
    if options.actions_from is None:
        return start
    if protocol != "grounded":
        raise InputError("actions_from is for the grounded protocol")
    # Depression damps the drift that inexact actions cause, but keeps a very large map from ever settling.
    undepressed = {"depression": 0.0} if len(start.theta) > LARGE_WORLD else {}
    frozen = {"learn_psi": False, **undepressed, **options.parameters}
    return start.with_actions_of(_loaded(options.actions_from)).with_parameters(frozen)


def _own_map(options: Options, protocol: str, source: World | Walk, train: Walk) -> CognitiveMap:
    if options.map is None:
        if not terms_of(protocol).names_states:
            return CognitiveMap.unsupervised(train, options.parameters, options.seed)
        return CognitiveMap.blank(source, options.parameters, options.seed)
    saved = options.map
    if saved.names_states != terms_of(protocol).names_states and protocol != "transfer":
        raise InputError(
            f"this map was learned {saved.protocol}, so its states do not fit the {protocol} protocol"
        )
    saved = replace(saved.with_parameters(options.parameters), seed=options.seed)
    return saved.with_empty_memory() if protocol == "transfer" else saved


def _require_fit(plan: Plan) -> None:
    """Refuse now what would otherwise fail, or mean nothing, after the training."""
    for name, walk in (("training walk", plan.train), ("test walk", plan.test)):
        if not walk.transitions:
            raise InputError(f"the {name} has no moves; the walk is too short, or its episodes are")
    widths = [0 if walk.senses is None else walk.senses[0].size for walk in (plan.train, plan.test)]
    if widths[0] != widths[1]:
        raise InputError("the training walk has {} senses, and the test walk {}".format(*widths))
    names = [encoder.sense_names(plan.start), plan.train.sense_labels, plan.test.sense_labels]
    named = [
        (what, set(own))
        for what, own in zip(("map", "training walk", "test walk"), names, strict=True)
        if own
    ]
    for (first, own), (second, given) in pairwise(named):
        if odd := sorted(own - given or given - own):
            has, lacks = (first, second) if odd[0] in own else (second, first)
            raise InputError(
                f"senses are matched by name, and the {lacks} lacks {odd[0]!r}, which the {has} has"
                + "".join(f"; it has {name!r} instead" for name in sorted(given - own)[: bool(own - given)])
            )
    if plan.follows_maze_policy:
        require_maze_map(plan.start.state_labels)
    counted = plan.exploration or plan.train
    known = {
        "action": set(plan.start.action_labels),
        "observation": {
            *plan.start.observation_labels,
            *labels_met(counted, "observation"),
        },
        "state": set(plan.start.state_labels),
    }
    if plan.protocol == "transfer" or widths[0]:
        del known["observation"]
    if not plan.start.names_states or plan.test.states is None:
        del known["state"]
    for kind, labels in known.items():
        met = labels_met(plan.test, kind)
        unseen = [label for label in met if label not in labels]
        if len(unseen) == len(met):
            raise InputError(
                f"the map and the test walk share no {kind}: the map has no {unseen[0]!r}, for one"
            )
        if unseen:
            some = ", ".join(map(repr, unseen[:3])) + (", ..." if len(unseen) > 3 else "")
            warnings.warn(
                f"the test walk has {len(unseen)} {kind}(s) that training never met ({some}); "
                "their rows are scored like any other, though the map cannot know them",
                readers.InputWarning,
                stacklevel=2,
            )


def _recorded_plan(options: Options, world: World | None, origin: Origin) -> Plan:
    track = track_of(options)
    walk = track.walk if track else walk_of(options.walk, options, world)
    protocol = options.protocol or ("unsupervised" if walk.states is None else "grounded")
    walks = (
        list(walk.split())
        if options.test_walk is None
        else [walk, walk_of(options.test_walk, options, world)]
    )
    if walk.senses is not None and options.symbols:
        raise InputError("symbols relabels observations, and this walk has senses in their place")
    if protocol == "grounded" and walk.states is None:
        if walk.senses is not None:
            raise InputError("to be learned grounded, a walk with senses needs a state column")
        walks = [_with_states(part.without_states()) for part in walks]
    elif protocol == "transfer" and walk.states is None and options.map.names_states:
        raise InputError(
            "the transfer protocol is told each episode's first state, so the walk needs a state column"
        )
    if options.symbols:
        walks, world, origin = relabelled_walks(walks, world, options.symbols, origin)
    elif "symbols" in origin and not {*labels_met(walk, "observation")} <= {*options.map.observation_labels}:
        raise InputError(
            f"the map was learned with {origin['symbols']} symbols in place of the observations, and this walk has "
            f"others; give symbols={origin['symbols']}, or use the transfer protocol"
        )
    train, test = walks
    if not train.transitions:
        raise InputError("the training walk has no moves; the walk is too short, or its episodes are")
    start = replace(_starting_map(options, protocol, train, train), origin=origin)
    passes = min(math.ceil(suited_steps(len(start.theta)) / train.transitions), MOST_EPOCHS)
    epochs = options.epochs or (passes if protocol == "grounded" else 1)
    held_out = replace(track.split()[1], walk=test) if track and options.test_walk is None else None
    world = track.world if track else world
    return Plan(protocol, start, train, test, epochs, world, track, recorded=True, test_track=held_out)


def _has_places_of(world: World, origin: Origin) -> bool:
    return "symbols" in origin and not origin["symbol_of"].keys().isdisjoint(
        getattr(world, f"{origin['relabelled']}_labels")
    )


def _suits_a_cover(options: Options, task: Task) -> bool:
    """With the actions known, one visit places a state, and a random walk would spend hours on returns."""
    if (states := len(task.world.state_labels)) <= HUGE_WORLD:
        return False
    usual = Parameters() if options.map is None else options.map.parameters
    frozen = {} if options.actions_from is None else {"learn_psi": False}
    unbroken = not (task.slip or task.episode_steps or task.passive)
    suits = unbroken and not usual.updated({**frozen, **options.parameters}).learn_psi
    if not (suits or options.steps):
        warnings.warn(
            f"a random walk through {states:,} states takes {suited_steps(states):,} steps by default, and so hours; "
            "with actions_from, and no slips or episodes, a short walk that covers the world is taken",
            readers.InputWarning,
            stacklevel=2,
        )
    return suits


def _generated_plan(options: Options, task: Task, origin: Origin, begun: Defaults | None) -> Plan:
    protocol, seed = options.protocol or "grounded", options.seed
    told = terms_of(protocol).names_states and (options.map is None or options.map.names_states)
    maze = options.task == "maze" and told
    # As in the paper, a built-in world met in transfer shows novel observations.
    novel = protocol == "transfer" and options.world is None and options.task in (None, "grid", "tree")
    world = task.world
    kept = origin.get("symbols") if _has_places_of(world, origin) else None
    if (
        symbols := options.symbols
        or kept
        or (novel and options.test_walk is None and len(world.state_labels))
    ):
        world, origin = relabelled_world(world, symbols, origin)
        task = replace(task, world=world)
    taught = grid(3) if maze and protocol == "grounded" else world
    steps = MAZE_EXPLORATION if maze and protocol == "transfer" else suited_steps(len(taught.state_labels))
    if task.steps:
        steps = max(task.steps, steps) if protocol == "grounded" else task.steps
    if not (terms_of(protocol).names_states or options.steps):
        states = len(world.state_labels)
        steps = (
            (task.steps or begun.unsupervised_steps(states))
            if begun
            else _unsupervised_steps(options.task, task)
        )
    # A map that goes on learning is given a walk that it has not had.
    age = (
        options.map.transitions
        if options.map is not None and terms_of(protocol).learns_map and not begun
        else 0
    )
    walked = _subseed(seed, f"walk after {age}") if age else seed
    if options.map is None and protocol == "grounded":
        CognitiveMap.blank(taught, options.parameters)  # refuses a network too large, before the walk is made
    if protocol == "grounded" and _suits_a_cover(options, task):
        train = covering_walk(world, options.steps, walked)
        train = with_noise(train, task.observation_noise, walked) if task.observation_noise else train
    else:
        train = replace(task, world=taught).walk(options.steps or steps, walked)
    # From an unknown start, a test must be long enough for finding one's place to cost little.
    test_steps = TEST_STEPS if protocol != "grounded" else min(max(train.transitions // 4, 100), TEST_STEPS)
    if options.test_walk is None:
        test = task.walk(options.test_steps or test_steps, _subseed(seed, "test walk"))
    else:
        test = walk_of(options.test_walk, options, world)
    exploration = None if taught is world else task.walk(MAZE_EXPLORATION, _subseed(seed, "exploration"))
    start = replace(_starting_map(options, protocol, train if task.passive else taught, train), origin=origin)
    return Plan(protocol, start, train, test, options.epochs or 1, world, None, exploration, maze, task=task)


def make_plan(options: Options, begun: Defaults | None = None) -> Plan:
    """`begun` holds the defaults of an earlier release, for a run that it began."""
    if options.map is not None:
        options = replace(
            options, map=replace(_loaded(options.map), growing=()) if begun else _loaded(options.map)
        )
    parameters = {**(begun.parameters if begun else {}), **options.parameters}
    options = replace(options, protocol=_own_protocol(options), parameters=parameters)
    # Transfer is to a new world, which the run's own seed draws.
    origin = origin_of(None if options.protocol == "transfer" else options.map, options.symbols, options.seed)
    task = task_of(options, origin["seed"])
    if task is not None and options.walk is None:
        plan = _generated_plan(options, task, origin, begun)
    else:
        plan = _recorded_plan(options, task.world if task else None, origin)
        plan = replace(plan, task=replace(task, world=plan.world) if task and plan.world else None)
    _require_fit(plan)
    return plan
