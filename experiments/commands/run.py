"""`pocml run`: the main job."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_experiments.commands.flags import add_flags, options_of
from pocml_experiments.commands.table import table
from pocml_snn.toolkit import FolderTaken, Options

WITHOUT_FLAGS = (
    "compare",
    "parameters",
    "env",
    "env_args",
    "test_episodes",
    "fit",
)  # --set, pocml act and pocml fit give these


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, [*(name for name in Options.names() if name not in WITHOUT_FLAGS), "features"])
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new or empty folder (default: pocml-results)"
    )


def _run_in_free_folder(options: dict[str, Any]) -> tuple[Any, Path]:
    """Take the first default folder that no other run has. One with this run's checkpoints is resumed."""
    number = 0
    while True:
        number += 1
        if not (out := Path("pocml-results" + f"-{number}" * (number > 1))).is_file():
            with suppress(FolderTaken):
                return pocml.run(out=out, progress=True, **options), out


def main(arguments: argparse.Namespace) -> None:
    options = options_of(arguments)
    if options.get("fit"):
        raise pocml.InputError("these options are of a fit; give them to pocml fit")
    if out := options.pop("out", None):
        result = pocml.run(out=out, progress=True, **options)
    else:
        result, out = _run_in_free_folder(options)
    print(f"\n{table(result.summary)}\nResults and figures are in {out}")
