"""The exact Bayes filter of a deterministic world: the best belief that a planner could be given.

`transitions[s, a]` is the next state, or -1 where the move is not on offer. `observations[s]` is what s shows.
"""

import numpy as np

from rate_reference.features import Array, normalise


def first_belief(observations: Array, seen: int) -> Array:
    """p(state | seen), when every start is as likely as any other."""
    return normalise((observations == seen).astype(float))


def next_belief(transitions: Array, observations: Array, belief: Array, action: int, seen: int) -> Array:
    """p(state | all so far), after a move was made and `seen` was seen."""
    able = transitions[:, action] >= 0
    prior = np.bincount(transitions[able, action], belief[able], minlength=len(belief))
    return normalise(prior * (observations == seen))
