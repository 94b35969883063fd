"""The map as users meet it: made by a learner, and kept in a file."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, part_of
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import as_number
from pocml_snn.agents.senses import stand_in
from pocml_snn.components.contexts import context_count, has_contexts, table_of
from pocml_snn.learners import Parameters, ParametersLike, as_parameters, learner_of, settled, with_learner
from pocml_snn.model import counts
from pocml_snn.model.map import DENSE, LABELS, Map
from pocml_snn.model.parameters import STRUCTURAL
from pocml_snn.model.stored import StoredMap
from pocml_snn.plasticity.rule import pathway_of_variable
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

HEADER = (*LABELS, "seed", "protocol", "transitions")


def _checked_origin(origin: dict[str, Any]) -> dict[str, Any]:
    if origin:
        origin["seed"] = as_number("its world's seed", origin["seed"], 0, 2**63, whole=True)
    if origin.keys() - {"seed"}:
        origin["symbols"] = as_number("its count of symbols", origin["symbols"], 1, math.inf, whole=True)
        origin["symbol_of"] = {place: str(symbol) for place, symbol in dict(origin["symbol_of"]).items()}
        if origin["relabelled"] not in ("state", "observation"):
            raise InputError("its symbols stand for neither states nor observations")
    return origin


def _matrix(name: str, values: Any) -> Any:
    with suppress(TypeError, ValueError):
        if (
            not np.iscomplexobj(values)
            and (found := np.array(values, dtype=float)).ndim == 2
            and np.isfinite(found).all()
        ):
            return found
    raise InputError(f"{name} must be a table of real, finite numbers, with a row for each label")


@dataclass(frozen=True, eq=False, repr=False)
class CognitiveMap(Map, StoredMap):
    """The phases Θ = WQ and Ψ = WV, a row per state or action, and the count memory.

    `projection` is W. `memory[s, o]` counts observations, and `moves[s, a]` the moves seen on offer.
    Past 50,000,000 pairs of a state and an observation, `memory` is a `scipy.sparse.csr_array`.
    `extras` holds the arrays that only some rules or learners have. `protocol` is the one that made the
    map, and `transitions` is the number that it has learned from. `origin` is what `run` needs to meet the
    same world again: its "seed" and, after relabelling, the count of "symbols" and the "symbol_of" each "state"
    or "observation", whichever "relabelled" names.
    """

    _kind, _header = "map", (*HEADER, "growing", "origin")
    parameters: Parameters
    origin: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sizes = len(self.state_labels), len(self.action_labels)
        object.__setattr__(self, "parameters", settled(self.parameters, self.protocol, *sizes))
        super().__post_init__()

    @classmethod
    def _new(cls, source: World | Walk, given: ParametersLike, seed: int, protocol: str) -> "CognitiveMap":
        if not isinstance(source, World | Walk):
            raise InputError(f"a map is made for a World or a Walk, not for {type(source).__name__}")
        parameters = with_learner(as_parameters(given), protocol)
        if isinstance(source, Walk) and source.senses is not None:
            return cls._new(stand_in(source, parameters), parameters, seed, protocol).with_empty_memory()
        return cls(**vars(learner_of(parameters).blank(source, parameters, seed, protocol)))

    @classmethod
    def blank(cls, source: World | Walk, parameters: ParametersLike = None, seed: int = 0) -> "CognitiveMap":
        """Return random phases and an empty memory, for the labels of a world or those met in a walk."""
        if isinstance(source, Walk) and source.states is None:
            raise InputError("this walk has no states; use CognitiveMap.unsupervised to learn without them")
        return cls._new(source, parameters, seed, "grounded")

    @classmethod
    def unsupervised(cls, walk: Walk, parameters: ParametersLike = None, seed: int = 0) -> "CognitiveMap":
        """Return a blank map for the unsupervised protocol. It is told nothing of the walk's states."""
        if not isinstance(walk, Walk):
            raise InputError(f"an unsupervised map is made for a Walk, not for {type(walk).__name__}")
        return cls._new(walk.without_states(), parameters, seed, "unsupervised")

    @classmethod
    def from_embeddings(
        cls,
        source: World | Walk,
        q: Any,
        v: Any,
        memory: Any = None,
        parameters: ParametersLike = None,
        seed: int = 0,
    ) -> "CognitiveMap":
        """Return the map with Θ = WQ and Ψ = WV, from a row of `q` per state and a row of `v` per action.

        The rows are in the order of the labels of `CognitiveMap.blank(source)`, which for a world are its own.
        `memory[s, o]` counts observations. Without it the memory is empty, and the transfer protocol fills it.
        """
        q, v = _matrix("q", q), _matrix("v", v)
        blank = cls.blank(source, as_parameters(parameters).updated(dimensions=q.shape[1]), seed)
        for name, values, labels in (("q", q, blank.state_labels), ("v", v, blank.action_labels)):
            if values.shape != (wanted := (len(labels), q.shape[1])):
                raise InputError(f"{name} must have the shape {wanted}, not {values.shape}")
        theta = q @ blank.projection.T
        made = replace(
            blank,
            theta=theta,
            psi=v @ blank.projection.T,
            extras={"theta_back": theta.copy()} if blank.untied else {},
        )
        if memory is None:
            return made.with_empty_memory()
        return replace(made, memory=memory if counts.is_sparse(memory) else _matrix("memory", memory))

    def with_parameters(self, values: ParametersLike = None, /, **more: Any) -> "CognitiveMap":
        """Return the same weights under other parameters, such as damage, another rule or more `cells`."""
        changed = (
            values.updated(more)
            if isinstance(values, Parameters)
            else self.parameters.updated(values, **more)
        )
        changed = changed.with_defaults(vars(self.parameters))
        self._require_same(STRUCTURAL, changed)
        given = {**(values if isinstance(values, Mapping) else {}), **more}
        start = replace(
            self, growing=tuple(name for name in self.growing if given.get(name) in (None, "auto"))
        )
        if changed.cells != self.parameters.cells:
            if self.names_states:
                raise InputError("cells is for the unsupervised protocol, and this map's states are told")
            start = replace(learner_of(self.parameters).grown(start, changed.cells), growing=())
            changed = changed.updated(features=start.parameters.features)
        result = start._under(changed)
        if result.parameters.learner == self.parameters.learner:
            return result
        if self.contexts > 1:
            raise InputError(f"this map has {self.contexts} contexts, which only its own learner keeps apart")
        return learner_of(self.parameters).binding_alone(start)._under(changed)

    def with_empty_memory(self) -> "CognitiveMap":
        """Return the same structure for a new environment: no observations, no moves seen, and no stored walk."""
        return learner_of(self.parameters).without_observations(super().with_empty_memory())

    @property
    def carried_by(self) -> str:
        """The pathways that take part in the predictions: "both", or "binding" or "links" if it is alone."""
        return learner_of(self.parameters).carried_by(self)

    @property
    def contexts(self) -> int:
        """How many worlds it keeps apart."""
        return context_count(self)

    @property
    def cell_contexts(self) -> Array:
        """Each state cell's context, or -1 if it is free."""
        return table_of(self).of if has_contexts(self) else np.where(self.in_use, 0, -1)

    def arrays(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in DENSE} | counts.stored(self.memory)
        return arrays | {f"extra.{name}": values for name, values in self.extras.items()}

    @classmethod
    def _from_file(cls, header: dict[str, Any], arrays: dict[str, Array]) -> "CognitiveMap":
        shape = len(header["state_labels"]), len(header["observation_labels"])
        return cls(
            **{name: arrays[name] for name in DENSE},  # type: ignore[arg-type]
            memory=counts.from_stored(arrays, shape),
            **{name: header[name] for name in HEADER},
            growing=tuple(map(str, header["growing"])),
            parameters=Parameters(**header["parameters"]),
            origin=_checked_origin(dict(header["origin"])),
            extras=part_of(arrays, "extra."),
        )

    def _under(self, changed: Parameters) -> "CognitiveMap":
        stale = self._rewritten(changed)
        kept = {
            name: values for name, values in self.extras.items() if pathway_of_variable(name) not in stale
        }
        return replace(self, parameters=changed, extras=kept)


def suited_to(start: CognitiveMap, walk: Walk) -> CognitiveMap:
    """Return the map as it begins to learn this walk."""
    return learner_of(start.parameters).suited_to(start, stand_in(walk, start.parameters))
