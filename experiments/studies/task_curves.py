"""Accuracy against steps walked: what binding saves over links alone, and over the cloned HMM."""

from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels, plot_spread
from pocml_experiments.studies import (
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    distinct,
    select,
    spread,
)
from pocml_experiments.studies._tasks import BASELINE, METHOD, MODEL_COLOURS, measure, settings

__all__ = ["TITLE", "measure", "present", "trials"]

TITLE = "Accuracy against steps walked"
ORDER = 93
# Each by its model, and the parameters that leave something out.
CURVES: dict[str, tuple[str, Row]] = {
    "default": ("rate", {}),
    "no lending": ("rate", {"lending": 0}),
    "links alone": ("rate", {"binding": False}),
    BASELINE: (BASELINE, {}),
}
PRESETS = {  # tasks, lengths and seeds
    "paper": (("room", "torus", "hexagonal"), (250, 500, 1000, 1500), 3),
    "quick": (("laps",), (250, 500), 1),
}
SHORT_WALK, ENOUGH = 1500, 0.97


def trials(preset: str) -> list[Row]:
    tasks, lengths, seeds = PRESETS[preset]
    curves = [
        settings(task, model, seed, steps=steps) | left_out
        for seed in range(seeds)
        for task in tasks
        for steps in lengths
        for model, left_out in CURVES.values()
    ]
    more = [*(("rate", seed) for seed in range(seeds, 10)), *(("spiking", seed) for seed in range(3))]
    return curves + [settings("room", *run, steps=SHORT_WALK) for run in more if preset == "paper"]


def _of_curve(rows: list[Row], name: str) -> list[Row]:
    model, left_out = CURVES[name]
    return select(rows, model=model, **{"lending": None, "binding": None} | left_out)


def _short_walk(rows: list[Row]) -> Claim:
    def outcome(engine: str) -> Outcome | None:
        found = column(
            rows, "accuracy", task="room", steps=SHORT_WALK, model=engine, lending=None, binding=None
        )
        passed = int((found >= ENOUGH).sum())
        return (
            Outcome(f"{spread(found)} ({passed} of {len(found)})", passed >= 0.9 * len(found))
            if len(found)
            else None
        )

    return Claim(
        f"The room is learned from {SHORT_WALK:,} steps.",
        f"accuracy of {ENOUGH} on 9 seeds in 10",
        {engine: outcome(engine) for engine in ("rate", "spiking")},
    )


def present(rows: list[Row]) -> Findings:
    seeds = distinct(select(rows, model=BASELINE), "seed")
    shown = [row for row in rows if row["seed"] in seeds and row["model"] != "spiking"]
    tasks, lengths, table = distinct(shown, "task"), distinct(shown, "steps"), []
    colours = MODEL_COLOURS["rate"], *OTHER_COLOURS[1:3], MODEL_COLOURS[BASELINE]
    figure, (axes,) = panels(1, len(tasks), size=(3.3, 3.0), sharey=True)
    for task, axis in zip(tasks, axes, strict=True):
        here = select(shown, task=task)
        for name, colour in zip(CURVES, colours, strict=True):
            plot_spread(axis, _of_curve(here, name), "steps", "accuracy", label=name, color=colour)
        for name, colour in (("ceiling", COLOURS["ceiling"]), ("lookup", COLOURS["chance"])):
            axis.plot(
                lengths, [column(here, name, steps=n).mean() for n in lengths], ":", color=colour, label=name
            )
        axis.set(title=task, xlabel="steps walked", xscale="log", ylim=(0, 1.03))
        axis.set_xticks(lengths, map(str, lengths))
        axis.minorticks_off()
        table += [
            {"task": task, "steps": steps}
            | {name: spread(column(_of_curve(here, name), "accuracy", steps=steps)) for name in CURVES}
            | {"ceiling": f"{column(here, 'ceiling', steps=steps).mean():.3f}"}
            for steps in lengths
        ]
    axes[0].set_ylabel("held-out accuracy")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    caption = (
        "Unsupervised, in rates. Each point is a new map, learned from the start of one walk: the mean and standard "
        f"deviation over {len(seeds)} seeds. All models go over that walk many times."
    )
    return Findings(
        [_short_walk(rows)],
        [Plot("accuracy", caption, figure, shown)],
        [Table("means", "The same, as numbers.", table)],
        [METHOD],
    )
