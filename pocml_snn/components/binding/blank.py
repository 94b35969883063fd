"""A map of random phases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn.components.binding.parameters import BindingParameters, suited
from pocml_snn.model import counts
from pocml_snn.model.capacity import require_synapses
from pocml_snn.model.map import AnyMap, Map
from pocml_snn.worlds.walk import Walk

# The defaults that depend on whether an exact map may exist, which only a walk may tell.
UNDECIDED = ("initial_scale", "eta_q", "eta_v", "depression")


def may_fit_exactly(moves: Array) -> bool:
    """Adding a vector never takes two states to one, as a tree's shared "up" does, or a blocked move."""
    return len(np.unique(moves[:, 1:], axis=0)) >= 0.95 * len(moves)


def random_map(
    states: Sequence[str],
    actions: Sequence[str],
    observations: Sequence[str],
    parameters: BindingParameters,
    seed: int,
    protocol: str,
    *,
    exact: bool = True,
) -> Map:
    defaults = suited(len(states), len(actions), exact=exact)
    parameters = parameters.with_defaults(
        defaults | {"features": max(defaults["features"], parameters.dimensions)}
    )
    features, dimensions = parameters.features, parameters.dimensions
    require_synapses(len(states), len(actions), len(observations), features)
    projection = stream(seed, "projection").normal(0, np.sqrt(2 * parameters.alpha), (features, dimensions))

    def phases(count: int, purpose: str) -> Array:
        spread = parameters.initial_scale / np.sqrt(dimensions)
        return stream(seed, purpose).normal(0, spread, (count, dimensions)) @ projection.T

    return Map(
        projection,
        phases(len(states), "states"),
        phases(len(actions), "actions"),
        counts.table((len(states), len(observations))),
        np.zeros((len(states), len(actions))),
        tuple(states),
        tuple(actions),
        tuple(observations),
        parameters,
        seed,
        protocol,
        extras={"theta_back": phases(len(states), "read-out")} if parameters.theta_rule.untied else {},
    )


def undecided_map(
    states: Sequence[str],
    actions: Sequence[str],
    observations: Sequence[str],
    parameters: BindingParameters,
    seed: int,
    protocol: str,
) -> Map:
    """Assume that an exact map exists, and mark the defaults that the first walk may overturn."""
    start = random_map(states, actions, observations, parameters, seed, protocol)
    other = suited(len(states), len(actions), exact=False)
    left_open = [
        getattr(parameters, n) is None and getattr(start.parameters, n) != other[n] for n in UNDECIDED
    ]
    return (
        replace(start, extras={**start.extras, "undecided": np.array(left_open)}) if any(left_open) else start
    )


def decided_map(start: AnyMap, walk: Walk) -> AnyMap:
    """Settle those defaults. Values and weights that were changed in the meantime stay as they are."""
    if "undecided" not in start.extras:
        return start
    extras = dict(start.extras)
    marks, assumed = extras.pop("undecided"), suited(*start.moves.shape)
    if may_fit_exactly(walk.moves):
        return replace(start, extras=extras)
    left_open = [
        n
        for n, mark in zip(UNDECIDED, marks, strict=False)
        if mark and getattr(start.parameters, n) == assumed[n]
    ]
    labels = start.state_labels, start.action_labels, start.observation_labels
    before, after = (
        random_map(*labels, chosen, start.seed, start.protocol, exact=False)
        for chosen in (start.parameters, start.parameters.updated(dict.fromkeys(left_open)))
    )
    phases = {
        n: getattr(after, n) for n in ("theta", "psi") if np.allclose(getattr(before, n), getattr(start, n))
    }
    extras |= {
        n: values
        for n, values in after.extras.items()
        if n in extras and np.allclose(before.extras[n], extras[n])
    }
    return replace(start, **phases, parameters=after.parameters, extras=extras)
