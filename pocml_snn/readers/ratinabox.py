"""The history of a RatInABox agent, as a trajectory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, import_extra
from pocml_snn.readers.glitches import teleports
from pocml_snn.worlds.senses import path_trajectory, with_drift
from pocml_snn.worlds.trajectory import Trajectory


def _firing(cells: Any, times: Array) -> Array:
    """A population's rates at the agent's times, and NaN where it was not updated."""
    own = np.array(cells.history["t"], dtype=float)
    if np.array_equal(own, times):
        return np.array(cells.history["firingrate"], dtype=float)
    if (np.diff(times) <= 0).any():
        raise InputError(
            f"the agent's clock restarts, so the {cells.name} must be updated after each of its steps"
        )
    rows = np.searchsorted(times, own).clip(max=len(times) - 1)
    if not (shared := times[rows] == own).any():
        raise InputError(
            f"the {cells.name} have no history along the agent's; update them after each of its steps"
        )
    rates = np.full((len(times), cells.n), np.nan)
    rates[rows[shared]] = np.array(cells.history["firingrate"])[shared]
    return rates


def _starts(agent: Any, times: Array, points: Array) -> Array:
    """Mark where the agent was put somewhere else, its clock restarted, or its imported path began again."""
    intervals, moves = np.diff(times), np.diff(points, axis=0)
    # The agent records the velocity of its own step, which leaves out a move by hand.
    own = np.reshape(agent.history["vel"], (len(times), -1))[1:] * intervals[:, None]
    slack = np.quantile(np.linalg.norm(own, axis=1), 0.99) + 1e-9
    restarted = (intervals <= 0) | (np.linalg.norm(moves - own, axis=1) > slack)
    if agent.use_imported_trajectory:
        restarted |= np.diff(times // max(agent.t_interp)) > 0
    return np.r_[True, restarted] | teleports(times, points)


def from_ratinabox(
    agent: Any, senses: Sequence[Any] | None = None, *, drift: float = 0.0, seed: int = 0
) -> Trajectory:
    """Return the history of a RatInABox `Agent`, in metres. Needs the extra `ratinabox`.

    `senses` lists the `Neurons` whose firing rates the animal senses, such as `BoundaryVectorCells`.
    By default they are all of the agent's. The velocities are exact, unless `drift` adds noise of so many m/√s.
    A new episode starts wherever the agent was moved, or its imported path began again.
    """
    if not isinstance(agent, import_extra("ratinabox.Agent", "ratinabox").Agent):
        raise InputError(f"expected a RatInABox Agent, not {agent!r}")
    times = np.array(agent.history["t"], dtype=float)
    if len(times) < 2:
        raise InputError("this RatInABox agent has no history; call its update() for each step first")
    if agent.Environment.boundary_conditions != "solid":
        raise InputError("a periodic environment has no plane to map; give it solid boundary conditions")
    own = np.reshape(agent.history["pos"], (len(times), -1))
    path = path_trajectory(
        times, np.pad(own, ((0, 0), (0, 2 - own.shape[1]))), _starts(agent, times, own), "m"
    )
    rates = [_firing(cells, times) for cells in (agent.Neurons if senses is None else senses)]
    return with_drift(replace(path, senses=np.hstack([path.senses, *rates]), sense_labels=()), drift, seed)
