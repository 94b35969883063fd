"""A learner's circuit as Brian2 objects, for a `Network` of your own. Unlike the rest, this module imports Brian2."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from brian2 import second

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.agents import hosting
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.circuit.decoding import decode
from pocml_snn.circuit.driver import Driver
from pocml_snn.planning import CML, ActorMap
from pocml_snn.planning.hosting import of_actor_map
from pocml_snn.simulator.hosted import Cued, Hosted

__all__ = ["Circuit"]


def _opener(source: Any, encoder: bool) -> Callable[..., hosting.Opened]:
    if isinstance(source, CognitiveMap):
        return hosting.of_encoder if encoder else hosting.of_map
    if encoder:
        raise InputError("only a CognitiveMap has an encoder")
    if isinstance(source, PlaceMap):
        return hosting.of_place_map
    if isinstance(source, ActorMap):
        return of_actor_map
    if isinstance(source, CML):
        return hosting.of_cml
    raise InputError(
        f"a Circuit takes a CognitiveMap, a PlaceMap, an ActorMap or a CML, not {type(source).__name__}"
    )


class Circuit:
    """The populations and synapses of a map, set to play one walk from time 0, on the current Brian2 device.

    `cognitive_map` is a `CognitiveMap` of any learner, a `planning.CML`, or a `PlaceMap`, whose `walk` is a
    `Trajectory`. With a `protocol` the circuit learns, and with `None` it is frozen, and filters from an unknown start.
    With `encoder`, it has only the part that turns the walk's senses into symbols.

    An `ActorMap` takes a walk as `Actor.learn` does, and gives each episode one more cycle, at its start. A `PlaceMap`
    that learns has a `duration` of one more slot, in which it learns its last cycle. Both take "unsupervised".

    `circuit["state_cells"]` is a part by name, `parts` has all by name, and `objects` is what a `Network` takes.
    In Brian2 their names begin with `name`, or with a number if another circuit exists, so circuits can share a
    network. Give your own objects `clock=circuit.clock`: under `cpp_standalone`, clocks whose steps are not powers
    of two fall out of order in long runs.
    """

    def __init__(
        self,
        cognitive_map: Any,
        walk: Any,
        protocol: str | None = None,
        *,
        name: str | None = None,
        encoder: bool = False,
    ) -> None:
        if name is not None and not (
            isinstance(name, str) and name.isidentifier() and name.isascii() and name[0] != "_"
        ):
            raise InputError(
                f"a circuit's name must be letters, digits and underscores, from a letter on, not {name!r}"
            )
        self._opened, self._outcome = (
            _opener(cognitive_map, encoder)(cognitive_map, walk, protocol, self._host),
            None,
        )
        with suppress(Cued):  # the engine stops where it would have run the network itself
            self._opened.play()
        self._hosted.take_prefix(name)
        self.parts: dict[str, Any] = self._hosted.parts
        self.objects: list[Any] = self._hosted.objects
        self.clock: Any = self._hosted.clock
        self.duration: Any = (self._opened.cycles * timing.CYCLE_SECONDS + self._opened.tail) * second

    def _host(self, driver: Driver) -> Hosted:
        """Build the network. What it derives from weights is derived again in each cycle, so they can be set."""
        if hasattr(self, "_hosted"):
            raise InputError("the map has filled this circuit's state cells, and a Circuit cannot grow")
        self._hosted = hosted = Hosted(driver.blueprint)
        for synapses, summed in driver.sums.items():
            hosted.keep_summed(synapses, *summed)
        for synapses in driver.derived.keys() & hosted.parts.keys():
            hosted.parts[synapses].run_regularly(
                driver.derived[synapses], clock=hosted.row_clock, when="before_start", name=f"{synapses}_anew"
            )
        return hosted

    def __getitem__(self, name: str) -> Any:
        if name not in self.parts:
            raise unknown_name("part", name, self.parts)
        return self.parts[name]

    def posteriors(self, monitor: Any = None) -> Array:
        """Decode the belief after each row of the walk, from a `SpikeMonitor` of the state cells, if given."""
        if (start := self._opened.start) is None:
            raise InputError("this circuit has no posteriors")
        monitor = self["state_cells_spikes"] if monitor is None else monitor
        cells, times = np.asarray(monitor.i[:]), np.asarray(monitor.t_[:])
        within, shape = times < float(self.duration), (self._opened.cycles, len(start.theta))
        code_range = self._hosted.given["pacemaker.code_range"]
        return decode((cells[within], times[within]), timing.POSTERIOR_SLOT, 0, shape, code_range)[
            self._opened.beliefs
        ]

    def weights(self) -> dict[str, Array]:
        """Return the weights as they are now, as a map has them: of a `CognitiveMap`, "theta", "psi" and "memory"."""
        return self._opened.weights()

    def _finished(self, wanted: str, early: float = 0.0) -> Any:
        if self._opened.gives != wanted:
            raise InputError(f"this circuit gives no {wanted}")
        now, end = float(self.clock.t_[:]), float(self.duration)
        if now < end - early - 1e-9 or (self._outcome is None and now > end + 1e-9):
            raise InputError(f"the network has run for {now:g} s, and the walk lasts {end:g} s")
        if self._outcome is None:
            self._outcome = self._opened.play()  # the engine now reads the spikes, and runs nothing
        return self._outcome

    def learned(self) -> Any:
        """Return the whole map, with any links and rules' variables, once the network has run for `duration`."""
        if not self._opened.learned:
            return self._finished("map")
        self._finished(self._opened.gives)
        return self._opened.learned()

    def positions(self) -> Array:
        """Decode a `PlaceMap`'s x and y for each cycle, NaN while lost, once the network has run for `duration`."""
        return self._finished("positions", early=self._opened.tail)
