"""What comes of learning from a walk, and of predicting one."""

from dataclasses import dataclass, field

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.worlds.walk import Walk


def score(predictions: Array, observed: Array) -> tuple[Array, Array]:
    """Return the probability given to each observation, and whether it was the one predicted."""
    given = predictions[np.arange(len(observed)), observed] * (observed >= 0)
    return given, (predictions.argmax(axis=1) == observed) & (given > 0)


@dataclass(frozen=True)
class Replay:
    """One replay in sleep. Times are in seconds from its start, and each row lasts 1/32 s.

    The cells fire along `rows` of the stored walk until the time `turn`, and then along the same rows in reverse.
    `spikes[population]` is (cells, times). `voltages[population]` is in volts, a row per time step.
    """

    rows: Array
    spikes: dict[str, tuple[Array, Array]]
    voltages: dict[str, Array]

    turn = timing.REPLAY_SECONDS / 2


@dataclass(frozen=True)
class Recording:
    """Times are in seconds from the start of the call; row r is the theta cycle from r/8 s to (r + 1)/8 s.

    `spikes[population]` is (cells, times). `voltages[population]` is in volts, a row per `voltage_times`.
    `weights[pathway][k]` holds the weights after `weight_rows[k]` rows. `replays` holds the last replays of
    the sleep that followed the walk, if there was one, and `replay_weights[pathway][k]` the weights after each.
    `activity[k, cell]` is a state cell's share of the posterior on row `activity_rows[k]` or, if the cell is free, its
    field. `plateaus[k, cell]` is true where a plateau began.
    """

    spikes: dict[str, tuple[Array, Array]]
    voltages: dict[str, Array]
    voltage_times: Array
    weights: dict[str, Array]
    weight_rows: Array
    replays: tuple[Replay, ...] = ()
    replay_weights: dict[str, Array] = field(default_factory=dict)
    activity: Array | None = None
    plateaus: Array | None = None
    activity_rows: Array = field(default_factory=lambda: np.zeros(0, dtype=int))


@dataclass(frozen=True, eq=False)
class Training:
    """A learning curve and its cost. `probability` and `correct` score each transition before it is learned.

    While states are named, the curve is that of binding alone. The cost includes any sleep.

    `seconds` is wall time without compiling. `spikes` are counted. `synaptic_events` is an estimate: spikes times
    their synapses, in the main pathways. Both are `None` for the rate engine.
    """

    probability: Array
    correct: Array
    seconds: float
    build_seconds: float
    backend: str | None
    spikes: int | None
    synaptic_events: int | None
    recording: Recording | None

    @property
    def transitions(self) -> int:
        """The number of moves learned from, through all epochs."""
        return len(self.correct)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A row per row of the walk: the prior and posterior over states, and the predicted observation.

    `observed` indexes `observation_labels`, with -1 for a label that the map does not know. The first row of
    an episode (`starts`) has no prediction, and is left out of the scores. `unknown` lists, by kind, the
    walk's labels that the map lacks.
    """

    priors: Array
    predictions: Array
    posteriors: Array
    observed: Array
    starts: Array
    observation_labels: tuple[str, ...]
    unknown: dict[str, list[str]]
    recording: Recording | None
    build_seconds: float = 0.0
    walk: Walk | None = None  # these three are what `Agent.predict` was given
    known_start: bool = False
    counting: bool = False
    binding_share: float = 1.0  # of the priors that were not empty, on average
    contexts: Array | None = None  # the posterior over the map's contexts, a column each

    @property
    def probability(self) -> Array:
        """For each transition, the probability given to what was observed."""
        return score(self.predictions, self.observed)[0][~self.starts]

    @property
    def correct(self) -> Array:
        """For each transition, whether the most probable observation came. A tie goes to the first label."""
        return score(self.predictions, self.observed)[1][~self.starts]

    @property
    def silent(self) -> Array:
        """For each transition, whether the prior was empty. No prediction cell fires then, and the decoder, not the
        circuit, gives all known observations the same probability."""
        return self.priors[~self.starts].sum(axis=1) == 0

    @property
    def accuracy(self) -> float:
        """The share of transitions predicted correctly."""
        return float(self.correct.mean())

    @property
    def confidence(self) -> float:
        """The mean of `probability`: where binding made the predictions, the paper's next-observation confidence."""
        return float(self.probability.mean())
