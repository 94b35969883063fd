"""The options of a run, checked before anything is read or built."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from pocml_snn.agent import ENGINES
from pocml_snn.cognitive_map import PROTOCOLS
from pocml_snn.errors import InputError, unknown_name
from pocml_snn.fields import checked, choice, flag, number
from pocml_snn.parameters import Parameters
from pocml_snn.running.simulator import BACKENDS
from pocml_snn.worlds.builtin import TREE_ACTIONS

TASKS = ("grid", "tree", "maze")
FILE_OPTIONS = ("world", "walk", "track", "test_walk", "map", "actions_from")


def _optional(choices: tuple[str, ...]) -> Any:
    def check(name: str, value: Any) -> Any:
        if value is not None and value not in choices:
            raise unknown_name(name, value, choices)
        return value

    return checked(None, check)


def _source(*kinds: str) -> Any:
    def check(name: str, value: Any) -> Any:
        if not (value is None or isinstance(value, str | os.PathLike) or type(value).__name__ in kinds):
            raise InputError(f"{name} must be a file's path or a {kinds[0]}, not {value!r}")
        return value

    return checked(None, check)


@dataclass(frozen=True, kw_only=True)
class Options:
    task: str | None = _optional(TASKS)
    world: Any = _source("World")
    walk: Any = _source("Walk")
    track: Any = _source("Track")
    test_walk: Any = _source("Walk")
    map: Any = _source("CognitiveMap")
    actions_from: Any = _source("CognitiveMap")
    protocol: str | None = _optional(PROTOCOLS)
    engine: str = choice("both", (*ENGINES, "both"))
    backend: str = choice("auto", BACKENDS)
    size: int | None = number(None, 2, 128, whole=True)
    tree_actions: str | None = _optional(TREE_ACTIONS)
    symbols: int | None = number(None, 1, 20_000, whole=True)
    steps: int | None = number(None, 1, 100_000_000, whole=True)
    test_steps: int | None = number(None, 1, 1_000_000, whole=True)
    epochs: int | None = number(None, 1, 1_000_000, whole=True)
    seed: int = number(0, 0, 2**63, whole=True)
    compare: bool = flag(True)
    bins: Any = None  # the readers check these
    columns: Any = None
    body_part: Any = None
    likelihood: Any = None
    extent: Any = None
    parameters: Mapping[str, Any] = field(
        default_factory=dict
    )  # only those given, so that a map keeps its own

    def __post_init__(self) -> None:
        for part in fields(self):
            if check := part.metadata.get("check"):
                object.__setattr__(self, part.name, check(part.name, getattr(self, part.name)))
        Parameters().updated(self.parameters)
        for broken, message in self._conflicts():
            if broken:
                raise InputError(message)

    def _conflicts(self) -> list[tuple[bool, str]]:
        given = {part.name for part in fields(self) if getattr(self, part.name) is not None}
        recorded = bool(given & {"walk", "track"})
        built_in = self.task is not None or not given & {"world", "walk", "track"}
        for_tracks = sorted(given & {"bins", "body_part", "likelihood", "extent"})
        return [
            ({"task", "world"} <= given, "give task or world, not both"),
            (
                "track" in given and bool(given & {"task", "world", "walk"}),
                "a track takes no task, world or walk",
            ),
            (
                "track" in given and "bins" not in given and not hasattr(self.track, "bins"),
                "a track needs bins",
            ),
            (bool(for_tracks) and "track" not in given, f"{' and '.join(for_tracks)}: only for a track"),
            (
                "size" in given and (not built_in or self.task == "maze"),
                "size is for the grid and tree tasks",
            ),
            ("tree_actions" in given and self.task != "tree", "tree_actions is for the tree task"),
            (
                "steps" in given and recorded,
                "steps is the length of a generated walk; for a file, set epochs",
            ),
            (
                "test_steps" in given and (recorded or "test_walk" in given),
                "test_steps is for a generated test",
            ),
            (
                "symbols" in given and self.task == "maze",
                "the maze has its own observations, so it takes no symbols",
            ),
            (self.protocol == "transfer" and "map" not in given, "the transfer protocol needs a map"),
        ]

    @property
    def engines(self) -> tuple[str, ...]:
        return ENGINES if self.engine == "both" else (self.engine,)

    @classmethod
    def from_names(cls, values: Mapping[str, Any]) -> "Options":
        """Sort one flat set of names into options and the model's parameters."""
        own = [part.name for part in fields(cls)]
        options: dict[str, Any] = {}
        given = values.get("parameters") or {}
        if isinstance(given, Parameters):
            defaults = Parameters()
            given = {
                n: getattr(given, n) for n in given.names() if getattr(given, n) is not getattr(defaults, n)
            }
        if not isinstance(given, Mapping):
            raise InputError(
                f"parameters must be a Parameters or a mapping of names to values, not {given!r}"
            )
        parameters = _flattened(given)
        for name, value in values.items():
            name = name.replace("-", "_")
            if name in own:
                options[name] = value
            elif name.partition(".")[0] in Parameters.names():
                parameters |= _flattened({name: value})
            else:
                raise unknown_name("option or parameter", name, [*own, *Parameters.names()])
        options = {name: value for name, value in options.items() if value is not None}
        options["parameters"] = parameters
        return cls(**options)


def _flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `theta_rule.window = 1` as a table, which is no stored rule: give it back its dotted name."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping) and "update" not in value:
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
        else:
            flat[name] = value
    return flat
