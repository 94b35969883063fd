"""What each protocol tells an engine about a walk. Nothing else reaches a learner."""

from dataclasses import dataclass, replace

import numpy as np

from pocml_snn.arrays import NONE, Array
from pocml_snn.cognitive_map import CognitiveMap
from pocml_snn.engines.interface import Rows
from pocml_snn.errors import InputError
from pocml_snn.limits import require_synapses
from pocml_snn.worlds.walk import Walk, translate


@dataclass(frozen=True)
class Terms:
    teacher: str  # on which rows the state is told: "all", "starts" or "none"
    learns_map: bool = False
    counts: bool = False


LEARNING = {
    "grounded": Terms("all", learns_map=True, counts=True),
    "transfer": Terms("starts", counts=True),
    "unsupervised": Terms("none", learns_map=True, counts=True),
}


class Feed:
    """A walk in a map's numbering, repeated for `epochs`. `map` has room for the observations to be counted."""

    def __init__(self, cognitive_map: CognitiveMap, walk: Walk, terms: Terms, epochs: int = 1) -> None:
        self.map, self.terms, self.length = cognitive_map, terms, len(walk) * epochs
        self.starting = walk.starts
        self._known = len(cognitive_map.observation_labels)
        self._first_met: Array = np.zeros(0)
        if terms.counts:
            self._admit_observations(walk)
        elif not self._known:
            raise InputError("this map's memory is empty; let it learn or explore first")
        self.actions = translate(walk.actions, walk.action_labels, self.map.action_labels)
        self.observations = translate(walk.observations, walk.observation_labels, self.map.observation_labels)
        self.teacher = np.broadcast_to(np.int32(NONE), len(walk))
        told = np.broadcast_to(terms.teacher == "all", len(walk))
        if terms.teacher != "none":
            if walk.states is None:
                raise InputError("this protocol needs the walk's states, and the walk has none")
            told = told | self.starting
            self.teacher = translate(walk.states, walk.state_labels, self.map.state_labels)
            self.teacher[~told] = NONE
        self._lacking = {
            "action": (self.actions == NONE) & ~self.starting,
            "observation": self.observations == NONE,
            "state": (self.teacher == NONE) & told,
        }
        self._walk = walk
        self._starts = np.flatnonzero(self.starting)

    def _admit_observations(self, walk: Walk) -> None:
        """Add new observations in the order met, so that no row is affected by a later one."""
        met, rows = np.unique(walk.observations, return_index=True)
        known = set(self.map.observation_labels)
        labels = (walk.observation_labels[index] for index in met)
        new = sorted((row, label) for row, label in zip(rows, labels, strict=True) if label not in known)
        self._first_met = np.array([row for row, _ in new])
        states, features = self.map.theta.shape
        require_synapses(states, len(self.map.psi), self._known + len(new), features)
        self.map = replace(
            self.map,
            memory=np.pad(self.map.memory, ((0, 0), (0, len(new)))),
            observation_labels=(*self.map.observation_labels, *(label for _, label in new)),
        )

    def unknown_labels(self) -> dict[str, list[str]]:
        """The labels that the learner would be given and the map lacks, by kind."""
        found = {
            kind: [
                getattr(self._walk, f"{kind}_labels")[i]
                for i in np.unique(getattr(self._walk, f"{kind}s")[rows])
            ]
            for kind, rows in self._lacking.items()
            if rows.any()
        }
        return found

    def rows(self, first: int, stop: int) -> Rows:
        numbers = np.arange(first, stop)
        epochs, within = np.divmod(numbers, len(self.actions))
        moving, chosen = ~self.starting[within], self.map.parameters
        starts_passed = epochs * len(self._starts) + np.searchsorted(self._starts, within)
        earlier_transitions = self.map.transitions + numbers - starts_passed

        def rate(pathway: str, base: Array | float) -> Array:
            points = getattr(chosen, f"{pathway}_schedule") or ((0, 1.0),)
            factor = np.interp(earlier_transitions, *np.transpose(points))
            return base * getattr(chosen, f"learn_{pathway}") * factor

        return Rows(
            first,
            action=self.actions[within],
            observation=self.observations[within],
            teacher=self.teacher[within],
            starting=~moving,
            symbols=np.maximum(self._known + np.searchsorted(self._first_met, numbers), 1),
            theta_rate=rate("theta", chosen.eta_q * self.terms.learns_map * moving),
            psi_rate=rate("psi", chosen.eta_v * self.terms.learns_map * moving),
            memory_rate=rate("memory", float(self.terms.counts)),
            third_factor=((earlier_transitions + 1) % chosen.third_factor_period == 0) * moving * 1.0,
        )
