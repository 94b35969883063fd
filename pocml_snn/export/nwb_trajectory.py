"""A session in continuous space as an NWB file, on the animal's own clock."""

from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import import_extra
from pocml_snn._support.timing import SLOT_SECONDS
from pocml_snn.analysis.trajectory_session import TrajectorySession
from pocml_snn.export.nwb_parts import (
    EARLY,
    Columns,
    empty_file,
    length_unit,
    packed,
    pynwb,
    table,
    units_table,
)
from pocml_snn.learners.continuous.wiring import STEPS_PER_SLOT
from pocml_snn.worlds.trajectory import THETA_PERIOD

CLOCK = "Seconds on the animal's clock."


def _sampled(name: str, description: str, values: Array, times: Array) -> dict[str, Any]:
    """The arguments of a series. NWB asks for a rate, and not for timestamps, where they are steady."""
    steps = np.diff(times)
    timed: dict[str, Any] = {"timestamps": packed(times)}
    if len(steps) and np.ptp(steps) < 1e-8:
        timed = {"starting_time": float(times[0]), "rate": float(1 / steps.mean())}
    return {"name": name, "description": description, "data": packed(values), **timed}


def _spans(session: TrajectorySession) -> Array:
    """When each episode starts and stops."""
    times, starts = session.trajectory.times, session.trajectory.starts
    return np.column_stack([times[starts], np.maximum(times[np.roll(starts, -1)], times[starts] + EARLY)])


def _units(session: TrajectorySession) -> Any:
    trains: list[Array] = []
    for name, (cells, times) in session.spikes.items():
        ends = np.cumsum(np.bincount(cells, minlength=session.cell_counts[name]))
        trains += np.split(times[np.lexsort((times, cells))], ends)[:-1]
    names = [name for name in session.spikes for _ in range(session.cell_counts[name])]
    numbers = [cell for name in session.spikes for cell in range(session.cell_counts[name])]
    spacings = [
        session.grid_spacings[cell] if name == "grid_cells" else np.nan
        for name, cell in zip(names, numbers, strict=True)
    ]
    columns: Columns = {
        "population": ("The population that the cell belongs to.", names),
        "cell": ("The cell's number in its population.", numbers),
        "grid_spacing": ("The spacing wired into a grid cell, in the trajectory's unit.", spacings),
    }
    return units_table(trains, CLOCK, columns, SLOT_SECONDS / STEPS_PER_SLOT, _spans(session))


def _episodes(session: TrajectorySession) -> Any:
    (starts, stops), firsts = _spans(session).T, np.flatnonzero(session.trajectory.starts)
    columns: Columns = {
        "start_time": (f"{CLOCK} Theta is at phase 0 here, and every {THETA_PERIOD} s after.", starts),
        "stop_time": (CLOCK, stops),
        "part": (
            "train, or test: plasticity is frozen.",
            ["test" if row >= session.test_row else "train" for row in firsts],
        ),
        "clock_shift": ("Seconds added to an episode whose own clock went back.", session.clock_shifts),
    }
    return table(pynwb().epoch.TimeIntervals, "episodes", "Each starts at an unknown place.", columns)


def _add_behaviour(file: Any, session: TrajectorySession) -> None:
    samples, lengths = session.trajectory, length_unit(session.trajectory.unit)
    module = file.create_processing_module("behavior", "The trajectory, at its own sample times.")
    if samples.positions is not None:
        behavior = import_extra("pynwb.behavior", "nwb")
        series = _sampled(
            "position", "The true place, which the model was not given.", samples.positions, samples.times
        )
        series |= lengths | {"reference_frame": "The trajectory's own x and y."}
        module.add(behavior.Position(spatial_series=behavior.SpatialSeries(**series)))
    series = _sampled("velocity", "vx and vy since the sample before.", samples.velocities, samples.times)
    module.add(pynwb().TimeSeries(**series, **lengths | {"unit": f"{lengths['unit']}/s"}))
    if samples.sense_labels:
        meaning = f"NaN where not sensed. The columns are {list(samples.sense_labels)!a}."
        module.add(
            pynwb().TimeSeries(**_sampled("senses", meaning, samples.senses, samples.times), unit="n.a.")
        )


def _add_beliefs(file: Any, session: TrajectorySession) -> None:
    module = file.create_processing_module("beliefs", "What the model made of it, a sample per theta cycle.")
    frame = "in the frame of the true positions" if session.origin.any() else "from the map's own origin"
    series = _sampled(
        "decoded_position",
        f"x and y {frame}; NaN while lost.",
        session.decoded + session.origin,
        session.times,
    )
    module.add(pynwb().TimeSeries(**series, **length_unit(session.trajectory.unit)))
    for name, (cells, times, levels) in session.activity.items():
        dense = np.zeros((len(session.times), session.cell_counts[name]), dtype=np.float32)
        dense[np.searchsorted(session.times, times - EARLY), cells] = levels
        if dense.size:
            series = _sampled(name, "The rate engine's activity, a column per cell.", dense, session.times)
            module.add(pynwb().TimeSeries(**series, unit="n.a."))


def trajectory_file(session: TrajectorySession) -> Any:
    settings = {name: getattr(session, name) for name in ("engine", "seed", "parameters")}
    job = "locates itself from velocity and senses. Times are the animal's."
    file = empty_file(settings | {"protocol": "unsupervised"}, "a trajectory.", job)
    if session.spikes:
        file.units = _units(session)
    file.add_time_intervals(_episodes(session))
    _add_behaviour(file, session)
    _add_beliefs(file, session)
    return file
