"""What every kind of map shares: its file, which is a JSON header and arrays by name."""

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self, TypeVar

from pocml_snn import migrations
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike
from pocml_snn.plasticity.rule import Rule, compiled_form

# By the kind that a file's header gives.
DESCRIBED = {
    "map": "a map of walks (CognitiveMap)",
    "place map": "a map of continuous space (PlaceMap)",
    "map of an actor": "a map of an actor (ActorMap)",
}


class StoredMap:
    """A kind of map names its `_kind`, the fields that its `_header` holds, and its `arrays`."""

    _kind: ClassVar[str]
    _header: ClassVar[tuple[str, ...]]
    parameters: Any

    def arrays(self) -> dict[str, Array]:
        """All its numbers, by the names that they have in its file."""
        raise NotImplementedError

    @classmethod
    def _from_file(cls, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        raise NotImplementedError

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the map as an .npz file."""
        header = {name: getattr(self, name) for name in self._header} | {
            "parameters": self.parameters.as_dict()
        }
        version = migrations.MAP_FORMATS[self._kind]
        write_archive(path, self._kind, version, header, self.arrays(), overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a map of this kind that `save` or a run wrote, with either engine."""
        return read_map(path, [cls])

    def _require_same(self, names: Iterable[str], changed: Any) -> None:
        for name in names:
            if getattr(changed, name) != (fixed := getattr(self.parameters, name)):
                raise InputError(f"{name} is {fixed} in this map, and cannot change once a map is made")

    def _rewritten(self, changed: Any) -> set[str]:
        """The pathways whose rule has another text under these parameters. Their variables mean nothing to it."""
        return {
            rule.modifies
            for name, rule in vars(self.parameters).items()
            if isinstance(rule, Rule) and compiled_form(rule) != compiled_form(getattr(changed, name))
        }


Stored = TypeVar("Stored", bound=StoredMap)


def read_map(path: PathLike, kinds: Collection[type[Stored]]) -> Stored:
    """Open a map of any of these kinds."""
    header, arrays = read_archive(path, "map", migrations.MAP_FORMATS["map"], migrations.MAP_FORMATS)
    wanted, kind = {each._kind: each for each in kinds}, header["kind"]
    if kind not in wanted:
        raise InputError(
            f"{path} holds {DESCRIBED[kind]}, not {' or '.join(map(DESCRIBED.__getitem__, wanted))}"
        )
    try:
        if not isinstance(chosen := header["parameters"], dict):
            raise InputError("its parameters are not a table of names and values")
        if not all(isinstance(header[name], list) for name in header if name.endswith("_labels")):
            raise InputError("its labels are not lists")
        header, arrays = migrations.map_header(header), migrations.map_arrays(header, arrays)
        # As text, a rule could name a Python file, and opening a map must never run one.
        if not all(isinstance(chosen[name], dict) for name in header["parameters"] if name.endswith("_rule")):
            raise InputError("its rules are not stored in full")
        return wanted[kind]._from_file(header, arrays)
    except KeyError as error:
        raise InputError(f"{path} is a damaged {kind}: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged {kind}: {error}") from None
