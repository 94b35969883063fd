"""What an actor has learned, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import as_number
from pocml_snn.components import encoder
from pocml_snn.components.value import RULES, Counts
from pocml_snn.learners.acting.parameters import ActorParameters
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.stored import StoredMap
from pocml_snn.plasticity.rule import Rule, compiled_form
from pocml_snn.worlds.walk import checked_indices, checked_labels

COUNTS = tuple(each.name for each in fields(Counts) if each.name != "variables")
OF_CONTEXT = ("symbols", "rows", "slept", "borrowed")  # in the header
LARGEST_REWARD = 1e12
NO_SHORTCUTS = np.zeros((0, 3), dtype=int)


class Symbol(NamedTuple):
    """What a cell responds to: an observation, the reward or end that came with it, and any moves not on offer."""

    observation: str
    outcome: str = ""
    barred: str = ""

    @property
    def ends(self) -> bool:
        return self.outcome.startswith("end")


BETWEEN = Symbol("", "between episodes")  # symbol 0, of cell 0


class Steps(NamedTuple):
    """Rows as the cells get them. An episode begins with a row of `BETWEEN`, which action 0 leaves."""

    actions: Array
    symbols: Array
    rewards: Array
    offered: Array  # [row, action]

    def part(self, rows: slice | Array) -> "Steps":
        return Steps(*(column[rows] for column in self))


def shapes_of(actions: int, cells: int, symbols: int) -> dict[str, tuple[int, ...]]:
    by_move = dict.fromkeys(("rewards", "spread", "paid", "barred"), (actions, cells))
    return by_move | {
        "links": (actions, cells, cells),
        "memory": (cells, symbols),
        "ended": (cells,),
        "tallies": (4,),
    }


def _shape_of_variable(name: str, shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """A rule's variable has an entry for each synapse, and a move has one synapse for its reward."""
    pathway = name.partition(".")[0]
    return shapes[pathway] + (1,) * (pathway == "rewards")


def pathways_of(counts: Counts, parameters: ActorParameters) -> dict[str, tuple[Rule, tuple[int, ...]]]:
    """Each plastic pathway's rule, and the shape of its variables."""
    shapes = shapes_of(len(counts.links), *counts.memory.shape)
    return {
        name: (getattr(parameters, rule), _shape_of_variable(name, shapes)) for name, rule in RULES.items()
    }


def _fitted(values: Array, shape: tuple[int, ...]) -> Array:
    array, common = (
        np.zeros(shape),
        tuple(slice(min(sizes)) for sizes in zip(shape, values.shape, strict=True)),
    )
    array[common] = values[common]
    return array


def resized(counts: Counts, cells: int, symbols: int) -> Counts:
    """Return a copy with zeros added, or the last cells and symbols dropped."""
    if len(counts.links) * cells**2 > MOST_LINKS:
        raise InputError(
            f"the actor has reached its bound on cells: room for {cells:,}, with {len(counts.links):,} actions, would "
            f"need more than {MOST_LINKS:,} links. Each distinct observation takes a cell, so give it fewer"
        )
    shapes = shapes_of(len(counts.links), cells, symbols)
    variables = {
        name: _fitted(values, _shape_of_variable(name, shapes)) for name, values in counts.variables.items()
    }
    return Counts(
        **{name: _fitted(getattr(counts, name), shapes[name]) for name in COUNTS}, variables=variables
    )


def no_counts(actions: int, cells: int = 0, symbols: int = 0) -> Counts:
    return Counts(
        **{name: np.zeros(shape) for name, shape in shapes_of(actions, cells, symbols).items()}, variables={}
    )


