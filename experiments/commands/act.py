"""`pocml act`: learn from rewards in a Gymnasium environment, and then play it frozen."""

import argparse
from pathlib import Path

import pocml_snn as pocml
from pocml_experiments.commands.flags import add_flags, options_of
from pocml_experiments.commands.table import table

OPTIONS = ("env", "env_args", "steps", "test_episodes", "map", "engine", "backend", "seed")
DEFAULTS = {"engine": "spiking"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, OPTIONS, **DEFAULTS)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def main(arguments: argparse.Namespace) -> None:
    if "env" not in (options := DEFAULTS | options_of(arguments)):
        raise pocml.InputError("give --env, or a --config that has env (see pocml act --help)")
    summary = pocml.run(progress=True, **options).summary
    print(f"\n{table(summary)}\nResults and figures are in {arguments.out}")
