"""Links on the spiking engine: sets up the two circuits, cues them, and fetches their spikes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, stream
from pocml_snn.circuit.driver import Driver, Tape
from pocml_snn.learners.links import store
from pocml_snn.learners.links.parameters import CONSTANTS, RULE_SIGNALS, UNTRIED
from pocml_snn.learners.links.schedule import ROWS, Planned, uniform_draws
from pocml_snn.learners.paper.inputs import scheduled
from pocml_snn.learners.paper.spiking import PaperSpiking
from pocml_snn.learners.paper.values import noise_offsets, offsets_of, rule_values
from pocml_snn.model.damage import survivors
from pocml_snn.model.engine import Activity, Input, Rows, index
from pocml_snn.model.map import Map
from pocml_snn.model.outcomes import Replay
from pocml_snn.plasticity.rule import compiled_form, stored_variables

OWN_CELLS = ("link_cells", "surprise_cell", "bump_cell")  # the others fire on cue
SIGNALS = ("reach", "keep", "untried", "bias", "rest")  # broadcast, and steady through a replay
CUES = {
    "action": index("the action cell that fires at the end of this slot"),
    "observation": index("the observation cell that does"),
    "time": index("the time cell that does"),
    "teacher": index("the link cell that is made to fire in this slot"),
    "onward": Input("1 on the way forward"),
    "storing": Input("1 while the time cells learn"),
    "linking": Input("1 if the links learn in this slot"),
    "counting": Input("1 if the memory does"),
    "settling": Input("1 in a replay's last slot, in which the synapses' tags become weights"),
    "urge": Input("a row given less probability than this is a surprise"),
    "dither": Input("the part of a time step by which all latencies are shifted"),
    "offset": Input("where the cells' draws start in their table", whole=True),
} | dict.fromkeys(SIGNALS, Input("as in the stretch"))
CUES |= dict.fromkeys(RULE_SIGNALS, Input("of this slot's row, for rules to read"))
CUES |= {f"next_{name}": Input("of the row after it") for name in RULE_SIGNALS}
CUES |= {"noise_offset": Input("where the slot starts in the tables of random draws", whole=True)}


def _link_values(cognitive_map: Map, links: Array, spare: int = 0) -> dict[str, Any]:
    """The values of the links and their terminals as damage leaves them, with room for `spare` more actions."""
    chosen = cognitive_map.parameters
    intact = store.intact_links(cognitive_map, links.shape)
    if chosen.weight_bits:
        fractions, powers = np.frexp(links)
        links = np.ldexp(np.round(np.ldexp(fractions, chosen.weight_bits)), powers - chosen.weight_bits)
    links, intact = (np.pad(values, ((0, spare), (0, 0), (0, 0))) for values in (links * intact, intact))
    return {
        "links.count": links,
        "links.intact": intact,
        "links.weight_noise": chosen.synaptic_noise,
        "links.weight_bits": chosen.weight_bits,
        "terminals.total": links.sum(axis=2),
    }


class LinkedSpiking(PaperSpiking):
    """While it learns named states, the prior is binding's own, since that is what Θ and Ψ learn from."""

    builder = "pocml_snn.learners.links.network:build"
    sums: ClassVar = PaperSpiking.sums | {"links": ("total_pre", "count")}

    def __init__(self, cognitive_map: Map, backend: str, learning: bool = False) -> None:
        self.learning, self.misses = learning, store.Misses(cognitive_map)
        super().__init__(cognitive_map, backend)

    def network_shape(self) -> dict[str, Any]:
        own = {
            "linked": store.linked_cells(self.map),
            "link_rule": compiled_form(self.map.parameters.link_rule),
        }
        return super().network_shape() | own

    def initial_values(self) -> dict[str, Any]:
        chosen, links, values = self.map.parameters, store.links_of(self.map), super().initial_values()
        spare = self.shape["actions"] - len(links)
        own = stored_variables(chosen.link_rule, "links", links.shape, self.map.extras)
        own = {name: np.pad(held, ((0, spare), (0, 0), (0, 0))) for name, held in own.items()}
        values |= _link_values(self.map, links, spare) | rule_values("links", chosen.link_rule, own)
        return values | {
            "terminals.untried": UNTRIED,
            "state_cells.link_rate": self.learning * chosen.link_rate,
            "state_cells.linking": store.predict(self.map, self.learning),
            "state_cells.binding_share": self.map.names_states,
            "oscillators.alive": values["oscillators.alive"] & self.map.names_states,
        }

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        activity = super().run(rows, spikes, voltages)
        if self.learning and self.map.names_states:
            self.misses.add(rows.action, rows.teacher, activity.priors)
        sent = int((self.spikes("state_cells")[1] % timing.CYCLE_SECONDS < timing.SLOT_SECONDS).sum())
        return replace(activity, synaptic_events=activity.synaptic_events + sent * self.shape["linked"])

    def weights(self) -> dict[str, Array]:
        if not self.learning:
            return super().weights()
        flat = self.rule_variables("links", self.map.parameters.link_rule) | {
            "": self.simulator.get("links.count")
        }
        size, actions = self.shape["linked"], len(self.map.psi)
        tables = {f"links.{name}": values.reshape(-1, size, size)[:actions] for name, values in flat.items()}
        return super().weights() | self.misses.with_links(tables.pop("links."), self.map) | tables

    def snapshot(self) -> dict[str, Array]:
        return super().snapshot() | self.misses.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        self.misses.restore(snapshot)


