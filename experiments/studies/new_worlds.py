"""One world learned, and then another: on the same structure, on another, or changed a little."""

from dataclasses import replace

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels, plot_spread
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Plot,
    Row,
    Table,
    column,
    distinct,
    select,
    spread,
)
from pocml_experiments.studies._unsupervised import LATER_SEEDS
from pocml_experiments.studies._worlds import (
    OTHER_WORLD,
    SEEDS,
    accuracy,
    frozen_hmm_accuracy,
    learned,
    on_most_seeds,
    test_walk,
    told_accuracy,
)
from pocml_snn import analysis

TITLE = "A second world: transfer, remapping and small changes, with no state told"
ORDER = 96
TASKS, STEPS, LENGTHS, CURVE_SEEDS = (
    ("room", "torus", "hexagonal", "egocentric"),
    400,
    (100, 200, 400, 800),
    3,
)
AGENTS = {
    "experienced": COLOURS["rate"],
    "naive": OTHER_COLOURS[1],
    "frozen HMM": OTHER_COLOURS[0],
    "told": COLOURS["ceiling"],
}
LADDER, ENOUGH = (200, 300, 450, 675, 1000), 0.97  # each length is half as long again
CHANGED_STEPS, PLACE = 1000, 19


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"task": "room", "size": 4, "engine": "rate", "seed": 0, "lengths": [STEPS], "first": 800}]
    return [
        {"task": task, "size": None, "engine": engine, "seed": seed, "first": pocml.builtin_task(task).steps}
        | {"lengths": LENGTHS if engine == "rate" and seed < CURVE_SEEDS else [STEPS]}
        for engine in ENGINES
        for seed in range(SEEDS[engine])
        for task in TASKS
    ]


def _phases(agent: pocml.Agent, session: analysis.Session) -> np.ndarray:
    """Each oscillator's mean phasor at each place: from its spikes or, in rates, from the cells believed."""
    places = np.eye(len(session.walk.state_labels))[session.walk.states]
    if agent.engine == "rate":
        return places.T @ session.posteriors @ np.exp(1j * agent.map.theta)
    (cells, times), phasors = (
        session.spikes["oscillators"],
        np.zeros((len(places), agent.map.theta.shape[1]), complex),
    )
    np.add.at(
        phasors,
        ((times * 8).astype(int), cells),
        np.exp(-2j * np.pi * times * 32),
    )
    moved = np.append(False, np.diff(places.argmax(axis=1)) != 0)  # a blocked move binds past the wall
    return places[moved].T @ phasors[moved]


def _there_and_back(both: pocml.CognitiveMap, a: pocml.World, b: pocml.World, engine: str, seed: int) -> Row:
    agent = pocml.Agent(both, engine)
    sessions = [
        analysis.record_session(agent, test_walk(world, seed + n, 600)) for n, world in enumerate((a, b, a))
    ]
    there, away, back = (analysis.rate_maps(session, slot="posterior") for session in sessions)
    turned = _phases(agent, sessions[0]) * _phases(agent, sessions[1]).conj()
    return {
        "across": np.nanmean(analysis.remapping(there, away).population_correlation),
        "on return": np.nanmean(analysis.remapping(there, back).population_correlation),
        "phase locking": abs(np.exp(1j * np.angle(turned[abs(turned).all(axis=1)])).mean(axis=0)).mean(),
    }


def _steps_needed(start: pocml.CognitiveMap | None, engine: str, seed: int) -> float:
    """On a torus, which has the room's actions. It is infinite if no length was enough."""
    world = pocml.builtin_task("torus", seed=seed + OTHER_WORLD).world
    for steps in LADDER:
        known = learned(start, world.walk(steps, seed + LATER_SEEDS), engine, seed)[0]
        if accuracy(known, test_walk(world, seed), engine) >= ENOUGH:
            return steps
    return np.inf


def _changed(known: pocml.CognitiveMap, room: pocml.World, engine: str, seed: int) -> list[Row]:
    seen, leads, place = (
        room.observations.copy(),
        room.transitions.copy(),
        PLACE % (len(room.observations) - 4),
    )
    seen[place] = (seen[place] + 1) % len(room.observation_labels)
    leads[place, leads[place] == place + 1], leads[place + 1, leads[place + 1] == place] = place, place + 1
    rows = []
    for change, world in (
        ("cue", replace(room, observations=seen)),
        ("wall", replace(room, transitions=leads)),
    ):
        after, test = (
            learned(known, world.walk(CHANGED_STEPS, seed + LATER_SEEDS), engine, seed)[0],
            test_walk(world, seed),
        )
        scores = {"before": accuracy(known, test, engine), "after": accuracy(after, test, engine)}
        rows.append({"test": "change", "change": change, "contexts": after.contexts} | scores)
    return rows


