"""`pocml compare`: a run's cells beside the units recorded along the same path."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, import_extra
from pocml_snn._support.files import PathLike, plain, require_free_folder
from pocml_snn._support.provenance import versions
from pocml_snn._support.schema import as_number
from pocml_snn.analysis.session import Session, sessions_in
from pocml_snn.model.engine import ENGINES
from pocml_snn.readers.notes import warn
from pocml_snn.readers.spikes import Spikes, read_spikes
from pocml_snn.recordings import clock
from pocml_snn.recordings.course import Course, course_of, require_running, usual_min_speed, velocities_of
from pocml_snn.recordings.encoding import encoding_bits, position_inputs
from pocml_snn.recordings.measures import FEWEST_SPIKES, PER_CELL, Population, matched_error, population_of
from pocml_snn.recordings.similarity import Similarity, similarity_of, warn_of_other_clock
from pocml_snn.runs.result import RunResult

SUMMARY_FORMAT, MOST_BINS = 1, 2500


@dataclass(frozen=True, eq=False, repr=False)
class RecordingResult(RunResult):
    """`summary` is the content of summary.json. `populations` are the "animal"'s and each engine's, on one `course`.

    `similarities` are by engine. `encodings` has each unit's held-out bits per spike over a steady rate, from each
    engine's cells, from "position", and from "position_and_heading".
    """

    summary: dict[str, Any]
    course: Course
    populations: dict[str, Population]
    similarities: dict[str, Similarity]
    encodings: dict[str, Array]

    _TABLE = "cells.csv"

    def __repr__(self) -> str:
        scores = (f"{engine} {own.value:.2f}" for engine, own in self.similarities.items())
        return f"<RecordingResult: similarity {', '.join(scores)}>"

    def _rows(self) -> Iterator[Sequence[Any]]:
        yield "source", "cell", *PER_CELL, *(f"bits_from_{source}" for source in self.encodings)
        for source, own in self.populations.items():
            bits = [
                x if source == "animal" else np.full(len(own.labels), np.nan) for x in self.encodings.values()
            ]
            numbers = plain(np.column_stack([*(getattr(own, name) for name in PER_CELL), *bits]))
            yield from ((source, label, *row) for label, row in zip(own.labels, numbers, strict=True))

    def _write_own(self, folder: Path) -> None:
        maps: Any = {source: own.maps for source, own in self.populations.items()}
        edges: Any = {f"edges{axis}": own for axis, own in enumerate(self.course.edges)}
        np.savez_compressed(folder / "rate-maps.npz", format=SUMMARY_FORMAT, **maps, **edges)


def _sessions(run: Any) -> dict[str, Session]:
    if isinstance(run, str | os.PathLike):
        return sessions_in(run)
    if not (sessions := {run.engine: run} if isinstance(run, Session) else getattr(run, "sessions", None)):
        raise InputError(f"the run must be a folder, a run's result or a Session, not {type(run).__name__}")
    return sessions


def _spikes(source: Any, **reading: Any) -> Spikes:
    if isinstance(source, str | os.PathLike):
        return read_spikes(source, **reading)
    if given := [name for name, value in reading.items() if value is not None]:
        raise InputError(f"{' and '.join(given)}: only for a file of spikes")
    if not isinstance(source, Spikes | Mapping):
        raise InputError(f"spikes must be a path, Spikes, or times by unit, not {type(source).__name__}")
    return source if isinstance(source, Spikes) else Spikes.from_trains(source)


def _active(source: str, course: Course, counts: Array, labels: tuple[str, ...]) -> Population:
    if len(active := np.flatnonzero(counts.sum(axis=0) >= FEWEST_SPIKES)) < 2:
        raise InputError(
            f"{len(active)} of the {source}'s {len(labels):,} cells fire {FEWEST_SPIKES} spikes or more while "
            "the animal runs, and a comparison needs two"
            + ". Are the spikes in seconds, on the track's clock?"
            * (source == "animal")
        )
    return population_of(course, counts[:, active], tuple(labels[cell] for cell in active))


def _shared_course(
    sessions: dict[str, Session], spikes: Spikes, bins: int | None, min_speed: float | None, seed: int
) -> tuple[Course, Array, dict[str, Any]]:
    """Return the course, the sessions' step in each of its ticks, and what was left out of it."""
    session = next(iter(sessions.values()))
    ticks = clock.ticks_of(session)
    speeds = np.linalg.norm(velocities := velocities_of(ticks), axis=1)
    min_speed = usual_min_speed(speeds) if min_speed is None else as_number("min_speed", min_speed, 0, np.inf)
    running = np.flatnonzero(speeds > min_speed)
    require_running(len(running))
    used = running[clock.recorded(spikes, ticks.ends[running])]
    course, kept = course_of(
        ticks.ends[used], ticks.positions[used], velocities[used], bins, session.unit, seed
    )
    if len(course.centres) > MOST_BINS:
        raise InputError(f"bins={bins} makes {len(course.centres):,} bins, and the limit is {MOST_BINS:,}")
    if not session.continuous:
        warn(
            "a binned run keeps only its test, so only that is compared; --continuous covers the whole track"
        )
    lengths = len(speeds), len(running), len(used), kept.sum()
    causes = "not_running", "not_recorded", "off_the_track"
    facts = {"running_seconds": lengths[-1] * clock.TICK, "min_speed": min_speed}
    left_out = dict(zip(causes, abs(np.diff(lengths)) * clock.TICK, strict=True))
    return course, ticks.steps[used[kept]], facts | {"seconds_left_out": left_out}


