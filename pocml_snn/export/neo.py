"""Spikes as Neo objects, for Elephant and the tools built on it."""

from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.errors import import_extra
from pocml_snn.analysis.session import Session


def to_neo(session: Session) -> Any:
    """Return a `neo.Block` with one segment: a `SpikeTrain` per cell, and a `Group` per population.

    Each train is annotated with its `population`, `cell` number and `label`. The segment has the epoch "episodes".
    Along a walk, its event "observations" marks the start of each row, with any "reward". Needs the extra `neo`.
    """
    neo, units = import_extra("neo", "neo"), import_extra("quantities", "neo")
    block = neo.Block(name="pocml-snn", engine=session.engine, protocol=session.protocol, seed=session.seed)
    segment = neo.Segment(name="trajectory" if session.continuous else "walk")
    block.segments.append(segment)
    starts, stops = session.spans.T
    for population in session.spikes or session.cell_labels:  # with no spikes, asking for them says why
        named = zip(session.cell_labels[population], session.spike_trains(population), strict=True)
        trains = [
            neo.SpikeTrain(
                times.clip(
                    starts[0], stops[-1]
                ),  # on the animal's clock, rounding may put one a hair outside
                units="s",
                t_start=starts[0],
                t_stop=stops[-1],
                sampling_rate=units.Hz / session.time_step,
                name=f"{population} {cell}",
                population=population,
                cell=cell,
                label=label,
            )
            for cell, (label, times) in enumerate(named)
        ]
        segment.spiketrains.extend(trains)
        block.groups.append(neo.Group(trains, name=population))
    segment.epochs.append(neo.Epoch(starts, stops - starts, units="s", name="episodes"))
    if not session.continuous:
        walk, begun = session.walk, session.times - timing.CYCLE_SECONDS
        seen = np.array(walk.observation_labels)[walk.observations]
        segment.events.append(event := neo.Event(begun, labels=seen, units="s", name="observations"))
        if "reward" in walk.signals:
            event.array_annotate(reward=walk.signals["reward"])
    return block
