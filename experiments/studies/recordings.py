"""The model's cells beside 31 units of a rat on a linear track, with two controls of the comparison."""

import warnings

import numpy as np

import pocml_snn as pocml
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    NotRun,
    Outcome,
    Row,
    Table,
    animal_file,
    column,
    select,
    spread,
)
from pocml_snn.readers import Spikes, read_spikes
from pocml_snn.toolkit import import_extra, stream

TITLE = "Recorded cells on a linear track"
ORDER = 99
TRACK, SPIKES, UNITS = "rat-linear-track.csv", "rat-linear-spikes.csv", 31
MEASURES = {
    "cells": ("active cells", 0),
    "information": ("bits per spike", 2),
    "field_size": ("field length", 0),
    "directionality": ("directionality", 2),
    "decoding_error": ("decoding error", 1),
    "matched_decoding_error": ("with as many cells", 1),
    "encoding_bits": ("encoding", 2),
    "encoding_bits_with_heading": ("encoding with heading", 2),
    "similarity": ("similarity", 2),
    "null": ("null", 2),
    "noise_ceiling": ("ceiling", 2),
}


def trials(preset: str) -> list[Row]:
    return [
        {"engine": "both" if preset == "paper" else "rate", "seed": s}
        for s in range(5 if preset == "paper" else 1)
    ]


def _drawn_from_model(session: pocml.analysis.Session, seed: int) -> Spikes:
    """Poisson units that each follow one of the model's cells."""
    (cells, times, _), random = session.firing("place_cells"), stream(seed, "units")
    chosen = random.choice(np.unique(cells), UNITS, replace=False)
    own = (times[cells == cell] for cell in chosen)
    return Spikes.from_trains(
        {unit: each.repeat(random.poisson(1, len(each))) for unit, each in enumerate(own)}
    )


def _scrambled(spikes: Spikes, seed: int) -> Spikes:
    """Each unit is shifted round the recording by a time of its own."""
    first, span = spikes.times.min(), np.ptp(spikes.times)
    shifts = stream(seed, "scrambled").uniform(0, span, len(spikes.labels))
    return Spikes(spikes.units, first + (spikes.times - first + shifts[spikes.units]) % span, spikes.labels)


def measure(engine: str, seed: int) -> list[Row]:
    try:
        import_extra("pynapple", "pynapple")
    except pocml.InputError as missing:
        raise NotRun(f"{missing}.") from None
    spikes = read_spikes(animal_file(SPIKES))
    with warnings.catch_warnings(action="ignore"):  # of the frozen tracker, and of the controls' clocks
        run = pocml.run(track=animal_file(TRACK), continuous=True, engine=engine, seed=seed)
        summary, session = pocml.compare(run, spikes, seed=seed).summary, run.sessions["rate"]
        controls = {"drawn": _drawn_from_model(session, seed), "scrambled": _scrambled(spikes, seed)}
        scores = {
            name: pocml.compare(session, own, seed=seed).summary["rate"] for name, own in controls.items()
        }
    scores |= {source: summary[source] for source in ("animal", *ENGINES) if summary[source]}
    return [{"source": source} | figures for source, figures in scores.items()]


def _outcome(rows: list[Row], source: str, *, above: bool = True) -> Outcome | None:
    value, null, ceiling = (
        column(rows, name, source=source) for name in ("similarity", "null", "noise_ceiling")
    )
    if not len(value):
        return None
    text = f"{spread(value, 2)}, with a null of {spread(null, 2)} and a ceiling of {spread(ceiling, 2)}"
    over = int((value > null).sum())
    return Outcome(f"{text}; over the null on {over} of {len(value)} seeds", over == len(value) * above)


def present(rows: list[Row]) -> Findings:
    claims = [
        Claim(
            "The model's code is like the rat's.",
            "over the null on every seed",
            {engine: _outcome(rows, engine) for engine in ENGINES},
        ),
        Claim("Units drawn from the model are like it.", "over the null", {"rate": _outcome(rows, "drawn")}),
        Claim(
            "Scrambled units are not.", "never over it", {"rate": _outcome(rows, "scrambled", above=False)}
        ),
    ]
    lines = [
        {"source": source}
        | {
            title: spread(column(own, name), digits)
            for name, (title, digits) in MEASURES.items()
            if name in own[0]
        }
        for source in ("animal", *ENGINES[::-1])
        if (own := select(rows, source=source))
    ]
    caption = "Medians over cells, with lengths in pixels. The animal's encoding, in bits per spike, is from position."
    credit = (
        "The recording is the example of the nelpy project. The model's senses are simulated along its path."
    )
    return Findings(claims, tables=[Table("measures", caption, lines)], notes=[credit])
