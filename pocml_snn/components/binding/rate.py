"""Binding and the memory on the rate engine: a thin layer over the reference."""

from collections.abc import Collection, Mapping

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.model import counts
from pocml_snn.model.damage import living_cells, require_meaning_in_rates
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import Rule
from pocml_snn.plasticity.twins import plasticity, restore_rules, snapshot_of, variables_for_map
from rate_reference.learner import Learner, Rates
from rate_reference.lesions import Spared
from rate_reference.plasticity import LatencyCode, Plasticity


def pathways_of(cognitive_map: Map) -> dict[str, tuple[Rule, tuple[int, ...]]]:
    """The rule of each plastic pathway, and the shape of its weights in the map."""
    names = {"theta": "theta", "psi": "psi", "memory": "memory"} | (
        {"theta_back": "theta"} if cognitive_map.untied else {}
    )
    return {
        pathway: (getattr(cognitive_map.parameters, f"{name}_rule"), getattr(cognitive_map, name).shape)
        for pathway, name in names.items()
    }


class Rules:
    """A map's rules at work, by pathway."""

    def __init__(self, cognitive_map: Map) -> None:
        self._pathways = pathways_of(cognitive_map)
        self._running = {
            name: plasticity(rule, name, shape, cognitive_map)
            for name, (rule, shape) in self._pathways.items()
        }

    def __getitem__(self, pathway: str) -> Plasticity:
        return self._running[pathway]

    def variables(self) -> dict[str, Array]:
        each = (variables_for_map(self[name], name, shape) for name, (_, shape) in self._pathways.items())
        return {name: values for variables in each for name, values in variables.items()}

    def _by_stored_name(self) -> dict[str, Plasticity]:
        return {f"{name.removeprefix('theta_')}_rule": rule for name, rule in self._running.items()}

    def snapshot(self) -> dict[str, Array]:
        return snapshot_of(self._by_stored_name())

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        restore_rules(self._by_stored_name(), snapshot)


def spared_in(cognitive_map: Map, **more: Array) -> Spared:
    """What the map's lesions leave: the same cells as in spikes."""
    require_meaning_in_rates(cognitive_map.parameters)
    return Spared(
        **{name: alive for name, alive in (living_cells(cognitive_map) | more).items() if not alive.all()}
    )


def rates_of(rows: Rows) -> list[Rates]:
    columns = (rows.theta_rate, rows.psi_rate, rows.memory_rate, rows.third_factor, rows.reward, rows.plateau)
    return list(map(Rates, *(column.tolist() for column in columns)))


class BindingRate(Engine):
    def __init__(self, cognitive_map: Map) -> None:
        chosen, theta, extras = cognitive_map.parameters, cognitive_map.theta, cognitive_map.extras
        self.rules = rules = Rules(cognitive_map)
        self.learner = Learner(
            theta.copy(),
            cognitive_map.psi.copy(),
            counts.dense(cognitive_map.memory),
            depression=chosen.depression,
            floor=chosen.floor,
            leak=chosen.leak,
            pseudo_count=chosen.pseudo_count,
            theta_rule=rules["theta"],
            psi_rule=rules["psi"],
            memory_rule=rules["memory"],
            theta_back=np.array(extras.get("theta_back", theta), dtype=float)
            if cognitive_map.untied
            else None,
            back_rule=rules["theta_back" if cognitive_map.untied else "theta"],
            code=LatencyCode(chosen.code_range, chosen.steps_per_slot),
            in_use=None if cognitive_map.in_use.all() else cognitive_map.in_use,
            spared=spared_in(cognitive_map),
        )

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        states, observations = self.learner.counts.shape
        priors, posteriors = np.empty((2, len(rows), states))
        predictions = np.empty((len(rows), observations))
        inputs = (rows.action, rows.observation, rows.teacher, rows.starting, rows.symbols)
        columns = [*(column.tolist() for column in inputs), rates_of(rows)]
        with np.errstate(over="ignore", invalid="ignore"):  # the agent reports weights that diverge
            for row, (action, seen, teacher, starting, symbols, rates) in enumerate(
                zip(*columns, strict=True)
            ):
                priors[row], predictions[row], posteriors[row] = self.learner.step(
                    action, seen, teacher=teacher, starting=starting, symbols=symbols, rates=rates
                )
        return Activity(priors, predictions, posteriors)

    def weights(self) -> dict[str, Array]:
        learner = self.learner
        weights = {"theta": learner.theta, "psi": learner.psi, "memory": counts.in_form(learner.counts)}
        if learner.theta_back is not None:
            weights["theta_back"] = learner.theta_back
        return {name: values.copy() for name, values in weights.items()} | self.rules.variables()

    def state(self) -> dict[str, Array]:
        """The arrays that change as it runs."""
        names = ("theta", "theta_back", "psi", "counts", "visits", "belief")
        return {name: values for name in names if (values := getattr(self.learner, name)) is not None}

    def snapshot(self) -> dict[str, Array]:
        state = self.state()
        if counts.too_large(*self.learner.counts.shape):
            state |= counts.stored(counts.in_form(state.pop("counts")))
        return {name: values.copy() for name, values in state.items()} | self.rules.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        state = self.state()
        if "counts" not in snapshot:
            self.learner.counts = counts.dense(counts.from_stored(snapshot, state.pop("counts").shape))
        for name, values in state.items():
            values[...] = snapshot[name]
        self.rules.restore(snapshot)
        self.learner.refresh()
