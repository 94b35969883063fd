"""A map of continuous space, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import as_number
from pocml_snn.components import routes as route_part
from pocml_snn.components import space
from pocml_snn.components.space import STRUCTURAL, PlaceParameters, Scales, Weights
from pocml_snn.model.damage import survivors
from pocml_snn.model.stored import StoredMap
from pocml_snn.plasticity.vocabulary import IN_SPACE

ParametersLike = PlaceParameters | Mapping[str, Any] | None


@dataclass(frozen=True, eq=False, repr=False)
class PlaceMap(StoredMap):
    """What a `PlaceAgent` has learned. Start from `PlaceMap.blank()`, or `PlaceMap.load(path)`.

    `weights` has `waves`, each oscillator's phase per width along x and y, and a row per recruited cell of `theta`,
    its phases, `senses`, what it remembers, and `counts`, the visits behind that. `scales` has the `width` and the
    code of the senses. Both are `None` until the first trajectory is learned. `extras` has the rules' own variables,
    as "place.NAME" and "sense.NAME", shaped as `theta` and `senses`. `origin` is what `run` needs to simulate the
    same senses again. `routes` has the links and the dendrites' fields, and `contexts` counts its rooms.
    """

    _kind, _header = "place map", ("seed", "sense_labels", "unit", "origin", "contexts")
    parameters: PlaceParameters
    seed: int = 0
    weights: Weights | None = None
    scales: Scales | None = None
    sense_labels: tuple[str, ...] = ()
    unit: str | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)
    origin: Mapping[str, Any] = field(default_factory=dict)
    routes: Mapping[str, Array] = field(default_factory=dict)
    contexts: int = 1

    def __post_init__(self) -> None:
        stream(self.seed, "waves")  # refuses what is no seed
        as_number("a place map's contexts", self.contexts, 1, self.parameters.most_contexts, whole=True)
        if self.weights is None or self.scales is None:
            return
        cells, features, senses = len(self.weights.theta), self.parameters.features, len(self.sense_labels)
        shapes = [(features, 2), (cells, features), (cells, senses), (cells, senses), (), *[(senses,)] * 4]
        shapes += [self.weights.shape_of(name.partition(".")[0]) for name in self.extras]
        for (name, values), shape in zip(self.arrays().items(), shapes, strict=False):
            if values.shape != shape or not np.isfinite(values).all():
                raise InputError(f"a place map's {name} must be finite, with the shape {shape}")
        route_part.store.require_whole(self.routes, cells)
        variances = np.r_[self.scales.noise, self.scales.signal, self.weights.counts.ravel()]
        if self.scales.width <= 0 or (self.scales.spreads <= 0).any() or (variances < 0).any():
            raise InputError("a place map's scales and counts must be positive")
        if cells > self.parameters.cells:
            raise InputError(
                f"this map has {cells:,} cells in use, so cells cannot be {self.parameters.cells:,}"
            )

    def __repr__(self) -> str:
        return f"<PlaceMap: {self.cells_in_use:,} cells, {len(self.sense_labels)} senses>"

    @classmethod
    def blank(cls, parameters: ParametersLike = None, seed: int = 0) -> "PlaceMap":
        """Return a map with no cell. It takes its scales and its senses from the first trajectory learned."""
        if not isinstance(parameters, PlaceParameters | Mapping | None):
            raise InputError(
                f"a blank place map takes parameters and a seed, not {type(parameters).__name__}"
            )
        return cls(
            parameters if isinstance(parameters, PlaceParameters) else PlaceParameters().updated(parameters),
            seed,
        )

    def with_parameters(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> "PlaceMap":
        """Return the same weights under other parameters. A new rule's own variables start at 0."""
        changed = self.parameters.updated(values, **more)
        self._require_same(STRUCTURAL if self.weights else (), changed)
        stale = self._rewritten(changed)
        kept = {name: values for name, values in self.extras.items() if name.partition(".")[0] not in stale}
        return replace(self, parameters=changed, extras=kept)

    @property
    def cells_in_use(self) -> int:
        """The state cells that have been recruited. Each has a place cell."""
        return len(self.weights.theta) if self.weights else 0

    def learned(self) -> tuple[Weights, Scales]:
        """Return the weights and the scales, or refuse a blank map."""
        if self.weights is None or self.scales is None:
            raise InputError("this place map is blank: let an agent learn a trajectory first")
        return self.weights, self.scales

    def _places(self) -> tuple[Array, Array]:
        weights, chosen = self.learned()[0], self.parameters
        alive = survivors(chosen.features, chosen.oscillator_lesion, self.seed, "oscillators")
        phases = np.where(alive, weights.theta, np.nan)  # a silent oscillator teaches no phase
        return space.places_of(phases, weights.waves, self.contexts, chosen.blurred)

    @property
    def centres(self) -> Array:
        """The (x, y) that each cell's phases stand for, in the trajectory's unit, from its context's origin."""
        return self.learned()[1].width * self._places()[0]

    @property
    def context_of(self) -> Array:
        """Each cell's context."""
        return self._places()[1]

    @property
    def split_cells(self) -> Array:
        """True for each cell that fires only for some of the ways into its place."""
        return route_part.store.tallies_of(self.routes, self.cells_in_use)["selective"] > 0

    @property
    def grid_spacings(self) -> Array:
        """The spacing that is wired into each grid cell, in the trajectory's unit."""
        return self.learned()[1].width * np.repeat(space.GRID_SPACINGS, space.GRID_SIDE**2)

    def arrays(self) -> dict[str, Array]:
        weights, scales = self.learned()
        arrays = {**weights._asdict(), **scales._asdict(), **self.extras, **self.routes}
        return {name: np.asarray(values) for name, values in arrays.items()}

    @classmethod
    def _from_file(cls, header: dict[str, Any], arrays: dict[str, Array]) -> "PlaceMap":
        arrays = {name: values.astype(float) for name, values in arrays.items()}
        extras = {name: arrays[name] for name in arrays if name.partition(".")[0] in IN_SPACE}
        routes = {name: arrays[name] for name in route_part.store.ARRAYS if name in arrays}
        weights, scales = space.from_arrays(arrays)
        labels, unit = tuple(map(str, header["sense_labels"])), header["unit"] and str(header["unit"])
        chosen = PlaceParameters(**header["parameters"])
        return cls(
            chosen,
            header["seed"],
            weights,
            scales,
            labels,
            unit,
            extras,
            dict(header["origin"]),
            routes,
            header["contexts"],
        )
