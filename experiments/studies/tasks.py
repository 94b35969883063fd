"""Every built-in task on the rate engine, unsupervised and grounded."""

from pocml_experiments.studies import Row
from pocml_experiments.studies._tasks import PROTOCOLS, TASKS, measure, present, settings

__all__ = ["TITLE", "measure", "present", "trials"]

TITLE = "Rings, walls, turns and trials: the rate engine"
ORDER = 90


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [
            settings(task, "rate", 0, protocol, 1000) for task in ("ring", "laps") for protocol in PROTOCOLS
        ]
    return [
        settings(task, "rate", seed, protocol)
        for seed in range(10)
        for protocol in PROTOCOLS
        for task in TASKS
    ]
