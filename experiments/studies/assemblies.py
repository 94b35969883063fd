"""Accuracy against damage to the state cells, for several numbers of cells per state."""

import time
import warnings

import pocml_snn as pocml
from pocml_experiments.report.style import OTHER_COLOURS, panels, plot_spread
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
from pocml_experiments.studies._tasks import walks

TITLE = "Assemblies: accuracy against damage"
ORDER = 94
TASK, STEPS, HEAVY, LARGE, MOST_LOST = "room", 2000, 0.2, 8, 0.02
SIZES, DAMAGES = (1, 2, 4, LARGE), (0, 0.05, 0.1, HEAVY, 0.3, 0.4)
NOTE = (
    f"The {TASK} is learned unsupervised from {STEPS:,} steps, in spikes. Damage is the share of the state cells "
    "lesioned and, on top of that, the share of their spikes lost. The cells of an assembly share their synapses, "
    "which pass the first spike of a volley, so a state is missed only if all its cells are."
)


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"engine": "rate", "seed": 0, "steps": 500, "when": "after learning"}]
    return [
        {"engine": "spiking", "seed": seed, "steps": STEPS, "when": when}
        for seed in range(3)
        for when in ("after learning", "throughout")
    ]


def measure(engine: str, seed: int, steps: int, when: str) -> list[Row]:
    """The rate engine has the lesion alone."""

    def damaged(size: int, damage: float) -> Row:
        return {"assembly": size, "state_lesion": damage, "state_spike_loss": damage * (engine == "spiking")}

    (train, test), throughout, rows = (
        walks(pocml.builtin_task(TASK, seed=seed), steps, seed),
        when == "throughout",
        [],
    )
    agent = pocml.Agent(
        pocml.CognitiveMap.unsupervised(train, damaged(LARGE, HEAVY) if throughout else {}, seed), engine
    )
    with warnings.catch_warnings(action="ignore"):  # a short walk leaves too few cells free
        agent.learn(train.without_states())
    for size, damage in [(LARGE, HEAVY)] if throughout else [(k, share) for k in SIZES for share in DAMAGES]:
        began = time.perf_counter()
        found = pocml.Agent(agent.map.with_parameters(damaged(size, damage)), engine).predict(test)
        seconds = time.perf_counter() - began - found.build_seconds
        rows.append({"assembly": size, "damage": damage, "accuracy": found.accuracy, "seconds": seconds})
    return rows


def _claim(rows: list[Row], when: str) -> Claim:
    intact = column(rows, "accuracy", assembly=1, damage=0)
    hurt = column(rows, "accuracy", assembly=LARGE, damage=HEAVY, when=when)
    return Claim(
        f"Assemblies of {LARGE} bear a damage of {HEAVY:g}, {when}.",
        f"no seed loses more than {MOST_LOST:g}",
        {
            rows[0]["engine"]: Outcome(
                f"{spread(hurt)} (intact {spread(intact)})", bool((intact - hurt <= MOST_LOST).all())
            )
        },
    )


def present(rows: list[Row]) -> Findings:
    late, (figure, ((axis, cost),)) = select(rows, when="after learning"), panels(1, 2, size=(4.0, 3.0))
    for size, colour in zip(SIZES, OTHER_COLOURS, strict=False):
        plot_spread(axis, select(late, assembly=size), "damage", "accuracy", label=str(size), color=colour)
    axis.set(xlabel="share of cells lesioned, and of spikes lost", ylabel="held-out accuracy", ylim=(0, 1.03))
    axis.legend(title="cells per state", frameon=False, ncols=2, loc="lower left")
    plot_spread(cost, select(late, damage=0), "assembly", "seconds", color="0.2")
    cost.set(xlabel="cells per state", ylabel="seconds for the test, intact", xticks=SIZES, ylim=(0, None))
    table = [
        {"assembly": size, "seconds": spread(column(late, "seconds", assembly=size, damage=0), 2)}
        | {
            f"{damage:g}": spread(column(late, "accuracy", assembly=size, damage=damage))
            for damage in DAMAGES
        }
        for size in SIZES
    ]
    caption = "Damage after learning: the mean and standard deviation over seeds."
    return Findings(
        [_claim(rows, when) for when in distinct(rows, "when")],
        [Plot("damage", caption, figure, late)],
        [Table("accuracy", "The same, with a column for each damage.", table)],
    )
