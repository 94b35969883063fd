"""The count memory M (Eq 22): two sets of Hebbian synapses, one for each way of reading it.

Each learns alone. They see the same coincidences, so they hold the same counts. To a rule, the observation
cell is presynaptic, and the state cell's spike in the posterior slot is postsynaptic. The first reaches the rule a
slot late, since what is seen must not change the weights that are still to predict it.

A large memory has only the synapses that its caller places. What the pseudo-count gives every pair, with a synapse or
without, then comes through a pool.
"""

from typing import Any

from brian2 import Synapses

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.rhythm import Rhythm
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.simulator.internals import connect_all, idle_unless, read_broadcast, wired_by_caller

SYNAPSE = """
count : 1                     # M_io: how often this state and this observation came together
spare : integer (shared, constant)     # observation cells that only round the population up
"""
# p(observation | state): the count, scaled by the sum of the state cell's counts.
CHANCE = "(count + pseudo_count_{state}/symbols_{state})/(visits_{state} + pseudo_count_{state})"
# Where synapses are placed, they carry only what their count adds to the pseudo-count's share.
COUNTED = "count/(visits_pre + pseudo_count_pre)"
ODDS = "(1 + count*symbols_post/pseudo_count_post)"
SHARE = "pseudo_count{end}/symbols{end}/(visits{end} + pseudo_count{end})"
POOL = """
sightings : 1                 # the observation cells' spikes in this cycle
unspecific : 1                # the prior's spikes, each by the share that its cell gives every observation
"""
WEIGH = f"""
weighing = int(slot == PRIOR and sightings > 0)
likelihood *= (1 - weighing) + weighing*{SHARE.format(end="")}
"""
EXPECT = "evidence += int(slot == POSTERIOR)*unspecific"


class _Learning:
    """A rule in one of the two sets. `state` and `observation` say which end each is at: "pre" or "post"."""

    def __init__(
        self, rule: dict[str, Any], state: str, observation: str, gate: str, least: float | None
    ) -> None:
        cell, symbol = ("i", "j") if state == "pre" else ("j", "i")
        rate = f"memory_rate_{state}"
        names = {name: f"{name}_{state}" for name in ("posterior", "prior", "third_factor", "recruited")}
        names |= {
            "rate": rate,
            "observed": f"active_{observation}",
            "visits": f"counted_{state}",
            "plateau": f"(heard_plateau + recruited_{state})",
            "even": f"(int({symbol} < symbols_{state})/symbols_{state})",
        }
        if gate:
            names["noise"] = f"noise_{state}"
        self.fitted = FittedRule(rule, names, f"{cell}*N_{observation} + {symbol}", stream=3)
        rate += f"*int({symbol} < N_{observation} - spare)"
        rates = {"on_post": f"*int(slot_{state} == POSTERIOR)", "update": f"*{gate}_{state}" if gate else ""}
        # Where a gate calls on cells, latency codes no probability.
        efficacies = {"on_pre": "1.0", "on_post": "1.0" if gate else EFFICACY.format(state), "update": ""}
        self.parts = {}
        for part in ("on_pre", "on_post", "update"):
            bounded = least is not None and self.fitted.changes_weight(part)
            summing = state == "post" and self.fitted.changes_weight(part)
            code = self.fitted.update(
                "count", part, rate=f"({rate}{rates.get(part, '')})", efficacy=efficacies[part]
            )
            self.parts[part] = statements(
                code,
                f"count = clip(count, {least}, inf)" * bounded,
                "visits_post += count - before" * summing,
            )
        if gate:  # a recruited cell forgets what it stood for in an earlier map
            forget = (
                "visits_post -= recruited_post*count\n" * (state == "post")
                + f"count *= 1 - recruited_{state}"
            )
            self.parts["on_post"] = statements(forget, self.parts["on_post"])


def _pathways(**code: str) -> dict[str, str]:
    return {name: text for name, text in code.items() if text}


