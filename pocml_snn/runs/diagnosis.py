"""Says when a map falls short, and what the run shows of the cause. It names nothing that it has not checked."""

import warnings
from collections.abc import Iterator

import numpy as np

from pocml_snn.components.links import store
from pocml_snn.learners import learner_of
from pocml_snn.learners.acting import sleep
from pocml_snn.model.damage import damage_in
from pocml_snn.planning import ActorMap, Played
from pocml_snn.runs.result import EngineResult

GAIN, ROOM = 0.01, 0.02  # the least gain that counts, and the least room above the table in which to make it
FAR_SHORT = 0.1  # of the ceiling
FEWEST_EPISODES = 10


def _findings(outcome: EngineResult) -> Iterator[str]:
    learned, training, prediction = outcome.map, outcome.training, outcome.prediction
    if damage := damage_in(learned.parameters):
        yield f"the model is damaged ({', '.join(damage)})"
    if (prediction.observed < 0).mean() > 0.1 or "action" in prediction.unknown:
        yield "the test has observations or actions that training never met"
    if learned.protocol == "grounded" and (unmet := int((learned.memory.sum(axis=1) == 0).sum())):
        yield f"the training walk missed {unmet:,} of the {len(learned.theta):,} states"
    if not learned.parameters.learn_psi and learned.parameters.binding:
        yield "the actions' phases were frozen, so any error in them stayed"
    if obstacle := learner_of(learned.parameters).obstacle(learned):
        yield obstacle
    if (quarter := training.transitions // 4) >= 100 and not store.found_by_replay(learned):
        earlier, last = training.correct[-2 * quarter :].reshape(2, -1).mean(axis=1)
        if last > earlier + 0.05:
            yield f"accuracy was still rising as training ended ({earlier:.2f}, then {last:.2f})"
    made = learned.moves[learned.moves > 0.5]
    if len(made) and (once := (made < 2.5).mean()) > 0.25:
        yield f"{once:.0%} of the map's moves were made only once or twice"


def warn_of_shortfall(engine: str, outcome: EngineResult, lookup: float, ceiling: float | None) -> None:
    """Where the table is as good as anything could be, to match it is no failure."""
    accuracy, best = outcome.prediction.accuracy, 1.0 if ceiling is None else ceiling
    if accuracy < lookup + GAIN and accuracy < best - ROOM:
        fault = f"no better than a lookup table of (observation, action): {accuracy:.3f} against {lookup:.3f}"
    elif ceiling is not None and accuracy < ceiling - FAR_SHORT:
        fault = f"far worse than an exact filter: {accuracy:.3f} against {ceiling:.3f}"
    else:
        return
    found = "; ".join(_findings(outcome))
    cause = f"In this run, {found}" if found else "The run does not show why"
    warnings.warn(f"the {engine} map predicts {fault}. {cause}", stacklevel=4)


def warn_of_unsought_states(engine: str, learned: ActorMap) -> None:
    counts, chosen = learned.counts, learned.parameters
    if (
        chosen.replays
        and sleep.is_puzzled(counts)
        and (needed := sleep.cells_needed(counts)) > chosen.replay_cells
    ):
        warnings.warn(
            f"the {engine} actor's moves had several outcomes, and it took them for chance: to look for hidden "
            f"states among {len(learned.symbols):,} observations, it needs replay_cells of {needed:,} or more",
            stacklevel=5,
        )


def warn_of_poor_play(engine: str, train: list[Played], test: list[Played]) -> None:
    if stopped := [episode for episode in test if episode.ended == "stopped"]:
        warnings.warn(
            f"{len(stopped)} of the {engine} engine's test episodes had not ended after {stopped[0].steps:,} "
            "steps, and were stopped there; --env-arg max_episode_steps=N sets another limit",
            stacklevel=5,
        )
    exploring, frozen = (np.array([x.reward for x in part if x.ended != "stopped"]) for part in (train, test))
    if min(len(exploring), len(frozen)) >= FEWEST_EPISODES:
        # The spread of both, since a few frozen episodes may all be alike by chance.
        error = np.r_[exploring, frozen].std() * np.sqrt(1 / len(exploring) + 1 / len(frozen))
        if frozen.mean() < exploring.mean() - 3 * error - 1e-9:
            warnings.warn(
                f"frozen, the {engine} actor earns {frozen.mean():.3g} an episode, which is less than the "
                f"{exploring.mean():.3g} that it earned while it explored",
                stacklevel=5,
            )
