"""Recruitment on the spiking engine: sets up its circuit, and decodes the gate cells' spikes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array
from pocml_snn.learners.paper.spiking import PaperSpiking
from pocml_snn.learners.paper.values import padded, shape_of, values_of
from pocml_snn.learners.recruitment.gate_names import GATE_NAMES
from pocml_snn.learners.recruitment.rules import own_rules, set_rates
from pocml_snn.learners.recruitment.state import Log, extras_of, first_patience, settings_of
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map

LEAST_STEPS, LEAST_RANGE = 32, 6.0  # the gates need time in the posterior slot, after the first volley
HOLDERS = {
    "sure_evidence": "confidence_cell",
    "most_evidence": "confidence_cell",
    "mismatch_cost": "confidence_cell",
    "habituation": "sighting",
    "patience": "remap_cell",
    "closing_upset": "remap_cell",
}  # the state cells hold the other settings
OF_ACTIONS = ("bond", "uses")


def _bonds(partner: Array) -> dict[str, Array]:
    """A map lists each action's partner, and the circuit has a strong synapse to it."""
    strong = partner[:, None] == np.arange(len(partner))
    return {"lateral.strong": strong, "lateral.strong_back": strong.T, "action_cells.bonded": partner >= 0}


class RecruitmentSpiking(PaperSpiking):
    builder = "pocml_snn.learners.recruitment.network:build"

    def __init__(self, cognitive_map: Map, backend: str = "auto") -> None:
        chosen = own_rules(cognitive_map.parameters)
        self.extras, self.log = extras_of(cognitive_map), Log(cognitive_map)
        roomy = chosen.updated(
            steps_per_slot=max(chosen.steps_per_slot, LEAST_STEPS),
            code_range=max(chosen.code_range, LEAST_RANGE),
        )
        super().__init__(replace(cognitive_map, parameters=roomy), backend)

    def network_shape(self) -> dict[str, Any]:
        shape = shape_of(self.map)
        shape["observations"] = -(-len(self.map.observation_labels) // 16) * 16
        return {name: size for name, size in shape.items() if name != "tied"}

    def initial_values(self) -> dict[str, Any]:
        extras, actions = self.extras, self.shape["actions"]
        # Free cells are alive here, though not in use.
        unmasked = replace(self.map, extras={n: v for n, v in self.map.extras.items() if n != "in_use"})
        values = values_of(unmasked, shape_of(unmasked) | self.shape)
        values |= {
            f"{HOLDERS.get(name, 'state_cells')}.{name}": value
            for name, value in settings_of(self.map.parameters).items()
        }
        alive = values["state_cells.alive"]
        in_use = extras["in_use"] & alive
        returns = padded(extras["returns"], actions, actions)
        spare = (0, actions - len(self.map.psi))
        values |= {f"action_cells.{name}": np.pad(extras[name], spare) for name in OF_ACTIONS}
        values |= _bonds(np.pad(extras["partner"], spare, constant_values=NONE))
        sightings = self.map.memory.sum(axis=0)
        return values | {
            "state_cells.in_use": in_use,
            "state_cells.excitability": 1 - np.arange(len(alive)) / len(alive),
            "state_cells.noise": extras["noise"],
            "action_cells.settling": self.map.parameters.settling,
            "innate.innate": padded(extras["innate"], actions, self.shape["features"]),
            "lateral.returns": returns.T,
            "lateral.returns_back": returns,
            "sighting.sightings": np.pad(sightings, (0, self.shape["observations"] - len(sightings))),
            "confidence_cell.all_sightings": sightings.sum(),
            "confidence_cell.cells_in_use": in_use.sum(),
            "remap_cell.cells_in_use": in_use.sum(),
            "remap_cell.reserve": first_patience(self.map),
        }

    def _fired(self, population: str, rows: Rows, cells: int) -> Array:
        """Return whether each cell fired on each row, a line per cell."""
        which, times = self.spikes(population)
        fired = np.zeros((cells, len(rows)), dtype=bool)
        fired[which, (times // timing.CYCLE_SECONDS).astype(int) - rows.first] = True
        return fired

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        set_rates(rows, self.map.parameters)
        activity = super().run(rows, spikes, voltages)
        gates = self._fired("gate_cells", rows, len(GATE_NAMES))
        (remapped,), (confident,) = (
            self._fired("remap_cell", rows, 1),
            self._fired("confidence_cell", rows, 1),
        )
        novelty, lost, sure = (gates[GATE_NAMES.index(name)] for name in ("novelty", "lost", "sure"))
        self.log.add(rows, activity.posteriors, sure, remapped, novelty & lost)
        own = int(gates.sum() + remapped.sum() + confident.sum())
        readouts = {"sure": sure, "remapped": remapped}
        return replace(activity, readouts=readouts, spike_count=activity.spike_count + own)

    def weights(self) -> dict[str, Array]:
        read, actions = self.simulator.get, len(self.map.psi)
        weights, in_use = super().weights(), read("state_cells.in_use") > 0
        weights |= {
            name: read(f"action_cells.{name}")[:actions].astype(self.extras[name].dtype)
            for name in OF_ACTIONS
        }
        strong = read("lateral.strong").reshape(self.shape["actions"], -1)[:actions]
        return weights | {
            "partner": np.where(strong.any(axis=1), strong.argmax(axis=1), NONE),
            "memory": weights["memory"] * in_use[:, None],
            "in_use": in_use,
            "returns": read("lateral.returns_back").reshape(self.shape["actions"], -1)[:actions, :actions],
            "noise": read("state_cells.noise")[:1],
            "moves": self.log.moves.copy(),
        }

    def snapshot(self) -> dict[str, Array]:
        return super().snapshot() | self.log.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        self.log.restore(snapshot)

    def close(self) -> None:
        super().close()
        self.log.warn()
