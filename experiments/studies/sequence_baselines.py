"""Table 1's LSTM and Transformer, trained in one world as in the paper, and across many as it does not."""

import importlib
from itertools import product
from typing import Any

import numpy as np

from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels, plot_spread
from pocml_experiments.studies import (
    Claim,
    Findings,
    NotRun,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    select,
    spread,
)
from pocml_experiments.studies._novel_worlds import (
    TABLE_EXPLORATION,
    TEST_STEPS,
    WORLDS,
    ceiling,
    novel_walks,
)
from pocml_snn import InputError, Walk
from pocml_snn.toolkit import import_extra, stream

TITLE = "Table 1: the LSTM and Transformer baselines"
NOTE = (
    "A model reads the last observation, the action and the start state, which gives the small ones the paper's "
    "parameter counts. Scores across many worlds vary between runs of the same seeds."
)
ORDER = 40

MODELS, SCALES, REGIMES = ("LSTM", "Transformer"), (1, 100), ("one world", "many worlds")
PUBLISHED = {"grid": {"LSTM": 0.121, "Transformer": 0.117}, "tree": {"LSTM": 0.141, "Transformer": 0.143}}
# Scale 1 has the paper's parameter counts exactly; scale 100 is within 2% of a hundred times those.
SHAPES: dict[tuple[str, int], dict[str, dict[str, int]]] = {
    ("LSTM", 1): {"grid": {"width": 4}, "tree": {"width": 4}},
    ("LSTM", 100): {"grid": {"width": 99}, "tree": {"width": 90}},
    ("Transformer", 1): {world: {"width": 6, "hidden": 4, "layers": 1, "heads": 1} for world in WORLDS},
    ("Transformer", 100): {
        "grid": {"width": 40, "hidden": 97, "layers": 3, "heads": 4},
        "tree": {"width": 40, "hidden": 80, "layers": 3, "heads": 4},
    },
}
RATES = {("LSTM", 1): 0.03, ("LSTM", 100): 0.02, ("Transformer", 1): 0.02, ("Transformer", 100): 0.01}
MANY_WORLD_UPDATES = {("LSTM", 100): 6000, ("Transformer", 100): 2000}
BATCH, TRAINING_WALKS, HELD_OUT_WALKS, CHECKS = 16, 10_000, 100, 10
LEARNED = 0.99  # held-out accuracy in the training world
NEAR_CHANCE = 0.05


def trials(preset: str) -> list[Row]:
    """One trial per world, model, size, kind of training and seed."""
    paper = preset == "paper"
    return [
        {
            "world": world,
            "model": model,
            "scale": scale,
            "regime": regime,
            "updates": _updates(model, scale, regime, paper),
            "environments": 20,
            "seed": seed,
        }
        for seed, world, model, scale, regime in product(
            range(3 if paper else 1), WORLDS, MODELS, SCALES, REGIMES
        )
    ]


def _updates(model: str, scale: int, regime: str, paper: bool) -> int:
    if regime == "one world":
        return 1000 if scale == 1 else 200  # at most: training stops once the world is learned
    return MANY_WORLD_UPDATES.get((model, scale), 1000) if paper else 100


def _episodes(walk: Walk, steps: int) -> np.ndarray:
    """Return the actions, observations and start states of equal episodes, as (3, episodes, rows)."""
    assert walk.states is not None
    actions, observations, states = (
        values.reshape(-1, steps + 1) for values in (walk.actions, walk.observations, walk.states)
    )
    return np.stack([actions, observations, np.broadcast_to(states[:, :1], states.shape)])


