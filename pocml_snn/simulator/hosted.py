"""A network built in the caller's own process and on their own device, for them to run."""

import gc
import itertools
import logging
import re
import weakref
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import brian2
import numpy as np
from brian2.equations.codestrings import Expression
from brian2.synapses.synapses import SummedVariableUpdater

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.simulator.blueprint import Blueprint
from pocml_snn.simulator.internals import acts_in, operations_of
from pocml_snn.simulator.variables import exposed_variables

_PREFIXES: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()
# Brian2 warns that delays are rounded where clocks differ. Those of the terminals and the encoder do, with no delays.
logging.getLogger("brian2.synapses.synapses.synapses_dt_mismatch").addFilter(
    lambda record: (
        not re.search(r"pathway '\w*((links|opening)_\w+'.*terminals'|encoder_learn')", record.getMessage())
    )
)


class Cued(Exception):
    """The engine has set every value and filled the tape, so the network is ready for its owner."""


class _Guard(brian2.BrianObject):
    """Refuses a sum into `drive`, which would overwrite the cells' own excitation, and so silence them."""

    def __init__(self, groups: list[Any], clock: Any) -> None:
        super().__init__(clock=clock, name="guard")
        self._drives = [group.variables["drive"] for group in groups if "drive" in group.equations]

    def _offenders(self) -> list[str]:
        updaters = (reference() for reference in SummedVariableUpdater.__instances__())
        return [
            each.name for each in updaters if each and any(each.target_var is drive for drive in self._drives)
        ]

    def before_run(self, run_namespace: Any) -> None:
        if self._offenders():
            gc.collect()  # synapses that were thrown away do not count
        for name in self._offenders():
            raise InputError(
                f"{name} sums into drive, which the circuit sets itself; sum into the current I_ext"
            )


def _with_contents(objects: Any) -> Iterator[Any]:
    for each in objects:
        yield each
        yield from _with_contents(each.contained_objects)


class Hosted:
    """Stands where a `Simulator` does. Until the first `run`, it takes an engine's values; afterwards it only answers.

    `parts` has the groups, synapses and monitors by the names that their builder gave them.
    """

    backend, build_seconds = "hosted", 0.0

    def __init__(self, blueprint: Blueprint) -> None:
        network = blueprint.build()
        for operation in (each for part in network.objects for each in operations_of(part)):
            if not acts_in(timing.AWAKE, operation):  # in a pathway, `active` may name its target's variable
                object.__setattr__(operation, "active", False)
        self.parts = {part.name: part for part in sorted(network.objects, key=lambda part: part.name)}
        self._variables = {entry.name: entry for entry in exposed_variables(network)}
        self.state_names = [name for name, entry in self._variables.items() if entry.is_state]
        self.clock, self.row_clock = (self._variables[f"{name}_clock.dt"].owner for name in ("step", "theta"))
        self.given: dict[
            str, Any
        ] = {}  # the single values that were set, which no device then has to give back
        self._namespace, self._cued = self.parts["row"].namespace, False  # all parts share the namespace
        groups = [part for part in self.parts.values() if isinstance(part, brian2.NeuronGroup)]
        self.objects = [*self.parts.values(), _Guard(groups, self.clock)]

    def __contains__(self, name: str) -> bool:
        return name in self._variables

    def set(self, values: Mapping[str, Any], *, prefix: bool = False) -> None:
        for name, value in () if self._cued else values.items():
            owner, variable = self._variables[name].owner, name.partition(".")[2]
            if name == "tape.values":  # this one holds the whole walk
                self._namespace["tape"] = brian2.TimedArray(value, owner.dt * brian2.second, name="tape")
            elif isinstance(owner, brian2.TimedArray):
                owner.values.flat[:] = value
            elif variable in ("i", "j"):  # of synapses that are wired by the caller
                self._variables[name].variable.set_value(np.ravel(value))
            elif np.size(value) == 1:
                self.given[name] = np.asarray(value).item()
                setattr(owner, f"{variable}_", self.given[name])
            else:
                setattr(owner, f"{variable}_", np.ravel(value))

    def get(self, name: str) -> Array:
        return np.array(self._variables[name].variable.get_value()).ravel()

    def run(self, start: float, duration: float, record: Collection[str] = ()) -> None:
        if not self._cued:
            self._cued = True
            raise Cued

    def close(self) -> None:
        """The network is its owner's."""

    def keep_summed(self, synapses: str, target: str, summand: str) -> None:
        """Sum afresh as each row begins. `target` ends in "_pre" or "_post"."""
        group, side = self.parts[synapses], target.rpartition("_")[2]
        cells = group.source if side == "pre" else group.target
        updater = SummedVariableUpdater(
            Expression(summand), target, group, cells, f"N_{side}", f"_synaptic_{side}"
        )
        updater._clock, updater.when = self.row_clock, "before_start"
        group.contained_objects.append(updater)

    def take_prefix(self, name: str | None) -> None:
        """Put NAME_ before every name. With `None`, do so only while another network has the plain names.

        Brian2 breaks ties in its schedule by name, and a shared prefix keeps that order.
        """
        if name is None:
            if "" in _PREFIXES:
                gc.collect()  # so that the names do not depend on when Python last did
            numbered = (f"circuit{number}" for number in itertools.count(2))
            name = next(free for free in itertools.chain([""], numbered) if free not in _PREFIXES)
        _PREFIXES[name] = self.parts["row"]
        if not name:
            return
        objects = list(_with_contents(self.objects))
        for each in {id(each): each for each in (*objects, *(each.clock for each in objects))}.values():
            each._name = f"{name}_{each.name}"
        for key, table in list(self._namespace.items()):
            if isinstance(table, brian2.TimedArray):  # its code already holds its name
                self._namespace[key] = brian2.TimedArray(
                    table.values, table.dt * brian2.second, name=f"{name}_{key}"
                )
