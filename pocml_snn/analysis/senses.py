"""What an encoder has learned: its cells' prototypes, their spikes, and how well its symbols tell a walk's labels."""

from contextlib import closing

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.senses import has_senses, require_encoder, senses_for
from pocml_snn.components.encoder import LEVELS, POPULATIONS, codes
from pocml_snn.learners.encoder import Encoder
from pocml_snn.model.outcomes import Prediction, Recording
from pocml_snn.worlds.walk import Walk, translate

MOST_VOLTAGES = 2**25  # 256 MB


def _require_senses(walk: Walk) -> None:
    if not has_senses(walk):
        raise InputError("this takes a Walk with senses; walk.with_senses makes one")


def prototypes(cognitive_map: CognitiveMap) -> dict[str, Array]:
    """Return the senses that each symbol stands for, in their own unit and shape, the most used symbol first."""
    require_encoder(cognitive_map)
    extras = cognitive_map.extras
    wins, low = extras["encoder_wins"], extras["encoder_low"]
    labels, senses = (
        codes(len(wins)),
        (extras["encoder"] * extras["encoder_span"]).reshape(-1, *low.shape),
    )
    return {labels[cell]: low + senses[cell] for cell in np.argsort(-wins, kind="stable") if wins[cell]}


def scores_of_labels(train: Walk, coded: Walk, test: Walk, prediction: Prediction) -> dict[str, float]:
    """`coded` is `train` as the encoder's symbols, and `prediction` is of `test`."""
    assert prediction.walk is not None
    known, seen = coded.observation_labels, prediction.walk
    met = np.zeros((len(known) + 1, len(train.observation_labels)))  # the last row is for any other symbol
    np.add.at(met, (coded.observations, train.observations), 1)
    chances = met / np.maximum(met.sum(axis=1, keepdims=True), 1)
    columns = translate(np.arange(len(prediction.observation_labels)), prediction.observation_labels, known)
    truth = translate(test.observations, test.observation_labels, train.observation_labels)

    def right(beliefs: Array) -> Array:
        return (beliefs.argmax(axis=1) == truth) & beliefs.any(axis=1)

    recognised = right(chances[translate(seen.observations, seen.observation_labels, known)])
    return {
        "label_accuracy": float(right(prediction.predictions @ chances[columns])[~test.starts].mean()),
        "label_recognition": float(recognised.mean()),
    }


def label_scores(agent: Agent, train: Walk, test: Walk) -> dict[str, float]:
    """Score an agent that learned from senses against the walks' own observations, which it never saw.

    Each symbol stands for the labels that it comes with in `train`, in their proportions. "label_accuracy" is the
    share of moves in `test` whose next label was predicted, and "label_recognition" the share of its rows whose
    symbol tells their label.
    """
    for walk in (train, test):
        _require_senses(walk)
        if len(walk.observation_labels) < 2:
            raise InputError(
                "this walk has no labels beside its senses, so there is nothing to score against"
            )
    return scores_of_labels(train, agent.encode(train), test, agent.predict(test))


def record_encoder(agent: Agent, walk: Walk) -> Recording:
    """Run the frozen spiking encoder along a short walk.

    The recording has the spikes of "sense_cells", "encoder_cells" and "interneuron", and the voltages of
    "encoder_cells", relative to their threshold.
    """
    _require_senses(walk)
    require_encoder(agent.map)
    if agent.engine == "rate":
        raise InputError("the rate engine has no spikes or voltages to record")
    steps = timing.SLOTS * LEVELS
    most = min(MOST_VOLTAGES // (steps * agent.map.parameters.encoder_cells), timing.TAPE_ROWS)
    if len(walk) > most:
        raise InputError(f"the encoder is recorded for at most {most} rows; give it walk[:{most}]")
    with closing(
        Encoder(agent.map, agent.map.extras, agent.engine, agent.backend, solver="integrated")
    ) as encoder:
        activity = encoder.play(senses_for(agent.map, walk), POPULATIONS, ["encoder_cells"])
    times = np.arange(len(walk) * steps) * timing.SLOT_SECONDS / LEVELS
    return Recording(activity.spikes, activity.voltages, times, {}, np.zeros(0, dtype=int))
