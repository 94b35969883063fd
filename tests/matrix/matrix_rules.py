"""A user's rule for each pathway: the default one at a `scale`, with a trace of spikes and a count of rewards."""

from dataclasses import replace

import numpy as np

from pocml_snn import rules

BY_STEP = ("theta", "psi", "reward")  # one call of their twins stands in for all of a step's events
TIMED = {"on_pre": "trace += 1\nsent += 1", "on_post": "paired += trace"}
TRACES = "\ndtrace/dt = -trace/(250*ms) : 1 (event-driven)\nsent : 1\npaired : 1"


def probing(usual):
    timed = usual.modifies != "reward"  # whose synapses end on a broadcast, with no spike to wait for

    def twin(s):
        event = "step" if usual.modifies in BY_STEP else s.event
        if timed and event == "step":
            s.trace *= np.exp(-125 / 250)
        if timed and event in ("pre", "step"):
            s.trace, s.sent = s.trace + 1, s.sent + 1
        if timed and event in ("post", "step"):
            s.paired += s.trace
        if event in ("update", "step"):
            s.paid, s.payments = s.paid + s.reward, s.payments + (s.reward != 0)
            s.rate = s.scale * s.rate
            usual.twin(s)

    return replace(
        usual,
        name="probe",
        update=usual.update.replace("rate*", "scale*rate*", 1)
        + "\npaid += reward\npayments += int(reward != 0)",
        equations="paid : 1\npayments : 1" + TRACES * timed,
        parameters={**usual.parameters, "scale": 1},
        twin=twin,
        **(TIMED if timed else {}),
    )


theta, psi, memory = map(probing, (rules.PAPER_THETA, rules.PAPER_PSI, rules.COUNTS))
link, reward, encoder = map(probing, (rules.LINK_COUNTS, rules.MEAN_REWARD, rules.COMPETITIVE))
place, sense = map(probing, (rules.ANCHORING, rules.AVERAGING))
