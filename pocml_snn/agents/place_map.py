"""A map of continuous space, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike
from pocml_snn.learners.continuous import wiring
from pocml_snn.learners.continuous.calibration import Scales
from pocml_snn.learners.continuous.model import Weights
from pocml_snn.learners.continuous.parameters import STRUCTURAL, PlaceParameters
from pocml_snn.model.damage import survivors
from pocml_snn.plasticity.rule import compiled_form
from pocml_snn.plasticity.vocabulary import IN_SPACE

FORMAT, KIND = 1, "place map"
ParametersLike = PlaceParameters | Mapping[str, Any] | None


@dataclass(frozen=True, eq=False, repr=False)
class PlaceMap:
    """What a `PlaceAgent` has learned. Start from `PlaceMap.blank()`, or `PlaceMap.load(path)`.

    `weights` has `waves`, each oscillator's phase per width along x and y, and a row per recruited cell of `theta`,
    its phases, `senses`, what it remembers, and `counts`, the visits behind that. `scales` has the `width` and the
    code of the senses. Both are `None` until the first trajectory is learned. `extras` has the rules' own variables,
    as "place.NAME" and "sense.NAME", shaped as `theta` and `senses`.
    """

    parameters: PlaceParameters
    seed: int = 0
    weights: Weights | None = None
    scales: Scales | None = None
    sense_labels: tuple[str, ...] = ()
    unit: str | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        stream(self.seed, "waves")  # refuses what is no seed
        if self.weights is None or self.scales is None:
            return
        cells, features, senses = len(self.weights.theta), self.parameters.features, len(self.sense_labels)
        shapes = [(features, 2), (cells, features), (cells, senses), (cells, senses), (), *[(senses,)] * 4]
        shapes += [self.weights.shape_of(name.partition(".")[0]) for name in self.extras]
        for (name, values), shape in zip(self.arrays().items(), shapes, strict=True):
            if values.shape != shape or not np.isfinite(values).all():
                raise InputError(f"a place map's {name} must be finite, with the shape {shape}")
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
        for name in STRUCTURAL if self.weights else ():
            if getattr(changed, name) != (fixed := getattr(self.parameters, name)):
                raise InputError(f"{name} is {fixed} in this map, and cannot change once a map is made")
        old, new = self.parameters.rules, changed.rules
        same = [pathway for pathway in old if compiled_form(old[pathway]) == compiled_form(new[pathway])]
        kept = {name: values for name, values in self.extras.items() if name.partition(".")[0] in same}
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

    @property
    def centres(self) -> Array:
        """The (x, y) that each cell's phases stand for, in the trajectory's unit, from the map's own origin."""
        weights, scales = self.learned()
        chosen = self.parameters
        alive = survivors(chosen.features, chosen.oscillator_lesion, self.seed, "oscillators")
        phases = np.where(alive, weights.theta, np.nan)  # a silent oscillator teaches no phase
        return scales.width * wiring.positions_of(phases, weights.waves, chosen.blurred)

    @property
    def grid_spacings(self) -> Array:
        """The spacing that is wired into each grid cell, in the trajectory's unit."""
        return self.learned()[1].width * np.repeat(wiring.GRID_SPACINGS, wiring.GRID_SIDE**2)

    def arrays(self) -> dict[str, Array]:
        """All its numbers, by the names that they have in its file."""
        weights, scales = self.learned()
        arrays = {**weights._asdict(), **scales._asdict(), **self.extras}
        return {name: np.asarray(values) for name, values in arrays.items()}

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the map as an .npz file."""
        header = {name: getattr(self, name) for name in ("seed", "sense_labels", "unit")}
        header["parameters"] = self.parameters.as_dict()
        write_archive(path, KIND, FORMAT, header, self.arrays(), overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> "PlaceMap":
        """Read a map that `save` or `pocml run` wrote, with either engine."""
        header, arrays = read_archive(path, KIND, FORMAT)
        try:
            stored = dict(header["parameters"])
            # As text, a rule could name a Python file, and opening a map must never run one.
            if not all(isinstance(stored.get(f"{pathway}_rule", {}), dict) for pathway in IN_SPACE):
                raise InputError("its rules are not stored in full")
            extras = {
                name: arrays[name].astype(float) for name in arrays if name.partition(".")[0] in IN_SPACE
            }
            weights = Weights(*(arrays[name].astype(float) for name in Weights._fields))
            scales = Scales(
                float(arrays["width"]), *(arrays[name].astype(float) for name in Scales._fields[1:])
            )
            labels, unit = tuple(map(str, header["sense_labels"])), header["unit"] and str(header["unit"])
            return cls(PlaceParameters(**stored), header["seed"], weights, scales, labels, unit, extras)
        except KeyError as error:
            raise InputError(f"{path} is a damaged place map: it lacks {error}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is a damaged place map: {error}") from None
