"""What a run has read, in words, so that a misread file shows before the training."""

import numpy as np

from pocml_snn.runs.plan import Plan
from pocml_snn.worlds.walk import Walk


def _counted(**counts: int) -> str:
    return ", ".join(f"{count:,} {name}{'s' * (count != 1)}" for name, count in counts.items())


def _walk(walk: Walk) -> str:
    met = {"state": walk.states, "action": walk.actions[~walk.starts], "observation": walk.observations}
    kinds = {kind: len(np.unique(values)) for kind, values in met.items() if values is not None}
    if walk.senses is not None:
        labels = kinds.pop("observation")
        kinds |= {"sense": walk.senses[0].size} | ({"label": labels} if labels > 1 else {})
    return _counted(move=walk.transitions, episode=int(walk.starts.sum()), **kinds)


def described(plan: Plan) -> str:
    lines = []
    if plan.track:
        lines += [f"Read: {plan.track.origin}"] * bool(plan.track.origin) + [
            f"Track: {plan.track.describe()}"
        ]
    elif world := plan.world:
        states, actions = world.transitions.shape
        seen = len(np.unique(world.observations))
        lines.append(
            f"World: {_counted(state=states, move=len(world.moves), action=actions, observation=seen)}"
        )
    return "\n".join([*lines, f"Training walk: {_walk(plan.train)}", f"Test walk: {_walk(plan.test)}"])
