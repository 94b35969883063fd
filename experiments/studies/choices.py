"""A real mouse's choices, and simulated animals that test the fit."""

import time
from collections import Counter

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, panels
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    animal_file,
    column,
    select,
    spread,
)
from pocml_snn.choices import BIASES, MODELS, ChoiceRule, simulate
from pocml_snn.toolkit import stream

TITLE = "An animal's choices"
ORDER = 99
MOUSE, FIXED_CHAIN = "mouse-labyrinth-walk.csv", 1.18  # the bits of a table of five turns that stops counting
LEVELS, GOALS, EPISODE, STEPS = 6, {"35": 1.0, "45": 1.0, "56": 1.0}, 50, 3400
RANGES = {"value": (0, 1.5), "bonus": (0, 0.8), "back": (-2, 0.5), "habit": (-1, 2), "turns": (0, 0.8)}
RANGES |= {"actions": (0, 0.8), "lapse": (0, 0.4)}
LONG = 10_000  # moves, where the others have about as many as the mouse
LEAST_R, MOST_APART = 0.9, 0.01
ANIMALS = {"map": 30, "q_learning": 10, "biases": 10, "chain": 10, "chance": 10}


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [
            {"maker": maker, "steps": 400, "seed": seed} for maker, seed in zip(MODELS, range(5), strict=True)
        ]
    simulated = [
        {"maker": maker, "steps": STEPS, "seed": seed}
        for maker, count in ANIMALS.items()
        for seed in range(count)
    ]
    longer = [{"maker": "map", "steps": LONG, "seed": seed} for seed in range(ANIMALS["map"])]
    return [{"maker": "mouse", "steps": None, "seed": 0}, *simulated, *longer]


def _rule(maker: str, seed: int) -> ChoiceRule:
    random = stream(seed, f"the rule of {maker}")
    drawn = {name: random.uniform(*ends) for name, ends in RANGES.items()}
    lapse, biases = drawn.pop("lapse"), {name: drawn[name] for name in BIASES}
    tables = {f"q_{name}_0.3_0.9": random.uniform(1, 6) for name in ("value", "bonus")}
    return {
        "chance": ChoiceRule({}),
        "chain": ChoiceRule({f"turns_{random.integers(1, 4)}": 1.0}),
        "biases": ChoiceRule(biases, lapse),
        "q_learning": ChoiceRule(tables | biases, lapse),
        "map": ChoiceRule(drawn, lapse),
    }[maker]


def _mouse() -> list[Row]:
    path, rows = animal_file(MOUSE), []
    for engine in ENGINES:
        started, summary = time.perf_counter(), pocml.fit(walk=path, engine=engine).summary
        rows.append({"engine": engine, "seconds": time.perf_counter() - started} | summary[engine])
    return rows


def measure(maker: str, steps: int, seed: int) -> list[Row]:
    if maker == "mouse":
        return _mouse()
    world, rule = pocml.tree(LEVELS), _rule(maker, seed)
    walk = simulate(world, rule, steps, seed, rewards=GOALS, episode_steps=EPISODE)
    engine = "both" if maker == "map" and seed < 3 and steps == STEPS else "rate"
    summary = pocml.fit(walk=walk, world=world, engine=engine, seed=seed).summary
    true = {f"true_{name}": value for name, value in {**rule.weights, "lapse": rule.lapse}.items()}
    if maker == "chance":
        true["gain_with_no_world"] = pocml.fit(walk=walk, seed=seed).summary["rate"]["gain_over_chance"]
    return [{"engine": engine} | true | summary[engine] for engine in ENGINES if summary[engine]]


def _pairs(rows: list[Row], name: str) -> np.ndarray:
    """An animal that never met a reward has no weight for value."""
    own = [
        row
        for row in select(rows, maker="map", engine="rate")
        if name != "value" or row["value_weight"] is not None
    ]
    return np.array([column(own, f"true_{name}"), column(own, name if name == "lapse" else f"{name}_weight")])


def _correlations(rows: list[Row]) -> dict[str, float]:
    several = len(select(rows, maker="map", engine="rate")) > 2
    return {name: np.corrcoef(_pairs(rows, name))[0, 1] for name in RANGES if several}


def _recovered(rows: list[Row]) -> Claim:
    correlations, animals = _correlations(rows), _pairs(rows, "lapse").shape[1]
    text = ", ".join(f"{name} {r:.2f}" for name, r in correlations.items())
    if unpaid := animals - _pairs(rows, "value").shape[1]:
        text += f" ({unpaid} never rewarded)"
    outcome = Outcome(text, min(correlations.values()) >= LEAST_R)
    statement = f"The parameters of {animals} animals are recovered from {rows[0]['steps']:,} moves."
    return Claim(statement, f"each r ≥ {LEAST_R}", {"rate": outcome})


def _interval(row: Row, name: str, form: str = ".3f") -> str:
    return "{} ({} to {})".format(*(format(row[name + end], form) for end in ("", "_low", "_high")))


