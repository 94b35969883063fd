"""Replay: in sleep the state cells run the stored walk forward and in reverse, and the links learn from both.

A replay of 128 steps lasts 8 s. A time cell for each step stores the belief and the drive on the way forward, and
gives them back in reverse. The surprise cell starts a chain of fresh cells. The blocked-move cell fires at an
observation and action that have given the same observation 5 times, and never another; that is how a room that is
uniform inside is learned.
"""

from pocml_snn.components.replay.parameters import Known, ReplayParameters
from pocml_snn.components.replay.part import POPULATIONS, Replayer, Replaying, replayer_on, with_innate_links
from pocml_snn.components.replay.schedule import LEAST_PASSES, Planned, Schedule, replays_over

__all__ = [
    "LEAST_PASSES",
    "POPULATIONS",
    "Known",
    "Planned",
    "ReplayParameters",
    "Replayer",
    "Replaying",
    "Schedule",
    "replayer_on",
    "replays_over",
    "with_innate_links",
]
