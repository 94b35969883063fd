"""Both engines with their defaults, against fixed criteria, on seeds that were not used for tuning."""

import warnings
from typing import Any

import pocml_snn as pocml
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Row,
    Table,
    animal_file,
    column,
    select,
    spread,
)
from pocml_experiments.studies._paper import BINDING_ALONE

TITLE = "Validation: the spiking network against fixed criteria and the rate reference"
ORDER = 1
TASKS = ("grid", "tree", "maze")
ANIMALS = {"mouse": "mouse-labyrinth-walk.csv", "rat": "rat-open-field-walk.csv"}
CONFIDENCE, RATIO = "next_observation_confidence", "distance_ratio"
KEPT = ("accuracy", CONFIDENCE, "state_action_confidence", RATIO, "reached_goal", "train_transitions")
# (case, figure, bound, whether the bound is the least allowed)
TARGETS = [
    ("grid", CONFIDENCE, 0.98, True),
    ("grid", RATIO, 0.1, False),
    ("tree", CONFIDENCE, 0.95, True),
    ("maze", "smaller_tunnel_belief", 0.2, True),
    ("maze", "true_cell_after_one_step", 0.95, True),
    ("maze", "reached_goal", 1, True),
    ("long grid", CONFIDENCE, 0.98, True),
    ("long grid", RATIO, 0.1, False),
    *(
        (f"{animal}{aliased}", "accuracy", 0.95, True)
        for animal in ANIMALS
        for aliased in ("", ", 8 symbols")
    ),
]
AGREEMENT = [("belief_tv", 0.02, False), ("weight_correlation", 0.99, True)]


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"case": case, "seed": seed} for case in (*TASKS, "rat, 8 symbols") for seed in range(2)]
    return [
        {"case": case, "seed": seed} for case in dict.fromkeys(t[0] for t in TARGETS) for seed in range(10)
    ]


def _options(case: str) -> dict[str, Any]:
    if case in TASKS:
        return {"task": case}
    if case == "long grid":
        return {"steps": 50_000}
    animal, _, aliased = case.partition(", ")
    return {"walk": animal_file(ANIMALS[animal]), "symbols": 8 if aliased else None, "compare": False}


def measure(case: str, seed: int) -> list[Row]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the held-out walk enters new places
        summary = pocml.run(seed=seed, parameters=BINDING_ALONE, **_options(case)).summary
    rows = []
    for engine in ENGINES:
        figures = summary[engine]
        row = {
            "engine": engine,
            "lookup_accuracy": summary["lookup_accuracy"],
            **(summary["agreement"] or {}),
        }
        row |= {name: figures[name] for name in KEPT if name in figures}
        if case == "maze":
            beliefs, path = figures["beliefs"], figures["path"]
            row["smaller_tunnel_belief"] = min(beliefs[0][3], beliefs[0][5])
            row["true_cell_after_one_step"] = beliefs[1][path[1]] if len(path) > 1 else 0.0
        rows.append(row)
    return rows


def _claim(
    rows: list[Row], case: str, name: str, bound: float, least: bool, engines: tuple[str, ...]
) -> Claim:
    def outcome(engine: str) -> Outcome | None:
        values = column(rows, name, case=case, engine=engine)
        if not len(values):
            return None
        worst = values.min() if least else values.max()
        met = worst >= bound if least else worst <= bound
        return Outcome(f"{spread(values, 4)}, worst {worst:.4f}", bool(met))

    criterion = f"{'≥' if least else '≤'} {bound:g} on every seed"
    return Claim(
        f"{case}: {name.replace('_', ' ')}", criterion, {engine: outcome(engine) for engine in engines}
    )


def present(rows: list[Row]) -> Findings:
    claims = [_claim(rows, *target, ENGINES) for target in TARGETS]
    claims += [_claim(rows, task, *target, ("spiking",)) for task in TASKS for target in AGREEMENT]
    accuracies = [
        {"case": case}
        | {engine: spread(column(rows, "accuracy", case=case, engine=engine)) for engine in ENGINES}
        | {"lookup table": spread(column(rows, "lookup_accuracy", case=case, engine="rate"))}
        for case in dict.fromkeys(row["case"] for row in select(rows, engine="rate"))
    ]
    caption = "Held-out accuracy (grounded), beside a lookup table of (observation, action)."
    return Findings(claims=claims, tables=[Table("accuracy", caption, accuracies)])
