"""The twins of the published rules, for the links, the memory or the dendrites of plateaus.

One that acts at spikes is called at each of its events, which `s.event` names: "pre", "post" or "update". Its traces
have decayed by then. Changes are shares of `ceiling`.
"""

from types import SimpleNamespace as Synapses

import numpy as np

from rate_reference.features import Array


def _change(s: Synapses, share: Array) -> None:
    s.count = np.clip(s.count + s.rate * s.ceiling * share, 0, s.ceiling)


def _paired(s: Synapses) -> Array:
    """What pair STDP makes of this spike, with every earlier one of the other cell."""
    spike = s.efficacy**s.graded
    if s.event == "pre":
        s.sent += spike
        return -spike * s.a_minus * s.received
    s.received += spike
    return spike * s.a_plus * s.sent


def stdp(s: Synapses) -> None:
    _change(s, _paired(s))


def triplet(s: Synapses) -> None:
    spike = s.efficacy**s.graded
    if s.event == "pre":
        _change(s, -spike * s.received * (s.a2_minus + s.a3_minus * s.sent_slow))
        s.sent, s.sent_slow = s.sent + spike, s.sent_slow + spike
    else:
        _change(s, spike * s.sent * (s.a2_plus + s.a3_plus * s.received_slow))
        s.received, s.received_slow = s.received + spike, s.received_slow + spike


def btsp(s: Synapses) -> None:
    spike = s.efficacy**s.graded
    if s.event == "pre":
        s.eligible += spike
        _change(s, s.amplitude * spike * s.instructed)
    else:
        induced = spike * np.clip(s.plateau + s.surprising * s.surprise, 0, 1)
        s.instructed += induced
        _change(s, s.amplitude * induced * s.eligible)


def reward_stdp(s: Synapses) -> None:
    overlap = s.tau_eligible * s.tau_dopamine / (s.tau_eligible + s.tau_dopamine) / s.tau_weight
    if s.event == "update":
        s.dopamine += s.reward
        _change(s, overlap * s.reward * s.eligible)
    else:
        tagged = _paired(s)
        s.eligible += tagged
        _change(s, overlap * s.dopamine * tagged)


def scaling(s: Synapses) -> None:
    hebbian = (s.belief if hasattr(s, "belief") else s.observed) * s.posterior
    change = hebbian + (s.target - s.posterior) * s.count**2 / s.slowness
    s.count = np.clip(s.count + s.rate * change, 0, s.ceiling)


def wta_stdp(s: Synapses) -> None:
    s.count = s.count + s.rate * (s.flow - s.eta * s.posterior * s.count)


def _gain(overlap: Array, middle: float, width: float) -> Array:
    low, high, found = (np.tanh((x - middle) / width) for x in (0, 1, overlap))
    return (found - low) / (high - low)


def bidirectional_btsp(s: Synapses) -> None:
    if s.event == "pre":
        s.eligibility = s.eligibility + s.efficacy * (1 - s.eligibility)
    elif s.event == "update":
        risen = np.expm1(s.plateau * 125 / s.tau_instruction) * np.exp(-125 / s.tau_instruction)
        s.instruction = np.clip(s.instruction + risen / (1 - np.exp(-300 / s.tau_instruction)), 0, 1)
        overlap = s.eligibility * s.instruction
        up = s.k_plus * _gain(overlap, s.middle_plus, s.width_plus) * (1 - s.weight)
        down = s.k_minus * _gain(overlap, s.middle_minus, s.width_minus) * s.weight
        s.weight = np.clip(s.weight + s.rate * 0.125 * (up - down), 0, 1)
