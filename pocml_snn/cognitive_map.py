"""A learned map: the weights that either engine runs on, with their labels and parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn.archive import read_archive, write_archive
from pocml_snn.arrays import Array, stream
from pocml_snn.errors import InputError, unknown_name
from pocml_snn.fields import as_number
from pocml_snn.files import PathLike
from pocml_snn.limits import require_synapses
from pocml_snn.parameters import RULE_FIELDS, STRUCTURAL, Parameters, ParametersLike, as_parameters, suited
from pocml_snn.worlds.walk import Walk, checked_labels
from pocml_snn.worlds.world import World

FORMAT = 1
PROTOCOLS = ("grounded", "transfer", "unsupervised")
LARGEST_WEIGHT = 1e12  # past this, a phase has no precision left
WEIGHTS = ("theta", "psi", "memory")
_ARRAYS = ("projection", *WEIGHTS, "moves")
_LABELS = ("state_labels", "action_labels", "observation_labels")


def labels_met(indices: Array, labels: Sequence[str]) -> tuple[str, ...]:
    """The labels that occur, so that rows held out leave no trace in a map."""
    return tuple(labels[index] for index in np.unique(indices) if index >= 0)


def _may_fit_exactly(moves: Array) -> bool:
    """Adding a vector never takes two states to one, as a tree's shared "up" does, or a bump into a wall."""
    return len(np.unique(moves[:, 1:], axis=0)) >= 0.95 * len(moves)


