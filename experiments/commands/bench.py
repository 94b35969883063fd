"""`pocml bench`: the speed of each engine, against a plain NumPy loop and other yardsticks run beside it."""

import argparse
import os
import platform
import re
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pocml_experiments.bench.cases import CASES, WITHOUT_ENGINE, measure_case
from pocml_experiments.bench.display import plot, table
from pocml_experiments.bench.measure import measure_acting, measure_arena, measure_replay
from pocml_experiments.bench.process import Row, in_fresh_process
from pocml_experiments.bench.rounds import (
    COARSE_PEER,
    PEER,
    STOCK,
    YARDSTICKS,
    Rounds,
    features_for,
    medians,
    require_checkout,
)
from pocml_snn import InputError
from pocml_snn.toolkit import atomic_folder, require_free_folder, save_figure, versions, write_csv, write_json

FORMAT = 1
OPTIONAL = {  # what each --no-NAME leaves out of the grids, and its help
    "cython": (["spiking, Cython"], "the Cython target, whose first build takes minutes"),
    "integrated": (["spiking, integrated"], "the integrated solver"),
    "stock": ([STOCK], "the same network on stock Brian2"),
    "links": (["rate, links", "spiking, links"], "the learner links in the grids"),
    "peer": ([PEER, COARSE_PEER], "ANNarchy, which builds for half a minute at each size"),
}
REPLAY_LINE = (
    "{engine}: {steps:,} steps of the {task} task, unsupervised, took {seconds:.1f} s with replay "
    "(and {build_seconds:.1f} s to build); accuracy {accuracy:.3f}"
)
ARENA_LINE = (
    "{engine}: {animal_seconds:.0f} s in the arena took {seconds:.1f} s (and {build_seconds:.1f} s to build), "
    "with a peak of {peak} MB; median error {median_error:.3f} m"
)
ACTING_LINE = (
    "{engine}: an actor among {states} states took {mean_ms:.2f} ms a step, with learning and planning"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--sizes",
        type=int,
        nargs="+",
        default=[3, 10, 20],
        metavar="N",
        help="grid sides (default: 3 10 20)",
    )
    add("--repeats", type=int, default=3, metavar="N", help="rounds, or seeds of a case (default: 3)")
    add(
        "--effort", type=float, default=1.0, metavar="X", help="scales the length of each timing (default: 1)"
    )
    add("--against", type=Path, metavar="DIR", help="also time the spiking engine of this other checkout")
    for name, (_, what) in OPTIONAL.items():
        add(f"--no-{name}", action="store_true", help=f"skip {what}")
    add("--no-grids", action="store_true", help="skip the timings in grids")
    add("--no-replay", action="store_true", help="skip the timing of a world that needs replay")
    add("--no-arena", action="store_true", help="skip the timing of 600 s in continuous space")
    add("--no-acting", action="store_true", help="skip the timing of an actor's step")
    add("--cases", nargs="+", choices=CASES, metavar="NAME", help=f"time these instead: {', '.join(CASES)}")
    add("--engine", choices=("spiking", "rate"), default="spiking", help="for the cases (default: spiking)")
    add("--warm", action="store_true", help="reuse cached builds; their build time is then 0")
    add(
        "--out", type=Path, required=True, metavar="DIR", help="folder for bench.json, bench.csv and the plot"
    )


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def _machine() -> Row:
    return {"processor": _processor(), "cores": os.cpu_count(), "system": platform.system()}


