"""Rules from the literature. Most are written for the links, and serve the memory too.

Times are in ms, and amplitudes are shares of `ceiling`. A spike counts as efficacy**graded: with `graded` at 1, as
the probability that it codes, and at 0 as one, however late it comes.

The papers' own pages were not at hand. The tests hold the spiking synapses to what was read in their place:

- stdp: the window of Brian2's examples/synapses/STDP.py.
- triplet: the ten measurements of Sjöström, Turrigiano and Nelson (2001), with the parameters, from sPyNNaker's
  example of that experiment.
- btsp: the two time constants, from the paper's abstract and a third party's summary. Its amplitude is ours, and it
  has no depression.
- reward_stdp: the equations of Brian2's examples/frompapers/Izhikevich_2007.py. Ours has all pairs, A₋/A₊ = 1.05
  and no tonic dopamine, and at the defaults a reward of 1 turns a fresh trace into the change that stdp would make.
  A third party's copy of daspnet.m has nearest spikes, A₋/A₊ = 1.5, a dose of 0.5 on a tonic 0.002, and a change
  every 10 ms.
- scaling: the fixed point of Brian2's examples/frompapers/Tetzlaff_2015.py.
- btsp, as a plateau_rule: the equations of Milstein et al. (2021), with the constants of the network model in the
  authors' code. Ours integrates them once a step, and each spike takes the eligibility towards 1 by its efficacy.
- wta_stdp: the equation of Kappel, Nessler and Maass (2014), to first order in η.
"""

from dataclasses import replace

from pocml_snn.plasticity.rule import Rule
from rate_reference import published as twins

_RANGES = {
    "graded": (0, 1),
    "ceiling": (1e-6, 1e9),
    "target": (0, 1),
    "eta": (0, 1),
    "slowness": (1e-3, 1e12),
    "tau_weight": (1e-3, 1e9),
}


def _rule(name: str, traces: dict[str, str], parameters: dict[str, float], **parts: object) -> Rule:
    """`traces` names the time constant of each variable."""
    decays = (f"d{trace}/dt = -{trace}/({tau}*ms) : 1 (event-driven)" for trace, tau in traces.items())
    ranges = dict.fromkeys(traces.values(), (0.01, 1e9)) | {n: _RANGES[n] for n in parameters if n in _RANGES}
    return Rule(
        name,
        "link",
        equations="\n".join(decays),
        parameters=parameters,
        ranges=ranges,
        twin=getattr(twins, name),
        **parts,  # type: ignore[arg-type]
    )


_SPIKES = {"graded": 1.0, "ceiling": 100.0}
_PAIRS = _SPIKES | {"a_plus": 0.01, "a_minus": 0.0105, "tau_plus": 20.0, "tau_minus": 20.0}
_FAST = {"sent": "tau_plus", "received": "tau_minus"}

# Song, Miller and Abbott (2000): all pairs, additive, with hard bounds.
STDP = _rule(
    "stdp",
    _FAST,
    _PAIRS,
    on_pre="""
    spike = efficacy**graded
    count = clip(count - rate*ceiling*spike*a_minus*received, 0, ceiling)
    sent += spike
    """,
    on_post="""
    spike = efficacy**graded
    count = clip(count + rate*ceiling*spike*a_plus*sent, 0, ceiling)
    received += spike
    """,
)

# Pfister and Gerstner (2006), all to all, with the values of their minimal model of the visual cortex.
TRIPLET = _rule(
    "triplet",
    _FAST | {"sent_slow": "tau_x", "received_slow": "tau_y"},
    _SPIKES
    | {"a2_plus": 0.0, "a3_plus": 0.0065, "a2_minus": 0.0071, "a3_minus": 0.0}
    | {"tau_plus": 16.8, "tau_minus": 33.7, "tau_x": 101.0, "tau_y": 114.0},
    on_pre="""
    spike = efficacy**graded
    count = clip(count - rate*ceiling*spike*received*(a2_minus + a3_minus*sent_slow), 0, ceiling)
    sent += spike
    sent_slow += spike
    """,
    on_post="""
    spike = efficacy**graded
    count = clip(count + rate*ceiling*spike*sent*(a2_plus + a3_plus*received_slow), 0, ceiling)
    received += spike
    received_slow += spike
    """,
)

# Bittner et al. (2017). A cell has a plateau if it fires under the plateau signal, or else at a surprise.
BTSP = _rule(
    "btsp",
    {"eligible": "tau_before", "instructed": "tau_after"},
    _SPIKES | {"amplitude": 0.1, "surprising": 1.0, "tau_before": 1310.0, "tau_after": 690.0},
    on_pre="""
    spike = efficacy**graded
    count = clip(count + rate*ceiling*amplitude*spike*instructed, 0, ceiling)
    eligible += spike
    """,
    on_post="""
    induced = efficacy**graded*clip(plateau + surprising*surprise, 0, 1)
    count = clip(count + rate*ceiling*amplitude*induced*eligible, 0, ceiling)
    instructed += induced
    """,
)

