"""`pocml run`: the main job."""

import argparse
import itertools
import tomllib
from pathlib import Path
from typing import Any

import pocml_snn as pocml

FILES = ("world", "walk", "track", "test_walk", "map", "actions_from")
ROWS = {
    "accuracy": "accuracy",
    "next_observation_confidence": "next-observation confidence",
    "state_action_confidence": "state-action confidence",
    "distance_ratio": "distance ratio",
    "cells_in_use": "cells in use",
    "reached_goal": "reached the goal",
    "train_transitions": "training transitions",
    "train_seconds": "training seconds",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--task", metavar="grid|tree|maze", help="a built-in world (default: grid)")
    add("--size", metavar="N", help="a grid's side, or a tree's levels (default: 3)")
    add("--tree-actions", metavar="shared|level|edge", help="how a tree's moves are named (default: shared)")
    add("--world", metavar="FILE", help="a maze drawn as text, or an edge table")
    add(
        "--walk",
        metavar="FILE",
        help="a walk as CSV, TSV or xlsx; with a world, a sequence of nodes is enough",
    )
    add(
        "--test-walk", metavar="FILE", help="the walk to test on (default: a new one, or a file's last fifth)"
    )
    add("--column", action="append", metavar="ROLE=NAME", help="the header of a column, as in state=node")
    add("--symbols", metavar="N", help="relabel the observations with N symbols, so that places look alike")
    add = parser.add_argument_group("tracks").add_argument
    add("--track", metavar="FILE", help="time, x and y: a table, DeepLabCut's CSV, or NWB")
    add("--bins", type=int, metavar="N", help="the bins along each side")
    add("--body-part", metavar="NAME", help="the body part or position series to follow")
    add("--likelihood", type=float, metavar="P", help="frames less likely than this are lost")
    add("--extent", type=float, nargs=4, metavar=("XMIN", "XMAX", "YMIN", "YMAX"), help="the arena's edges")
    add = parser.add_argument_group("learning").add_argument
    add("--protocol", metavar="grounded|transfer|unsupervised", help="what the learner is told")
    add("--map", metavar="FILE", help="a saved map to start from")
    add("--actions-from", metavar="FILE", help="a saved map whose actions are taken over, frozen")
    add("--engine", metavar="spiking|rate|both", help="(default: both)")
    add("--backend", metavar="auto|cpp_standalone|cython|numpy", help="Brian2's back end (default: auto)")
    add("--features", metavar="D", help="the number of oscillators (default: suits the world)")
    add("--steps", metavar="N", help="the length of a generated training walk (default: suits the world)")
    add("--test-steps", metavar="N", help="the length of a generated test walk (default: 100 to 1000)")
    add("--epochs", metavar="N", help="passes over the training walk (default: suits the walk)")
    add("--seed", metavar="N", help="(default: 0)")
    add(
        "--config",
        type=Path,
        metavar="FILE.toml",
        help="options and parameters; the command line overrides it",
    )
    add("--set", action="append", metavar="NAME=VALUE", help="a parameter of the model")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new or empty folder (default: pocml-results)"
    )


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise pocml.InputError(f"{flag} takes NAME=VALUE, not {text!r}")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts or ())}


def _read_config(path: Path) -> dict[str, Any]:
    try:
        read = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise pocml.InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise pocml.InputError(f"{path} is not TOML: {error}") from None
    if isinstance(read.get("parameters"), dict):
        read |= read.pop("parameters")
    values = {name.replace("-", "_"): value for name, value in read.items()}
    for name, value in values.items():
        if isinstance(value, str) and (
            name in (*FILES, "out") or (name.endswith("_rule") and ".py" in value)
        ):
            values[name] = str(path.parent / value)
    return values


def _free_folder() -> Path:
    """The first default folder without results. One that holds only checkpoints is resumed."""
    folders = (Path("pocml-results" + (f"-{number}" if number > 1 else "")) for number in itertools.count(1))
    return next(folder for folder in folders if not folder.is_file() and not any(folder.glob("[!.]*")))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else f"{value:,}"


def table(summary: dict[str, Any]) -> str:
    engines = [engine for engine in ("spiking", "rate") if summary[engine]]
    rows = [[f"{summary['protocol']}, seed {summary['seed']}", *engines]]
    rows += [
        [title, *(_cell(summary[engine][key]) for engine in engines)]
        for key, title in ROWS.items()
        if key in summary[engines[0]]
    ]
    lines = [f"{title:30}" + "".join(f"{cell:>10}" for cell in cells) for title, *cells in rows]
    lines.append(f"\nA lookup table of (observation, action) has accuracy {summary['lookup_accuracy']:.3f}.")
    if agreement := summary["agreement"]:
        shown = {key: "-" if value is None else f"{value:.4f}" for key, value in agreement.items()}
        lines.append(
            f"Between the engines: belief TV {shown['belief_tv']}, weight correlation {shown['weight_correlation']}."
        )
    return "\n".join(lines)


def main(arguments: argparse.Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    options = _read_config(flags["config"]) if "config" in flags else {}
    options |= {name: flags[name] for name in flags.keys() - {"command", "main", "config", "set", "column"}}
    options |= _pairs("--set", arguments.set)
    if arguments.column:
        options["columns"] = _pairs("--column", arguments.column)
    options.pop("progress", None)
    out = options.pop("out", None) or _free_folder()
    result = pocml.run(out=out, progress=True, **options)
    if result.track:
        print(result.track.describe())
    print(f"\n{table(result.summary)}\nResults and figures are in {out}")
