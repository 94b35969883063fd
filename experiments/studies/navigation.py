"""From an unknown start in an aliased world, the agent finds out where it is and reaches a goal."""

from typing import Any

import pocml_snn as pocml
from pocml_experiments.report.style import panels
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
)
from pocml_experiments.studies._routes import (
    LEAST_REACHED,
    arrivals,
    detour_shares,
    lengths,
    pairs_of,
    pooled,
    tally,
)
from pocml_snn.planning import CML, Navigator, Route
from pocml_snn.plots import COLOURS, OTHER_COLOURS, belief_heatmap, route_map

TITLE = "Planning under uncertainty"
ORDER = 71
MAZE, WALLED, UNSUPERVISED = (
    "two-tunnel maze",
    "walled 7 × 7 grids",
    "walled 7 × 7 grids, learned unsupervised",
)
EXACT, GREEDY, UNADAPTED = "exact filter", "greedy, told the state", "rate, with no adaptation"
LONGEST, BEYOND_EXACT = 1.25, 1.05
SYMBOLS = 8


def trials(preset: str) -> list[dict[str, Any]]:
    seeds, pairs_by_world = (
        (5, {MAZE: None, WALLED: None, UNSUPERVISED: 216})
        if preset == "paper"
        else (2, {MAZE: None, WALLED: 200})
    )
    return [
        {"world": world, "seed": seed, "engine": engine, "steps": 4000, "pairs": pairs}
        for world, pairs in pairs_by_world.items()
        for seed in range(seeds)
        for engine in ENGINES
        if engine == "rate" or seed < 2
    ]


def _world(name: str, seed: int) -> pocml.World:
    return pocml.two_tunnel_maze() if name == MAZE else pocml.walled_grid(7, seed).relabelled(SYMBOLS, seed)


def measure(world: str, seed: int, engine: str, steps: int, pairs: int | None) -> list[Row]:
    place, protocol = _world(world, seed), "unsupervised" if world == UNSUPERVISED else "grounded"
    source: dict[str, Any] = {"task": "maze"} if world == MAZE else {"world": place}
    source["learner"] = "recruitment" if world == UNSUPERVISED else "paper"
    learned = pocml.run(**source, protocol=protocol, engine=engine, steps=steps, seed=seed, test_steps=10)
    agent, wanted = pocml.Agent(learned.engines[engine].map, engine), pairs_of(place, pairs, seed)
    routes = Navigator(agent, place, seed=seed).routes(wanted)
    rows = [{"planner": engine, **tally(routes)}]
    if engine == "rate":
        rows.append({"planner": EXACT, **tally(Navigator(None, place).routes(wanted))})
        unadapted = Navigator(agent, place, seed=seed, adaptation=0)
        rows.append({"planner": UNADAPTED, **tally(unadapted.routes(wanted))})
        if protocol == "grounded":
            rows.append({"planner": GREEDY, **tally(CML.from_map(agent.map, place, engine).routes(wanted))})
    elif (world, seed) == (WALLED, 0):
        rows[0]["example"] = vars(
            next((route for route in routes if route.steps > route.shortest > 5), routes[0])
        )
    return rows


def _claims(name: str, rows: list[Row]) -> list[Claim]:
    planners = distinct(rows, "planner")
    ratio = {planner: pooled(rows, "moves", "shortest", planner=planner) for planner in planners}
    reached = {e: pooled(rows, "reached", "goals", planner=e) >= LEAST_REACHED for e in ENGINES}
    short = {e: ratio[e] <= max(LONGEST, BEYOND_EXACT * ratio[EXACT]) for e in ENGINES}
    return [
        Claim(
            f"In the {name}, the agent reaches goals from an unknown start with no policy given.",
            f"at least {LEAST_REACHED:.0%} of goals",
            {planner: Outcome(arrivals(rows, planner=planner), reached.get(planner)) for planner in planners},
        ),
        Claim(
            f"In the {name}, its paths are short.",
            f"summed steps at most {LONGEST} times the shortest paths', or {BEYOND_EXACT} times the exact filter's",
            {planner: Outcome(lengths(rows, planner=planner), short.get(planner)) for planner in planners},
        ),
    ]


def _plot(rows: list[Row]) -> Plot:
    figure, ((path, belief, detours),) = panels(1, 3, size=(3.8, 3.6))
    (shown,) = select(rows, seed=0, planner="spiking")
    world, route = _world(WALLED, 0), Route(**shown["example"])
    route_map(route, world, path)
    path.set_title(f"{route.steps} steps; the shortest path has {route.shortest}", fontsize=10)
    belief_heatmap(
        shown["example"]["beliefs"], world.state_labels, list(map(world.index, route.path)), belief
    )
    belief.set_yticks(range(len(world.state_labels)), world.state_labels, fontsize=5)
    shares = detour_shares(rows, 12)
    for planner, colour in {**COLOURS, EXACT: "black", GREEDY: OTHER_COLOURS[0]}.items():
        points = (column(shares, name, planner=planner) for name in ("extra_steps", "share"))
        detours.step(
            *points, where="post", color=colour, label=planner, ls="--" if planner == "spiking" else "-"
        )
    detours.set(xlabel="steps beyond the shortest path", ylabel="share of goals reached")
    detours.legend(frameon=False, fontsize=8, loc="lower right")
    caption = (
        f"Walled grids with {SYMBOLS} symbols, learned grounded. Left: the spiking agent's first long trial with "
        "a detour, from the ringed cell. Middle: its belief, decoded from spikes; dots mark the true cell. "
        "Right: the detours of all trials."
    )
    return Plot("navigation", caption, figure, shares)


def present(rows: list[Row]) -> Findings:
    claims = [claim for name in distinct(rows, "world") for claim in _claims(name, select(rows, world=name))]
    columns = ("world", "planner", "seed", "goals", "reached", "moves", "shortest")
    table = Table("navigation_trials", "Each seed's trials.", [{n: row[n] for n in columns} for row in rows])
    notes = [
        "Maps are learned by pocml run, with binding alone. The maze uses the open grid's map (grounded) with a "
        "memory from exploring the maze (transfer). The walled grids are learned grounded, unless named otherwise.",
        "In the spiking engine, the belief and p(s′ | s, a) are decoded from spikes, and a second copy of the network "
        "spreads value. The rate engine uses value iteration.",
        "The exact filter has the rate planner, with the world's true moves and observations. The greedy "
        "planner is the CML's rule on the rate map; it stops when it has tried every move from where it stands.",
    ]
    return Findings(claims, [_plot(select(rows, world=WALLED))], [table], notes)
