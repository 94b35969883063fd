"""When cells fire: the oscillators' phase over space, and locking to theta."""

from dataclasses import dataclass

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.analysis.places import ratio, sum_by_place
from pocml_snn.analysis.session import Session


@dataclass(frozen=True, eq=False)
class PhaseMaps:
    """`phases[oscillator, place]` is the circular mean of the firing phase, from 0 to 2π.

    `strengths` is the length of the mean vector, from 0 to 1. Both are NaN where `spikes` is 0.
    """

    phases: Array
    strengths: Array
    spikes: Array
    place_labels: tuple[str, ...]
    positions: Array | None = None


@dataclass(frozen=True, eq=False)
class ThetaLocking:
    """Per cell: the mean theta phase from 0 to 2π, the vector strength, and the number of spikes.

    `counts[cell]` is its histogram over the phases between `edges`. A silent cell has NaN for the first two.
    """

    phases: Array
    strengths: Array
    spikes: Array
    counts: Array
    edges: Array
    cell_labels: tuple[str, ...]


def _phases(session: Session, population: str, period: float) -> Array:
    # The threshold was crossed somewhere in the step that a spike is stamped with: take its middle.
    _, times = session.spikes_of(population)
    return 2 * np.pi * (session.elapsed_at(times + session.time_step / 2) % period) / period


def _circular_mean(cosines: Array, sines: Array, spikes: Array) -> tuple[Array, Array]:
    across, up = ratio(cosines, spikes), ratio(sines, spikes)
    return np.arctan2(up, across) % (2 * np.pi), np.minimum(np.hypot(across, up), 1)


def phase_maps(session: Session) -> PhaseMaps:
    """Return each oscillator's firing phase within the gamma cycle, at each place.

    A later spike has a larger firing phase. An oscillator that is ahead fires sooner, so on a
    learned map the firing phase at state i is −Θ[i], modulo 2π.
    """
    phases = _phases(session, "oscillators", timing.SLOT_SECONDS)
    cosines, sines, spikes = (
        sum_by_place(session, "oscillators", weights) for weights in (np.cos(phases), np.sin(phases), None)
    )
    means, strengths = _circular_mean(cosines, sines, spikes)
    return PhaseMaps(means, strengths, spikes, session.walk.state_labels, session.place_positions)


def theta_locking(session: Session, population: str = "state_cells") -> ThetaLocking:
    """Return each cell's locking to theta, whose phase is 0 at the start of each cycle."""
    cells, _ = session.spikes_of(population)
    labels, phases = session.cell_labels[population], _phases(session, population, timing.CYCLE_SECONDS)
    cosines, sines, spikes = (
        np.bincount(cells, weights, len(labels)) for weights in (np.cos(phases), np.sin(phases), None)
    )
    bins = min(32, round(timing.CYCLE_SECONDS / session.time_step))  # a whole number of steps in each
    edges = np.linspace(0, 2 * np.pi, bins + 1)
    counts = np.zeros((len(labels), bins), dtype=int)
    np.add.at(counts, (cells, np.digitize(phases, edges[1:-1])), 1)
    return ThetaLocking(*_circular_mean(cosines, sines, spikes), spikes, counts, edges, labels)
