"""Runs the continuous learner on one engine or both, and scores it beside two baselines."""

import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import FolderTaken, InputError
from pocml_snn._support.files import plain
from pocml_snn._support.provenance import versions
from pocml_snn.agents.place_agent import Localisation, PlaceAgent
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.analysis.decoding import SETTLING_SECONDS, map_origin, median_error, settled
from pocml_snn.analysis.trajectory_session import TrajectorySession, on_one_clock
from pocml_snn.baselines import dead_reckoning, particle_filter
from pocml_snn.model.damage import OF_CIRCUIT, damage_in, require_meaning_in_rates, without_circuit_damage
from pocml_snn.model.engine import ENGINES
from pocml_snn.runs.course import Course, course_of
from pocml_snn.runs.folder import checkpoint_file
from pocml_snn.runs.options import Options
from pocml_snn.runs.progress import progress_bar
from pocml_snn.runs.result import SUMMARY_FORMAT
from pocml_snn.runs.trajectory_diagnosis import warn_if_lost
from pocml_snn.runs.trajectory_result import TrajectoryResult
from pocml_snn.simulator.process import choose_backend
from pocml_snn.worlds.trajectory import Trajectory

BASELINES = ("dead_reckoning", "particle_filter")
OF_WALKS = ("accuracy", "next_observation_confidence", "state_action_confidence", "distance_ratio")


def _starting_map(options: Options) -> PlaceMap:
    if options.map is None:
        return PlaceMap.blank(options.parameters, options.seed)
    saved = options.map if isinstance(options.map, PlaceMap) else PlaceMap.load(options.map)
    return saved.with_parameters(options.parameters)


def _followed(
    agent: PlaceAgent, course: Course, seed: int, progress: bool
) -> tuple[list[Localisation], TrajectorySession]:
    """Learn and test on one clock, so that a spike's time tells its episode."""
    (whole, shifts), cut = on_one_clock(course.train, course.test), len(course.train)
    with progress_bar(agent.engine, "cycles", progress) as report:
        parts = [agent.learn(whole[:cut], progress=report), agent.locate(whole[cut:])]
    true = course.train.cycles().positions
    origin = np.zeros(2) if true is None else np.nan_to_num(map_origin(parts[0].positions, true))
    events: dict[str, Any] = {}
    for kind in ("spikes", "activity"):
        first, second = (getattr(part, kind) for part in parts)
        events[kind] = {
            name: tuple(map(np.concatenate, zip(first[name], second[name], strict=True))) for name in first
        }
    return parts, TrajectorySession(
        whole,
        cut,
        shifts,
        np.concatenate([part.positions for part in parts]),
        origin,
        **events,
        cell_counts=parts[1].cell_counts,
        grid_spacings=agent.map.grid_spacings,
        engine=agent.engine,
        seed=seed,
        parameters=agent.map.parameters.as_dict(),
    )


def _tracked(part: Trajectory) -> bool:
    true = part.cycles().positions
    return true is not None and bool(np.isfinite(true).all(axis=1).any())


def _baselines(course: Course, seed: int) -> dict[str, Array]:
    """A baseline that the true positions cannot serve is left out, since the model's own results stand."""
    found = {"dead_reckoning": dead_reckoning(course.test)}
    try:
        return found | {
            "particle_filter": particle_filter(course.train, course.test, course.senses, seed=seed)
        }
    except InputError as error:
        warnings.warn(f"there is no particle filter, since by x and y {error}", stacklevel=4)
        return found


def _figures(
    engine: str, parts: list[Localisation], test: Trajectory, estimates: dict[str, Array]
) -> dict[str, Any]:
    def error(name: str) -> float | None:
        return median_error(estimates[name], test) if name in estimates else None

    (training, testing), scored = parts, settled(test)
    figures: dict[str, Any] = {"median_error": error(engine)} | {
        f"{name}_error": error(name) for name in BASELINES
    }
    figures["lost_share"] = np.isnan(testing.positions[scored, 0]).mean() if scored.any() else None
    figures |= dict.fromkeys(OF_WALKS) | {"train_seconds": training.seconds, "test_seconds": testing.seconds}
    if engine == "spiking":
        built = training.build_seconds + testing.build_seconds
        figures |= {"build_seconds": built, "spikes": training.spike_count, "backend": training.backend}
    return figures


def _agreement(sessions: dict[str, TrajectorySession], test: Trajectory) -> dict[str, Any]:
    spiking, rate = ((each.decoded + each.origin)[each.testing][settled(test)] for each in sessions.values())
    apart = np.linalg.norm(spiking - rate, axis=1)
    apart = apart[np.isfinite(apart)]
    return {
        "belief_tv": None,
        "weight_correlation": None,
        "position_difference": np.median(apart) if len(apart) else None,
    }


def run_in_space(options: Options, folder: Path | None, progress: bool) -> TrajectoryResult:
    if folder and any(checkpoint_file(folder, engine).exists() for engine in ENGINES):
        raise FolderTaken(f"{folder} holds the checkpoints of another run; choose another folder")
    start, course = _starting_map(options), course_of(options)
    if "rate" in options.engines:
        start.parameters.require_twins()
    if "spiking" not in options.engines:
        require_meaning_in_rates(start.parameters)
    if "spiking" in options.engines:
        choose_backend(options.backend)
    if progress:
        print(course.describe(), flush=True)
    test, maps, sessions, located = course.test.cycles(), {}, {}, {}
    for engine in options.engines:
        chosen = without_circuit_damage(start.parameters) if engine == "rate" else start.parameters
        agent = PlaceAgent(replace(start, parameters=chosen), engine, options.backend)
        located[engine], sessions[engine] = _followed(agent, course, options.seed, progress)
        maps[engine] = agent.map

    if not settled(test).any():
        warnings.warn(
            f"no episode of the test lasts {SETTLING_SECONDS:g} s, so it has no error to report", stacklevel=3
        )
    estimates: dict[str, Array] = {}
    if _tracked(course.train) and _tracked(course.test):
        estimates = {name: (each.decoded + each.origin)[each.testing] for name, each in sessions.items()}
        estimates |= _baselines(course, options.seed)
    summary: dict[str, Any] = {
        "format": SUMMARY_FORMAT,
        "protocol": "unsupervised",
        "seed": options.seed,
        "parameters": maps.get("spiking", agent.map).parameters.as_dict(),
        "versions": versions(),
        "unit": course.train.unit or course.test.unit,
        "simulated": course.senses and asdict(course.senses) | {"drift": course.drift},
        **dict.fromkeys(ENGINES),
        "agreement": _agreement(sessions, test) if len(sessions) == 2 and options.compare else None,
    }
    for engine, parts in located.items():
        summary[engine] = _figures(engine, parts, test, estimates) | {
            "train_transitions": int((~course.train.cycles().starts).sum()),
            "cells_in_use": maps[engine].cells_in_use,
            "origin": sessions[engine].origin if estimates else None,
        }
        if engine == "rate" and (spared := damage_in(start.parameters, OF_CIRCUIT)):
            summary[engine]["without_damage"] = ", ".join(spared)
        warn_if_lost(summary[engine], maps[engine], sessions[engine])
    result = TrajectoryResult(plain(summary), maps, sessions, estimates, course.train, course.test)
    if folder:
        result.save(folder)
    return result
