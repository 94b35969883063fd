"""An actor on the spiking engine: sets up its circuit, cues the slots, and decodes the spikes."""

from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, power_of_two
from pocml_snn._support.errors import SimulationError
from pocml_snn.circuit.driver import Driver, Tape
from pocml_snn.learners.acting.damage import spared
from pocml_snn.learners.acting.engine import Mode
from pocml_snn.learners.acting.map import Steps, pathways_of
from pocml_snn.learners.acting.parameters import (
    CODE_RANGE,
    CONSTANTS,
    ActorParameters,
    Counts,
    Graph,
    Outlook,
)
from pocml_snn.learners.paper.values import rule_values
from pocml_snn.model.engine import Input, Rows, index
from pocml_snn.plasticity.rule import compiled_form, stored_variables

STEPS = 64  # in a slot
GOLDEN = 0.6180339887  # successive multiples fill the unit interval evenly
# A circuit starts with no values. Where moves have several outcomes, or rewards recur, they take many waves to settle.
SETTLING = 4  # times 1/(1 − γ)
PLANNING = {
    "starting": Input("1 as an episode begins"),
    "inferring": Input("1 in the slot in which the state cells fire the belief"),
    "settling": Input("1 in the slot after it"),
    "launching": Input("1 in the first slot of a wave"),
    "waving": Input("1 in all of them"),
    "dither": Input("the part of a time step by which a wave is late, so that rounding stalls no value"),
    "racing": Input("1 in the slot in which the choice cells race"),
    "offered": Input("1 for each move on offer", vector=True),
}
WAKING = PLANNING | {
    "action": index("the action cell that fires at the end of this slot"),
    "observation": index("the observation cell that does"),
    "teacher": index("the state cell that is made to fire"),
    "reward_now": Input("the reward, broadcast as a third factor"),
    "ending": Input("1 if the episode has terminated"),
}
TALLIES = ("novelties", "exposure", "highest", "lowest")
BY_MOVE = {"rewards": "reward", "spread": "spread", "paid": "paid", "barred": "usual"}


def _padded(values: Array, size: int, spare: int = 0) -> Array:
    return np.pad(values, (0, size - len(values)), constant_values=spare)


def _wired(pathway: str, values: Array) -> Array:
    """The memory's synapses run from the symbols to the cells, which is the other way from its table."""
    return values.T if pathway == "memory" else values


class _Waves(Driver):
    row_seconds = timing.SLOT_SECONDS

    def __init__(self, shape: dict[str, Any], cues: Any, backend: str, wave_steps: int) -> None:
        super().__init__(shape | {"constants": CONSTANTS}, Tape(cues, offered=shape["actions"]), backend)
        self.cues, self.wave_slots = cues, wave_steps // STEPS
        self._wave, self._dither = (np.zeros(0, int), np.zeros(0)), 0.0
        self.simulator.set(
            {
                "step_clock.dt": timing.SLOT_SECONDS / STEPS,
                "pacemaker.code_range": CODE_RANGE,
                "pool.wave_steps": wave_steps,
            }
        )

    def _wire(self, cell: Array, action: Array) -> None:
        own = np.arange(len(cell))
        self.simulator.set(
            {"terminals.cell": cell, "terminals.move": action}
            | {"branches.i": own, "branches.j": cell, "voting.i": own, "voting.j": action}
        )

    def _cue(self, slots: int, **cues: Any) -> None:
        self.play(Rows(self.cues, round(self.now / self.row_seconds), slots, **cues))

    def _fired(self, population: str, slots: int) -> tuple[Array, Array]:
        """The cells that fired in so many last slots, and when, in slots from the first."""
        cells, times = self.spikes(population)
        times = (times - self.now) / timing.SLOT_SECONDS + slots
        return cells[times >= 0], times[times >= 0]

    def _plan(self, offered: Array, whims: Array, waves: int) -> int:
        """Run the waves, and then the race. The first spike is the move."""
        self.simulator.set({"choice_cells.whim": _padded(whims, self.shape["actions"])})
        for left in reversed(range(waves)):
            slot, self._dither = np.arange(self.wave_slots + (not left)), (self._dither + GOLDEN) % 1
            racing = slot == self.wave_slots
            self._cue(
                len(slot),
                launching=slot == 0,
                waving=~racing,
                racing=racing,
                dither=self._dither,
                offered=offered[None],
            )
        if not len(winners := self.simulator.get("choice_cells_spikes.i")):
            raise SimulationError("no choice cell fired")
        self._wave = self._fired("value_cells", len(slot))
        return int(winners[0])

    def values(self) -> Array:
        """Decode the last wave. A cell that did not fire has the lowest value."""
        fine, high, pace, worst = (
            self.simulator.get(f"pool.{name}")[0] for name in ("fine", "high", "pace", "worst")
        )
        values = np.full(self.shape["cells"], worst)
        values[self._wave[0]] = fine * np.sinh(high - pace * (self._wave[1] * STEPS + 0.5 - self._dither))
        return values

    def latencies(self) -> Array:
        """When each value cell fired, in seconds from the start of the last wave; NaN if it did not."""
        times = np.full(self.shape["cells"], np.nan)
        times[self._wave[0]] = self._wave[1] * timing.SLOT_SECONDS
        return times


