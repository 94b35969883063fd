"""A user's rule for the senses in continuous space."""

import pocml_snn as pocml


def twin(s):
    share = s.closeness * s.sensed * (s.recruited + s.step * (1 - s.recruited))
    s.miss += share * (abs(s.sense - s.weight) - s.miss)
    s.weight += share * (s.sense - s.weight)


following = pocml.Rule(
    "following",
    "sense",
    """
    share = closeness*sensed*(recruited + step*(1 - recruited))
    miss += share*(abs(sense - weight) - miss)
    weight += share*(sense - weight)
    """,
    equations="miss : 1",
    parameters={"step": 0.1},
    twin=twin,
)