def _cues(planned: Planned) -> dict[str, Array]:
    """Lay a replay out in slots. Those in which a row's cells fire are preceded by the row's cues."""
    stretch, none, position = planned.stretch, np.full(ROWS, NONE), np.arange(ROWS)

    def there_and_back(forward: Any, reverse: Any) -> Array:
        return np.concatenate([np.broadcast_to(forward, ROWS), np.broadcast_to(reverse, ROWS)[::-1]])

    def following(values: Array, last: float) -> Array:
        return np.append(values[1:], last)

    seen, moved = stretch.observations, (position > 0) & (stretch.actions != NONE)
    heard = np.zeros((ROWS, len(RULE_SIGNALS))) if stretch.signals is None else stretch.signals
    signals = dict(zip(RULE_SIGNALS, heard.T, strict=True))
    signals |= {f"next_{name}": following(values, 0) for name, values in signals.items()}
    return (
        {name: there_and_back(values, values) for name, values in signals.items()}
        | {
            "action": there_and_back(following(stretch.actions, NONE), np.append(NONE, stretch.actions[1:])),
            # The last slot looks ahead to the next replay, whose first row is this one's last.
            "observation": there_and_back(following(seen, NONE), np.append(seen[-1], seen[1:])),
            "time": there_and_back(position, np.roll(position, 1)),
            "teacher": there_and_back(stretch.teacher, none),
            "onward": there_and_back(position > 0, 0),
            "storing": there_and_back(1, 0),
            "linking": there_and_back(moved, following(stretch.counted & moved, 0)),
            "counting": there_and_back(0, stretch.counted),
            "settling": there_and_back(0, position == 0),
            "urge": there_and_back(0, np.roll(stretch.urges, 1)),
            "dither": planned.dither,
            "offset": np.full(2 * ROWS, planned.offset),
        }
        | {name: np.full(2 * ROWS, getattr(stretch, name)) for name in SIGNALS}
    )


