"""The actor and its tabular rivals, made by name, and how a rival is tuned."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from pocml_experiments.baselines.tabular import Dyna, QLearner, Successor
from pocml_experiments.studies import ENGINES, NotRun, Row
from pocml_snn import InputError
from pocml_snn.planning import Actor
from pocml_snn.toolkit import import_extra

RIVALS: dict[str, Any] = {"Q-learning": QLearner, "successor": Successor, "Dyna": Dyna}
TUNING_SEEDS = (100, 101, 102)
CHOICES: dict[str, tuple[float, ...]] = {
    "rate": (0.1, 0.5, 1.0),
    "epsilon": (0.05, 0.3),
    "optimism": (0.0, 1.0),
}
BACKUPS = 30


def require(module: str) -> Any:
    try:
        return import_extra(module, "gymnasium")
    except InputError as error:
        raise NotRun(str(error)) from None


def learner_of(name: str, actions: int, seed: int, settings: Row) -> Any:
    if name in ENGINES:
        return Actor(actions, name, settings, seed=seed)
    return RIVALS[name](actions, seed, **settings, **({"backups": BACKUPS} if name == "Dyna" else {}))


def tuned(score: Callable[[int, Row], float]) -> Row:
    """Return the settings with the highest mean score on the tuning seeds."""
    grid = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
    return max(grid, key=lambda settings: np.mean([score(seed, settings) for seed in TUNING_SEEDS]))
