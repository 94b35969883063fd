"""Resonate-and-fire oscillators: one per Fourier feature.

The membrane is z = w + iv, with dz/dt = (i·frequency - 1/tau_ring)·z. In the phase slot a cell fires as its
phase passes 0. A superposition also has an amplitude, which one of two codes carries:

- A pair of spikes, as w rises and falls through r·|z|, where r is |z| over a level that the pool sets. They lie
  arccos(r) to either side of the phase, so their sum is proportional to z. If one state cell fired, they merge.
- Thresholds on |z| that are spread evenly over the population, so that the share of cells that fire carries it.

The equations are linear between spikes, so there are two solvers, which give the same spikes:
"integrated" steps them, and "event" holds z as it would have been at the start of the cycle,
and solves for the crossing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import Synapses

from pocml_snn.circuit.rhythm import Rhythm, draw, link
from pocml_snn.circuit.synapse_code import statements
from pocml_snn.circuit.trigonometry import twice_arctan
from pocml_snn.simulator.internals import connect_all, idle_unless, one_spike_at_a_time, only_when_due

OSCILLATOR = """
detuning : Hz (constant)      # from the gamma rhythm, in radians per second
frequency = omega + detuning : Hz
rank : 1 (constant)           # its place in the spread of thresholds, 0 to 1
alive : boolean (constant)
fired : 1                     # 1 after a spike in this cycle; after a pair, the chance of one under thresholds
spike_phase : 1               # that of the spike, or midway between the two
phase_sum : 1                 # dendrite: Σ_j û_j Θ_dj, before normalising
expected_phase : 1            # dendrite: m_d = Σ_j û_j Θ_dj + Ψ_da
feedback : 1                  # dendrite: Σ_i g_i (Θ_di - m_d), for the rule of Ψ
v_threshold : volt
jitter : second (shared, constant)
loss : 1 (shared, constant)
slot : integer (linked)
elapsed : second (linked)
gamma_phase : 1 (linked)
headroom : 1 (linked)
noise_offset : integer (linked)
"""
REST = "w = 0*mV; v = 0*mV; fired = 0; spike_phase = 0; phase_sum = 0; expected_phase = 0; feedback = 0"
SPIKE = """
again = fired > 0
apart = int(again)*((gamma_phase - spike_phase + pi) % (2*pi) - pi)
spike_phase = int(not again)*gamma_phase + int(again)*(spike_phase + apart/2)
fired = int(not again) + int(again)*clip(headroom*cos(apart/2), 0, 1)
"""
# Amplitudes are measured against the most that |z| can be, or a multiple of its r.m.s. Thresholds need a low one,
# for enough cells to fire. A pair has no sampling noise, so it can afford one that clips next to nothing.
LEVEL = """
pairs = pairing*int(belief_mass*belief_mass > (1 + 1e-9)*belief_energy)
top = clip((1.8 + 7.2*pairs)*sqrt(belief_energy), 0, belief_mass)
"""
# Lone spikes add a variance of 1/2 each to an unrelated cell's similarity. The two of a pair partly cancel.
NOISE = """
headroom = top/(clip(1.8*sqrt(belief_energy), 0, belief_mass) + tiny)
contrast = 1 + pairs*(sqrt(belief_energy)/(top + tiny) - 1)
whole = pairs*oscillator_spikes/(2*{count})
read_noise = sqrt(oscillator_spikes*(whole*contrast*contrast + (1 - whole)/2))
"""
NORMALISE = """
paired = pairs_pre > 0
v_threshold = int(not paired)*rank*v_peak*top_pre
expected_phase += phase_sum/(belief_mass_pre + tiny)
amplitude = sqrt(w*w + v*v)
"""
# A cell fires once in a time step at most, so a pair stays a step apart. Damage strikes each spike alone.
PAIR = f"""
carried = int(paired)*clip(amplitude/({{size}}*top_pre + tiny*mV), 0, 1)
tangent = int(paired)*sqrt((1 - carried)/(1 + carried))
spread = int(paired)*clip({twice_arctan("tangent")}, 0.51*frequency*dt, pi)
jittered = alive and jitter > 0*second
slip = int(jittered)*frequency*jitter*{draw("normal", "j", 3)}
astray = paired and jittered
skew = int(astray)*(frequency*jitter*{draw("normal", "j", 13)} - slip)/2
slip += skew
spread += skew
living = 1.0*int(alive)
able = living*int(loss == 0 or {draw("uniform", "j", 4)} >= loss)
able_again = living*pairs_pre*int(loss == 0 or {draw("uniform", "j", 14)} >= loss)
"""


def rotation(cosine: str, sine: str) -> str:
    """Return the statements that advance the phase of the postsynaptic oscillator by an angle."""
    return f"""
    w_turned = w_post*{cosine} - v_post*{sine}
    v_post = w_post*{sine} + v_post*{cosine}
    w_post = w_turned
    """


@dataclass(frozen=True)
class Solver:
    equations: str
    threshold: str
    reset: str
    release: str  # on the pool's spike, just before the phase slot
    kick_size: str  # of a spike with unit efficacy
    kick_turn: str  # gives the cosine and sine of what is added to the kick's phase Θ


INTEGRATED = Solver(
    equations="""
    dw/dt = -w/tau_ring - frequency*v : volt
    dv/dt = -v/tau_ring + frequency*w : volt
    w_before : volt           # one step ago
    v_before : volt
    cos_spread : 1            # r
    sin_spread : 1
    armed : boolean
    armed_again : boolean
    rising = armed and v*cos_spread >= -w*sin_spread and v_before*cos_spread < -w_before*sin_spread : boolean
    falling = armed_again and v*cos_spread >= w*sin_spread and v_before*cos_spread < w_before*sin_spread : boolean
    """,
    threshold="slot == PHASE and (rising or falling) and sqrt(w*w + v*v) > v_threshold*exp(-elapsed/tau_ring)",
    reset="armed = armed and not rising; armed_again = armed_again and not falling",
    release=f"""
    {rotation("cos(slip)", "sin(slip)")}
    cos_spread = cos(spread); sin_spread = sin(spread)
    armed = able > 0; armed_again = able_again > 0
    """,
    # Kicks and thresholds fade as the ringing does, so that damping favours no phase.
    kick_size="v_peak*exp(-elapsed_post/tau_ring)",
    kick_turn="cos_turn = cos(omega*elapsed_post); sin_turn = sin(omega*elapsed_post)",
)

EVENT = Solver(
    equations="""
    w : volt
    v : volt
    crossing : integer        # the tick of the phase slot in which it next fires, if any
    later_crossing : integer
    tick : integer (linked)
    """,
    threshold="slot == PHASE and tick == crossing",
    reset="crossing = later_crossing",
    release=f"""
    slope = v/(amplitude + abs(w) + tiny*mV)
    angle = pi*int(w < 0*mV) + (1 - 2*int(w < 0*mV))*{twice_arctan("slope")}
    turns = -(angle + detuning*gamma + slip)/(2*pi)
    to_rise = turns - spread/(2*pi)
    to_fall = turns + spread/(2*pi)
    ticks = 2*pi/(frequency*dt)
    rise = int(amplitude > v_threshold)*able*ceil((1 - ceil(to_rise) + to_rise)*ticks)
    fall = int(amplitude > v_threshold)*able_again*ceil((1 - ceil(to_fall) + to_fall)*ticks)
    last = clip(rise, fall, inf)
    later_crossing = int(last)
    crossing = int(rise + fall - last*int(rise*fall > 0))
    """,
    kick_size="v_peak",
    kick_turn="""
    detuned = detuning_post != 0*Hz
    cos_turn = int(not detuned) + int(detuned)*cos(-detuning_post*elapsed_post)
    sin_turn = int(detuned)*sin(-detuning_post*elapsed_post)
    """,
)

SOLVERS = {"event": EVENT, "integrated": INTEGRATED}


def oscillators(rhythm: Rhythm, count: int, pool: Any, solver: Solver) -> tuple[Any, ...]:
    """Return the cells, and the synapses from and onto the state cells' pool."""
    cells = rhythm.cells(
        count,
        solver.equations + OSCILLATOR,
        "oscillators",
        threshold=solver.threshold,
        reset=statements(solver.reset, SPIKE),
        method="rk4",
        dtype=dict.fromkeys(("crossing", "later_crossing"), np.int16),
    )
    link(cells, rhythm.pacemaker, "slot", "elapsed", "gamma_phase")
    link(cells, rhythm.row, "noise_offset")
    link(cells, pool, "headroom")
    cells.run_regularly(REST, clock=rhythm.theta, name="oscillators_rest")
    if solver is INTEGRATED:
        cells.run_regularly("w_before = w; v_before = v", when="before_groups", name="oscillators_remember")
    else:
        link(cells, rhythm.pacemaker, "tick")
        only_when_due(cells, "tick", "crossing", "later_crossing")
    releasing = statements(NORMALISE, PAIR.format(size=solver.kick_size), solver.release)
    release = Synapses(pool, cells, on_pre=releasing, name="release", **rhythm.options)
    connect_all(release)
    one_spike_at_a_time(release)
    release.pre.order = 3  # after this step's kicks and binding
    tally = "oscillator_spikes_post += 1; all_oscillator_spikes_post += 1"
    counting = Synapses(cells, pool, on_pre=tally, name="oscillators_pooling", **rhythm.options)
    connect_all(counting)
    level = pool.run_regularly(LEVEL, when="synapses", order=1, name="state_pool_level")
    idle_unless(level, rhythm.pacemaker, "slot == BELIEF and last_step == 1")
    pool.run_regularly(NOISE.format(count=count), clock=rhythm.gamma, order=-3, name="state_pool_noise")
    return cells, release, counting
