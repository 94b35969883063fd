"""Runs a rule on the memory or the links, for one row of a walk or of a replay."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rate_reference.features import Array
from rate_reference.plasticity import Plasticity, Synapses, Volley


class Timing(NamedTuple):
    """For a timed rule: the ms into a row at which the presynaptic spikes come and it ends, and the volley between."""

    pre: float
    post: Volley
    end: float


class AtMemory(Synapses):
    """Adds what few rules ask for."""

    @cached_property
    def visits(self) -> Array:
        return self._visits[self._cells, None]

    @cached_property
    def even(self) -> Array:
        return (np.arange(len(self.observed)) < self._symbols) / self._symbols


def learn_memory(
    rule: Plasticity,
    counts: Array,
    cells: Array,
    given: dict[str, Any],
    timing: Timing | None,
    gate: float = 1.0,
) -> None:
    """`given` holds the signals; the whole prior, posterior and visits; and `seen`, among so many `symbols`.

    `gate` scales the rate of the update, and not that at spikes.
    """
    prior, posterior, visits, seen, symbols = map(
        given.pop, ("prior", "posterior", "visits", "seen", "symbols")
    )
    observed = np.zeros(counts.shape[1])
    observed[seen] = seen >= 0
    recruited = given.pop(
        "recruited", 0.0
    )  # such a cell has a plateau of its own, and is the only one to fire
    if timing:
        sent, late = (
            Volley(observed.nonzero()[0], timing.pre),
            {"plateau": given["plateau"] + np.any(recruited)},
        )
        rule.at_spikes("count", counts, given, sent, timing.post, pre_axis=1, **late)
    given["rate"] *= gate
    if given["rate"] > 0 and not rule.idle(rate=given["rate"], reward=given["reward"]):
        s = AtMemory(**given, prior=prior[cells, None], posterior=posterior[cells, None], observed=observed)
        s.recruited, s.plateau = recruited, s.plateau + recruited
        s._visits, s._cells, s._symbols = visits, cells, symbols
        rule.apply("count", counts, cells, s, timing.end if timing else 0.0)


def learn_links(
    rule: Plasticity,
    links: Array,
    action: int,
    belief: Array,
    posterior: Array,
    signals: dict[str, Any],
    timing: Timing | None,
    onward: Array | None = None,
    leading: Array | None = None,
) -> None:
    """The terminals of this action send `belief`. `onward[i, j]` is p(j next | i now), by default the posterior.

    The update takes `leading` for the belief, if it is given.
    """
    size = len(belief)
    table, (held,) = links.reshape(-1, size), belief.nonzero()
    if timing:
        sent = Volley(action * size + held, timing.pre, belief[held, None])
        rule.at_spikes("count", table, signals, sent, timing.post)
    if rule.idle(**signals):
        return
    terminals = np.arange(len(table)) if rule.every_cycle else action * size + held
    cells, end = terminals % size, timing.end if timing else 0.0
    shares = ((belief if leading is None else leading)[cells] * (terminals // size == action))[:, None]
    if rule.every_cycle and "posterior" in rule.needs:  # so only the links onto cells that fired
        (fired,) = posterior.nonzero()
        flow = shares * (posterior[fired] if onward is None else onward[np.ix_(cells, fired)])
        s = Synapses(**signals, belief=shares.T, posterior=posterior[fired, None], flow=flow.T)
        return rule.apply("count", table, fired, s, end, axis=1)
    flow = shares * (posterior if onward is None else onward[cells])
    rule.apply(
        "count", table, terminals, Synapses(**signals, belief=shares, posterior=posterior, flow=flow), end
    )
