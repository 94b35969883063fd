"""The options of a run as flags, for `pocml run` and `pocml act`."""

import argparse
import ast
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_snn.toolkit import Options

WORDS = {"true": True, "false": False, "none": None, "null": None}
FLAGS = {"columns": "column", "env_args": "env-arg"}  # each of which gives one entry
SHAPES: dict[str, dict[str, Any]] = {
    "env": {"metavar": "ID"},
    "env_args": {"action": "append", "metavar": "NAME=VALUE"},
    "task": {"metavar": "NAME"},
    "observation_noise": {"metavar": "P"},
    "slip": {"metavar": "P"},
    "columns": {"action": "append", "metavar": "ROLE=NAME"},
    "encoding": {"metavar": "NAME"},
    "continuous": {"action": "store_const", "const": True},
    "frame_rate": {"metavar": "HZ"},
    "sense_noise": {"metavar": "X"},
    "drift": {"metavar": "X"},
    "bins": {"type": int, "metavar": "N"},
    "body_part": {"metavar": "NAME"},
    "likelihood": {"type": float, "metavar": "P"},
    "extent": {"type": float, "nargs": 4, "metavar": ("XMIN", "XMAX", "YMIN", "YMAX")},
}


def add_flags(parser: argparse.ArgumentParser, names: Iterable[str], **defaults: Any) -> None:
    """Add these options, --config and --set. `defaults` are those in which the command differs from `run`."""
    options = Options.described() | {"features": pocml.Parameters.described()["features"]}
    for name in names:
        default, allowed, meaning = options[name]
        default = defaults.get(name, default)
        shape = SHAPES.get(name, {"metavar": "N" if "number" in allowed else "NAME" if allowed else "FILE"})
        hint = f": {allowed}" * allowed.startswith("one of")
        hint += f" (default: {default})" * (default is not None and default is not False)
        parser.add_argument(f"--{FLAGS.get(name, name.replace('_', '-'))}", help=meaning + hint, **shape)
    add = parser.add_argument
    add(
        "--config",
        type=Path,
        metavar="FILE.toml",
        help="options and parameters, with paths relative to it; the command line overrides it",
    )
    add("--set", action="append", metavar="NAME=VALUE", help="a parameter of the model")


def pairs(flag: str, texts: list[str]) -> dict[str, str]:
    for text in texts:
        if not text.partition("=")[0].strip() or "=" not in text:
            raise pocml.InputError(f"{flag} takes NAME=VALUE, not {text!r}")
    return {name.strip(): value.strip() for name, value in (text.split("=", 1) for text in texts)}


def _value(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return WORDS.get(text.lower(), text)


def options_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `run`, with `out` if it is given."""
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    options = Options.read(flags["config"]) if "config" in flags else {}
    others = {"command", "main", "config", "set", "column", "env_arg"}
    options |= {name: flags[name] for name in flags.keys() - others}
    options |= pairs("--set", flags.get("set", []))
    for name, text in pairs("--env-arg", flags.get("env_arg", [])).items():
        options[f"env_args.{name}"] = _value(text)
    if "column" in flags:
        options["columns"] = pairs("--column", flags["column"])
    options.pop("progress", None)
    return options
