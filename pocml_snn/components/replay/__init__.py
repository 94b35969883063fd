"""Replay: in sleep the state cells run the stored walk forward and in reverse, and the links learn from both."""

from pocml_snn.components.replay.parameters import ReplayParameters
from pocml_snn.components.replay.part import POPULATIONS, Replayer, Replaying, replayer_on, with_innate_links
from pocml_snn.components.replay.schedule import LEAST_PASSES, Planned, Schedule, replays_over

__all__ = [
    "LEAST_PASSES",
    "POPULATIONS",
    "Planned",
    "ReplayParameters",
    "Replayer",
    "Replaying",
    "Schedule",
    "replayer_on",
    "replays_over",
    "with_innate_links",
]