class WakingSpiking(_Waves):
    builder = "pocml_snn.learners.acting.network:build"

    def __init__(
        self, counts: Counts, belief: Array, parameters: ActorParameters, mode: Mode, backend: str, seed: int
    ) -> None:
        actions, cells = counts.rewards.shape
        self._rules = pathways_of(counts, parameters)
        forms = {name: compiled_form(rule) for name, (rule, _) in self._rules.items()}
        # A move must cost several time steps. The longest wave still fits on the tape.
        suited = min(power_of_two(round(60 / (1 - parameters.discount)), 2048), 32768)
        layout = {"cells": cells, "actions": actions, "rules": forms}
        super().__init__(layout, WAKING, backend, parameters.wave_steps or suited)
        for name, (rule, shape) in self._rules.items():
            variables = stored_variables(rule, name, shape, counts.variables)
            self.simulator.set(
                rule_values(name, rule, {key: _wired(name, values) for key, values in variables.items()})
            )
        alive, intact = spared(actions, cells, parameters, seed)
        counts = replace(counts, links=counts.links * intact)
        self._waves = round(SETTLING / (1 - parameters.discount))
        action, cell = np.indices((actions, cells)).reshape(2, -1)
        self._wire(cell, action)
        self.simulator.set(
            {f"terminals.{variable}": getattr(counts, name) for name, variable in BY_MOVE.items()}
            | {f"pool.{name}": value for name, value in zip(TALLIES, counts.tallies, strict=True)}
            | {f"{name}_cells.alive": True for name in ("action", "observation")}
            | {
                "pool.discount": parameters.discount,
                "pool.curiosity": parameters.curiosity,
                "pool.linking": mode == "learning",
                "pool.paying": mode != "frozen",
                "links.count": counts.links,
                "links.intact": intact,
                "state_cells.alive": alive,
                "rewards.value": counts.rewards,
                "terminals.total": counts.links.sum(axis=2),
                "terminals.squares": (counts.links**2).sum(axis=2),
                "terminals.barred": counts.barred,
                "terminals.floor_count": np.where(cell, CONSTANTS["link_floor"], CONSTANTS["start_floor"]),
                "memory.count": counts.memory.T,
                "state_cells.use": counts.memory.sum(axis=1),
                "state_cells.ended": counts.ended,
                "state_cells.share": belief,
            }
        )

    def observe(self, steps: Steps, teachers: Array, endings: Array) -> tuple[Array, Array]:
        chances, most = [], timing.TAPE_ROWS // 3
        for first in range(0, len(teachers), most):
            rows = slice(first, first + most)
            some, slot = steps.part(rows), np.arange(3 * len(teachers[rows])) % 3
            actions, symbols, rewards, offered = (np.repeat(column, 3, axis=0) for column in some)
            self._cue(
                len(slot),
                starting=actions == NONE,
                inferring=slot == 1,
                settling=slot == 2,
                action=np.where(slot == 0, actions, NONE),
                observation=np.where(slot == 0, symbols, NONE),
                teacher=np.repeat(teachers[rows], 3),
                reward_now=rewards,
                ending=np.repeat(endings[rows], 3),
                offered=offered,
            )
            chances.append(self.simulator.get("chance.pooled_sum")[1::3])
        cells, latencies = self._fired("state_cells", 2)
        belief = np.bincount(cells, np.exp(-CODE_RANGE * latencies), self.shape["cells"])
        return belief / (belief.sum() or 1), np.concatenate(chances)

    def choose(self, offered: Array, whims: Array) -> int:
        waves, self._waves = self._waves, 1
        return self._plan(offered, whims, waves)

    def counts(self) -> Counts:
        cells, read = self.shape["cells"], self.simulator.get
        return Counts(
            **{name: read(f"terminals.{variable}").reshape(-1, cells) for name, variable in BY_MOVE.items()},
            links=read("links.count").reshape(-1, cells, cells),
            memory=read("memory.count").reshape(-1, cells).T,
            ended=read("state_cells.ended"),
            tallies=np.concatenate([read(f"pool.{name}") for name in TALLIES]),
            variables={
                f"{pathway}.{name}": _wired(pathway, values.reshape(shape))  # the engine's memory is square
                for pathway, (rule, shape) in self._rules.items()
                for name, values in self.rule_variables(pathway, rule).items()
            },
        )


