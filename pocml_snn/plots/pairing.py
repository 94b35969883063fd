"""A rule's window."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pocml_snn._support.errors import InputError
from pocml_snn.analysis.pairing_protocol import Pairing, pairing
from pocml_snn.plasticity.rule import Rule
from pocml_snn.plasticity.vocabulary import PHASES
from pocml_snn.plots.style import literal, new_axes


def pairing_window(rule: Pairing | Rule | str, ax: Axes | None = None, **protocol: Any) -> Axes:
    """Draw the change of a weight against the lag. Given a rule, it first runs `analysis.pairing(rule, **protocol)`."""
    if isinstance(rule, Pairing) and protocol:
        raise InputError(f"this pairing has been run, so {' and '.join(protocol)} can no longer be set")
    found, ax = rule if isinstance(rule, Pairing) else pairing(rule, **protocol), new_axes(ax)
    scale, unit = (1000, "s") if np.abs(found.lags).max() >= 1000 else (1, "ms")
    for line in (ax.axhline, ax.axvline):
        line(0, color="0.8", linewidth=0.8, zorder=0)
    ax.plot(found.lags / scale, found.change, "o", markersize=3, label=literal(found.rule.name))
    weight = "phase (rad)" if found.rule.modifies in PHASES else "weight"
    weight += " (counts)" * (found.rule.modifies in ("memory", "link"))
    repeats = f"{found.pairs} pairs at {found.frequency:.3g} Hz" if found.pairs > 1 else "one pair"
    ax.set(
        xlabel=f"post − pre ({unit})",
        ylabel=f"change of {weight}",
        title=f"{literal(found.rule.name)}, {repeats}",
    )
    return ax
