"""The spiking network's error against the rate reference, as the time step shrinks and as D grows."""

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, panels, plot_spread
from pocml_experiments.studies import Claim, Findings, Outcome, Plot, Row, column, distinct, select
from pocml_experiments.studies._paper import BINDING_ALONE

TITLE = "Convergence of the spiking network to the rate reference"
NOTE = "Pairs of spikes have no sampling noise, so D hardly matters."
ORDER = 2
SLOT_MS = 31.25
# Each series holds the other source of error low, so that its own shows.
SERIES = {
    "quick": {"time_step_ms": [(512, k) for k in (8, 32, 128)], "features": [(d, 256) for d in (128, 512)]},
    "paper": {
        "time_step_ms": [(2048, k) for k in (8, 16, 32, 64, 128)],
        "features": [(d, 256) for d in (128, 256, 512, 1024, 2048)],
    },
}
AXES = {"time_step_ms": "time step (ms)", "features": "oscillators, D"}


def trials(preset: str) -> list[Row]:
    seeds = range(10 if preset == "paper" else 3)
    return [
        {"series": name, "points": points, "seed": seed}
        for name, points in SERIES[preset].items()
        for seed in seeds
    ]


def measure(series: str, points: list[tuple[int, int]], seed: int) -> list[Row]:
    world, rows, maps = pocml.grid(3), [], {}
    for features, steps_per_slot in points:
        if features not in maps:
            agent = pocml.Agent(
                pocml.CognitiveMap.blank(world, {**BINDING_ALONE, "features": features}, seed), "rate"
            )
            agent.learn(world.walk(4000, seed))
            maps[features] = agent.map
        error = pocml.belief_tv(
            maps[features].with_parameters(steps_per_slot=steps_per_slot), world.walk(550, seed + 1000), seed
        )
        rows.append({"features": features, "time_step_ms": SLOT_MS / steps_per_slot, "belief_tv": error})
    return rows


def present(rows: list[Row]) -> Findings:
    figure, (axes,) = panels(1, 2, sharey=True)
    claims = []
    for axis, (name, label), other in zip(axes, AXES.items(), reversed(AXES), strict=True):
        series = select(rows, series=name)
        places = sorted(distinct(series, name), reverse=name == "time_step_ms")
        means = [column(series, "belief_tv", **{name: place}).mean() for place in places]
        plot_spread(axis, series, name, "belief_tv", color=COLOURS["spiking"])
        axis.set(xscale="log", yscale="log", xlabel=label, title=f"{AXES[other]} = {series[0][other]:.4g}")
        axis.set_xticks(places, [f"{place:.4g}" if place > 9 else f"{place:.2g}" for place in places])
        axis.set_xticks([], minor=True)
        outcome = Outcome(" → ".join(f"{mean:.4f}" for mean in means), bool((np.diff(means) < 0).all()))
        statement = "The error falls as " + ("the time step shrinks" if name == "time_step_ms" else "D grows")
        claims.append(Claim(statement, "the mean belief TV falls at each point", {"spiking": outcome}))
    axes[0].set_ylabel("belief TV, spiking against rate")
    caption = "A grounded 3 × 3 map in both engines, relabelled with 4 symbols. Mean and standard deviation over seeds."
    return Findings(claims=claims, plots=[Plot("convergence", caption, figure, rows)])
