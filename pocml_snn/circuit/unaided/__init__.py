"""The circuit that learns a map unaided: the core's populations, and the cells that decide when to learn."""

# The order of the gate cells. It is here so that the engine can decode their spikes without importing Brian2.
GATE_NAMES = ("hit", "ambiguous", "mismatch", "onward", "novelty", "lost", "sure")
