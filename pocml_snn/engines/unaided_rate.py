"""Unaided learning on the rate engine: a thin layer over the reference."""

from collections.abc import Collection, Mapping

import numpy as np

from pocml_snn.arrays import Array
from pocml_snn.cognitive_map import CognitiveMap
from pocml_snn.engines.interface import Activity, Rows
from pocml_snn.engines.unaided_state import Log, extras_of, first_patience, settings_of
from rate_reference.unaided import Settings, UnaidedLearner
from rate_reference.unaided_loops import Loops

OF_LOOPS = ("returns", "partner", "bond", "uses")
ARRAYS = ("theta", "counts", "visits", "sightings", "habit")
SCALARS = ("used", "sure", "evidence", "patience", "noise", "last_action", "one_ago", "two_ago")


class UnaidedRateEngine:
    backend: str | None = None
    build_seconds = 0.0

    def __init__(self, cognitive_map: CognitiveMap) -> None:
        extras, chosen = extras_of(cognitive_map), cognitive_map.parameters
        loops = Loops(extras["innate"], chosen.settling)
        vars(loops).update({name: extras[name] for name in OF_LOOPS}, psi=cognitive_map.psi.copy())
        cells, symbols = cognitive_map.memory.shape
        self.learner = learner = UnaidedLearner(cells, symbols, loops, Settings(**settings_of(chosen)))
        learner.theta, learner.counts = cognitive_map.theta.copy(), cognitive_map.memory.copy()
        learner.visits, learner.sightings = learner.counts.sum(axis=1), learner.counts.sum(axis=0)
        learner.used = int(np.flatnonzero(extras["in_use"]).max(initial=-1)) + 1
        learner.patience = first_patience(cognitive_map)
        learner.noise = float(extras["noise"][0])
        learner.refresh()
        self.log = Log(cognitive_map)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        outcomes = map(
            self.learner.step, rows.action.tolist(), rows.observation.tolist(), rows.symbols.tolist()
        )
        priors, predictions, posteriors, *events = map(np.array, zip(*outcomes, strict=True))
        self.log.add(rows, posteriors, *events)
        return Activity(priors, predictions, posteriors)

    def weights(self) -> dict[str, Array]:
        learner = self.learner
        weights = {name: getattr(learner.loops, name).copy() for name in ("psi", *OF_LOOPS)}
        in_use = np.arange(learner.cells) < learner.used
        weights |= {
            "theta": learner.theta.copy(),
            "memory": learner.counts * in_use[:, None],
            "in_use": in_use,
        }
        return weights | {"noise": np.array([learner.noise]), "moves": self.log.moves.copy()}

    def snapshot(self) -> dict[str, Array]:
        state = {name: np.array(getattr(self.learner, name)) for name in (*ARRAYS, *SCALARS, "candidates")}
        return (
            state
            | {name: getattr(self.learner.loops, name).copy() for name in ("psi", *OF_LOOPS)}
            | self.log.snapshot()
        )

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        vars(self.learner).update({name: np.array(snapshot[name]) for name in (*ARRAYS, "candidates")})
        vars(self.learner).update({name: snapshot[name].item() for name in SCALARS})
        vars(self.learner.loops).update({name: np.array(snapshot[name]) for name in ("psi", *OF_LOOPS)})
        self.learner.refresh()
        self.log.restore(snapshot)

    def close(self) -> None:
        self.log.warn()
