"""Every built-in task on the spiking engine, unsupervised, and a few of them grounded."""

from pocml_experiments.studies import Row
from pocml_experiments.studies._tasks import PROTOCOLS, TASKS, measure, present, settings

__all__ = ["TITLE", "measure", "present", "trials"]

TITLE = "Rings, walls, turns and trials: the spiking engine"
ORDER = 91
GROUNDED = ("room", "noisy-room", "slippery-room")  # the study `tasks` has them all


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [settings("laps", "spiking", 0, steps=1000)]
    return [
        settings(task, "spiking", seed, protocol)
        for seed in range(3)
        for protocol in PROTOCOLS
        for task in (GROUNDED if protocol == "grounded" else TASKS)
    ]
