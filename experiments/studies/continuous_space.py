"""Finding one's place along a rat's own track, and the grid cells and precession that go with it."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, panels
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    distinct,
    select,
)
from pocml_snn import analysis
from pocml_snn.readers import read_path

TITLE = "Continuous space"
NOTE = (
    "Darkness is the growth of the error over 20 s with no senses or drift, in the worst of three spells. A cell "
    "that opexebo cannot score counts as −2. The defaults were chosen on this path, under other seeds' senses."
)
ORDER = 96
RAT, BOX, CM = "rat-open-field-track.csv", (0.0, 1.0, 0.0, 1.0), 100
CASES = {  # the kind of senses, the drift in m/√s, and the criterion in cm
    "16 senses, drift 1 cm/√s": ("smooth", 0.01, 3),
    "16 senses, drift 2 cm/√s": ("smooth", 0.02, 6),
    "5 × 5 tiles with 8 symbols, drift 1 cm/√s": ("tiles", 0.01, 10),
}
SCORED, DARKNESS, TRACK = next(iter(CASES)), "darkness", "linear track"
DARK_FROM, DARK_SECONDS = (20, 55, 90), 20  # seconds into the test
GROWTH, GRIDNESS, SCALES, CORRELATION = 2, 0.8, 3, -0.4
BASELINES = {"dead_reckoning": "dead reckoning", "particle_filter": "particle filter"}


def _rat() -> Path:
    return Path(os.environ.get("POCML_DATA", ".")) / RAT


def trials(preset: str) -> list[Row]:
    paper = preset == "paper"
    seeds = {"rate": 10 if paper else 2, "spiking": 3 if paper else 1}
    floor = "the rat's track" if _rat().is_file() else "the built-in arena"
    return [
        {"case": case, "path": "the built-in track" if case == TRACK else floor, "engine": engine}
        | {"seconds": 600 if paper else 210, "seed": seed}
        for engine in ENGINES
        for case in (*CASES, DARKNESS, TRACK)
        for seed in range(seeds[engine])
        if engine == "spiking" or case != TRACK  # a rate has no phase
    ]


def _path(name: str, seconds: int, seed: int) -> pocml.Trajectory:
    if name == "the built-in arena":
        return pocml.arena_path(seconds, seed)
    rat = read_path(_rat())
    return rat[: np.searchsorted(rat.times, rat.times[0] + seconds)]


def _run(**options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of a poor map, which the figures show
        return pocml.run(**options)


def _grid_scores(session: analysis.Session) -> list[Row]:
    """A cell that opexebo cannot score counts as the worst."""
    try:
        found = analysis.gridness(analysis.field_maps(session, "grid_cells"))
    except pocml.InputError:  # the extra is absent
        return []
    rows = []
    for scale, wired in enumerate(np.unique(session.grid_spacings), 1):
        own = session.grid_spacings == wired
        spacings = found.spacing[own & np.isfinite(found.spacing)]
        rows.append(
            {"scale": scale, "cells": own.sum(), "wired": CM * wired}
            | {"gridness": np.median(np.nan_to_num(found.score[own], nan=-2))}
            | {"spacing": CM * np.median(spacings) if len(spacings) else None}
        )
    return rows


def _in_light(case: str, path: pocml.Trajectory, engine: str, seed: int) -> list[Row]:
    senses, drift, _ = CASES[case]
    result = _run(
        track=path, continuous=True, extent=BOX, senses=senses, drift=drift, engine=engine, seed=seed
    )
    found = result.summary[engine]
    errors = {"error": found["median_error"]} | {name: found[f"{name}_error"] for name in BASELINES}
    row = {name: error and CM * error for name, error in errors.items()}
    row |= {name: found[name] for name in ("lost_share", "cells_in_use")}
    return [row, *(_grid_scores(result.sessions[engine]) if case == SCORED else ())]


def _in_darkness(path: pocml.Trajectory, engine: str, seed: int) -> Row:
    """The growth is from the second before each spell to its last second, and the worst spell counts."""
    train, test = pocml.Senses(extent=BOX, seed=seed).along(path, drift=0, seed=seed).split()
    onsets = [test.times[0] + onset for onset in DARK_FROM if onset + DARK_SECONDS <= test.seconds]
    for onset in onsets:
        test = test.in_darkness(onset, onset + DARK_SECONDS)
    result, cycles = _run(trajectory=train, test_trajectory=test, engine=engine, seed=seed), test.cycles()

    def growth(name: str) -> float:
        errors = CM * analysis.position_errors(result.estimates[name], np.asarray(cycles.positions))
        before, after = (
            np.array([np.median(errors[(cycles.times >= end - 1) & (cycles.times < end)]) for end in ends])
            for ends in (onsets, np.add(onsets, DARK_SECONDS))
        )
        return float((after - before).max()) if np.isfinite([before, after]).all() else np.inf

    return {"error": growth(engine)} | {name: growth(name) for name in BASELINES}


def _on_track(seconds: int, seed: int) -> Row:
    result = _run(task="linear-track", steps=seconds * 8 * 4 // 5, engine="spiking", seed=seed)
    correlations = analysis.precession(result.sessions["spiking"]).correlation
    return {"correlations": correlations, "share": np.mean(correlations <= CORRELATION)}


def measure(case: str, path: str, engine: str, seconds: int, seed: int) -> list[Row]:
    if case == TRACK:
        return [_on_track(seconds, seed)]
    own = _path(path, seconds, seed)
    return [_in_darkness(own, engine, seed)] if case == DARKNESS else _in_light(case, own, engine, seed)


def _errors(rows: list[Row], name: str, **wanted: Any) -> np.ndarray:
    """An agent that was lost for most of the test has an infinite error, which is stored as `None`."""
    return np.nan_to_num(column(rows, name, scale=None, **wanted), nan=np.inf)


def _range(values: np.ndarray, digits: int = 1) -> str:
    median, low, high = (
        f"{value:z.{digits}f}".replace("inf", "lost")
        for value in (np.median(values), min(values), max(values))
    )
    return f"{median} ({low} to {high})" if len(values) > 1 else median


def _claim(statement: str, criterion: str, found: dict[str, Any], holds: Callable, digits: int = 1) -> Claim:
    outcomes = {
        engine: Outcome(
            f"{_range(values, digits)}; holds on {holds(values).sum()} of {len(values)}",
            bool(holds(values).mean() >= (0.9 if engine == "rate" else 1)),
        )
        if len(values)
        else None
        for engine, values in found.items()
    }
    return Claim(statement, f"{criterion}, on 9 seeds in 10 (spiking: all)", outcomes)


def _claims(rows: list[Row]) -> list[Claim]:
    def errors(case: str) -> dict[str, Any]:
        return {engine: _errors(rows, "error", case=case, engine=engine) for engine in ENGINES}

    scored = [row for row in rows if "scale" in row]
    scales = {
        engine: np.array(
            [
                (column(scored, "gridness", engine=engine, seed=seed) >= GRIDNESS).sum()
                for seed in distinct(select(scored, engine=engine), "seed")
            ]
        )
        for engine in ENGINES
    }
    return [
        *(
            _claim(
                f"It finds its place: {case}.",
                f"median error ≤ {cm} cm",
                errors(case),
                partial(np.greater_equal, cm),
            )
            for case, (*_, cm) in CASES.items()
        ),
        _claim(
            f"It keeps its place through {DARK_SECONDS} s of darkness, with no drift.",
            f"the error grows by ≤ {GROWTH} cm",
            errors(DARKNESS),
            lambda grown: grown <= GROWTH,
        ),
        _claim(
            "The grid cells' maps are hexagonal.",
            f"{SCALES} or more scales with a median gridness ≥ {GRIDNESS}",
            scales,
            lambda count: count >= SCALES,
            0,
        ),
        _claim(
            "Place cells precess on a linear track.",
            f"a share above 0.5 of all place cells with ρ ≤ {CORRELATION}",
            {"spiking": column(rows, "share", case=TRACK)},
            lambda share: share > 0.5,
            2,
        ),
    ]


def _tables(rows: list[Row]) -> list[Table]:
    errors = [
        {"case": case, "path": select(rows, case=case)[0]["path"]}
        | {engine: _range(_errors(rows, "error", case=case, engine=engine)) for engine in ENGINES}
        | {title: _range(_errors(rows, name, case=case, engine="rate")) for name, title in BASELINES.items()}
        for case in (*CASES, DARKNESS)
    ]
    grids = [
        {"scale": scale, "engine": engine, "cells": own[0]["cells"]}
        | {"wired spacing (cm)": _range(column(own, "wired"))}
        | {"measured spacing (cm)": _range(found) if len(found := found[np.isfinite(found)]) else None}
        | {"median gridness": _range(column(own, "gridness"), 2)}
        for scale in distinct(rows, "scale")
        for engine in ENGINES
        if len(found := column(own := select(rows, scale=scale, engine=engine), "spacing"))
    ]
    precession = [
        {"seed": row["seed"], "place cells": len(found := np.array(row["correlations"], dtype=float))}
        | {"with enough spikes": np.isfinite(found).sum(), "median ρ": np.nanmedian(found)}
        | {f"share of all with ρ ≤ {CORRELATION}": row["share"]}
        for row in select(rows, case=TRACK)
    ]
    tables = [
        Table(
            "errors", "Median error in cm, or its growth in darkness: the median seed, and the range.", errors
        ),
        Table("gridness", f"Grid cells over the whole session, scored by opexebo ({SCORED}).", grids),
        Table("precession", "Circular-linear correlations on the linear track, in spikes.", precession),
    ]
    return [table for table in tables if table.rows]


def _plot(rows: list[Row]) -> Plot:
    figure, (axes,) = panels(1, len(CASES), size=(3.2, 3.2), sharey=True)
    models = [(engine, "error", engine) for engine in ENGINES[::-1]]
    models += [(title, name, "rate") for name, title in BASELINES.items()]
    for case, axis in zip(CASES, axes, strict=True):
        for place, (title, name, engine) in enumerate(models):
            found = np.minimum(_errors(rows, name, case=case, engine=engine), CM)
            axis.semilogy(
                place + 0.04 * (np.arange(len(found)) - len(found) / 2),
                found,
                "o",
                markersize=3.5,
                color=COLOURS.get(title, "0.4"),
            )
        axis.set_xticks(range(len(models)), [title.replace(" ", "\n") for title, *_ in models], fontsize=8)
        axis.set_title(case, fontsize=8)
    axes[0].set_ylabel("median error (cm)")
    axes[0].set_yticks(ticks := [1, 3, 10, 30, 100], map(str, ticks))
    shown = [row for row in select(rows, scale=None) if row["case"] != TRACK]
    return Plot("errors", "A dot per seed. One at 100 cm was lost for most of the test.", figure, shown)


def present(rows: list[Row]) -> Findings:
    notes = [f"The path is {rows[0]['path']}. The study takes {RAT} where POCML_DATA holds it."]
    notes += ["Gridness was not scored, since it needs the extra gridness."] * (not distinct(rows, "scale"))
    return Findings(_claims(rows), [_plot(rows)], _tables(rows), notes)