# Izhikevich (2007): dw/dt = eligibility × dopamine / tau_weight. Both decay exponentially, so each step of either
# adds the step × the other × their overlap to the weight, which is credited at once.
_OVERLAP = "(tau_eligible*tau_dopamine/(tau_eligible + tau_dopamine)/tau_weight)"
REWARD_STDP = _rule(
    "reward_stdp",
    _FAST | {"eligible": "tau_eligible", "dopamine": "tau_dopamine"},
    _PAIRS | {"tau_eligible": 1000.0, "tau_dopamine": 200.0, "tau_weight": 1000 * 200 / 1200},
    on_pre=f"""
    spike = efficacy**graded
    tagged = -spike*a_minus*received
    count = clip(count + rate*ceiling*{_OVERLAP}*dopamine*tagged, 0, ceiling)
    eligible += tagged
    sent += spike
    """,
    on_post=f"""
    spike = efficacy**graded
    tagged = spike*a_plus*sent
    count = clip(count + rate*ceiling*{_OVERLAP}*dopamine*tagged, 0, ceiling)
    eligible += tagged
    received += spike
    """,
    update=f"""
    count += int(reward != 0)*clip(rate*ceiling*{_OVERLAP}*reward*eligible, -count, ceiling - count)
    dopamine += reward
    """,
    every_cycle=True,
)

# Tetzlaff et al. (2015): Hebbian growth, and a slower scaling of all of a cell's inputs towards a target activity.
SCALING = _rule(
    "scaling",
    {},
    {"target": 0.01, "slowness": 60.0, "ceiling": 100.0},
    update="count = clip(count + rate*(belief*posterior + (target - posterior)*count**2/slowness), 0, ceiling)",
    every_cycle=True,
)

# Kappel, Nessler and Maass (2014): Δw = η(x·exp(−w) − 1) at each postsynaptic spike, with count = exp(w)/η.
# The presynaptic trace x is the chance that this link brought the spike.
WTA_STDP = _rule(
    "wta_stdp",
    {},
    {"eta": 0.005},
    update="count += rate*posterior*(flow/clip(posterior, 1e-30, inf) - eta*count)",
    every_cycle=True,
)


def _gain(side: str) -> str:
    """A sigmoid of the overlap, 0 at 0 and 1 at 1."""
    low, high, found = (f"tanh(({x} - middle_{side})/width_{side})" for x in (0, 1, "overlap"))
    return f"({found} - {low})/({high} - {low})"


# Milstein et al. (2021). A step lasts 125 ms and a plateau 300, which takes the instruction to 1. Rates are per second.
BIDIRECTIONAL_BTSP = Rule(
    "btsp",
    "plateau",
    equations="""
    deligibility/dt = -eligibility/(tau_eligibility*ms) : 1 (event-driven)
    dinstruction/dt = -instruction/(tau_instruction*ms) : 1 (event-driven)
    """,
    on_pre="eligibility += efficacy*(1 - eligibility)",
    update=f"""
    risen = exp((plateau - 1)*125/tau_instruction) - exp(-125/tau_instruction)
    instruction = clip(instruction + risen/(1 - exp(-300/tau_instruction)), 0, 1)
    overlap = eligibility*instruction
    up = k_plus*{_gain("plus")}*(1 - weight)
    down = k_minus*{_gain("minus")}*weight
    weight = clip(weight + rate*0.125*(up - down), 0, 1)
    """,
    parameters={"tau_eligibility": 1664.0, "tau_instruction": 437.0, "k_plus": 1.11, "k_minus": 0.425}
    | {"middle_plus": 0.415, "width_plus": 0.454, "middle_minus": 0.026, "width_minus": 0.1},
    ranges=dict.fromkeys(("tau_eligibility", "tau_instruction"), (1, 1e9))
    | dict.fromkeys(("k_plus", "k_minus"), (0, 8))
    | dict.fromkeys(("middle_plus", "middle_minus"), (0, 1))
    | dict.fromkeys(("width_plus", "width_minus"), (1e-3, 10)),
    twin=twins.bidirectional_btsp,
)

_FOR_BOTH = (STDP, TRIPLET, BTSP, REWARD_STDP, SCALING)
ALL = (
    *_FOR_BOTH,
    *(
        replace(rule, modifies="memory", update=rule.update.replace("belief", "observed"))
        for rule in _FOR_BOTH
    ),
    WTA_STDP,
    BIDIRECTIONAL_BTSP,
)
