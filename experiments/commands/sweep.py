"""Run a grid of settings, on this machine or a cluster."""

import argparse
import warnings
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from pocml_snn import SimulationError
from pocml_snn.sweeps import Sweep

SHOWN_MESSAGES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pocml sweep`."""
    add = parser.add_argument
    add(
        "file",
        type=Path,
        metavar="FILE.toml",
        help="options of pocml run, act or fit, and parameters, then a [vary] table",
    )
    add(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or an earlier sweep's to resume"
    )
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, metavar="N", help="local processes (default: one per core)")
    where("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")


def main(arguments: argparse.Namespace) -> None:
    """Run the sweep. If a cell failed, the results are written all the same, and the status is 1."""
    sweep = Sweep.load(arguments.file)
    with tqdm(unit="cell", disable=None, leave=False, delay=0.5) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        results = sweep.run(
            arguments.out, workers=arguments.workers, scheduler=arguments.scheduler, progress=show
        )
    for note, _ in Counter(row["notes"] for row in results.rows if row["notes"]).most_common(SHOWN_MESSAGES):
        warnings.warn(note, stacklevel=1)
    table = arguments.out / "results.csv"
    print(
        f"Cells: {results.computed} computed, {results.reused} reused, {results.failed} failed. Wrote {table}"
    )
    if results.failed:
        first = next(row["error"] for row in results.rows if row["error"])
        raise SimulationError(
            f"{results.failed} cell(s) failed, and the same command tries them again. The first: {first}"
        )
