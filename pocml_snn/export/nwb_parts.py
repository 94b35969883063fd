"""The parts that every NWB file of ours has."""

import json
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import import_extra
from pocml_snn._support.files import plain

Columns = Mapping[str, tuple[str, Any]]  # by name: the description and the values
METRES = {"m": 1.0, "meter": 1.0, "meters": 1.0, "metre": 1.0, "metres": 1.0, "cm": 0.01, "mm": 0.001}
METRES |= {"um": 1e-6, "μm": 1e-6, "in": 0.0254, "inch": 0.0254, "inches": 0.0254}
EARLY = 1e-5  # seconds: less than any time step


def pynwb() -> Any:
    return import_extra("pynwb", "nwb")


def packed(values: Array) -> Any:
    return pynwb().H5DataIO(values, compression="gzip") if values.size else values


def _vectors(columns: Columns) -> list[Any]:
    return [
        pynwb().core.VectorData(name=column, description=meaning, data=values)
        for column, (meaning, values) in columns.items()
    ]


def table(kind: Any, name: str, description: str, columns: Columns) -> Any:
    vectors = _vectors(columns)
    return kind(name=name, description=description, columns=vectors, id=np.arange(len(vectors[0].data)))


def units_table(
    trains: Sequence[Array], clock: str, columns: Columns, time_step: float, observed: Array | None = None
) -> Any:
    """`observed` has the start and stop of each stretch that was recorded, if there are gaps between them."""
    core, spans = pynwb().core, []
    if observed is not None:
        spans = _vectors(
            {"obs_intervals": ("When the cell was recorded.", packed(np.tile(observed, (len(trains), 1))))}
        )
        stops = len(observed) * np.arange(1, len(trains) + 1, dtype=np.uint64)
        spans.append(core.VectorIndex(name="obs_intervals_index", data=stops, target=spans[0]))
    times = core.VectorData(name="spike_times", description=clock, data=packed(np.concatenate(trains)))
    ends = np.cumsum([len(train) for train in trains], dtype=np.uint64)
    return pynwb().misc.Units(
        name="units",
        description="Simulated cells of the spiking network.",
        id=np.arange(len(trains)),
        columns=[
            times,
            core.VectorIndex(name="spike_times_index", data=ends, target=times),
            *spans,
            *_vectors(columns),
        ],
        resolution=time_step,
    )


def length_unit(unit: str | None) -> dict[str, Any]:
    """The `unit` and `conversion` of a series of lengths."""
    if unit in METRES:
        return {"unit": "meters", "conversion": METRES[unit]}
    return {
        "unit": "pixels" if unit and unit.startswith(("px", "pix")) else unit or "n.a.",
        "conversion": 1.0,
    }


def empty_file(settings: Mapping[str, Any], along: str, job: str) -> Any:
    """`settings` has the engine, protocol, seed and parameters. `along` and `job` each end a sentence."""
    return pynwb().NWBFile(
        session_description=f"Simulated data: pocml-snn's {settings['engine']} engine along {along}",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.now().astimezone(),
        experiment_description=f"A Partially Observable Cognitive Map Learner {job}",
        protocol=settings["protocol"],
        notes=json.dumps(plain(settings)),
        keywords=["simulation", "cognitive map", "pocml-snn"],
        subject=pynwb().file.Subject(
            subject_id=f"pocml-snn-{settings['engine']}-seed-{settings['seed']}",
            description="A model, not an animal. Its age and sex are placeholders that NWB tools require.",
            age="P0D",
            sex="U",
        ),
    )