@dataclass(frozen=True, eq=False, repr=False)
class ActorMap(StoredMap):
    """An actor's cells, links and rewards, which either engine runs on.

    `counts.links[a, i, j]` counts the moves from cell i to cell j, `counts.rewards[a, i]` is a move's mean reward, and
    `counts.memory[i, s]` counts the `symbols` seen at a cell. Cell 0 stands between episodes. `steps` are kept for
    replay. `rows` counts all that were ever learned, and `slept` was that count at the last sleep. `encoder` has
    the arrays of the encoder, if the observations go through one. `shortcuts` has a row of action, cell and
    next cell for each weak link that binding has added.

    All but the encoder are those of the present `context`, whose links were `borrowed` if another had them first.
    `others` has a map for each other context, with cells and symbols of its own.
    """

    _kind, _header = "map of an actor", (*OF_CONTEXT, "action_labels", "seed", "context", "of_others")
    counts: Counts
    symbols: tuple[Symbol, ...]
    action_labels: tuple[str, ...]
    steps: Steps
    parameters: ActorParameters
    seed: int = 0
    rows: int = 0
    slept: int = 0
    encoder: Mapping[str, Array] = field(default_factory=dict)
    shortcuts: Array = field(default_factory=NO_SHORTCUTS.copy)
    borrowed: bool = False
    context: int = 0
    others: tuple["ActorMap", ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "action_labels", checked_labels("the actions", self.action_labels))
        for name in ("seed", "rows", "slept"):
            object.__setattr__(self, name, as_number(name, getattr(self, name), 0, 2**63, whole=True))
        as_number("context", self.context, 0, len(self.others), whole=True)
        actions, length = len(self.action_labels), len(self.steps.actions)
        for name, shape in shapes_of(actions, self.cells, len(self.symbols)).items():
            values = getattr(self.counts, name)
            least = -np.inf if name in ("rewards", "tallies") else 0
            if values.shape != shape or not (np.isfinite(values) & (values >= least)).all():
                raise InputError(f"{name} must be finite numbers of shape {shape}, and no count is negative")
        for name, values in self.counts.variables.items():
            if values.shape != pathways_of(self.counts, self.parameters)[name.partition(".")[0]][1]:
                raise InputError(f"the rule's variable {name} has the shape {values.shape}")
        found = self.shortcuts
        if (
            found.shape[1:] != (3,)
            or found.dtype.kind != "i"
            or ((found < 0) | (found >= self.counts.links.shape)).any()
        ):
            raise InputError("the shortcuts must be rows of an action and two cells")
        checked_indices("the stored actions", self.steps.actions, actions, NONE)
        checked_indices("the stored symbols", self.steps.symbols, len(self.symbols))
        if [column.shape for column in self.steps] != [(length,)] * 3 + [(length, actions)]:
            raise InputError("the stored steps need an action, a symbol, a reward and the offers on each row")

    def __repr__(self) -> str:
        return (
            f"<ActorMap: {self.cells} cells, {len(self.symbols)} symbols, {len(self.action_labels)} actions>"
        )

    @classmethod
    def blank(cls, action_labels: tuple[str, ...], parameters: ActorParameters, seed: int) -> "ActorMap":
        actions = len(action_labels)
        steps = Steps(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros((0, actions), bool))
        return cls(no_counts(actions, 0, 1), (BETWEEN,), action_labels, steps, parameters, seed)

    @property
    def cells(self) -> int:
        """The number of cells in use, with any free ones that plateaus have left among them."""
        return len(self.counts.memory)

    @property
    def contexts(self) -> int:
        """How many worlds it keeps apart."""
        return len(self.others) + 1

    @property
    def all_rows(self) -> int:
        """The rows learned in all contexts."""
        return self.rows + sum(other.rows for other in self.others)

    @property
    def of_others(self) -> list[dict[str, Any]]:
        return [{name: getattr(other, name) for name in OF_CONTEXT} for other in self.others]

    def each_context(self) -> list["ActorMap"]:
        """A map of each context alone, in the order in which they were met. Their rules' variables are left out."""
        own = replace(self, counts=replace(self.counts, variables={}), encoder={}, context=0, others=())
        return [*self.others[: self.context], own, *self.others[self.context :]]

    def in_context(self, context: int) -> "ActorMap":
        """Return the same map with another context present. The number after the last makes a blank one."""
        each = self.each_context()
        present = (
            each.pop(context) if context < len(each) else self.blank(self.action_labels, self.parameters, 0)
        )
        shared: dict[str, Any] = {name: getattr(self, name) for name in ("parameters", "seed", "encoder")}
        return replace(present, **shared, context=context, others=tuple(each))

    @property
    def cell_symbols(self) -> tuple[Symbol, ...]:
        """The symbol that each cell has seen most. One that is still free has the outcome "free"."""
        return tuple(
            self.symbols[row.argmax()] if row.any() else Symbol("", "free") for row in self.counts.memory
        )

    def with_parameters(self, values: Mapping[str, object] | None = None, /, **more: object) -> "ActorMap":
        """Return the same map under other parameters. A new rule's own variables start at 0."""
        changed = self.parameters.updated(values, **more)
        old, new = (pathways_of(self.counts, parameters) for parameters in (self.parameters, changed))
        same = [name for name in old if compiled_form(old[name][0]) == compiled_form(new[name][0])]
        kept = {
            name: array for name, array in self.counts.variables.items() if name.partition(".")[0] in same
        }
        own = compiled_form(changed.encoder_rule) == compiled_form(self.parameters.encoder_rule)
        encoder = {name: array for name, array in self.encoder.items() if own or "." not in name}
        return replace(self, parameters=changed, encoder=encoder, counts=replace(self.counts, variables=kept))

    def arrays(self) -> dict[str, Array]:
        arrays = (
            {name: getattr(self.counts, name) for name in COUNTS} | self.counts.variables | dict(self.encoder)
        )
        arrays["shortcuts"] = self.shortcuts
        for number, other in enumerate(self.others):
            arrays |= {f"other{number}.{name}": values for name, values in other.arrays().items()}
        return arrays | {f"steps.{name}": values for name, values in self.steps._asdict().items()}

    @classmethod
    def _from_file(cls, header: dict[str, Any], arrays: dict[str, Array]) -> "ActorMap":
        return _from_arrays(header, arrays)


def _from_arrays(header: dict[str, Any], arrays: dict[str, Array]) -> ActorMap:
    variables = {name: arrays[name] for name in arrays if name.rpartition(".")[0] in RULES}
    return ActorMap(
        Counts(**{name: arrays[name].astype(float) for name in COUNTS}, variables=variables),
        tuple(Symbol(*map(str, symbol)) for symbol in header["symbols"]),
        header["action_labels"],
        Steps(*(arrays[f"steps.{name}"] for name in Steps._fields)),
        ActorParameters(**header["parameters"]),
        **{name: header[name] for name in ("seed", "rows", "slept")},
        encoder=encoder.among(arrays),
        shortcuts=arrays["shortcuts"],
        borrowed=bool(header["borrowed"]),
        context=header["context"],
        others=tuple(
            _from_arrays(header | dict(own, context=0, of_others=[]), part_of(arrays, f"other{number}."))
            for number, own in enumerate(header["of_others"])
        ),
    )