def measure(
    world: str, model: str, scale: int, regime: str, updates: int, environments: int, seed: int
) -> list[Row]:
    """Train one model on pairs of an exploration and a test walk, and score it as it learns."""
    try:
        import_extra("torch", "baselines")
    except InputError as error:
        raise NotRun(f"The LSTM and Transformer rows were not run: {error}") from error
    networks: Any = importlib.import_module("pocml_experiments.baselines.sequence_models")

    place, lengths = WORLDS[world], (TABLE_EXPLORATION, TEST_STEPS)
    states, moves = place.transitions.shape
    random = stream(seed, "sequence training")
    count = min(TRAINING_WALKS, updates * BATCH) + HELD_OUT_WALKS
    walks = [place.walk(count * steps, int(random.integers(2**32)), episode_steps=steps) for steps in lengths]
    pool = np.concatenate(list(map(_episodes, walks, lengths)), axis=2)

    def batch(chosen: np.ndarray) -> Any:
        actions, seen, origins = pool[:, chosen]
        if regime == "many worlds":
            seen = np.take_along_axis(random.integers(states, size=(len(chosen), states)), seen, axis=1)
        return networks.encode(actions, seen, origins, (states, moves))

    pairs = list(novel_walks(place, TABLE_EXPLORATION, environments, seed))
    tests = np.concatenate(
        [np.concatenate(list(map(_episodes, pair, lengths)), axis=2) for pair in pairs], axis=1
    )
    novel, held_out = networks.encode(*tests, (states, moves)), batch(np.arange(HELD_OUT_WALKS))
    fixed = {"ceiling": np.mean([ceiling(*pair) for pair in pairs]), "chance": 1 / states}
    rows = []
    with networks.seeded(seed):
        network = getattr(networks, model)(2 * states + moves, states, **SHAPES[model, scale][world])
        for done in networks.train(
            network,
            lambda: batch(random.integers(HELD_OUT_WALKS, count, BATCH)),
            updates,
            RATES[model, scale],
        ):
            if done % (updates // CHECKS):
                continue
            trained = networks.accuracy(network, held_out, TEST_STEPS)
            final = done == updates or (regime == "one world" and trained >= LEARNED)
            scores = {"training_accuracy": trained, "accuracy": networks.accuracy(network, novel, TEST_STEPS)}
            size = networks.parameter_count(network)
            rows.append({"walks_seen": done * BATCH, "final": final, "parameters": size, **scores, **fixed})
            if final:
                break
    return rows


def _claim(finals: list[Row], world: str) -> Claim:
    outcomes = {}
    for model, scale in product(MODELS, SCALES):
        chosen = select(finals, world=world, model=model, scale=scale, regime="one world")
        accuracy, learned = column(chosen, "accuracy"), column(chosen, "training_accuracy").min() >= LEARNED
        outcomes[f"{model}, {chosen[0]['parameters']:,} parameters"] = Outcome(
            spread(accuracy) + ("" if learned else " (did not learn the training world)"),
            bool(learned and accuracy.mean() <= chosen[0]["chance"] + NEAR_CHANCE),
        )
    return Claim(
        f"Trained in one {world}, sequence models are near chance in a new one, even 100 times larger.",
        f"training-world accuracy ≥ {LEARNED} on every seed, "
        f"and mean zero-shot accuracy at most {NEAR_CHANCE} above chance",
        outcomes,
        ", ".join(f"{model} {score}" for model, score in PUBLISHED[world].items()),
    )


def _fair_claim(finals: list[Row], world: str) -> Claim:
    fair = select(finals, world=world, regime="many worlds")
    outcomes = {
        f"{model}, {chosen[0]['parameters']:,} parameters": Outcome(spread(column(chosen, "accuracy")))
        for model, scale in product(MODELS, SCALES)
        if (chosen := select(fair, model=model, scale=scale))
    }
    outcomes["ceiling"] = Outcome(f"{column(fair, 'ceiling').mean():.3f}")
    return Claim(
        f"The same models, trained across many relabelled {world}s.", "none, for comparison", outcomes
    )


def _learning_plot(rows: list[Row]) -> Plot:
    figure, axes = panels(1, len(WORLDS), (4.6, 3.4), sharey=True)
    for axis, world in zip(axes.flat, WORLDS, strict=True):
        here = select(rows, world=world)
        for (model, colour), scale in product(zip(MODELS, OTHER_COLOURS, strict=False), SCALES):
            curve = select(here, model=model, scale=scale, regime="many worlds")
            style = {"color": colour, "linestyle": "--" if scale == 1 else "-", "label": f"{model} × {scale}"}
            plot_spread(axis, curve, "walks_seen", "accuracy", **style)
        alone = column(here, "accuracy", regime="one world", final=True)
        axis.axhspan(alone.min(), alone.max(), color="0.88", label="trained in one world (range)")
        for line in ("ceiling", "chance"):
            axis.axhline(
                column(here, line, final=True).mean(), color=COLOURS[line], linestyle=":", label=line
            )
        axis.set(title=world, xscale="log", xlabel="relabelled worlds trained on", ylim=(0, 1.02))
    axes[0, 0].set_ylabel("zero-shot accuracy")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    caption = (
        "Zero-shot accuracy of sequence models as they train across relabelled worlds. The test is the "
        f"transfer protocol's: {TABLE_EXPLORATION} steps of exploration, then {TEST_STEPS} that are scored. "
        "A curve that still rises is a lower bound on what longer training would give."
    )
    return Plot("sequence_learning", caption, figure, rows)


def present(rows: list[Row]) -> Findings:
    """Judge the paper's rows of Table 1, and show the fair version beside them."""
    finals = select(rows, final=True)
    table = []
    for world, regime, model, scale in product(WORLDS, REGIMES, MODELS, SCALES):
        chosen = select(finals, world=world, model=model, scale=scale, regime=regime)
        table.append(
            {
                "world": world,
                "trained in": regime,
                "model": model,
                "parameters": chosen[0]["parameters"],
                "walks seen": round(column(chosen, "walks_seen").mean()),
                "held-out accuracy where trained": spread(column(chosen, "training_accuracy")),
                "zero-shot accuracy": spread(column(chosen, "accuracy")),
                "ceiling": column(chosen, "ceiling").mean(),
                "chance": chosen[0]["chance"],
            }
        )
    return Findings(
        [make(finals, world) for make in (_claim, _fair_claim) for world in WORLDS],
        [_learning_plot(rows)],
        [Table("sequence_models", "Sequence models at the end of training (Adam).", table)],
    )
