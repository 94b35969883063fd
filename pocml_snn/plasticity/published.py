"""Rules from the literature. Each is written for the links, and serves the memory too.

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
"""

from dataclasses import replace

from pocml_snn.plasticity.rule import Rule
from rate_reference import published as twins

_RANGES = {
    "graded": (0, 1),
    "ceiling": (1e-6, 1e9),
    "target": (0, 1),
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

FOR_LINKS = (STDP, TRIPLET, BTSP, REWARD_STDP, SCALING)
FOR_MEMORY = tuple(
    replace(rule, modifies="memory", update=rule.update.replace("belief", "observed")) for rule in FOR_LINKS
)
