"""The encoder's circuit. It turns a vector into the spike of one observation cell, in time for the same cycle's prior.

slot 0       each sense cell fires once: the larger its sense, the earlier. A synapse is tuned to one
             latency, its weight, and adds the square of the difference to its cell's mismatch
slot 1       the encoder cells race, the best match first, and the interneuron stops the rest. Those that fire in
             one time step race again, which resolves that step. The third race's winner excites its observation cell
at the end   the winner's synapses learn

Its clocks are its own, so that its precision does not depend on the time step of the other parts.
"""

from typing import Any

from brian2 import Clock, linked_var, second

from pocml_snn._support import timing
from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.rhythm import PASSED, link
from pocml_snn.circuit.synapse_code import FittedRule, statements
from pocml_snn.components.encoder.parameters import CONSTANTS, LAST_RACE, LEVELS, RACES_PER_SLOT
from pocml_snn.simulator.internals import connect_all, event_on_clock, idle_unless, reset_before_synapses

# A race spans the costs from `least_cost` up, over `cost_range` e-folds.
NAMES = {
    "LAST_RACE": LAST_RACE,
    "RACES": RACES_PER_SLOT,
    "race_time": timing.SLOT_SECONDS / RACES_PER_SLOT * second,
    "least_cost": 1e-7,
    "cost_range": 24.0,
    **CONSTANTS._asdict(),
}

PACEMAKER = """
part : integer (shared)       # of the slot, from 1 to RACES
listening : integer (shared)  # 1 while the sense cells fire
race : integer (shared)       # from 1 to LAST_RACE, and otherwise 0
decided : integer (shared)    # 1 for the rest of that slot
ending : integer (shared)     # 1 on the cycle's last time step
level : 1 (shared)            # the sense that a spike stands for now: 1 as the slot starts, 0 as it ends
"""
TICK = f"""
part = int({PASSED}*RACES) + 1
listening = int(slot == BELIEF and sensing > 0)
race = part*int(slot == PHASE and part <= LAST_RACE and sensing > 0)
decided = int(slot == PHASE and part > LAST_RACE and sensing > 0)
ending = int(slot == POSTERIOR and {PASSED} + dt/gamma >= 1)
level = 1 - ({PASSED} + dt/(2*gamma))
"""

SENSE_CELL = """
dv/dt = listening*v_peak/gamma : volt   # a ramp, from as high as the sense
level : 1                     # trace of its spike
senses : 1 (linked)
listening : integer (linked)
level_now : 1 (linked)
"""

ENCODER_CELL = """
dv/dt = int(race > 0)*v_peak/race_time : volt   # a ramp; the threshold is 0
mismatch : 1                  # dendrite: the mean of (level - weight)² over its synapses
wins : 1                      # 0 while the cell is free
lag : 1                       # the share of the next race that it must wait
won : 1                       # 1 if it fired in the last race
recruited : 1                 # 1 if it was free as this cycle's races began
sluggish : 1 (constant)       # free cells differ a little, so that one at a time is recruited
target : integer (constant)   # its observation cell, if it has one
bar : 1 (linked)
favour : 1 (linked)
familiar : 1 (linked)
repeat_weight : 1 (linked)
race : integer (linked)
ending : integer (linked)
"""
# A cost counts from more wins than any cell can have, so that it is never negative.
START_RACE = """
first = int(race == 1)
recruited += first*(int(wins == 0) - recruited)
mismatch += first*(recruited*bar - mismatch/(wins + 1))
cost = mismatch + favour*log((familiar/repeat_weight + 2)/(wins + 1))
lag += first*(clip(log(1 + first*cost/least_cost)/cost_range, 0, 0.99) + recruited*sluggish - lag)
entered = first*int(wins > 0 or encoder_rate > 0) + won
v = int(race == 0)*v - int(race > 0)*v_peak*(entered*lag + 2*(1 - entered))
won *= int(race == 0)
"""
# How far it overshot tells when in the time step it crossed the threshold.
FIRE = """
lag = clip(1 - v/v_peak*race_time/dt, 0, 0.999999)
won = 1
wins += int(race == LAST_RACE and encoder_rate > 0)
v = -2*v_peak
"""

