"""Value as a part of the network: on links and rewards that are learned, or on a graph that is given."""

from typing import Any, ClassVar, Literal

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to, power_of_two
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import rule_values
from pocml_snn.components.value.parameters import CONSTANTS, Counts, Graph, Outlook, ValueParameters
from pocml_snn.model.engine import Input
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import compiled_form, stored_variables

# In "paying", the links stay as they are, and their rewards are learned.
Stage = Literal["learning", "paying", "frozen"]
CODE_RANGE = 10.0  # e-folds of belief that latencies span
OFFERS = {"offered": Input("1 for each move on offer", vector=True)}
CUES = OFFERS | {
    "launching": Input("1 in the first slot of a wave"),
    "waving": Input("1 in all of them"),
    "dither": Input("the part of a time step by which a wave is late, so that rounding stalls no value"),
    "racing": Input("1 in the slot in which the choice cells race"),
}
TALLIES = ("novelties", "exposure", "highest", "lowest")
BY_MOVE = {"rewards": "payoff", "spread": "spread", "paid": "paid", "barred": "usual"}
IN_EQUATIONS = {name: value for name, value in CONSTANTS.items() if not name.endswith("_floor")}


def _moves(cell: Array, action: Array) -> dict[str, Array]:
    """What wires each state-action cell to its state cell and its choice cell."""
    own = np.arange(len(cell))
    ends = {"branches.i": own, "branches.j": cell, "voting.i": own, "voting.j": action}
    return ends | {"state_action_cells.cell": cell, "state_action_cells.move": action}


class LearnedValue(Part):
    """It follows links. Of `counts` it takes what they and the memory leave."""

    wiring = "pocml_snn.components.value.rewards"
    inputs: ClassVar = OFFERS | {"ending": Input("1 if the episode has terminated")}
    cues: ClassVar = {timing.PLANNING: CUES}

    def __init__(
        self, start: Map, counts: Counts, belief: Array, parameters: ValueParameters, stage: Stage
    ) -> None:
        super().__init__(start)
        self.counts, self.belief, self.parameters, self.stage = counts, belief, parameters, stage
        # A move must cost several time steps. The longest wave still fits on the tape.
        suited = min(power_of_two(round(60 / (1 - parameters.discount)), 2048), 32768)
        self.wave_steps = parameters.wave_steps or suited

    def shape(self) -> Shape:
        rule = compiled_form(self.parameters.reward_rule)
        return {"actions": len(self.counts.links), "reward_rule": rule, "value_constants": IN_EQUATIONS}

    def values(self, shape: Shape) -> dict[str, Any]:
        counts, chosen = self.counts, self.parameters
        action, cell = np.indices(counts.rewards.shape).reshape(2, -1)
        own = stored_variables(chosen.reward_rule, "rewards", (*counts.rewards.shape, 1), counts.variables)
        values: dict[str, Any] = _moves(cell, action) | rule_values("rewards", chosen.reward_rule, own)
        values |= {
            f"state_action_cells.{variable}": getattr(counts, name) for name, variable in BY_MOVE.items()
        }
        values |= {f"value_pool.{name}": value for name, value in zip(TALLIES, counts.tallies, strict=True)}
        return values | {
            "value_pool.wave_steps": self.wave_steps,
            "value_pool.discount": chosen.discount,
            "value_pool.curiosity": chosen.curiosity,
            "value_pool.learning": self.stage == "learning",
            "value_pool.paying": self.stage != "frozen",
            "state_action_cells.repeat_cost": chosen.adaptation,
            "rewards.value": counts.rewards,
            "state_action_cells.squares": (counts.links**2).sum(axis=2),
            "state_action_cells.barred": counts.barred,
            "terminals.floor_count": np.where(cell, CONSTANTS["link_floor"], CONSTANTS["start_floor"]),
            "state_cells.ended": counts.ended,
            "state_cells.belief": self.belief,
            "state_cells.posterior": self.belief,
        }

    def weights(self, network: Any, found: dict[str, Array]) -> dict[str, Array]:
        read, shape = network.simulator.get, self.counts.rewards.shape
        own = network.rule_variables("rewards", self.parameters.reward_rule)
        return (
            {
                name: read(f"state_action_cells.{variable}").reshape(shape)
                for name, variable in BY_MOVE.items()
            }
            | {f"rewards.{name}": held.reshape(*shape, 1) for name, held in own.items()}
            | {
                "ended": read("state_cells.ended"),
                "tallies": np.concatenate([read(f"value_pool.{n}") for n in TALLIES]),
            }
        )


class GivenValue(Part):
    """The map's last cell is never believed, and has the spare state-action cells."""

    wiring = "pocml_snn.components.value.given"
    inputs: ClassVar = OFFERS
    cues: ClassVar = {timing.PLANNING: CUES}

    def __init__(self, start: Map, graph: Graph, outlook: Outlook) -> None:
        super().__init__(start)
        self.graph, self.outlook = graph, outlook
        # A move must cost several time steps, and the levels span six e-folds.
        self.wave_steps = power_of_two(round(30 / (1 - outlook.discount)))
        self._moves = power_of_two(len(graph.cell), 4 * len(start.theta))

    def shape(self) -> Shape:
        links = power_of_two(len(self.graph.weight), 4 * self._moves)
        return {"observations": 4, "moves": self._moves, "links": links, "value_constants": IN_EQUATIONS}

    def values(self, shape: Shape) -> dict[str, Any]:
        graph, outlook, cells, moves, links = (
            self.graph,
            self.outlook,
            shape["states"],
            shape["moves"],
            shape["links"],
        )
        cell = np.pad(graph.cell, (0, moves - len(graph.cell)), constant_values=cells - 1)
        pool = {name: getattr(outlook, name) for name in ("discount", "worst", "unit")}
        pool |= {
            "top": outlook.unit,
            "fine": 0.005 * outlook.unit,
            "enough": CONSTANTS["SURE"],
            "wave_steps": self.wave_steps,
        }
        return (
            _moves(cell, padded_to(graph.action, moves))
            | {f"value_pool.{name}": pool[name] for name in pool}
            | {
                "links.i": padded_to(graph.source, links),
                "links.j": padded_to(graph.target, links),
                "links.count": padded_to(graph.weight, links),
                "state_action_cells.total": padded_to(graph.totals, moves),
                "state_action_cells.repeat_cost": outlook.repeat_cost,
                "state_cells.used": np.arange(cells) < len(graph.ends),
            }
        )

    def aimed(self, ends: Array, rewards: Array) -> dict[str, Any]:
        """The values that begin a trial, with these cells as its ends and these rewards on the moves."""
        return {f"state_action_cells.{name}": 0 for name in ("heard", "barred", "adaptation")} | {
            "state_cells.height": 0,
            "state_cells.ends": padded_to(ends, len(self.map.theta)),
            "state_action_cells.payoff": padded_to(rewards, self._moves),
        }

    def told(self, belief: Array) -> dict[str, Array]:
        return {"state_cells.told": padded_to(belief, len(self.map.theta))}
