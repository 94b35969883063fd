"""Stability against plasticity in the memory: every place changes its look, and some looks are misperceived."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, panels, plot_spread
from pocml_experiments.studies import (
    ENGINES,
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
from pocml_experiments.studies._paper import BINDING_ALONE

TITLE = "Plasticity: remapping, by rate of forgetting"
NOTE = (
    "Exact counts are slow, since the new must outnumber the old. Above 0.5, the last observation outweighs all "
    "earlier ones."
)
ORDER = 92

FORGETTING = (0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0)  # 0 is exact counts
BEFORE, AFTER, SETTLED = (
    600,
    1200,
    300,
)  # steps before the change and after it; stability is of the last SETTLED before
WINDOW, CRITERION, BIN = 30, 0.8, 30


def trials(preset: str) -> list[Row]:
    """One trial per engine and seed."""
    rates, seeds = (FORGETTING, range(10)) if preset == "paper" else ((0, 0.1, 1.0), range(2))
    return [
        {"engine": engine, "seed": seed, "rates": rates, "misperceived": 0.2, "size": 3}
        for engine, seed in product(ENGINES, seeds)
    ]


def changing_walk(world: pocml.World, misperceived: float, seed: int) -> tuple[pocml.Walk, np.ndarray]:
    """Return a walk in which each place takes another's look, and the true look of each row's place."""
    walk, looks = world.walk(BEFORE + AFTER, seed + 1000), len(world.observation_labels)
    random = np.random.default_rng([seed, 1])
    order = random.permutation(looks)
    successor = np.roll(order, 1)[np.argsort(order)]
    truth = np.where(np.arange(len(walk)) > BEFORE, successor[walk.observations], walk.observations)
    errors = (random.random(len(walk)) < misperceived) * random.integers(1, looks, len(walk))
    return replace(walk, observations=(truth + errors) % looks), truth


def measure(engine: str, seed: int, rates: list[float], misperceived: float, size: int) -> list[Row]:
    """Learn the grid, then follow the changing walk with a fresh memory, told only the first state."""
    world = pocml.grid(size)
    agent = pocml.Agent(pocml.CognitiveMap.blank(world, BINDING_ALONE, seed), engine)
    agent.learn(world.walk(2000, seed))
    walk, truth = changing_walk(world, misperceived, seed)
    rows = []
    for rate in rates:
        rule = pocml.rules.FORGETTING.with_parameters(forgetting=rate)
        fresh = agent.map.with_empty_memory().with_parameters(memory_rule=rule)
        prediction = pocml.Agent(fresh, engine).predict(walk, counting=True)
        guesses = np.array(prediction.observation_labels)[prediction.predictions.argmax(axis=1)]
        right = (guesses == np.array(walk.observation_labels)[truth])[1:]
        running = np.convolve(right[BEFORE:], np.ones(WINDOW, dtype=int), "valid") / WINDOW
        recovered = np.flatnonzero(running >= CRITERION) + WINDOW
        rows.append(
            {
                "forgetting": rate,
                "stability": right[BEFORE - SETTLED : BEFORE].mean(),
                "recovered": bool(len(recovered)),
                "steps_to_remap": recovered[0] if len(recovered) else AFTER,
                "accuracy": right.mean(),
                "curve": right.reshape(-1, BIN).mean(axis=1),
            }
        )
    return rows


def _figure(rows: list[Row]) -> Any:
    figure, ((course, stable, plastic),) = panels(1, 3, size=(3.8, 2.9))
    rates = distinct(rows, "forgetting")
    shown = [rate for rate in rates if rate in (0, 0.03, 0.1, 1)]
    for rate, shade in zip(shown, ("#000000", "#009E73", "#CC79A7", "#E69F00"), strict=False):
        curves = column(rows, "curve", forgetting=rate, engine=rows[-1]["engine"])
        steps = (np.arange(curves.shape[1]) + 0.5) * BIN - BEFORE
        course.plot(steps, curves.mean(axis=0), color=shade, label=f"{rate:g}")
        course.fill_between(
            steps, curves.min(axis=0), curves.max(axis=0), color=shade, alpha=0.1, linewidth=0
        )
    course.set(xlabel="steps since the change", ylabel=f"true look predicted ({rows[-1]['engine']})")
    course.legend(title="forgetting", frameon=False, fontsize=8, title_fontsize=8, loc="lower left")
    for axis, name, label in (
        (stable, "stability", "accuracy before the change"),
        (plastic, "steps_to_remap", "steps to remap"),
    ):
        for engine in distinct(rows, "engine"):
            line = "-" if engine == "rate" else "--"
            plot_spread(
                axis,
                select(rows, engine=engine),
                "forgetting",
                name,
                color=COLOURS[engine],
                label=engine,
                ls=line,
            )
        axis.set_xscale("symlog", linthresh=0.01, linscale=0.4)
        axis.set_xticks([0, 0.01, 0.1, 1], ["0", "0.01", "0.1", "1"])
        axis.set(xlabel="forgetting per visit", ylabel=label)
    stable.legend(frameon=False)
    return figure


def present(rows: list[Row]) -> Findings:
    """The two sides of the trade, by rate."""
    engines, rates = distinct(rows, "engine"), distinct(rows, "forgetting")

    def against_counts(name: str, rate: float, digits: int) -> dict[str, Outcome]:
        found = {}
        for engine in engines:
            fast, exact = (column(rows, name, engine=engine, forgetting=each) for each in (rate, 0))
            met = (
                fast.mean() < exact.mean() / 2
                if name == "steps_to_remap"
                else fast.mean() < exact.mean() - 0.1
            )
            found[engine] = Outcome(f"{spread(fast, digits)} against {spread(exact, digits)}", met=bool(met))
        return found

    claims = [
        Claim(
            "Forgetting speeds remapping",
            "at 0.1, under half the steps of exact counts",
            against_counts("steps_to_remap", 0.1, 0),
        ),
        Claim(
            "Fast forgetting costs stability",
            "at 1, accuracy over 0.1 below exact counts",
            against_counts("stability", 1, 2),
        ),
    ]
    table = []
    for rate, engine in product(rates, engines):
        runs = select(rows, engine=engine, forgetting=rate)
        table.append(
            {
                "forgetting": rate,
                "engine": engine,
                "accuracy before the change": spread(column(runs, "stability"), 2),
                "steps to remap": spread(column(runs, "steps_to_remap"), 0),
                "seeds that remapped": f"{sum(run['recovered'] for run in runs)} of {len(runs)}",
                "accuracy over the whole walk": spread(column(runs, "accuracy"), 2),
            }
        )
    caption = (
        f"Transfer protocol, {rows[0]['size']} × {rows[0]['size']} grid, {len(distinct(rows, 'seed'))} seeds. "
        f"After {BEFORE} steps every place takes another's look, and {rows[0]['misperceived']:.0%} of observations "
        f"are wrong throughout. Accuracy is against the true look. A run has remapped once it scores {CRITERION} "
        f"over {WINDOW} steps; one that never does counts as {AFTER:,}. Bars are standard deviations, and bands ranges."
    )
    numbers = [{name: value for name, value in row.items() if name != "rates"} for row in rows]
    return Findings(
        claims, [Plot("remapping", caption, _figure(rows), numbers)], [Table("trade-off", caption, table)]
    )
