"""The figures that a run along a walk writes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pocml_snn import plots
from pocml_snn.model.protocols import terms_of
from pocml_snn.planning.two_tunnels import CELLS
from pocml_snn.plots.learning import MOST_LABELS, cells_to_show
from pocml_snn.plots.style import literal, panels
from pocml_snn.runs.outcome import EngineResult, Outcome
from pocml_snn.worlds.walk import translate

SHOWN_STEPS, RASTER_ROWS = 30, 4
MOST_BELIEF_ROWS = 256  # more would be thinner than a pixel or two


def _draw_beliefs(result: Outcome, outcome: EngineResult, ax: Axes) -> None:
    if outcome.maze:
        plots.belief_heatmap(outcome.maze.beliefs, CELLS, outcome.maze.path, ax)
        return
    walk, cells = result.test_walk[:SHOWN_STEPS], cells_to_show(outcome.map)
    if len(cells) > MOST_BELIEF_ROWS:  # the true states, then those most believed
        interest = outcome.prediction.posteriors[:SHOWN_STEPS].max(axis=0)
        if walk.states is not None:
            true = translate(walk.states, walk.state_labels, outcome.map.state_labels)
            interest[true[true >= 0]] += 1
        cells = np.sort(
            np.argsort(-interest, kind="stable")[: np.clip((interest > 0.01).sum(), 1, MOST_LABELS)]
        )
    labels = [outcome.map.state_labels[cell] for cell in cells]
    truth = None if walk.states is None else translate(walk.states, walk.state_labels, labels).tolist()
    plots.belief_heatmap(outcome.prediction.posteriors[:SHOWN_STEPS, cells], labels, truth, ax)


def _raster(result: Outcome) -> Figure | None:
    if (outcome := result.engines.get("spiking")) is None:
        return None
    walk, recording = outcome.prediction.walk or result.test_walk, outcome.prediction.recording
    known = translate(walk.actions, walk.action_labels, outcome.map.action_labels) >= 0
    pairs = np.flatnonzero(known[:-1] & known[1:])
    if recording is None or not len(pairs):
        return None
    # Prefer a stretch that steps away and back: the first place's pattern then returns.
    places = walk.observations if walk.states is None else walk.states
    returning = [row for row in pairs[:200] if row + 2 < len(walk) and places[row + 2] == places[row]]
    settled = [row for row in returning if row >= 10]
    first = int((settled or returning or list(pairs))[0])
    rows = range(first, min(first + RASTER_ROWS, len(walk)))
    figure, ((left, right),) = panels(1, 2, size=(5.2, 3.6), width_ratios=[2.2, 1])
    plots.raster(recording, outcome.map, rows, left)
    for row in rows:
        move = "start" if walk.starts[row] else literal(walk.action_labels[walk.actions[row]], 10)
        seen = literal(walk.observation_labels[walk.observations[row]], 10)
        centre = (row - first + 0.5) / len(rows)
        left.text(centre, 1.01, f"{move} → {seen}", ha="center", fontsize=9, transform=left.transAxes)
    if not len(recording.spikes["oscillators"][0]):  # as where links carry an unsupervised map
        right.set_axis_off()
        return figure
    plots.binding(recording, outcome.map, first + 1, walk.action_labels[walk.actions[first + 1]], right)
    right.set_title("binding, from the first cycle to the second", fontsize=9)
    return figure


def _graphs(result: Outcome) -> Figure | None:
    """The true graph, where it is known, beside each engine's learned one."""
    if terms_of(result.summary["protocol"]).names_states:
        return None
    figure, (axes,) = panels(1, len(result.engines) + (result.world is not None), size=(3.6, 3.6))
    if result.world is not None:
        plots.world_graph(result.world, axes[0]).set_title("the world")
    for (engine, outcome), ax in zip(result.engines.items(), axes[-len(result.engines) :], strict=True):
        if (outcome.map.memory.sum(axis=1) * outcome.map.in_use > 0.5).any():
            plots.learned_graph(outcome.map, ax, world=result.world)
        ax.set_title(f"{engine} ({outcome.map.protocol})")
    return figure


def _curves(result: Outcome) -> Figure:
    figure, ((ax,),) = panels(size=(4.6, 3.2))
    linked = any(outcome.map.carried_by != "binding" for outcome in result.engines.values())
    title = f"learning ({result.summary['protocol']})" + ", by binding alone" * linked
    plots.learning_curves(result.trainings, ax).set_title(title)
    return figure


def _by_engine(
    result: Outcome, draw: Callable[[EngineResult, Axes], object], size: tuple[float, float]
) -> Figure:
    figure, (axes,) = panels(1, len(result.engines), size=size)
    for (engine, outcome), ax in zip(result.engines.items(), axes, strict=True):
        draw(outcome, ax)
        ax.set_title(f"{engine} ({result.summary['protocol']})")
    return figure


def drawers_of(result: Outcome) -> dict[str, Callable[[], Figure | None]]:
    drawers: dict[str, Callable[[Outcome], Figure | None]] = {
        "learning-curves": _curves,
        "map": partial(_by_engine, draw=lambda one, ax: plots.learned_map(one.map, ax), size=(3.8, 3.6)),
        "beliefs": partial(_by_engine, draw=partial(_draw_beliefs, result), size=(4.4, 3.0)),
        "graph": _graphs,
        "raster": _raster,
    }
    if result.train_walk.senses is not None:
        drawers["prototypes"] = partial(
            _by_engine, draw=lambda one, ax: plots.prototype_map(one.map, ax), size=(4.4, 3.6)
        )
    return {name: partial(draw, result) for name, draw in drawers.items()}