def measure(task: str, size: int | None, engine: str, seed: int, lengths: list[int], first: int) -> list[Row]:
    a, b = (pocml.builtin_task(task, size=size, seed=each).world for each in (seed, seed + OTHER_WORLD))
    known, test, rows = learned(None, a.walk(first, seed), engine, seed)[0], test_walk(b, seed), []
    for steps in lengths:
        walk = b.walk(steps, seed + LATER_SEEDS)
        both, naive = (learned(start, walk, engine, seed)[0] for start in (known, None))
        scores = {"experienced": accuracy(both, test, engine), "naive": accuracy(naive, test, engine)}
        scores |= {
            "told": told_accuracy(b, walk, test),
            "frozen HMM": frozen_hmm_accuracy(b, walk, test, seed),
        }
        rows.append({"test": "transfer", "steps": steps} | scores)
        if steps == STEPS and task == "room":
            rows.append({"test": "remapping"} | _there_and_back(both, a, b, engine, seed))
        if steps == STEPS and task == "room" and engine == "rate":
            rows[-2]["one context"] = accuracy(
                learned(known, walk, engine, seed, most_contexts=1)[0], test, engine
            )
    if task == "room":
        needed = {
            name: _steps_needed(start, engine, seed)
            for name, start in (("experienced", known), ("naive", None))
        }
        rows += [{"test": "structure"} | {n: x if x < np.inf else None for n, x in needed.items()}]
        rows += _changed(known, a, engine, seed)
    return rows


def _claims(rows: list[Row]) -> list[Claim]:
    def transfer(own: list[Row]) -> tuple[str, np.ndarray]:
        ours, told, naive = (column(own, name) for name in ("experienced", "told", "naive"))
        text = f"{np.median(ours):.3f}; told {np.median(told):.3f}; naive {np.median(naive):.3f}"
        return text, (ours >= naive) & (np.median(told) - np.median(ours) <= 0.03)

    def structure(own: list[Row]) -> tuple[str, np.ndarray]:
        ours, naive = column(own, "experienced"), np.nan_to_num(column(own, "naive"), nan=np.inf)
        return f"{np.nanmedian(ours):.0f} steps; naive {np.median(naive):.0f}", ours <= 1.5 * naive

    def remapping(own: list[Row]) -> tuple[str, np.ndarray]:
        found = [column(own, name) for name in ("across", "on return", "phase locking")]
        return "; ".join(spread(each, 2) for each in found), (found[0] < 0.1) & (np.minimum(*found[1:]) > 0.9)

    def change(own: list[Row]) -> tuple[str, np.ndarray]:
        before, after = column(own, "before"), column(own, "after")
        return f"{spread(before)}, then {spread(after)}", (column(own, "contexts") == 1) & (after >= 0.99)

    return [
        *(
            on_most_seeds(
                f"{task}: {STEPS} steps with new observations.",
                "the median within 0.03 of the told agent's, and no worse than a naive agent",
                select(rows, test="transfer", task=task, steps=STEPS),
                transfer,
            )
            for task in distinct(rows, "task")
        ),
        on_most_seeds(
            "A torus after the room.",
            f"{ENOUGH} within 1.5 times a naive agent's steps",
            select(rows, test="structure"),
            structure,
        ),
        on_most_seeds(
            "Room A, B, A: correlation across; on return; the oscillators' locking.",
            "under 0.1; over 0.9; over 0.9",
            select(rows, test="remapping"),
            remapping,
        ),
        *(
            on_most_seeds(
                f"One {kind} changed in the room, for {CHANGED_STEPS:,} steps.",
                "one context, and 0.99",
                select(rows, test="change", change=kind),
                change,
            )
            for kind in ("cue", "wall")
        ),
    ]


def present(rows: list[Row]) -> Findings:
    tasks, transfers = distinct(rows, "task"), select(rows, test="transfer")
    curves = [row for row in select(transfers, engine="rate") if row["seed"] < CURVE_SEEDS]
    figure, (axes,) = panels(1, len(tasks), size=(2.8, 2.9), sharey=True)
    for task, axis in zip(tasks, axes, strict=True):
        for name, colour in AGENTS.items():
            style = {"linestyle": ":", "marker": None} if name == "told" else {}
            plot_spread(axis, select(curves, task=task), "steps", name, label=name, color=colour, **style)
        axis.set(title=task, xlabel="steps in the new world", xscale="log", ylim=(0, 1.03))
        axis.set_xticks(lengths := distinct(curves, "steps"), map(str, lengths))
        axis.minorticks_off()
    axes[0].set_ylabel("held-out accuracy")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    table = [
        {"task": task, "engine": engine, "seeds": len(own)}
        | {name: spread(column(own, name)) for name in (*AGENTS, "one context") if name in own[0]}
        for task in tasks
        for engine in ENGINES
        if (own := select(transfers, task=task, engine=engine, steps=STEPS))
    ]
    method = (
        "Accuracy on 1,000 new steps from an unknown start, frozen. The told agent has the true moves, and the states "
        "in training. The frozen HMM has the true moves as its transitions, and fits its emissions by EM. "
        "Correlations are of the state cells' population vectors. Locking is the mean resultant, over places, of an "
        "oscillator's phase in B less that in A: 1 if every pair of oscillators keeps its relation."
    )
    caption = f"In rates: the mean and standard deviation over {len(distinct(curves, 'seed'))} seeds."
    return Findings(
        _claims(rows),
        [Plot("transfer", caption, figure, curves)],
        [Table("transfer_means", f"After {STEPS} steps in the new world.", table)],
        [method],
    )