def compare(
    run: Any,
    spikes: Any,
    *,
    out: PathLike | None = None,
    offset: float = 0.0,
    sample_rate: float | None = None,
    bins: int | None = None,
    min_speed: float | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> RecordingResult:
    """Set the cells of a run along an animal's track beside that animal's units, as `pocml compare` does.

    `run` is its folder, its result or a `Session`. `spikes` is what `readers.read_spikes` takes or returns, or each
    unit's times by its name. `offset` seconds are added to them. Only running counts: faster than `min_speed`, which is
    by default a quarter of the speed below which half the way is covered. `bins` lie along a linear track (30), or
    along a floor's longer side (12). `seed` fixes the splits and shifts. It needs the extra `pynapple`.
    """
    if out is not None:
        require_free_folder(out)
    import_extra("pynapple", "pynapple")
    bins = None if bins is None else as_number("bins", bins, 3, MOST_BINS, whole=True)
    offset, sessions = as_number("offset", offset, -1e12, 1e12), _sessions(run)
    units = _spikes(spikes, sample_rate=sample_rate, columns=columns, encoding=encoding).shifted(offset)
    course, steps, facts = _shared_course(sessions, units, bins, min_speed, seed)
    counts = clock.counted(units.units, units.times, course.ends, len(units.labels))
    animal = _active("animal", course, counts, units.labels)
    fired = {name: clock.model_counts(own, steps) for name, own in sessions.items()}
    models = {name: _active("model", course, *own) for name, own in fired.items()}
    facts |= {"offset": offset, "best_offset": offset + warn_of_other_clock(course, units)}
    # The model's code is in all its cells, also those that fire too seldom for measures of their own.
    codes = {name: own for name, (own, _) in fired.items()}
    similarities = {name: similarity_of(course, own, animal.counts) for name, own in codes.items()}
    inputs = codes | position_inputs(course)
    bits = {name: encoding_bits(course, own, animal.counts) for name, own in inputs.items()}

    summary: dict[str, Any] = {
        "format": SUMMARY_FORMAT,
        "seed": seed,
        "versions": versions("scipy", "pynapple"),
    }
    summary |= dict.fromkeys(ENGINES)
    for name, own in similarities.items():
        summary[name] = {"similarity": own.value, "noise_ceiling": own.ceiling, "null": own.null, "p": own.p}
        summary[name] |= models[name].figures() | {
            "matched_decoding_error": matched_error(course, models[name].counts, len(animal.labels)),
            "encoding_bits": np.median(bits[name]),
            "units_above_position": (bits[name] > bits["position"]).sum(),
        }
    summary["animal"] = {
        "units": len(units.labels),
        **animal.figures(),
        "encoding_bits": np.median(bits["position"]),
    }
    summary["animal"]["encoding_bits_with_heading"] = np.median(bits["position_and_heading"])
    summary |= facts | {"linear": course.linear, "bin_width": course.bin_width, "unit": course.unit}
    result = RecordingResult(plain(summary), course, {"animal": animal} | models, similarities, bits)
    if out is not None:
        result.save(out)
    return result
