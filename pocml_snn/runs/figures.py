"""The figures that a run writes. Cells are chosen by their order, never by how well they look."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pocml_snn import analysis, plots
from pocml_snn._support.arrays import Array
from pocml_snn.model.protocols import terms_of
from pocml_snn.planning.two_tunnels import CELLS
from pocml_snn.plots.learning import MOST_LABELS, cells_to_show
from pocml_snn.plots.recordings import MEASURES
from pocml_snn.plots.style import COLOURS, literal, panels
from pocml_snn.runs.choice_job import ChoiceResult
from pocml_snn.runs.comparing import RecordingResult
from pocml_snn.runs.result import EngineResult, EnvironmentResult, Result, TrajectoryResult
from pocml_snn.worlds.walk import translate

SHOWN_STEPS, SHOWN_CELLS, RASTER_ROWS = 30, 6, 4
MOST_BELIEF_ROWS = 256  # more would be thinner than a pixel or two


def _draw_beliefs(result: Result, outcome: EngineResult, ax: Axes) -> None:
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


def _raster(result: Result) -> Figure | None:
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


def _graphs(result: Result) -> Figure | None:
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


def _curves(result: Result) -> Figure:
    figure, ((ax,),) = panels(size=(4.6, 3.2))
    linked = any(each.map.carried_by == "both" and each.map.names_states for each in result.engines.values())
    title = f"learning ({result.summary['protocol']})" + ", by binding alone" * linked
    plots.learning_curves(result.trainings, ax).set_title(title)
    return figure


def _by_engine(
    result: Result, draw: Callable[[EngineResult, Axes], object], size: tuple[float, float]
) -> Figure:
    figure, (axes,) = panels(1, len(result.engines), size=size)
    for (engine, outcome), ax in zip(result.engines.items(), axes, strict=True):
        draw(outcome, ax)
        ax.set_title(f"{engine} ({result.summary['protocol']})")
    return figure


def _prototypes(result: Result) -> Figure | None:
    if result.train_walk.senses is None:
        return None
    return _by_engine(result, lambda one, ax: plots.prototype_map(one.map, ax), (4.4, 3.6))


def _spaced(cells: Array, count: int = SHOWN_CELLS) -> list[int]:
    return [int(part[len(part) // 2]) for part in np.array_split(cells, count) if len(part)]


def _shown_cells(session: analysis.Session, population: str) -> list[int]:
    """Place cells at even steps in the order of recruitment, and the first grid cell of each scale."""
    fired = np.unique(session.firing(population)[0])
    if population == "grid_cells":
        fired = fired[np.unique(session.grid_spacings[fired], return_index=True)[1]]
    return _spaced(fired)


def _path(result: TrajectoryResult) -> Figure:
    sessions, estimates = result.sessions, result.estimates
    figure, (axes,) = panels(1, len(sessions) + bool(estimates), size=(4.0, 4.0))
    for (engine, session), ax in zip(sessions.items(), axes, strict=False):
        plots.decoded_path(session, ax).set_title(f"{engine}: the test")
    if estimates:
        plots.decoding_errors(session, estimates, axes[-1])
    return figure


def _cells(
    result: TrajectoryResult, populations: tuple[str, ...], draw: Callable[..., object]
) -> Figure | None:
    rows = [
        (session, population, cells)
        for population in populations
        for session in result.sessions.values()
        if (cells := _shown_cells(session, population))
    ]
    if not rows:
        return None
    figure, axes = panels(len(rows), max(len(cells) for *_, cells in rows), size=(2.3, 2.2))
    for (session, population, cells), row in zip(rows, axes, strict=True):
        maps = analysis.field_maps(session, population)
        for cell, ax in zip(cells, row, strict=False):
            draw(maps, cell, ax)
        for ax in row[len(cells) :]:
            ax.set_axis_off()
        row[0].set_ylabel(f"{session.engine}: {population.replace('_', ' ')}\n{row[0].get_ylabel()}".strip())
    return figure


def _precession(result: TrajectoryResult) -> Figure | None:
    if "spiking" not in result.sessions:
        return None
    found = analysis.precession(result.sessions["spiking"])
    if not len(fitted := np.flatnonzero(np.isfinite(found.correlation))):
        return None
    cells = _spaced(fitted, 4)
    figure, (axes,) = panels(1, len(cells) + 1, size=(2.6, 2.6))
    for cell, ax in zip(cells, axes, strict=False):
        plots.phase_against_position(found, cell, ax)
    axes[-1].hist(found.correlation[fitted], np.linspace(-1, 1, 21), color=COLOURS["spiking"])
    axes[-1].set(xlabel="circular-linear correlation, ρ", ylabel="place cells")
    axes[-1].set_title(f"{len(fitted)} of {len(found.correlation)} have enough spikes", fontsize=9)
    return figure


def _rewards(result: EnvironmentResult) -> Figure:
    figure, (axes,) = panels(1, 2, size=(4.6, 3.2), sharey=True, width_ratios=(3, 1))
    for ax, part, title in zip(axes, ("train", "test"), ("learning and exploring", "frozen"), strict=True):
        for engine, parts in result.episodes.items():
            plots.episode_rewards(parts[part], ax, colour=COLOURS[engine], label=engine)
        ax.set_title(title)
        ax.label_outer()
    axes[0].legend(frameon=False)
    return figure


def _choices(result: ChoiceResult) -> Figure:
    figure, axes = panels(len(result.fits), 3, size=(3.9, 2.6))
    for (engine, fit), (bits, gains, weights) in zip(result.fits.items(), axes, strict=True):
        plots.choice_bits(fit, bits, colour=COLOURS[engine]).set_title(f"{engine} engine", loc="left")
        plots.choice_bits(fit, gains, gains=True, colour=COLOURS[engine])
        plots.choice_weights(fit, weights)
    return figure


def _comparison(result: RecordingResult) -> Figure:
    """Beside the animal stand the first engine's maps, and every engine's measures."""
    course, populations = result.course, result.populations
    figure, (codes, measures, scores) = panels(3, 4, size=(3.1, 2.7))
    engine, similarity = next(iter(result.similarities.items()))
    for at, (source, side) in enumerate((("animal", "animal"), (engine, "model"))):
        own = populations[source]
        if course.linear:
            plots.sorted_maps(course, own, codes[at]).set_title(source)
        else:
            ax = plots.cell_map(
                course, own, int(np.argsort(own.information)[len(own.labels) // 2]), codes[at]
            )
            ax.set_title(f"{source}: a median cell", fontsize=9)
        plots.code_likeness(similarity, side, codes[2 + at]).set_title(source)
    for measure, ax in zip(MEASURES, measures, strict=True):
        plots.measure_distributions(course, populations, measure, ax)
    plots.similarity_bars(result.similarities, scores[0])
    plots.encoding_scatter(result.encodings, scores[1])
    for ax in scores[2:]:
        ax.set_axis_off()
    scores[2].legend(*measures[0].get_legend_handles_labels(), frameon=False, loc="center left")
    return figure


def _recorded_maps(result: RecordingResult) -> Figure:
    figure, axes = panels(len(result.populations), SHOWN_CELLS, size=(2.3, 2.2))
    for (source, own), row in zip(result.populations.items(), axes, strict=True):
        for cell, ax in zip(cells := _spaced(np.arange(len(own.labels))), row, strict=False):
            plots.cell_map(result.course, own, cell, ax)
        for ax in row[len(cells) :]:
            ax.set_axis_off()
        row[0].set_ylabel(f"{source}\n{row[0].get_ylabel()}".strip())
    if result.course.linear:
        axes[0, 0].legend(frameon=False, fontsize=8)
    return figure


# By the kind of result, and the file's name. A figure that does not apply is `None`.
FIGURES: dict[type, dict[str, Callable[..., Figure | None]]] = {
    Result: {
        "learning-curves": _curves,
        "map": partial(_by_engine, draw=lambda one, ax: plots.learned_map(one.map, ax), size=(3.8, 3.6)),
        "beliefs": lambda result: _by_engine(result, partial(_draw_beliefs, result), (4.4, 3.0)),
        "graph": _graphs,
        "raster": _raster,
        "prototypes": _prototypes,
    },
    TrajectoryResult: {
        "path": _path,
        "rate-maps": partial(_cells, populations=("place_cells", "grid_cells"), draw=plots.field_map),
        "autocorrelograms": partial(_cells, populations=("grid_cells",), draw=plots.autocorrelogram_map),
        "precession": _precession,
    },
    EnvironmentResult: {"rewards": _rewards},
    ChoiceResult: {"choices": _choices},
    RecordingResult: {"comparison": _comparison, "rate-maps": _recorded_maps},
}
