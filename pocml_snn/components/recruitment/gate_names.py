"""The order of the gate cells, apart from their equations, so that reading their spikes imports no Brian2."""

GATE_NAMES = ("hit", "ambiguous", "mismatch", "onward", "novelty", "lost", "sure")