class ReplaySpiking(Driver):
    builder, row_seconds = "pocml_snn.learners.links.replay_network:build", timing.SLOT_SECONDS

    def __init__(self, cognitive_map: Map, links: Array, memory: Array, backend: str) -> None:
        chosen, (cells, symbols) = cognitive_map.parameters, memory.shape
        shape = {"cells": cells, "actions": len(links), "observations": symbols, "solver": chosen.solver}
        self.rules = {"links": chosen.link_rule, "memory": chosen.memory_rule}
        shape["rules"] = {rule.modifies: compiled_form(rule) for rule in self.rules.values()}
        super().__init__(shape | {"constants": CONSTANTS._asdict()}, Tape(CUES), backend)
        self.steps, self._offsets = chosen.replay_steps, noise_offsets(cognitive_map)
        seed, extras = cognitive_map.seed, cognitive_map.extras
        of_links = stored_variables(chosen.link_rule, "links", links.shape, extras)
        of_memory = stored_variables(chosen.memory_rule, "link_memory", memory.shape, extras)
        self.simulator.set(
            dict.fromkeys(("step_clock.dt", "link_cells.step"), timing.SLOT_SECONDS / self.steps)
            | _link_values(cognitive_map, links)
            | rule_values("links", chosen.link_rule, of_links)
            | rule_values("memory", chosen.memory_rule, {name: held.T for name, held in of_memory.items()})
            | {
                "pacemaker.code_range": chosen.replay_range,
                "uniform_draws.values": uniform_draws(seed),
                "normal_draws.values": stream(seed, "normal noise").normal(size=timing.NOISE_DRAWS),
                "time_cells.alive": True,
                "action_cells.alive": survivors(len(links), chosen.action_lesion, seed, "action"),
                "observation_cells.alive": survivors(symbols, chosen.observation_lesion, seed, "observation"),
                "link_cells.alive": survivors(len(cognitive_map.theta), chosen.state_lesion, seed, "states")[
                    :cells
                ],
                "link_cells.jitter": chosen.state_spike_jitter / 1000,
                "link_cells.loss": chosen.state_spike_loss,
                "link_cells.use": memory.sum(axis=1),
                "terminals.damaged": any((chosen.link_lesion, chosen.synaptic_noise, chosen.weight_bits)),
                "links.learning_rate": chosen.link_rate,
                "memory.learning_rate": scheduled(chosen, "memory", cognitive_map.transitions),
                "memory.count": memory.T,
            }
        )

    def replay_all(
        self, replays: Sequence[Planned], spikes: Collection[str], voltages: Collection[str]
    ) -> tuple[Array, Activity]:
        bumps, recorded, fired, events = np.zeros((len(replays), 2 * ROWS), dtype=bool), [], 0, 0
        for planned, failed in zip(replays, bumps, strict=True):
            cues = _cues(planned)
            slots = Rows(CUES, planned.number * 2 * ROWS, 2 * ROWS, **cues)
            self.play(slots, voltages=voltages, noise_offset=offsets_of(slots, self._offsets))
            began = planned.number * timing.REPLAY_SECONDS
            monitored = {name: self.spikes(name) for name in {*OWN_CELLS, *spikes}}
            found = {name: (cells, times - began) for name, (cells, times) in monitored.items()}
            failed[(found["bump_cell"][1] // timing.SLOT_SECONDS).astype(int)] = True
            # Each spike on the way forward reaches the links of one terminal, then and again in reverse.
            given = sum(int((cues[name] != NONE).sum()) for name in ("action", "observation", "time"))
            sent = int((found["link_cells"][1] < timing.REPLAY_SECONDS / 2).sum())
            fired += given + sum(len(found[name][0]) for name in OWN_CELLS)
            events += (given + 2 * sent) * self.shape["cells"]
            if spikes or voltages:
                traces = {name: self.simulator.get(f"{name}_voltage.v") for name in voltages}
                shaped = {name: values.reshape(2 * ROWS * self.steps, -1) for name, values in traces.items()}
                recorded.append(Replay(planned.rows, {name: found[name] for name in spikes}, shaped))
        return bumps[:, :ROWS], Activity(spike_count=fired, synaptic_events=events, replays=tuple(recorded))

    def learned(self) -> tuple[Array, Array]:
        cells, read = self.shape["cells"], self.simulator.get
        return read("links.count").reshape(-1, cells, cells), read("memory.count").reshape(-1, cells).T

    def variables(self) -> dict[str, Array]:
        cells = self.shape["cells"]
        links, memory = (self.rule_variables(*each).items() for each in self.rules.items())
        return {f"links.{name}": flat.reshape(-1, cells, cells) for name, flat in links} | {
            f"link_memory.{name}": flat.reshape(-1, cells).T for name, flat in memory
        }
