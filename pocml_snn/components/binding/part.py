"""Binding in the spiking engine: the values of its cells and synapses, and the reverse."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to, stream
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import rule_values
from pocml_snn.components.binding.rate import BindingRate
from pocml_snn.model.damage import living_cells
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.learner import Population
from pocml_snn.model.map import Map, numbered
from pocml_snn.plasticity.rule import Rule, compiled_form, stored_variables

POPULATIONS = {"oscillators": Population(lambda weights: numbered(weights.theta.shape[1]))}
WEIGHT_OF = {"theta": "theta", "theta_back": "theta", "psi": "psi"}


NO_RULE = {"update": "", "feedback": "", "changing": []}


class Binding(Part):
    """Unless it is `plastic`, the rules of Θ and Ψ are left out, and only another part can teach the phases."""

    wiring = "pocml_snn.components.binding.wiring"
    derived: ClassVar = {name: f"cos_{w} = cos({w}); sin_{w} = sin({w})" for name, w in WEIGHT_OF.items()}
    _warned = False

    def __init__(self, start: Map, *, plastic: bool = True) -> None:
        super().__init__(start)
        self._without = {} if plastic else NO_RULE

    def twin(self) -> Engine:
        return BindingRate(self.map)

    def _pathways(self) -> dict[str, Rule]:
        names = [name for name in WEIGHT_OF if self.map.untied or name != "theta_back"]
        return {name: getattr(self.map.parameters, f"{WEIGHT_OF[name]}_rule") for name in names}

    def shape(self) -> Shape:
        rules = {
            f"{name}_rule": compiled_form(self._pathways()[name]) | self._without for name in ("theta", "psi")
        }
        return rules | {"features": self.map.parameters.features, "tied": not self.map.untied}

    def _oscillator_values(self) -> dict[str, Any]:
        chosen = self.map.parameters
        draws = stream(self.map.seed, "frequencies").normal(size=chosen.features)
        return {
            "state_pool.pairing": chosen.amplitude_code == "pair",
            "oscillators.alive": living_cells(self.map)["oscillators"],
            "oscillators.rank": (np.arange(chosen.features) + 0.5) / chosen.features,
            "oscillators.detuning": np.clip(chosen.frequency_spread * draws, -0.9, 0.9)
            * 2
            * np.pi
            / timing.SLOT_SECONDS,
            "oscillators.jitter": chosen.spike_jitter / 1000,
            "oscillators.loss": chosen.spike_loss,
        }

    def values(self, shape: Shape) -> dict[str, Any]:
        chosen, values = self.map.parameters, self._oscillator_values()
        step = 2 * chosen.weight_limit / 2**chosen.weight_bits if chosen.weight_bits else 0.0
        self._warned = self._warn_of_clipping(self.map.theta)
        for name, rule in self._pathways().items():
            weight = WEIGHT_OF[name]
            held = {"": self.map.extras.get(name, getattr(self.map, weight))}
            held |= stored_variables(rule, name, held[""].shape, self.map.extras)
            laid = {
                key: padded_to(each, shape["actions"], chosen.features) if name == "psi" else each.T
                for key, each in held.items()
            }
            phases = laid.pop("")
            if step:
                phases = np.clip(
                    np.round(phases / step) * step, -chosen.weight_limit, chosen.weight_limit - step
                )
            values |= rule_values(name, rule, laid) | {
                f"{name}.{weight}": phases,
                f"{name}.weight_noise": chosen.synaptic_noise,
                f"{name}.weight_step": step,
                f"{name}.weight_limit": chosen.weight_limit,
                f"{name}.cos_{weight}": np.cos(phases, dtype=np.float32),
                f"{name}.sin_{weight}": np.sin(phases, dtype=np.float32),
            }
        return values

    def decoded(self, network: Any, rows: Rows, activity: Activity) -> Activity:
        rung = int(network.simulator.get("state_pool.all_oscillator_spikes")[0])
        network.simulator.set({"state_pool.all_oscillator_spikes": 0})
        states, features = self.map.theta.shape
        events = (network.beliefs_fired() + len(network.spikes("action_cells")[0])) * features + rung * states
        return replace(
            activity,
            spike_count=activity.spike_count + rung,
            synaptic_events=activity.synaptic_events + events,
        )

    def weights(self, network: Any, found: dict[str, Array]) -> dict[str, Array]:
        (states, features), weights = self.map.theta.shape, {}
        for name, rule in self._pathways().items():
            flat = {f"{name}.{key}": each for key, each in network.rule_variables(name, rule).items()}
            for key, each in {name: network.simulator.get(f"{name}.{WEIGHT_OF[name]}"), **flat}.items():
                weights[key] = (
                    each.reshape(-1, features)[: len(self.map.psi)]
                    if name == "psi"
                    else each.reshape(-1, states).T
                )
        self._warn_of_clipping(weights["theta"])
        return weights

    def _warn_of_clipping(self, theta: Array) -> bool:
        """Weights of few bits also have a range, and its harm should not be put down to the bits."""
        bits, limit = self.map.parameters.weight_bits, self.map.parameters.weight_limit
        if clipped := bool(bits and not self._warned and (abs(theta) >= limit).mean() > 0.005):
            warnings.warn(
                f"weight_limit ({limit:g}) clips part of Θ; raise it to see the effect of the bits alone",
                stacklevel=2,
            )
        return clipped
