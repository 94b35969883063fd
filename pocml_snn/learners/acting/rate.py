"""An actor on the rate engine: thin layers over the reference."""

from types import SimpleNamespace

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.learners.acting.damage import spared
from pocml_snn.learners.acting.engine import Mode
from pocml_snn.learners.acting.map import Steps, pathways_of
from pocml_snn.learners.acting.parameters import CODE_RANGE, ActorParameters, Counts, Graph, Outlook
from pocml_snn.plasticity.twins import plasticity, variables_for_map
from rate_reference.acting import Acting
from rate_reference.planning import Planner


class WakingRate:
    def __init__(
        self, counts: Counts, belief: Array, parameters: ActorParameters, mode: Mode, seed: int
    ) -> None:
        start, self._rules = SimpleNamespace(extras=counts.variables, seed=0, transitions=0), {}
        self._pathways = pathways_of(counts, parameters)
        for name, (rule, shape) in self._pathways.items():
            self._rules[name] = plasticity(rule, name, shape, start, lowest=None if name == "rewards" else 0)
        steering = parameters.discount, parameters.curiosity, CODE_RANGE, mode == "learning", mode != "frozen"
        alive, intact = spared(len(counts.links), len(belief), parameters, seed)
        self.acting = Acting(counts, belief, *steering, self._rules, alive, intact)

    def observe(self, steps: Steps, teachers: Array, endings: Array) -> tuple[Array, Array]:
        rows = zip(steps.actions, steps.symbols, teachers, steps.rewards, endings, steps.offered, strict=True)
        chances = np.array([self.acting.observe(*row) for row in rows])
        return self.acting.belief, chances

    def choose(self, offered: Array, whims: Array) -> int:
        return self.acting.choose(offered, whims)

    def values(self) -> Array:
        return self.acting.planner.values

    def counts(self) -> Counts:
        counts = self.acting.counts
        for name, rule in self._rules.items():
            counts.variables |= variables_for_map(rule, name, self._pathways[name][1])
        return counts

    def close(self) -> None:
        return


class GuidedRate:
    def __init__(self, graph: Graph, outlook: Outlook) -> None:
        self.graph, self.outlook = graph, outlook

    def aim(self, ends: Array, rewards: Array) -> None:
        self.graph = self.graph._replace(ends=ends, reward=rewards)
        self.planner = Planner(np.zeros(len(ends)), *np.zeros((2, len(rewards))))

    def choose(self, belief: Array, offered: Array, whims: Array) -> int:
        graph, planner = self.graph, self.planner
        belief = (
            belief * ~graph.ends / (belief @ ~graph.ends or 1)
        )  # the trial goes on, so the agent is at no end
        planner.note_offers(belief[graph.cell], offered[graph.action])
        worths = planner.iterate(graph, 0.0, planner.barred, self.outlook)
        return planner.choose(graph, belief, worths, self.outlook, offered, whims)

    def values(self) -> Array:
        return self.planner.values

    def close(self) -> None:
        return
