"""The fit to an animal's choices."""

import numpy as np
from matplotlib.axes import Axes

from pocml_snn.choices import MODELS, ChoiceFit
from pocml_snn.plots.style import new_axes

TITLES = {"chain": "best chain", "q_learning": "Q-learning + biases", "map": "map + biases"}


def _intervals(ax: Axes, names: list[str], values: list[tuple[float, float, float]], colour: str) -> Axes:
    means, lows, highs = np.reshape(values, (-1, 3)).T
    ax.errorbar(
        means, range(len(names)), xerr=[means - lows, highs - means], fmt="o", color=colour, markersize=4
    )
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax


def choice_bits(fit: ChoiceFit, ax: Axes | None = None, *, gains: bool = False, colour: str = "0.2") -> Axes:
    """Draw each model's held-out bits per choice, with its 95% interval; with `gains`, those that the map saves."""
    ax, models = new_axes(ax), MODELS[1:-1] if gains else MODELS
    values = [fit.bits(model, "map" if gains else None) for model in models]
    _intervals(ax, [TITLES.get(model, model) for model in models], values, colour)
    if gains:
        ax.axvline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set_xlabel("bits per choice that the map saves" if gains else "held-out bits per choice")
    return ax


def choice_weights(fit: ChoiceFit, ax: Axes | None = None) -> Axes:
    """Draw the weights and the lapse rate of the map's rule, ± 1.96 standard errors."""
    ax, rule = new_axes(ax), fit.rules["map"]
    fitted = {**rule.weights, "lapse": rule.lapse}
    values = [(x, x - 1.96 * rule.errors[name], x + 1.96 * rule.errors[name]) for name, x in fitted.items()]
    values[-1] = tuple(np.clip(values[-1], 0, 1))
    _intervals(ax, list(fitted), values, "0.2").axvline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set_xlabel("weight, fitted in rates")
    return ax
