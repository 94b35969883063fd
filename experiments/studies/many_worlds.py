"""Twelve worlds on three structures in one unmarked stream, and then a return to each."""

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels
from pocml_experiments.studies import ENGINES, Findings, Plot, Row, column, select, spread
from pocml_experiments.studies._unsupervised import LATER_SEEDS
from pocml_experiments.studies._worlds import SEEDS, learned, on_most_seeds, test_walk
from pocml_snn.toolkit import stream

TITLE = "Many worlds in one stream"
ORDER = 97
RETURN, FINDING, TEST, BIN = 100, 20, 300, 50
PRESETS: dict[str, Row] = {
    "paper": {
        "tasks": ["room", "torus", "hexagonal"],
        "worlds": 12,
        "first": 3000,
        "later": 1500,
        "stored_rows": 1200,
    },
    "quick": {"tasks": ["ring"], "worlds": 2, "first": 600, "later": 400, "stored_rows": 300},
}


def trials(preset: str) -> list[Row]:
    runs = [(engine, seed) for engine in ENGINES for seed in range(SEEDS[engine])][
        : 1 if preset == "quick" else None
    ]
    found = [PRESETS[preset] | {"engine": engine, "seed": seed, "most_contexts": 64} for engine, seed in runs]
    return found + [found[0] | {"most_contexts": 1}] * (preset == "paper")


def measure(
    tasks: list[str], worlds: int, first: int, later: int, engine: str, seed: int, **parameters: int
) -> list[Row]:
    each = [pocml.builtin_task(tasks[n % len(tasks)], seed=100 * seed + n).world for n in range(worlds)]
    visits = [world.walk(first if n < len(tasks) else later, seed + n) for n, world in enumerate(each)]
    order = stream(seed, "returns").permutation(worlds)
    visits += [each[n].walk(RETURN, seed + LATER_SEEDS + n) for n in order]
    known, training = learned(None, pocml.Walk.chained(visits), engine, seed, **parameters)
    ends = np.cumsum([visit.transitions for visit in visits])
    tests = pocml.Walk.chained([test_walk(world, seed, FINDING + TEST) for world in each])
    found = pocml.Agent(known, engine).predict(tests.without_states())
    assert found.contexts is not None
    return [
        {
            "contexts": known.contexts,
            "left": [training.correct[end - TEST : end].mean() for end in ends[:worlds]],
            "returned": [training.correct[end - RETURN + FINDING : end].mean() for end in ends[worlds:]],
            "at_end": found.correct.reshape(worlds, -1)[:, FINDING:].mean(axis=1),
            "inferred": found.contexts[1:].reshape(worlds, FINDING + TEST, -1)[:, FINDING:].mean(axis=1),
            "curve": training.correct.reshape(-1, BIN).mean(axis=1),
            "ends": ends,
        }
    ]


def _stream(rows: list[Row]) -> Plot:
    figure, ((along, found),) = panels(1, 2, size=(5, 2.8), width_ratios=(3, 1))
    shown = select(rows, engine="rate", seed=0)
    for row, colour in zip(shown, (COLOURS["rate"], OTHER_COLOURS[1]), strict=False):
        label = "contexts" if row["most_contexts"] > 1 else "most_contexts=1"
        along.plot(
            BIN * (np.arange(len(row["curve"])) + 0.5), row["curve"], color=colour, label=label, lw=0.9
        )
    along.vlines(shown[0]["ends"][: shown[0]["worlds"]], 0, 1, color=COLOURS["chance"], lw=0.5, zorder=0)
    along.set(xlabel="steps", ylabel="accuracy while learning", ylim=(0, 1.03))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.colorbar(found.imshow(shown[0]["inferred"], cmap="Greys", vmin=0, vmax=1), label="posterior")
    found.set(xlabel="context", ylabel="world")
    caption = "Seed 0, in rates. Lines mark the ends of the first visits. Right: the frozen agent at the end."
    return Plot("stream", caption, figure, shown)


def present(rows: list[Row]) -> Findings:
    def kept(own: list[Row]) -> tuple[str, np.ndarray]:
        at_end, contexts = column(own, "at_end"), column(own, "contexts")
        lost = (column(own, "left") - at_end).max(axis=1)
        text = f"{spread(at_end.mean(axis=1))}; largest loss {lost.max():.3f}; "
        text += f"{contexts.min():.0f} to {contexts.max():.0f} contexts"
        return text, (lost <= 0.01 + 1e-9) & (contexts <= 15)

    def returned(own: list[Row]) -> tuple[str, np.ndarray]:
        means = column(own, "returned").mean(axis=1)
        return f"{spread(means)}; worst return {column(own, 'returned').min():.2f}", means >= 0.97

    ours, first = select(rows, most_contexts=64), rows[0]
    claims = [
        on_most_seeds(
            "Each world, at the end.", "within 0.01 of when it was left; at most 15 contexts", ours, kept
        ),
        on_most_seeds(f"A return, after its first {FINDING} steps.", "0.97 on average", ours, returned),
    ]
    if control := select(rows, most_contexts=1):
        claims.append(
            on_most_seeds("Control: each world at the end, with one context.", "as above", control, kept)
        )
    method = (
        f"{first['worlds']} worlds take turns on the structures {', '.join(first['tasks'])}: {first['first']:,} steps "
        f"on a new structure, and {first['later']:,} on a known one, with stored_rows={first['stored_rows']}. Each is "
        f"then visited again for {RETURN} steps. A world's score when it was left is that of its visit's last {TEST} "
        f"steps, and at the end that of {TEST} new steps, frozen."
    )
    return Findings(claims, [_stream(rows)], notes=[method])
