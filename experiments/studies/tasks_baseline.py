"""Every built-in task learned by the cloned HMM, from the same walks as the engines."""

from pocml_experiments.studies import Row
from pocml_experiments.studies._tasks import BASELINE, TASKS, measure, present, settings

__all__ = ["TITLE", "measure", "present", "trials"]

TITLE = "Rings, walls, turns and trials: the cloned HMM"
ORDER = 92


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [settings(task, BASELINE, 0, steps=1000) for task in ("ring", "laps")]
    return [settings(task, BASELINE, seed) for seed in range(3) for task in TASKS]
