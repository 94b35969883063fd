"""Closed loops: an actor that learns from rewards, a navigator with an unknown start, and the CML."""

from pocml_snn.learners.acting.map import ActorMap
from pocml_snn.learners.acting.parameters import ActorParameters
from pocml_snn.planning.actor import Actor
from pocml_snn.planning.cml import CML
from pocml_snn.planning.navigator import Navigator
from pocml_snn.planning.playing import Played, action_count, longest_episode, play
from pocml_snn.planning.probation import ContinuousObservations
from pocml_snn.planning.route import Route
from pocml_snn.planning.symbols import label_of
from pocml_snn.planning.watching import Watched
from pocml_snn.worlds.graphs import random_graph

__all__ = [
    "CML",
    "Actor",
    "ActorMap",
    "ActorParameters",
    "ContinuousObservations",
    "Navigator",
    "Played",
    "Route",
    "Watched",
    "action_count",
    "label_of",
    "longest_episode",
    "play",
    "random_graph",
]
