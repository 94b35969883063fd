"""The rules that ship."""

from dataclasses import replace

from pocml_snn.plasticity.rule import Rule
from rate_reference import encoder
from rate_reference import rules as twins

# Eq 33 and 34, with gain = posterior - depression*prior.
PAPER_THETA = Rule("paper", "theta", "theta += rate*gain*(expected_phase - theta)", twin=twins.paper_theta)
PAPER_PSI = Rule("paper", "psi", "psi += rate*feedback", twin=twins.paper_psi)

UNTIED = replace(PAPER_THETA, name="untied", untied=True)

# With no depression nothing spreads the map, so on up to 16 states it needs initial_scale=1.5.
HEBBIAN = Rule(
    "hebbian",
    "theta",
    "theta += rate*posterior*(expected_phase - theta)",
    feedback="posterior*(theta - expected_phase)",
    twin=twins.hebbian,
)

# The window is in radians of gamma phase: 1 radian is 5 ms. The rule sees phases only modulo 2π, so the Q and V
# that are read back from its synapses are a poor map.
_STDP = "gain*fired*sin(spike_phase - theta)*exp((cos(spike_phase - theta) - 1)/window**2)"
PHASE_STDP = Rule(
    "phase_stdp",
    "theta",
    f"theta += rate*{_STDP}",
    feedback=f"-{_STDP}",
    parameters={"window": 3.0},
    ranges={"window": (0.01, 1e6)},
    twin=twins.phase_stdp,
)

# The tag counts the changes that the trace holds, so that two visits before a reward do not overshoot.
ELIGIBILITY_THETA = Rule(
    "eligibility",
    "theta",
    """
    tag = tag*exp(-1/trace_steps) + abs(gain)
    trace = trace*exp(-1/trace_steps) + gain*(expected_phase - theta)
    theta += rate*third_factor*trace/clip(tag, 1, inf)
    tag *= 1 - third_factor
    trace *= 1 - third_factor
    """,
    equations="trace : 1\ntag : 1",
    parameters={"trace_steps": 10.0},
    ranges={"trace_steps": (0.01, 1e9)},
    every_cycle=True,
    twin=twins.eligibility_theta,
)
ELIGIBILITY_PSI = Rule(
    "eligibility",
    "psi",
    """
    trace = trace*exp(-1/trace_steps) + active*feedback
    psi += rate*third_factor*trace
    trace *= 1 - third_factor
    """,
    equations="trace : 1",
    parameters={"trace_steps": 10.0},
    ranges={"trace_steps": (0.01, 1e9)},
    every_cycle=True,
    twin=twins.eligibility_psi,
)

# REM replay runs one rule at Θ and at Ψ. After a surprise, the belief may have leapt, and not moved.
WRAPPED = Rule("wrapped", "phase", "phase += rate*active*(1 - surprise)*fired*lag", twin=twins.wrapped)
SINE = Rule("sine", "phase", "phase += rate*active*(1 - surprise)*fired*sin(lag)", twin=twins.sine)

COUNTS = Rule("counts", "memory", "count += rate*posterior*observed", twin=twins.counts)
FORGETTING = Rule(
    "forgetting",
    "memory",
    "count += rate*posterior*(observed - forgetting*count)",
    parameters={"forgetting": 0.05},
    ranges={"forgetting": (0, 1)},
    twin=twins.forgetting,
)
BOUNDED = Rule(
    "bounded",
    "memory",
    "count = clip(count + rate*posterior*(observed - decrement*(1 - observed)), 0, ceiling)",
    parameters={"ceiling": 10.0, "decrement": 0.5},
    ranges={"ceiling": (1e-6, 1e9), "decrement": (0, 1e6)},
    twin=twins.bounded,
)

# `flow` is the probability that the link was taken on this row.
LINK_COUNTS = Rule("counts", "link", "count += rate*flow", twin=twins.link_counts)
MEAN_REWARD = Rule("mean", "reward", "value += rate*flow/visits*(reward - value)", twin=twins.mean_reward)

# Recruitment runs these three in place of the defaults.
RECRUIT = Rule(
    "recruit",
    "theta",
    "theta += rate*recruited*(expected_phase - theta)",
    feedback="(1 - recruited)*gain*(theta - expected_phase)",
    twin=twins.recruit,
)
CLOSING = Rule(
    "closing",
    "psi",
    """
    psi -= rate*closing*psi
    psi += rate*closing*(2*active - 1)*contrast
    """,
    twin=twins.closing,
)
RELEARNING = Rule(
    "relearning",
    "memory",
    """
    gained = clip(least_weight*(visits + 1), 1, inf)
    kept = (visits + 1 - gained)/clip(visits, 1, inf)
    share = (1 - noise)*observed + noise*even
    count += rate*int(posterior > 0)*(count*kept + gained*share - count)
    """,
    parameters={"least_weight": 0.2},
    ranges={"least_weight": (0, 1)},
    twin=twins.relearning,
)

# A running mean of the senses that a cell has won, in which the later weigh more.
COMPETITIVE = Rule(
    "competitive",
    "encoder",
    "weight += rate*won*clip(2/(wins + 1), least_rate, 1)*(sense - weight)",
    parameters={"least_rate": 0.002},
    ranges={"least_rate": (0, 1)},
    twin=encoder.competitive,
)

# The continuous learner's two, with give = map_pull*posterior*stiffening/(stiffening + visits).
ANCHORING = Rule(
    "anchoring",
    "place",
    "theta += rate*(recruited*(spike_phase - theta) - give*shift)",
    twin=twins.anchoring,
)
AVERAGING = Rule(
    "averaging",
    "sense",
    "weight += rate*closeness*sensed/clip(count, 1e-30, sense_memory)*(sense - weight)",
    twin=twins.averaging,
)
