"""The two engines of a model that is composed of parts. The spiking one feeds the network, and decodes its spikes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to, stream
from pocml_snn.circuit.decoding import decode
from pocml_snn.circuit.driver import SpikingEngine, Tape
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import noise_offsets, offsets_of, state_damage
from pocml_snn.model import capacity
from pocml_snn.model.damage import living_cells
from pocml_snn.model.engine import Activity, Engine, Input, Rows
from pocml_snn.model.inputs import INPUTS
from pocml_snn.model.map import Map

INPUT_CELLS = ("action_cells", "observation_cells")
NOISE = {"noise_offset": Input("where the step starts in the tables of random draws", whole=True)}


def rate_engine(parts: Sequence[Part]) -> Engine:
    engine = next((twin for part in reversed(parts) if (twin := part.twin())), None)
    for part in reversed(parts):
        engine = part.in_front_of(engine)
    assert engine
    return engine


def reloaded(engine: Engine, parts: Sequence[Part]) -> Engine:
    """Begin again from other weights, or in another stage. In spikes it stays the same network."""
    if not isinstance(engine, Spiking):
        return rate_engine(parts)
    engine.load(parts)
    return engine


def shape_of(parts: Sequence[Part]) -> Shape:
    """Populations are rounded up with silent cells, so that a small world shares its build when relabelled."""
    start = parts[0].map
    states, observations = start.memory.shape
    least = states if states**2 <= capacity.MOST_WIRED else 1
    shape = {
        "states": states,
        "actions": -(-len(start.psi) // 4) * 4,
        "observations": -(-max(observations, least) // 4) * 4,
        "assembly": start.parameters.assembly,
        "solver": start.parameters.solver,
        "modules": [part.wiring for part in parts if part.wiring],
    }
    for part in parts:
        shape |= part.shape()
    return shape


def _core_values(start: Map, shape: Shape) -> dict[str, Any]:
    chosen, in_use, living = start.parameters, start.in_use, living_cells(start)
    return {
        "normal_draws.values": stream(start.seed, "normal noise").normal(size=timing.NOISE_DRAWS),
        "uniform_draws.values": stream(start.seed, "uniform noise").random(timing.NOISE_DRAWS),
        "state_cells.alive": in_use & living["states"],
        "state_cells.floor_level": chosen.floor,
        "state_cells.leak": chosen.leak / max(in_use.sum(), 1),
        "state_cells.pseudo_count": chosen.pseudo_count,
        "state_cells.depression": chosen.depression,
        **state_damage(start, shape),
        "action_cells.alive": padded_to(living["actions"], shape["actions"]),
        "observation_cells.alive": padded_to(living["observations"], shape["observations"]),
    }


class Spiking(SpikingEngine):
    """One network, which `run` wakes along some steps. A part with a mode of its own plays that through `enter`.

    The state, action and observation cells are those of the first part's map.
    """

    builder = "pocml_snn.circuit.network:build"

    def __init__(self, parts: Sequence[Part], backend: Any = "auto") -> None:
        inputs = INPUTS | NOISE | {name: given for part in parts for name, given in part.inputs.items()}
        cues = {mode: given for part in parts for mode, given in part.cues.items()}
        for table in ("derived", "sums"):
            setattr(
                self, table, {name: each for part in parts for name, each in getattr(part, table).items()}
            )
        shape = shape_of(parts)
        vectors = [name for each in (inputs, *cues.values()) for name in each if each[name].vector]
        widths = {name: int(shape[name if name in shape else "actions"]) for name in vectors}
        super().__init__(shape, Tape(inputs, cues, **widths), backend)
        self._begin(parts)

    def _begin(self, parts: Sequence[Part]) -> None:
        start = parts[0].map
        self.map, self.parts, self._offsets, self.now = start, parts, noise_offsets(start), 0.0
        self._entered: tuple[float, ...] = ()
        self._wake()
        values = _core_values(start, self.shape)
        for part in parts:
            values |= part.values(self.shape)
        self.simulator.set(values)

    def load(self, parts: Sequence[Part]) -> None:
        """Begin again from other weights, of the same shape."""
        self.simulator.set(dict.fromkeys(self.simulator.state_names, 0))
        self._begin(parts)

    def enter(self, mode: int, steps_per_slot: int, code_range: float) -> None:
        """Broadcast a mode, with its time step and the range of its latencies."""
        if (wanted := (mode, timing.SLOT_SECONDS / steps_per_slot, code_range)) != self._entered:
            names = "pacemaker.mode", "step_clock.dt", "pacemaker.code_range"
            self.simulator.set(dict(zip(names, wanted, strict=True)))
            self._entered = wanted

    def _wake(self) -> None:
        self.enter(timing.AWAKE, self.map.parameters.steps_per_slot, self.map.parameters.code_range)

    def offsets(self, rows: Rows) -> Array:
        return offsets_of(rows, self._offsets)

    def distribution(self, fired: tuple[Array, Array], slot: int, rows: Rows, cells: int) -> Array:
        """What a population's spikes coded in one slot of each of these steps."""
        return decode(fired, slot, rows.first, (len(rows), cells), self.map.parameters.code_range)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        self._wake()
        for part in self.parts:
            part.steer(rows)
        self.play(rows, spikes, voltages, noise_offset=self.offsets(rows))
        fired, states = self.spikes("state_cells"), len(self.map.theta)
        steps = len(rows) * timing.SLOTS * self.map.parameters.steps_per_slot
        activity = Activity(
            self.distribution(fired, timing.PRIOR_SLOT, rows, states),
            posteriors=self.distribution(fired, timing.POSTERIOR_SLOT, rows, states),
            spike_count=self.state_spikes() + sum(len(self.spikes(name)[0]) for name in INPUT_CELLS),
            spikes={name: self.spikes(name) for name in spikes},
            voltages={name: self.simulator.get(f"{name}_voltage.v").reshape(steps, -1) for name in voltages},
        )
        for part in self.parts:
            activity = part.decoded(self, rows, activity)
        return activity

    def state_spikes(self) -> int:
        """Those of the last steps, by every cell of every state."""
        return len(self.spikes("assembly_cells" if self.shape["assembly"] > 1 else "state_cells")[0])

    def beliefs_fired(self) -> int:
        """The state cells' spikes in the belief slots of the last steps."""
        return int((self.spikes("state_cells")[1] % timing.CYCLE_SECONDS < timing.SLOT_SECONDS).sum())

    def weights(self) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for part in self.parts:
            found |= part.weights(self, found)
        return found

    def snapshot(self) -> dict[str, Array]:
        return super().snapshot() | {
            name: held for part in self.parts for name, held in part.snapshot().items()
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        for part in self.parts:
            part.restore(snapshot)

    def close(self) -> None:
        super().close()
        for part in self.parts:
            part.close()
