"""The imposed rhythms, and the tape that plays a walk to the network, a row per theta cycle."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import Clock, NeuronGroup, TimedArray, linked_var, ms, mV, pfarad, second

from pocml_snn._support import timing
from pocml_snn.circuit.driver import tape_of
from pocml_snn.simulator.internals import only_in

Layout = Sequence[tuple[str, str, int]]  # each input's name, its type, and its cells if it is a vector

CONSTANTS = {
    "gamma": timing.SLOT_SECONDS * second,
    "omega": 2 * np.pi / (timing.SLOT_SECONDS * second),  # the oscillators turn once per slot
    "tau_ring": 100 * ms,  # their damping
    "v_peak": 10 * mV,  # the scale of all potentials, which are relative to threshold or rest
    "C_m": 100 * pfarad,  # of every membrane
    "tiny": 1e-30,  # keeps 0/0 at 0
    "never": 1e30 * second,
    "AWAKE": timing.AWAKE,
    "PLANNING": timing.PLANNING,
    "BELIEF": timing.BELIEF_SLOT,
    "PHASE": timing.PHASE_SLOT,
    "PRIOR": timing.PRIOR_SLOT,
    "POSTERIOR": timing.POSTERIOR_SLOT,
}

RHYTHM = """
mode : integer (shared, constant)   # the broadcast that says whether the network is awake, asleep or planning
slot : integer (shared)             # the gamma slot, 0 to 3; -1 unless awake
tick : integer (shared)             # the time steps of the slot so far, with this one
last_step : integer (shared)        # 1 on a slot's last time step
elapsed : second (shared)           # from the start of the theta cycle to the end of this step
latency : 1 (shared)                # the share of the slot that has passed
efficacy : 1 (shared)               # the weight of a latency-coded spike now: decays across each slot
gamma_phase : 1 (shared)            # the phase that an oscillator's spike stands for now: earlier is larger
cos_gamma : 1 (shared)
sin_gamma : 1 (shared)
code_range : 1 (shared, constant)   # a slot spans this many e-folds of probability
"""
NARROW = {
    "cos_gamma": np.float32,
    "sin_gamma": np.float32,
    "tick": np.int16,
}  # as what they are combined with
CYCLE_END = "slot == POSTERIOR and last_step == 1"
PASSED = "(t/gamma - floor(t/gamma))"  # of the slot. `int` has 32 bits, too few for a long run
TICK = f"""
elapsed = t - floor(t/(4*gamma))*4*gamma + dt
slot = int(mode == AWAKE)*(int(floor(t/gamma) - 4*floor(t/(4*gamma))) + 1) - 1
last_step = int({PASSED} + dt/gamma >= 1)
latency = {PASSED} + dt/(2*gamma)
tick = int({PASSED}*(gamma/dt)) + 1
efficacy = exp(-code_range*latency)
gamma_phase = -2*pi*latency
cos_gamma = cos(gamma_phase)
sin_gamma = sin(gamma_phase)
"""


def link(group: Any, source: Any, *names: str) -> None:
    """Let `group` read broadcast variables, which its equations declare as linked."""
    for name in names:
        setattr(group, name, linked_var(source, name))


def draw(table: str, index: str, purpose: int) -> str:
    """Return the expression for this cycle's "normal" or "uniform" draw for a cell or synapse."""
    place = f"({index} + noise_offset*{2 * purpose + 1} + {4099 * purpose}) % {timing.NOISE_DRAWS}"
    return f"{table}_draws(({place} + 0.5)*second)"


def fresh_draw(index: str, purpose: int) -> str:
    """Return the expression for a uniform draw that is new for each synapse, time step and purpose.

    The table is too short for that, so it is the sum of two entries, whose places move at different paces.
    """
    size, prime = timing.NOISE_DRAWS, 32_749
    near = f"(({index}) + heard_noise_offset*{2 * purpose + 1}.0) % {size}"
    far = f"(3.0*({index}) + floor(t/dt)*{7919 + 2 * purpose} + {4099 * purpose}) % {prime}"
    return f"((uniform_draws(({near} + 0.5)*second) + uniform_draws(({far} + 0.5)*second)) % 1)"


