"""A session: the model's spikes and beliefs along one walk, beside where the walker was."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import PathLike, plain
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.recording import Record
from pocml_snn.learners import learner_of
from pocml_snn.model import counts
from pocml_snn.model.outcomes import Prediction
from pocml_snn.readers.binning import Track
from pocml_snn.worlds.walk import Walk, checked_indices, translate
from pocml_snn.worlds.world import World

FORMAT = 1
_FACTS = ("engine", "protocol", "seed", "parameters", "unit", "rows_left_out")
_ARRAYS = ("priors", "posteriors", "predictions", "place_positions", "positions", "tracker_times")
_WALK_ARRAYS = ("actions", "observations", "states")
_WALK_LABELS = ("action_labels", "observation_labels", "state_labels")


@dataclass(frozen=True, eq=False, repr=False)
class Session:
    """What an experimenter would have recorded. Make one with `record_session`, or `Session.load`.

    Row r of `walk` is the theta cycle from r/8 s to (r + 1)/8 s, however long the animal took.
    `spikes[population]` is (cells, times), and `cell_labels[population]` names the cells. `priors` and
    `posteriors` have a column per state cell, and `predictions` one per prediction cell. Where they are
    known, `positions` and `tracker_times` have an entry per row, and `place_positions` one per state
    of the walk. `rows_left_out` counts later rows that were too many to record.
    """

    walk: Walk
    spikes: dict[str, tuple[Array, Array]]
    cell_labels: dict[str, tuple[str, ...]]
    priors: Array
    posteriors: Array
    predictions: Array
    engine: str
    protocol: str
    seed: int
    parameters: dict[str, Any]
    place_positions: Array | None = None
    positions: Array | None = None
    tracker_times: Array | None = None
    unit: str | None = None
    rows_left_out: int = 0

    def __post_init__(self) -> None:
        rows, states = len(self.walk), len(self.cell_labels["state_cells"])
        shapes = {
            "priors": (rows, states),
            "posteriors": (rows, states),
            "predictions": (rows, len(self.cell_labels["prediction_cells"])),
            "place_positions": (len(self.walk.state_labels), 2),
            "positions": (rows, 2),
            "tracker_times": (rows,),
        }
        for name, shape in shapes.items():
            values = getattr(self, name)
            if values is not None and (values.shape != shape or values.dtype.kind not in "iuf"):
                raise InputError(f"a session's {name} must be numbers of shape {shape}, not {values.shape}")
        for name, (cells, times) in self.spikes.items():
            checked_indices(f"the spikes of {name}", cells, len(self.cell_labels[name]))
            if cells.shape != times.shape or not ((times >= 0) & (times < self.seconds)).all():
                raise InputError(f"each spike of {name} needs a cell, and a time within the walk")

    def __repr__(self) -> str:
        spikes = sum(len(cells) for cells, _ in self.spikes.values())
        return f"<Session: {self.engine} engine, {len(self.walk)} rows, {spikes} spikes>"

    @property
    def seconds(self) -> float:
        """The session's length in the model's time."""
        return len(self.walk) * timing.CYCLE_SECONDS

    @property
    def time_step(self) -> float:
        """The simulation's time step in seconds. A spike is stamped with the start of its step."""
        return timing.SLOT_SECONDS / self.parameters["steps_per_slot"]

    def spikes_of(self, population: str) -> tuple[Array, Array]:
        """Return a population's (cells, times), or say why the session has none."""
        if population not in self.cell_labels:
            raise unknown_name("population", population, self.cell_labels)
        if population not in self.spikes:
            cause = "the rate engine has none" if self.engine == "rate" else "they were not recorded"
            raise InputError(f"this session has no spikes of {population}: {cause}")
        return self.spikes[population]

    def spike_trains(self, population: str) -> list[Array]:
        """Return the spike times of each cell, in order."""
        cells, times = self.spikes_of(population)
        ends = np.cumsum(np.bincount(cells, minlength=len(self.cell_labels[population])))
        return np.split(times[np.lexsort((times, cells))], ends)[:-1]

    @staticmethod
    def file_name(engine: str) -> str:
        return f"session-{engine}.npz"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the session as an .npz file."""
        header = {name: getattr(self, name) for name in (*_FACTS, "cell_labels")}
        header |= {name: getattr(self.walk, name) for name in _WALK_LABELS}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {name: getattr(self.walk, name) for name in _WALK_ARRAYS}
        arrays |= {f"signal.{name}": values for name, values in self.walk.signals.items()}
        for name, (cells, times) in self.spikes.items():
            arrays |= {f"{name}.cells": cells, f"{name}.times": times}
        known = {name: values for name, values in arrays.items() if values is not None}
        write_archive(path, "session", FORMAT, header, known, overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> "Session":
        """Read a session that `save` wrote, or the `session-ENGINE.npz` of `pocml run`."""
        header, arrays = read_archive(path, "session", FORMAT)
        try:
            labels = {name: header[name] for name in _WALK_LABELS}
            labels["signals"] = {
                name[7:]: values for name, values in arrays.items() if name.startswith("signal.")
            }
            return cls(
                walk=Walk(arrays["actions"], arrays["observations"], states=arrays.get("states"), **labels),
                spikes={
                    name: (arrays[f"{name}.cells"], arrays[f"{name}.times"])
                    for name in header["cell_labels"]
                    if f"{name}.cells" in arrays
                },
                cell_labels={name: tuple(map(str, cells)) for name, cells in header["cell_labels"].items()},
                **{name: header[name] for name in _FACTS},
                **{name: arrays[name] for name in _ARRAYS if name in arrays},  # type: ignore[arg-type]
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is a damaged session: {error}") from None


def _located(session: Session, world: World | None) -> Session:
    walk = session.walk
    if world is None or world.positions is None or walk.states is None:
        return session
    places = translate(np.arange(len(walk.state_labels)), walk.state_labels, world.state_labels)
    centres = np.vstack([world.positions, (np.nan, np.nan)])[places]  # NaN where the world lacks a place
    positions = centres[walk.states] if session.positions is None else session.positions
    return replace(session, place_positions=centres, positions=positions)


def cell_labels(
    cognitive_map: CognitiveMap, seen: tuple[str, ...] | None = None
) -> dict[str, tuple[str, ...]]:
    """The cells of each population as the map is used; `seen` is the observations, if counting has added some."""
    if seen is not None:
        memory = counts.table((len(cognitive_map.theta), len(seen)))
        cognitive_map = replace(cognitive_map, memory=memory, observation_labels=seen)
    return learner_of(cognitive_map.parameters).cell_labels(cognitive_map)


def session_of(
    cognitive_map: CognitiveMap,
    engine: str,
    source: Walk | Track,
    prediction: Prediction,
    world: World | None = None,
    rows: int | None = None,
) -> Session:
    """Gather a session from a prediction along `source`, whose first `rows` were recorded."""
    track = source if isinstance(source, Track) else None
    whole = source.walk if isinstance(source, Track) else source
    walk = whole[:rows]
    session = Session(
        walk,
        dict(prediction.recording.spikes) if prediction.recording else {},
        cell_labels(cognitive_map, prediction.observation_labels),
        prediction.priors[:rows],
        prediction.posteriors[:rows],
        prediction.predictions[:rows],
        engine,
        cognitive_map.protocol,
        cognitive_map.seed,
        plain(cognitive_map.parameters.as_dict()),
        positions=track.positions[:rows] if track else None,
        tracker_times=track.times[:rows] if track else None,
        unit=track.unit if track else None,
        rows_left_out=len(whole) - len(walk),
    )
    return _located(session, track.world if track else world)


def record_session(
    agent: Agent,
    source: Walk | Track,
    world: World | None = None,
    *,
    known_start: bool | None = None,
    counting: bool = False,
    megabytes: float = 256,
) -> Session:
    """Run an agent along a walk or a track, as `Agent.predict` does, and record every cell's spikes.

    `world` gives the positions of a walk's states; a track has its own. A record that could pass
    `megabytes` is refused. On the rate engine, the session has beliefs but no spikes.
    """
    walk = source.walk if isinstance(source, Track) else source
    record = (
        Record(spikes=list(cell_labels(agent.map)), megabytes=megabytes)
        if agent.engine == "spiking"
        else None
    )
    prediction = agent.predict(walk, known_start=known_start, counting=counting, record=record)
    return session_of(agent.map, agent.engine, source, prediction, world)