def _time_cases(arguments: argparse.Namespace) -> None:
    """Each repeat has its own seed, and the other checkout is timed right after ours."""
    require_free_folder(arguments.out)
    checkouts, rows = [None, *([require_checkout(arguments.against)] if arguments.against else [])], []
    for name, seed, checkout in product(arguments.cases, range(arguments.repeats), checkouts):
        given = name, arguments.engine, seed, arguments.effort
        figures = in_fresh_process(measure_case, *given, checkout=checkout)
        engine = None if name in WITHOUT_ENGINE else arguments.engine
        rows.append(
            {"case": name, "engine": engine, "seed": seed, "checkout": checkout and checkout.name} | figures
        )
        shown = (f"{key} {value:.4g}" for key, value in figures.items() if value is not None)
        print(
            f"{name}, seed {seed}{f', {checkout.name}' if checkout else ''}: {', '.join(shown)}", flush=True
        )
    with atomic_folder(arguments.out) as draft:
        record = {"format": FORMAT, "machine": _machine(), "versions": versions(), "effort": arguments.effort}
        write_json(draft / "bench.json", record | {"medians": [], "cases": rows})
    print(f"Results are in {arguments.out}")


def _time_engines(arguments: argparse.Namespace, scratch: Path) -> None:
    if arguments.no_grids and arguments.no_replay and arguments.no_arena and arguments.no_acting:
        raise InputError("with --no-grids, --no-replay, --no-arena and --no-acting, there is nothing to time")
    if arguments.against and arguments.no_grids:
        raise InputError("--against compares the timings in grids, which --no-grids skips")
    require_free_folder(arguments.out)
    checkout = arguments.against and require_checkout(arguments.against)
    shapes = {size: features_for(size) for size in sorted(arguments.sizes) if not arguments.no_grids}
    unwanted = [flag for flag in OPTIONAL if arguments.no_grids or getattr(arguments, f"no_{flag}")]
    left_out = [name for flag in unwanted for name in OPTIONAL[flag][0]]
    rows: list[Row] = []
    rounds = Rounds(left_out, arguments.effort, scratch, checkout)
    total = len(shapes) * arguments.repeats * len(rounds.names)
    with tqdm(total=total, unit=" timings", disable=None) as bar:
        for size, features in shapes.items():
            for _ in range(arguments.repeats):
                rows += rounds.play(size, features, bar.update)
    engines = () if arguments.no_replay else ("spiking", "rate")
    replay = [measure_replay(engine, arguments.effort) for engine in engines]
    engines = () if arguments.no_arena else ("spiking", "rate")
    arena = [measure_arena(engine, arguments.effort) for engine in engines]
    engines = () if arguments.no_acting else ("spiking", "rate")
    acting = [measure_acting(engine, arguments.effort) for engine in engines]
    summary = medians(rows)
    with atomic_folder(arguments.out) as draft:
        record: dict[str, Any] = {
            "format": FORMAT,
            "machine": _machine(),
            "versions": versions(*(["annarchy"] if PEER in rounds.names else [])),
            "effort": arguments.effort,
            "against": checkout and checkout.name,
            "medians": [row for row in summary if row["contender"] not in YARDSTICKS],
            "timings": [row for row in rows if row["contender"] not in YARDSTICKS],
            "yardsticks": [row for row in summary if row["contender"] in YARDSTICKS],
            "skipped": rounds.skipped,
            "replay": replay,
            "arena": arena,
            "acting": acting,
        }
        write_json(draft / "bench.json", record)
        if summary:
            header = list(dict.fromkeys(name for row in record["medians"] for name in row))
            lines = ([row.get(name) for name in header] for row in record["medians"])
            write_csv(draft / "bench.csv", header, lines)
    if summary:
        files = (arguments.out / f"scaling.{kind}" for kind in ("png", "pdf"))
        save_figure(lambda: plot(summary), *files, dpi=130)
        print(table(summary))
    for row in replay:
        print(REPLAY_LINE.format(**row))
    for row in acting:
        print(ACTING_LINE.format(**row))
    for row in arena:
        print(ARENA_LINE.format(**row, peak=f"{row['peak_megabytes'] or np.nan:,.0f}"))
    print(f"Results are in {arguments.out}")


def main(arguments: argparse.Namespace) -> None:
    if arguments.repeats < 1 or not 0 < arguments.effort < 1000:
        raise InputError("--repeats must be 1 or more, and --effort above 0 and below 1000")
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.warm:
            os.environ["POCML_CACHE_DIR"] = scratch
        _time_cases(arguments) if arguments.cases else _time_engines(arguments, Path(scratch))
