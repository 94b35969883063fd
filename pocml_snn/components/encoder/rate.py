"""The encoder on the rate engine: a thin layer over the reference, in front of the other parts' engine."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn.components.encoder.parameters import LEVELS
from pocml_snn.components.encoder.state import NOVELTY, settings
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.plasticity.twins import plasticity, restore_rules, snapshot_of, variables_for_map
from rate_reference.encoder import Competition
from rate_reference.plasticity import SLOT, Synapses, Volley

STEP = SLOT / LEVELS
LAST_STEP = timing.SLOTS * SLOT - STEP


class EncoderRate(Engine):
    """`part` scales the senses, and says which observation each winner is."""

    def __init__(self, part: Any, behind: Engine | None) -> None:
        self._part, self._behind, cognitive_map = part, behind, part.map
        chosen, extras = cognitive_map.parameters, cognitive_map.extras
        self._cells = Competition(
            extras["encoder"].astype(float),
            extras["encoder_wins"].astype(float),
            **settings(cognitive_map),
        )
        self._rule = plasticity(chosen.encoder_rule, "encoder", extras["encoder"].shape, cognitive_map)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        self._part.steer(rows)
        winners = self._winners(rows) if rows.sensing.any() else np.full(len(rows), NONE)
        self._part.name_winners(rows, winners)
        activity = self._behind.run(rows) if self._behind else Activity()
        return replace(activity, readouts=activity.readouts | {"winner": winners})

    def _winners(self, rows: Rows) -> Array:
        winners = np.empty(len(rows), dtype=np.int32)
        with np.errstate(over="ignore", invalid="ignore"):  # weights that diverge are reported afterwards
            for row, (senses, rate) in enumerate(zip(rows.senses, rows.encoder_rate.tolist(), strict=True)):
                winners[row], recruited = self._cells.step(senses, rate > 0)
                if rate > 0:
                    heard = {name: getattr(rows, name)[row] for name in ("third_factor", "reward", "plateau")}
                    self._learn(senses, winners[row], recruited, heard | {"rate": rate})
                self._rule.now += timing.SLOTS * SLOT
        return winners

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

    def _own(self) -> dict[str, Array]:
        return {
            "encoder": self._cells.weights.copy(),
            "encoder_wins": self._cells.wins.copy(),
            "encoder_novelty": np.array([getattr(self._cells, name) for name in NOVELTY], dtype=float),
        }

    def weights(self) -> dict[str, Array]:
        others = self._behind.weights() if self._behind else {}
        return others | self._own() | variables_for_map(self._rule, "encoder", self._cells.weights.shape)

    def snapshot(self) -> dict[str, Array]:
        own = self._own() | snapshot_of({"rule": self._rule})
        others = self._behind.snapshot() if self._behind else {}
        return others | self._part.snapshot() | {f"encoding.{name}": held for name, held in own.items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        if self._behind:
            self._behind.restore(snapshot)
        self._part.restore(snapshot)
        if own := part_of(snapshot, "encoding."):  # an earlier release kept no encoder in a checkpoint
            self._cells.weights[...], self._cells.wins[...] = own["encoder"], own["encoder_wins"]
            vars(self._cells).update(zip(NOVELTY, own["encoder_novelty"].tolist(), strict=True))
            restore_rules({"rule": self._rule}, own)

    def close(self) -> None:
        if self._behind:
            self._behind.close()