def prediction_pathway(
    rhythm: Rhythm,
    states: Any,
    predictions: Any,
    rule: dict[str, Any],
    gate: str,
    placed: int,
    least: float | None,
) -> Any:
    """State to prediction cells: the prior's spikes predict the observation (Eq 23).

    `gate` names a variable of the state cells that scales the rate of the rule's update.
    """
    learning = _Learning(rule, "pre", "post", gate, least)
    chance = COUNTED if placed else CHANCE.format(state="pre")
    predict = f"evidence_post += int(slot_pre == PRIOR)*efficacy_pre*{chance}"
    synapses = Synapses(
        states,
        predictions,
        statements(SYNAPSE, learning.fitted.equations),
        on_pre=_pathways(
            predict=statements(predict, learning.parts["on_post"]), learn=learning.parts["update"]
        ),
        on_post=_pathways(taught=learning.parts["on_pre"]),
        on_event={"learn": "learn", "taught": "taught"},
        name="memory_out",
        **rhythm.options,
    )
    wired_by_caller(synapses, placed) if placed else connect_all(synapses)
    learning.fitted.listen(synapses, rhythm)
    if not (learning.parts["on_post"] or rule["equations"]):
        idle_unless(synapses.predict, rhythm.pacemaker, "slot == PRIOR")
    for late in {"learn", "taught"} & set(dir(synapses)):
        getattr(synapses, late).when = "end"
    return synapses


def likelihood_pathway(
    rhythm: Circuitry,
    observations: Any,
    states: Any,
    rule: dict[str, Any],
    gate: str,
    placed: int,
    least: float | None,
) -> Any:
    """Observation to state cells: the spike of what is seen weighs each state (Eq 20 and 24)."""
    learning = _Learning(rule, "post", "pre", gate, least)
    synapses = rhythm.synapses(
        observations,
        states,
        "memory_in",
        statements(SYNAPSE, learning.fitted.equations),
        on_pre=_pathways(
            pre=f"likelihood_post *= {ODDS if placed else CHANCE.format(state='post')}",
            seen=learning.parts["on_pre"],
        ),
        on_post=_pathways(post=learning.parts["on_post"], learn=learning.parts["update"]),
        on_event={"learn": "learn", "seen": "taught"},
    )
    # State by state, as the other set is.
    wired_by_caller(synapses, placed) if placed else connect_all(synapses, by="post")
    learning.fitted.listen(synapses, rhythm)
    for late in {"learn", "seen"} & set(dir(synapses)):
        getattr(synapses, late).when = "end"
    return synapses


def _pseudo_count_pool(rhythm: Rhythm, observations: Any, states: Any, predictions: Any) -> list[Any]:
    pool = rhythm.cells(1, POOL, "memory_pool")
    pool.run_regularly("sightings = 0; unspecific = 0", clock=rhythm.theta, name="memory_pool_rest")
    spread = f"unspecific_post += int(slot_pre == PRIOR)*efficacy_pre*{SHARE.format(end='_pre')}"
    inputs = [
        Synapses(observations, pool, on_pre="sightings_post += 1", name="memory_sighting", **rhythm.options),
        Synapses(states, pool, on_pre=spread, name="memory_pooling", **rhythm.options),
    ]
    for synapses in inputs:
        connect_all(synapses)
    read_broadcast(states, "sightings", pool, "sightings")
    read_broadcast(predictions, "unspecific", pool, "unspecific")
    # As a slot begins, just before the cells are excited.
    states.run_regularly(WEIGH, clock=rhythm.gamma, name="state_cells_weigh")
    predictions.run_regularly(EXPECT, clock=rhythm.gamma, name="prediction_cells_expect")
    return [pool, *inputs]


def memory_pathways(
    rhythm: Circuitry,
    observations: Any,
    states: Any,
    predictions: Any,
    rule: dict[str, Any],
    placed: int = 0,
    gate: str = "",
    least: float | None = None,
) -> list[Any]:
    """Return both sets, with so many `placed` synapses each, or with 0, one for every pair.

    No count falls below `least`.
    """
    return [
        prediction_pathway(rhythm, states, predictions, rule, gate, placed, least),
        likelihood_pathway(rhythm, observations, states, rule, gate, placed, least),
        *(_pseudo_count_pool(rhythm, observations, states, predictions) if placed else ()),
    ]
