"""The encoder's rate engine: a thin layer over the reference."""

from collections.abc import Collection

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.learners.encoder.parameters import LEVELS
from pocml_snn.learners.encoder.state import NOVELTY, pruning
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.twins import plasticity, variables_for_map
from rate_reference.encoder import Competition
from rate_reference.plasticity import SLOT, Synapses, Volley

STEP = SLOT / LEVELS
LAST_STEP = timing.SLOTS * SLOT - STEP


class EncoderRate:
    build_seconds = 0.0

    def __init__(self, cognitive_map: Map) -> None:
        chosen, extras = cognitive_map.parameters, cognitive_map.extras
        self._cells = Competition(
            extras["encoder"].astype(float),
            extras["encoder_wins"].astype(float),
            **dict(zip(NOVELTY, extras["encoder_novelty"].tolist(), strict=True)),
            margin=chosen.encoder_margin,
            pruning=pruning(cognitive_map),
        )
        self._rule = plasticity(chosen.encoder_rule, "encoder", extras["encoder"].shape, cognitive_map)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        winners = np.empty(len(rows), dtype=np.int32)
        with np.errstate(over="ignore", invalid="ignore"):  # weights that diverge are reported afterwards
            for row, (senses, rate) in enumerate(zip(rows.senses, rows.encoder_rate.tolist(), strict=True)):
                winners[row], recruited = self._cells.step(senses, rate > 0)
                if rate > 0:
                    heard = {name: getattr(rows, name)[row] for name in ("third_factor", "reward", "plateau")}
                    self._learn(senses, winners[row], recruited, heard | {"rate": rate})
                self._rule.now += timing.SLOTS * SLOT
        return Activity(readouts={"winner": winners})

    def _learn(self, senses: Array, winner: int, recruited: bool, heard: dict[str, float]) -> None:
        rule, weights, wins = self._rule, self._cells.weights, self._cells.wins
        if rule.timed:
            pre = Volley(
                np.arange(len(senses)), np.floor((1 - senses[:, None]) * LEVELS) * STEP, senses[:, None]
            )
            rule.at_spikes("weight", weights, heard, pre, Volley(np.array([winner]), LAST_STEP), pre_axis=1)
        if rule.updating:
            cells = np.arange(len(wins)) if rule.every_cycle else np.array([winner])
            won = 1.0 * (cells[:, None] == winner)
            own = {"won": won, "wins": wins[cells, None], "recruited": won * recruited}
            rule.apply("weight", weights, cells, Synapses(**heard, **own, sense=senses), LAST_STEP)

    def weights(self) -> dict[str, Array]:
        cells = self._cells
        return variables_for_map(self._rule, "encoder", cells.weights.shape) | {
            "encoder": cells.weights.copy(),
            "encoder_wins": cells.wins.copy(),
            "encoder_novelty": np.array([getattr(cells, name) for name in NOVELTY], dtype=float),
        }

    def close(self) -> None:
        return