class GuidedSpiking(_Waves):
    builder = "pocml_snn.learners.acting.wave:build"

    def __init__(self, graph: Graph, actions: int, outlook: Outlook, backend: str) -> None:
        cells = power_of_two(
            len(graph.ends) + 1, 64
        )  # the last is never believed, and has the spare terminals
        terminals = power_of_two(len(graph.cell), 4 * cells)
        links = power_of_two(len(graph.weight), 4 * terminals)
        shape = {"cells": cells, "actions": power_of_two(actions, 4), "terminals": terminals, "links": links}
        # A move must cost several time steps, and the levels span six e-folds.
        super().__init__(shape, PLANNING, backend, power_of_two(round(30 / (1 - outlook.discount))))
        self._wire(_padded(graph.cell, terminals, cells - 1), _padded(graph.action, terminals))
        self.simulator.set(
            {f"pool.{name}": getattr(outlook, name) for name in ("discount", "worst", "unit")}
            | {"pool.top": outlook.unit, "pool.fine": 0.005 * outlook.unit, "pool.enough": CONSTANTS["SURE"]}
            | {
                "links.i": _padded(graph.terminal, links),
                "links.j": _padded(graph.target, links),
                "links.count": _padded(graph.weight, links),
                "terminals.total": _padded(graph.totals, terminals),
                "state_cells.used": np.arange(cells) < len(graph.ends),
            }
        )

    def aim(self, ends: Array, rewards: Array) -> None:
        self.simulator.set(
            {f"terminals.{name}": 0 for name in ("heard", "barred", "fatigue")}
            | {"value_cells.height": 0, "state_cells.ends": _padded(ends, self.shape["cells"])}
            | {"terminals.reward": _padded(rewards, self.shape["terminals"])}
        )
        self._waves, self._dither = 3, 0.0

    def choose(self, belief: Array, offered: Array, whims: Array) -> int:
        self.simulator.set({"state_cells.told": _padded(belief, self.shape["cells"])})
        self._cue(2, inferring=[1, 0], settling=[0, 1], offered=offered[None])
        waves, self._waves = self._waves, 1
        return self._plan(offered, whims, waves)