def _of_mouse(rows: list[Row]) -> list[Claim]:
    chain = f"under {FIXED_CHAIN} bits, and under the best chain that goes on counting"
    beats = {
        row["engine"]: Outcome(
            f"{_interval(row, 'bits_per_choice')}; the chain {row['chain_bits']:.3f}",
            row["bits_per_choice"] < min(FIXED_CHAIN, row["chain_bits"]),
        )
        for row in rows
    }
    adds = {row["engine"]: Outcome(_interval(row, "gain_over_biases", "+.3f")) for row in rows}
    times = {row["engine"]: Outcome(f"{row['seconds']:.0f} s", row["seconds"] < 120) for row in rows}
    return [
        Claim("The mouse's held-out choices are predicted better than by a chain.", chain, beats),
        Claim("Bits that the map saves over the biases alone, for the mouse.", "as it comes out", adds),
        Claim("One mouse is fitted quickly.", "under two minutes", times),
    ]


def _of_simulated(rows: list[Row]) -> list[Claim]:
    fitted, spiking = select(rows, engine="rate"), select(rows, engine="spiking")
    won = [row["best_model"] == row["maker"] for row in fitted]
    walkers = select(fitted, maker="chance")
    gains, sure = (
        column(walkers, "gain_over_chance"),
        int((column(walkers, "gain_over_chance_low") > 0).sum()),
    )
    unknown = spread(column(walkers, "gain_with_no_world"))
    claims = [
        Claim(
            "The model that made the data wins.",
            "for 90% of the animals",
            {"rate": Outcome(f"{sum(won)} of {len(won)}", np.mean(won) >= 0.9)},
        ),
        Claim(
            "A random walker scores no better than chance.",
            "a mean gain of at most 0, and at most a tenth of the intervals above it",
            {
                "rate": Outcome(
                    f"{spread(gains)} bits saved, and {unknown} with no world; "
                    f"{sure} of {len(gains)} intervals above 0",
                    gains.mean() <= 0 and sure <= len(gains) / 10,
                )
            },
        ),
    ]
    if spiking:
        apart = abs(column(spiking, "bits_per_choice") - column(spiking, "bits_in_rates"))
        outcome = Outcome(
            f"at most {apart.max():.3f} bits apart, for {len(apart)} animals", apart.max() <= MOST_APART
        )
        claims.append(
            Claim("The fit holds in spikes, with rewards.", f"within {MOST_APART} bits", {"spiking": outcome})
        )
    return claims


def _recovery(rows: list[Row]) -> Plot:
    figure, axes = panels(2, 4, size=(2.3, 2.3))
    axes[-1, -1].set_axis_off()
    points = []
    for (name, r), ax in zip(_correlations(rows).items(), axes.flat, strict=False):
        ax.plot(RANGES[name], RANGES[name], color="0.7", linewidth=0.8)
        ax.plot(*(pairs := _pairs(rows, name)), ".", color=COLOURS["rate"])
        ax.set(title=f"{name}, r = {r:.2f}", xlabel="true", ylabel="fitted")
        points += [{"parameter": name, "true": true, "fitted": fitted} for true, fitted in pairs.T]
    return Plot(
        "recovery", "Each simulated animal's parameters, and those fitted to its choices.", figure, points
    )


def present(rows: list[Row]) -> Findings:
    mouse, simulated = select(rows, maker="mouse"), [row for row in rows if row["maker"] != "mouse"]
    simulated, longer = select(simulated, steps=simulated[0]["steps"]), select(rows, steps=LONG)
    winners = Counter((row["maker"], row["best_model"]) for row in select(simulated, engine="rate"))
    confusion = [{"made by": maker} | {model: winners[maker, model] for model in MODELS} for maker in MODELS]
    tables = [Table("winners", "The best model, by the one that made the data.", confusion)]
    if mouse:
        bits = [
            {"engine": row["engine"], "map": _interval(row, "bits_per_choice"), "best": row["best_model"]}
            | {model: _interval(row, f"{model}_bits") for model in MODELS[:-1]}
            | {f"gain over {model}": _interval(row, f"gain_over_{model}", "+.3f") for model in MODELS[1:-1]}
            for row in mouse
        ]
        tables.append(Table("mouse", "Held-out bits per choice, with 95% intervals.", bits))
    method = (
        f"Simulated animals make {simulated[0]['steps']:,} moves in a tree of {LEVELS} levels with rewards at three "
        f"leaves. Their parameters are drawn evenly from {RANGES}. The ranges and lengths were chosen "
        "on seeds from 100 up, and the biases on the mouse's first four fifths."
        " The mouse is D9a of Rosenberg, Zhang, Perona and Meister, eLife 10:e66175 (2021)."
    )
    claims = [*(_of_mouse(mouse) if mouse else ()), *_of_simulated(simulated)]
    claims += [_recovered(own) for own in (simulated, longer) if _correlations(own)]
    return Findings(claims, [_recovery(simulated)] if _correlations(simulated) else [], tables, [method])
