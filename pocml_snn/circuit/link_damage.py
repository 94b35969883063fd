"""Damage to the links, awake and in replay."""

from pocml_snn.circuit.rhythm import draw

VARIABLES = """
intact : boolean (constant)
weight_noise : 1 (shared, constant)    # on the logarithm of a count, at each change
weight_bits : 1 (shared, constant)     # the significant bits of a count; 0 for exact
"""


def after_change(changed: str, purpose: int) -> str:
    """The statements that damage a count where it has `changed`. Counts span many orders, so all is relative."""
    synapse = "i*N_post + j"
    # Brian2 branches on the booleans, so that an undamaged link costs no exponential, logarithm or draw.
    return f"""
moved = {changed}
noisy = moved and weight_noise > 0
coarse = moved and weight_bits > 0
count *= int(intact)*exp(int(noisy)*weight_noise*{draw("normal", synapse, purpose)})
spacing = int(coarse)*2**(floor(log(count + tiny)/log(2)) + 1 - weight_bits) + (1 - int(coarse))
count += int(coarse)*(floor(count/spacing + {draw("uniform", synapse, purpose + 1)})*spacing - count)
"""