class Rhythm:
    """The clocks, the pacemaker that gates each slot, and the current row of the walk.

    `layout` is a `Tape`'s. A scalar input is a variable of `row`, and a vector has a group in `vectors`.
    `cues` has the layout of each other mode, whose rows last a slot. `theta` ticks as each waking row begins.
    `broadcast` says where learning rules find each signal: its cell and variable.
    """

    def __init__(
        self,
        layout: Layout,
        row_seconds: float = timing.CYCLE_SECONDS,
        cues: Sequence[tuple[int, Layout]] = (),
    ) -> None:
        self.step = Clock(timing.SLOT_SECONDS / 32 * second, name="step_clock")
        self.gamma = Clock(timing.SLOT_SECONDS * second, name="gamma_clock")
        self.theta = Clock(row_seconds * second, name="theta_clock")
        layouts = {timing.AWAKE: layout, **dict(cues)}
        blanks = {
            tape_of(mode): np.zeros((timing.TAPE_ROWS, sum(width or 1 for *_, width in each)))
            for mode, each in layouts.items()
        }
        # NumPy draws all noise beforehand, so that a seed means the same on every back end.
        self.namespace = CONSTANTS | {
            **{name: TimedArray(blank, row_seconds * second, name=name) for name, blank in blanks.items()},
            "normal_draws": TimedArray(np.zeros(timing.NOISE_DRAWS), 1 * second, name="normal_draws"),
            "uniform_draws": TimedArray(np.zeros(timing.NOISE_DRAWS), 1 * second, name="uniform_draws"),
        }
        self.pacemaker = self.cells(1, RHYTHM, "pacemaker", dtype=NARROW)
        self.pacemaker.run_regularly(TICK, when="before_start", name="pacemaker_tick")
        columns = {name: (unit, width) for each in layouts.values() for name, unit, width in each}
        scalars = [f"{name} : {unit} (shared)" for name, (unit, width) in columns.items() if not width]
        self.row = self.cells(1, "\n".join([*scalars, "tape_start : second (shared, constant)"]), "row")
        self.symbols = self.row  # which says how many observations are known
        self.vectors: dict[str, Any] = {}
        for name, (unit, width) in columns.items():
            if width:
                self.vectors[name] = self.cells(
                    width, f"{name} : {unit}\ntape_start : second (linked)", f"{name}_input"
                )
                link(self.vectors[name], self.row, "tape_start")
        heard = ("reward", "plateau", "noise_offset")
        self.broadcast: dict[str, tuple[Any, str]] = {
            name: (self.row, name) for name in columns if name in heard
        }
        for mode, each in layouts.items():
            self._read_tape(mode, each, row_seconds)
        self.parts = [self.pacemaker, self.row, *self.vectors.values()]

    def _read_tape(self, mode: int, layout: Layout, row_seconds: float) -> None:
        awake, reading = mode == timing.AWAKE, {self.row: list[str]()}
        when = "t - tape_start" if awake else f"(t - tape_start)*{row_seconds / timing.SLOT_SECONDS}"
        starts = np.cumsum([0, *(width or 1 for *_, width in layout)])
        for (name, unit, width), column in zip(layout, starts, strict=False):
            read = f"{name} = {'int' * (unit == 'integer')}({tape_of(mode)}({when}, {column}{' + i' * bool(width)}))"
            reading.setdefault(self.vectors[name] if width else self.row, []).append(read)
        for cells, lines in reading.items():
            name = f"{cells.name.removesuffix('_input')}_read{mode or ''}"
            clock = self.theta if awake else self.gamma
            only_in(
                {mode}, cells.run_regularly("\n".join(lines), clock=clock, when="before_start", name=name)
            )

    def source_of(self, source: Any) -> Any:
        """The cells that an entry of `broadcast` stands for."""
        return source

    def cells(self, count: int, equations: str, name: str, **options: Any) -> Any:
        """Return a `NeuronGroup` on the circuit's time step, with its constants.

        A membrane gains the input current `I_ext`, which is 0 unless a user's own network drives it.
        """
        equations, membranes = re.subn(r"(\bdv/dt *=[^:]*?) *:", r"\1 + I_ext/C_m :", equations)
        equations += "\nI_ext : amp" * membranes
        return NeuronGroup(count, equations, name=name, **self.options | options)

    @property
    def options(self) -> dict[str, Any]:
        return {"clock": self.step, "namespace": self.namespace}