@dataclass(frozen=True, eq=False, repr=False)
class CognitiveMap:
    """The phases Θ = WQ and Ψ = WV, a row per state or action, and the count memory.

    `projection` is W. `memory[s, o]` counts observations, and `moves[s, a]` the moves seen on offer.
    `extras` holds the arrays that only some rules or protocols have. `protocol` is the one that made the
    map, and `transitions` is the number that it has learned from.
    """

    projection: Array
    theta: Array
    psi: Array
    memory: Array
    moves: Array
    state_labels: tuple[str, ...]
    action_labels: tuple[str, ...]
    observation_labels: tuple[str, ...]
    parameters: Parameters
    seed: int = 0
    protocol: str = "grounded"
    transitions: int = 0
    extras: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in _LABELS:
            object.__setattr__(self, name, checked_labels(name, getattr(self, name)))
        for name in ("seed", "transitions"):
            object.__setattr__(self, name, as_number(name, getattr(self, name), 0, 2**63, whole=True))
        if self.protocol not in PROTOCOLS:
            raise unknown_name("protocol", self.protocol, PROTOCOLS)
        states, actions, observations = (len(getattr(self, name)) for name in _LABELS)
        if not states or not actions:
            raise InputError("a map needs at least one state and one action, so the walk needs a move")
        object.__setattr__(self, "parameters", self.parameters.with_defaults(suited(states, actions)))
        features = self.parameters.features
        shapes = {
            "projection": (features, self.parameters.dimensions),
            "theta": (states, features),
            "psi": (actions, features),
            "memory": (states, observations),
            "moves": (states, actions),
            "theta_back": (states, features),
            "in_use": (states,),
        }
        for name, values in {**{name: getattr(self, name) for name in _ARRAYS}, **self.extras}.items():
            if values.shape != shapes.get(name, values.shape) or values.dtype.kind not in "biuf":
                raise InputError(f"{name} must be numbers of shape {shapes.get(name)}, not {values.shape}")
            if not (np.abs(values.astype(float, copy=False)) < LARGEST_WEIGHT).all():
                raise InputError(f"{name} holds values that are not finite, or absurdly large")
        if (self.memory < 0).any() or (self.moves < 0).any():
            raise InputError("a count in the memory or the moves is negative")
        for name in _ARRAYS:
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype=float))

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(getattr(self, name))} {name[:-7]}s" for name in _LABELS)
        return f"<CognitiveMap: {sizes}, D = {self.parameters.features}, {self.transitions} transitions>"

    @classmethod
    def blank(cls, source: World | Walk, parameters: ParametersLike = None, seed: int = 0) -> "CognitiveMap":
        """Return random phases and an empty memory, for the labels of a world or those met in a walk."""
        labels = [getattr(source, name) for name in _LABELS]
        if isinstance(source, Walk):
            if source.states is None:
                raise InputError("this walk has no states; use CognitiveMap.unaided to learn without them")
            labels = list(map(labels_met, (source.states, source.actions, source.observations), labels))
        exact = _may_fit_exactly(source.moves)
        return random_map(labels[0], labels[1], labels[2], as_parameters(parameters), seed, exact=exact)

    @classmethod
    def unaided(cls, walk: Walk, parameters: ParametersLike = None, seed: int = 0) -> "CognitiveMap":
        """Return a blank map for the unsupervised protocol. It is told nothing of the walk's states."""
        from pocml_snn.engines.unaided import blank_map

        return blank_map(walk.without_states(), as_parameters(parameters), seed)

    @property
    def q(self) -> Array:
        """The state embeddings, a row each, read back from the synapses by least squares."""
        return self.theta @ np.linalg.pinv(self.projection).T

    @property
    def v(self) -> Array:
        """The action embeddings, a row each."""
        return self.psi @ np.linalg.pinv(self.projection).T

    def with_parameters(self, values: ParametersLike = None, /, **more: Any) -> "CognitiveMap":
        """Return the same weights under other parameters, such as damage or another rule."""
        changed = (
            values.updated(more)
            if isinstance(values, Parameters)
            else self.parameters.updated(values, **more)
        )
        changed = changed.with_defaults(vars(self.parameters))
        for name in STRUCTURAL:
            if getattr(changed, name) != (fixed := getattr(self.parameters, name)):
                raise InputError(f"{name} is {fixed} in this map, and cannot change once a map is made")
        return replace(self, parameters=changed)

    def with_empty_memory(self) -> "CognitiveMap":
        """Return the same structure for a new environment: no observations, and no moves seen."""
        empty = np.zeros((len(self.theta), 0))
        return replace(self, memory=empty, moves=np.zeros_like(self.moves), observation_labels=())

    def with_actions_of(self, other: "CognitiveMap") -> "CognitiveMap":
        """Return this map with the action embeddings of another, matched by label."""
        for label in self.action_labels:
            if label not in other.action_labels:
                raise unknown_name("action", label, other.action_labels)
        if other.parameters.dimensions != self.parameters.dimensions:
            raise InputError("the two maps must have the same dimensions")
        borrowed = other.v[[other.action_labels.index(label) for label in self.action_labels]]
        return replace(self, psi=borrowed @ self.projection.T)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the map as an .npz file."""
        header = {name: getattr(self, name) for name in (*_LABELS, "seed", "protocol", "transitions")}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {f"extra.{name}": values for name, values in self.extras.items()}
        header["parameters"] = self.parameters.as_dict()
        write_archive(path, "map", FORMAT, header, arrays, overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> "CognitiveMap":
        """Read a map that `save` or `pocml run` wrote, with either engine."""
        header, arrays = read_archive(path, "map", FORMAT)
        try:
            # As text, a rule could name a Python file, and opening a map must never run one.
            if not all(isinstance(header["parameters"][name], dict) for name in RULE_FIELDS):
                raise InputError("its rules are not stored in full")
            if not all(isinstance(header[name], list) for name in _LABELS):
                raise InputError("its labels are not lists")
            return cls(
                **{name: arrays[name] for name in _ARRAYS},  # type: ignore[arg-type]
                **{name: header[name] for name in (*_LABELS, "seed", "protocol", "transitions")},
                parameters=Parameters(**header["parameters"]),
                extras={name[6:]: values for name, values in arrays.items() if name.startswith("extra.")},
            )
        except KeyError as error:
            raise InputError(f"{path} is a damaged map: it lacks {error}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is a damaged map: {error}") from None


def random_map(
    states: Sequence[str],
    actions: Sequence[str],
    observations: Sequence[str],
    parameters: Parameters,
    seed: int,
    *,
    exact: bool = True,
) -> CognitiveMap:
    defaults = suited(len(states), len(actions), exact=exact)
    parameters = parameters.with_defaults(
        defaults | {"features": max(defaults["features"], parameters.dimensions)}
    )
    features, dimensions = parameters.features or 0, parameters.dimensions
    require_synapses(len(states), len(actions), len(observations), features)
    projection = stream(seed, "projection").normal(0, np.sqrt(2 * parameters.alpha), (features, dimensions))

    def phases(count: int, purpose: str) -> Array:
        spread = parameters.initial_scale / np.sqrt(dimensions)
        return stream(seed, purpose).normal(0, spread, (count, dimensions)) @ projection.T

    return CognitiveMap(
        projection,
        phases(len(states), "states"),
        phases(len(actions), "actions"),
        np.zeros((len(states), len(observations))),
        np.zeros((len(states), len(actions))),
        tuple(states),
        tuple(actions),
        tuple(observations),
        parameters,
        seed,
        extras={"theta_back": phases(len(states), "read-out")} if parameters.theta_rule.untied else {},
    )