INTERNEURON = """
dv/dt = -v/(5*ms) : volt
heard : 1                     # pooled over the last race's spikes: their number,
heard_mismatch : 1            # their cells' mismatch,
heard_recruits : 1            # and how many were free cells
typical : 1                   # the running mean of the winner's mismatch
spread : 1                    # its running mean absolute deviation
familiar : 1                  # the cycles so far that recruited no cell
unused : 1                    # the observation cells that wait for free cells
bar : 1                       # the mismatch that a free cell is taken to have
favour : 1                    # the head start for each e-fold of a cell's wins
margin : 1 (constant)
repeat_weight : 1 (constant)
pruning : 1 (constant)        # over the number of senses plus 2
decided : integer (linked)
"""
SET_BAR = """
bar = typical + margin*spread + least_bar
favour = pruning*typical
heard = 0; heard_mismatch = 0; heard_recruits = 0
"""
WINNING = """
v_post += 2*v_peak
heard_post += int(race_pre == LAST_RACE)
heard_mismatch_post += int(race_pre == LAST_RACE)*mismatch_pre
heard_recruits_post += int(race_pre == LAST_RACE)*recruited_pre
"""
ADAPT = """
adapting = int(decided == 1 and encoder_rate > 0)
novel = int(heard_recruits > 0)
unused -= adapting*novel*int(unused > 0)
repeat = int(heard_recruits == 0 and heard_mismatch < least_bar*heard)
telling = adapting*(1 - novel - repeat + repeat*repeat_weight)
familiar += telling
pace = clip(1/(familiar + 1), 1/memory, 1)*(telling + adapting*novel*novel_weight)
excess = clip(heard_mismatch/(heard + tiny), 0, bar) - typical
typical += pace*excess
spread += pace*(abs(excess) - spread)
"""
NAMING = "driven_post += int(race_pre == LAST_RACE and j == target_pre)"

# The memory spreads its pseudo-count over the observations that are known as a step begins. With no senses, all are.
COUNTER = "symbols : integer\nlabelled : integer (linked)\nunused : 1 (linked)"
COUNT = """
waiting = int(mode == AWAKE)*sensing*unused
symbols += int(slot <= BELIEF)*(int(clip(labelled - waiting, 1, inf)) - symbols)
"""

SYNAPSE = "weight : 1         # the level of its sense that this cell expects"
MATCH = "mismatch_post += (level_pre - weight)*(level_pre - weight)/N_pre"
RULE_NAMES = {
    "rate": "encoder_rate_post",
    "third_factor": "third_factor_post",
    "surprise": "0.0",
    "sense": "level_pre",
    "won": "won_post",
    "wins": "wins_post",
    "recruited": "(won_post*recruited_post)",
}


def extend(net: Circuitry) -> None:
    net.namespace.update(NAMES)
    net.options_for["observation_cells"]["driven"] = True
    net.symbols = net.cells(1, COUNTER, "observation_count", "slot", "mode", "sensing")
    net.symbols.labelled = linked_var(net.row, "symbols")
    net.symbols.run_regularly(
        COUNT, clock=net.gamma, when="before_start", order=1, name="observation_counting"
    )
    net.acts_in(net.modes, net.symbols)


def _clock(name: str, ticks: int) -> Any:
    return Clock(timing.SLOT_SECONDS / ticks * second, name=f"{name}_clock")


def _sense_cells(net: Circuitry, pacemaker: Any) -> Any:
    spiking = {"threshold": "v > v_peak", "reset": "v = -v_peak; level = level_now", "method": "euler"}
    cells = net.cells(net.shape.senses, SENSE_CELL, "sense_cells", clock=pacemaker.clock, **spiking)
    link(cells, net.vectors["senses"], "senses")
    link(cells, pacemaker, "listening")
    cells.level_now = linked_var(pacemaker, "level")
    cells.run_regularly("v = senses*v_peak", clock=net.theta, name="sense_cells_cue")
    reset_before_synapses(cells)  # so that they read the new trace
    idle_unless(cells, pacemaker, "listening == 1")
    return cells


