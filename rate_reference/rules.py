"""Learning rules on arrays. Each changes, in place, the synapses of the cells that take part in a transition.

`s` holds those synapses' weights, the rule's own variables and parameters, and what the two cells carry,
all shaped to broadcast: a row per state cell or action, and a column per feature or observation.
A rule for Θ may set `s.feedback`, which is summed over its rows and handed to the rule for Ψ.
"""

from types import SimpleNamespace as Synapses

import numpy as np


def paper_theta(s: Synapses) -> None:
    """Eq 33."""
    s.theta += s.rate * s.gain * (s.expected_phase - s.theta)


def paper_psi(s: Synapses) -> None:
    """Eq 34."""
    s.psi += s.rate * s.feedback


def hebbian(s: Synapses) -> None:
    """Eq 33 without its depression, which is the CML's Eq 3."""
    s.feedback = s.posterior * (s.theta - s.expected_phase)
    s.theta -= s.rate * s.feedback


def phase_stdp(s: Synapses) -> None:
    """Move Θ towards the phase at which the oscillator fired, if that is within a window."""
    lag = s.spike_phase - s.theta
    pull = s.gain * s.fired * np.sin(lag) * np.exp((np.cos(lag) - 1) / s.window**2)
    s.feedback = -pull
    s.theta += s.rate * pull


def wrapped(s: Synapses) -> None:
    """Close a share of the lag, the short way round."""
    s.phase += s.rate * s.active * (1 - s.surprise) * s.fired * s.lag


def sine(s: Synapses) -> None:
    """Kuramoto's coupling, which has no pull at half a turn."""
    s.phase += s.rate * s.active * (1 - s.surprise) * s.fired * np.sin(s.lag)


def eligibility_theta(s: Synapses) -> None:
    """Eq 33, held in a fading trace until the third factor comes."""
    s.tag *= np.exp(-1 / s.trace_steps)
    s.trace *= np.exp(-1 / s.trace_steps)
    s.tag += np.abs(s.gain)
    s.trace += s.gain * (s.expected_phase - s.theta)
    s.theta += s.rate * s.third_factor * s.trace / np.maximum(s.tag, 1)
    s.tag *= 1 - s.third_factor
    s.trace *= 1 - s.third_factor


def eligibility_psi(s: Synapses) -> None:
    """Eq 34, held in a fading trace until the third factor comes."""
    s.trace = s.trace * np.exp(-1 / s.trace_steps) + s.active * s.feedback
    s.psi += s.rate * s.third_factor * s.trace
    s.trace *= 1 - s.third_factor


def counts(s: Synapses) -> None:
    """Eq 22."""
    s.count += s.rate * s.posterior * s.observed


def forgetting(s: Synapses) -> None:
    """Eq 22, where each visit to a state wears away a share of its counts."""
    s.count += s.rate * s.posterior * (s.observed - s.forgetting * s.count)


def bounded(s: Synapses) -> None:
    """Eq 22 between 0 and a ceiling, where what is not seen is depressed."""
    change = s.rate * s.posterior * (s.observed - s.decrement * (1 - s.observed))
    s.count = np.clip(s.count + change, 0, s.ceiling)


def recruit(s: Synapses) -> None:
    """Eq 33 in one shot, as the cell is recruited."""
    s.feedback = (1 - s.recruited) * s.gain * (s.theta - s.expected_phase)
    s.theta += s.rate * s.recruited * (s.expected_phase - s.theta)


def closing(s: Synapses) -> None:
    """New partners take opposite phases, so that their two steps cancel."""
    taken = s.rate * s.closing
    s.psi = (1 - taken) * s.psi + taken * (2 * s.active - 1) * s.contrast


def relearning(s: Synapses) -> None:
    """Eq 22, but old counts give way to new, and each symbol keeps a share as large as the noise."""
    gained = np.maximum(s.least_weight * (s.visits + 1), 1)
    kept = s.count * (s.visits + 1 - gained) / np.maximum(s.visits, 1)
    share = (1 - s.noise) * s.observed + s.noise * s.even
    s.count += s.rate * (s.posterior > 0) * (kept + gained * share - s.count)


def link_counts(s: Synapses) -> None:
    """Hebb's rule: a link counts how often it was taken."""
    s.count += s.rate * s.flow


def mean_reward(s: Synapses) -> None:
    """A move's value is the mean of the rewards that it has met."""
    s.value += s.rate * s.flow / s.visits * (s.reward - s.value)


def anchoring(s: Synapses) -> None:
    """A recruit takes the phases. A cell that pulled them gives way, which spreads a loop's error back along it."""
    pliancy = s.posterior * s.stiffening / (s.stiffening + s.visits)  # `give`, but for `map_pull`
    s.theta += s.rate * (s.recruited * (s.spike_phase - s.theta) - s.map_pull * (pliancy * s.shift))


def averaging(s: Synapses) -> None:
    s.weight += s.rate * s.closeness * s.sensed / s.count.clip(1e-30, s.sense_memory) * (s.sense - s.weight)
