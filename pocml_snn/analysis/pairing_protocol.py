"""The pairing protocol: a rule's window, measured on spiking synapses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.components.plateaus import CONSTANTS
from pocml_snn.plasticity.finding import find_rule, shipped
from pocml_snn.plasticity.rule import Rule, compiled_form, decays_of
from pocml_snn.plasticity.vocabulary import IN_SPACE, PHASES, VOCABULARY
from pocml_snn.simulator.blueprint import Blueprint
from pocml_snn.simulator.process import Simulator

STEP = 0.5  # ms
CYCLE = round(timing.CYCLE_SECONDS * 1000 / STEP)
MOST_STEPS, MOST_LAGS = 10**8, 4096


@dataclass(frozen=True, eq=False)
class Pairing:
    """`change[k]` is what the protocol added to the weight, from `start`, at a lag of `lags[k]` ms.

    A lag is the postsynaptic spike's time less the presynaptic one's, as recorded.
    """

    rule: Rule
    lags: Array
    change: Array
    start: float
    pairs: int
    frequency: float


def _found(rule: Rule | str, pathway: str | None) -> Rule:
    if pathway is None:
        named = [name for name in ("link", *VOCABULARY) if isinstance(rule, str) and rule in shipped(name)]
        pathway = rule.modifies if isinstance(rule, Rule) else next(iter(named), "link")
    if pathway not in VOCABULARY:
        raise unknown_name("pathway", pathway, VOCABULARY)
    if pathway in (*IN_SPACE, "phase"):
        source = "the continuous learner's" if pathway in IN_SPACE else "REM replay's"
        raise InputError(f"a {pathway}_rule reads {source} own signals, which no pairing gives")
    return find_rule(rule, pathway)


def _lags_for(rule: Rule) -> Array:
    """Four time constants of the rule's fastest trace each way, or else one theta cycle. For a plateau, 5 s."""
    if rule.modifies == "plateau":
        return np.linspace(-5000, 5000, 81)
    fastest = max((-slope for slope, _ in decays_of(rule).values()), default=0)
    return np.linspace(-1, 1, 81) * (min(4000 / fastest, 20_000) if fastest > 0 else 80)


def _steps_of(lags: Sequence[float] | Array) -> Array:
    try:
        given = np.array(lags, dtype=float)
    except (TypeError, ValueError):
        given = np.zeros(0)
    if given.ndim != 1 or not 0 < len(given) <= MOST_LAGS or not (np.abs(given) <= 1e6).all():
        raise InputError(f"lags must be a list of 1 to {MOST_LAGS:,} numbers of ms, each within ±1,000,000")
    return np.round(given / STEP).astype(int)


def pairing(
    rule: Rule | str,
    lags: Sequence[float] | Array | None = None,
    *,
    pathway: str | None = None,
    pairs: int = 1,
    frequency: float = 1.0,
    start: float | None = None,
    rate: float = 1.0,
    reward: float = 1.0,
    reward_delay: float = 500.0,
    efficacy: tuple[float, float] = (1.0, 1.0),
    seed: int = 0,
    backend: str = "auto",
) -> Pairing:
    """Make two cells fire `pairs` times at `frequency` Hz, at each lag in ms, and measure their synapse's change.

    `rule` is a `Rule`, a file or a name, which means the links' rule unless `pathway` says otherwise. The weight
    begins at `start`: by default half the rule's ceiling, or 1 for a count and 0 for a phase or a field. Each
    postsynaptic spike comes with a plateau, and `reward` comes `reward_delay` ms after each pair. `efficacy` holds the
    probabilities that the pre- and the postsynaptic spikes stand for. Times are rounded to 0.5 ms.

    `update` runs every 125 ms, so a rule with no traces has a square window. For Θ and Ψ, lag 0 is a spike at the
    synapse's own phase.
    """
    rule = _found(rule, pathway)
    steps, weight = _steps_of(_lags_for(rule) if lags is None else lags), VOCABULARY[rule.modifies][0]
    pairs = as_number("pairs", pairs, 1, 10**6, whole=True)
    period = round(1000 / STEP / as_number("frequency", frequency, 1e-3, 500))
    delay = round(as_number("reward_delay", reward_delay, -1e6, 1e6) / STEP)
    delay *= "reward" in compiled_form(rule)["reads"]  # else the protocol ends with the last pair's cycle
    at_dendrite = rule.modifies == "plateau"
    usual = rule.parameters.get("ceiling", 2) / 2 * (rule.modifies not in PHASES and not at_dendrite)
    start = as_number("start", usual if start is None else start, -1e12, 1e12)
    if np.shape(efficacy) != (2,):
        raise InputError(
            f"efficacy must be two numbers, for the pre- and postsynaptic spikes, not {efficacy!r}"
        )

    size = max(128, 1 << (len(steps) - 1).bit_length())  # so that most protocols share a build
    padded = np.resize(steps, size)
    first = (max(-steps.min(), -delay, 0) // CYCLE + 1) * CYCLE + CYCLE // 2  # in the middle of a cycle
    rewarded = first + np.maximum(padded, 0) + delay
    length = ((first + max(steps.max(), 0) + max(delay, 0) + (pairs - 1) * period) // CYCLE + 1) * CYCLE
    length += at_dendrite * round(CONSTANTS.rule_steps) * CYCLE
    if length > MOST_STEPS:
        raise InputError(
            f"this protocol lasts over {MOST_STEPS * STEP / 1000:,.0f} s; use fewer pairs, or faster"
        )
    values = {
        "step_clock.dt": STEP / 1000,
        "uniform_draws.values": stream(seed, "uniform noise").random(timing.NOISE_DRAWS),
        "post_cells.reward_size": as_number("reward", reward, -1e12, 1e12),
        "post_cells.first_reward": rewarded,
        "synapses.learning_rate": as_number("rate", rate, 0, 1e6),
        f"synapses.{weight}": start,
    } | {f"synapses.rule_{name}": value for name, value in rule.parameters.items()}
    for side, at, code in zip(("pre", "post"), (first, first + padded), efficacy, strict=True):
        cells = {
            "first": at,
            "period": period,
            "pairs": pairs,
            "cycle": CYCLE,
            "code": as_number("efficacy", code, 0, 1),
        }
        values |= {f"{side}_cells.{name}": value for name, value in cells.items()}

    own = {"pathway": rule.modifies, "every_cycle": rule.every_cycle or at_dendrite}
    shape = {
        "rule": compiled_form(rule) | own,
        "weight": weight,
        "count": size,
    }
    with Simulator(Blueprint("pocml_snn.circuit.pairing:build", shape), backend) as simulator:
        simulator.set({name: value for name, value in values.items() if name in simulator})
        simulator.run(0, length * STEP / 1000)
        change = simulator.get(f"synapses.{weight}") - start
        pre, post = (
            simulator.get(f"{side}_cells_spikes.t")[
                np.unique(simulator.get(f"{side}_cells_spikes.i"), True)[1]
            ]
            for side in ("pre", "post")
        )
    measured = np.round((post - pre) * 1000, 6)
    return Pairing(rule, measured[: len(steps)], change[: len(steps)], start, pairs, 1000 / STEP / period)