def _encoder_cells(net: Circuitry, pacemaker: Any) -> Any:
    """With them comes the interneuron, through which the first to fire stops the rest."""
    beat, fine = _clock("race", RACES_PER_SLOT), {"clock": _clock("encoder", RACES_PER_SLOT * LEVELS)}
    learning = "ending == 1 and encoder_rate > 0" + " and won > 0" * (
        not net.shape.encoder_rule["every_cycle"]
    )
    spiking = {"threshold": "v > 0*mV", "reset": FIRE, "events": {"learn": learning}, "method": "euler"}
    cells = net.cells(
        net.shape.encoder_cells,
        ENCODER_CELL,
        "encoder_cells",
        "encoder_rate",
        "third_factor",
        **fine,
        **spiking,
    )
    spiking = {"threshold": "v > v_peak", "reset": "v = 0*mV", "method": "euler"}
    interneuron = net.cells(1, INTERNEURON, "interneuron", "encoder_rate", **fine, **spiking)
    link(cells, interneuron, "bar", "favour", "familiar", "repeat_weight")
    link(cells, pacemaker, "race", "ending")
    link(interneuron, pacemaker, "decided")
    link(net.symbols, interneuron, "unused")
    interneuron.run_regularly(SET_BAR, clock=net.theta, name="interneuron_rest")
    interneuron.run_regularly(ADAPT, clock=beat, name="interneuron_adapt")
    cells.run_regularly("mismatch = 0; won = 0", clock=net.theta, name="encoder_cells_rest")
    for racing in (cells, cells.run_regularly(START_RACE, clock=beat, order=1, name="encoder_cells_start")):
        idle_unless(racing, pacemaker, "race > 0")
    reset_before_synapses(cells)  # inhibition would hide the overshoot

    connect_all(net.synapses(cells, interneuron, "winning", on_pre=WINNING, **fine))
    connect_all(net.synapses(cells, net["observation_cells"], "naming", on_pre=NAMING, **fine))
    connect_all(stopping := net.synapses(interneuron, cells, "stopping", on_pre="v_post -= 2*v_peak", **fine))
    # The loop closes within the time step, or the runner-up could fire in the next.
    interneuron.set_event_schedule("spike", when="after_synapses", order=0)
    stopping.pre.when, stopping.pre.order = "after_synapses", 1
    return cells


def _sense_pathway(net: Circuitry, senses: Any, cells: Any) -> None:
    """To a rule, the postsynaptic spike is the winner's, and it reaches the synapses as the cycle ends."""
    fitted = FittedRule(net.shape.encoder_rule, RULE_NAMES, stream=7)
    at_post = fitted.update("weight", "on_post", rate="(encoder_rate_post*won_post)", efficacy="1.0")
    synapses = net.synapses(
        senses,
        cells,
        "encoder",
        statements(SYNAPSE, fitted.equations),
        on_pre=statements(MATCH, fitted.update("weight", "on_pre", efficacy="level_pre")),
        on_post={"learn": statements(at_post, fitted.update("weight"))},
        on_event={"learn": "learn"},
        clock=senses.clock,
    )
    connect_all(synapses)
    fitted.listen(synapses, net)
    event_on_clock(cells, "learn", [synapses.learn], senses.clock, 0, "end")


def wire(net: Circuitry) -> None:
    pacemaker = net.cells(1, PACEMAKER, "encoder_pacemaker", "slot", "sensing", clock=_clock("sense", LEVELS))
    pacemaker.run_regularly(TICK, when="before_start", order=1, name="encoder_pacemaker_tick")
    _sense_pathway(net, _sense_cells(net, pacemaker), _encoder_cells(net, pacemaker))
    for name in ("sense_cells", "encoder_cells", "interneuron"):
        net.monitor(name, always=name == "encoder_cells")
