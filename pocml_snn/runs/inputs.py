"""Finds the world, the walks and the track that a run's options name."""

from dataclasses import replace
from typing import Any

from pocml_snn import readers
from pocml_snn._support.errors import InputError
from pocml_snn.readers.worlds import in_pieces
from pocml_snn.runs.options import WALKING, Options
from pocml_snn.worlds.builtin import tree
from pocml_snn.worlds.catalogue import builtin_task
from pocml_snn.worlds.task import Task
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World


def _chosen_task(options: Options, seed: int) -> Task | None:
    if isinstance(options.task, Task):
        return options.task
    if (
        options.task is None
        and options.world is None
        and (options.walk is not None or options.track is not None)
    ):
        return None
    if isinstance(options.world, World):
        world = options.world
    elif options.world is not None:
        columns = None if options.walk else options.columns
        world = readers.read_world(options.world, columns=columns, encoding=options.encoding)
        if options.walk is None and options.episode_steps is None and (fault := in_pieces(world, lone=False)):
            raise InputError(
                f"{options.world}: {fault}. A walk would stay in one piece; join them, or give --episode-steps"
            )
    elif options.tree_actions:
        world = tree(options.size or 3, actions=options.tree_actions)
    else:
        return builtin_task(options.task or "grid", size=options.size, seed=seed)
    return Task(world)


def task_of(options: Options, seed: int) -> Task | None:
    """`seed` is the world's. The option `symbols` is left to the plan."""
    given = {name: value for name in WALKING if (value := getattr(options, name)) is not None}
    task = _chosen_task(options, seed)
    return task and replace(task, **given)


def walk_of(source: Any, options: Options, world: World | None) -> Walk:
    if isinstance(source, Walk):
        return source
    columns = None if options.track else options.columns
    return readers.read_walk(
        source,
        columns=columns,
        world=world if options.walk else None,
        encoding=options.encoding,
        actions=options.actions,
        rewards=options.fit,
    )


def track_of(options: Options) -> Any:
    if options.track is None or isinstance(options.track, readers.Track):
        return options.track
    names = ("bins", "columns", "body_part", "likelihood", "extent", "encoding")
    return readers.read_track(options.track, **{name: getattr(options, name) for name in names})
