"""`pocml run`: the main job."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_snn.toolkit import FolderTaken, Options

SHAPES: dict[str, dict[str, Any]] = {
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
ROWS = {
    "median_error": "median error",
    "dead_reckoning_error": "  of dead reckoning",
    "particle_filter_error": "  of a filter with the map",
    "lost_share": "share of the test spent lost",
    "accuracy": "accuracy",
    "symbols_in_use": "symbols of the encoder",
    "label_accuracy": "accuracy of the next label",
    "carried_by": "predictions carried by",
    "binding_accuracy": "accuracy of binding alone",
    "next_observation_confidence": "next-observation confidence",
    "state_action_confidence": "state-action confidence",
    "distance_ratio": "distance ratio",
    "cells_in_use": "cells in use",
    "reached_goal": "reached the goal",
    "train_transitions": "training transitions",
    "train_seconds": "training seconds",
}
OF_WALKS = ("accuracy", "next_observation_confidence", "state_action_confidence", "distance_ratio")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options = Options.described() | {"features": pocml.Parameters.described()["features"]}
    for name, (default, allowed, meaning) in options.items():
        if name not in ("compare", "parameters"):  # --set gives these
            shape = SHAPES.get(
                name, {"metavar": "N" if "number" in allowed else "NAME" if allowed else "FILE"}
            )
            hint = f": {allowed}" * allowed.startswith("one of") + f" (default: {default})" * (
                default is not None and default is not False
            )
            flag = "column" if name == "columns" else name.replace("_", "-")
            parser.add_argument(f"--{flag}", help=meaning + hint, **shape)
    add = parser.add_argument
    add(
        "--config",
        type=Path,
        metavar="FILE.toml",
        help="options and parameters; the command line overrides it",
    )
    add("--set", action="append", metavar="NAME=VALUE", help="a parameter of the model")
    add("--out", type=Path, metavar="DIR", help="a new or empty folder (default: pocml-results)")


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise pocml.InputError(f"{flag} takes NAME=VALUE, not {text!r}")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts or ())}


def _run_in_free_folder(options: dict[str, Any]) -> tuple[pocml.Result | pocml.TrajectoryResult, Path]:
    """Take the first default folder that no other run has. One with this run's checkpoints is resumed."""
    number = 0
    while True:
        number += 1
        if not (out := Path("pocml-results" + f"-{number}" * (number > 1))).is_file():
            with suppress(FolderTaken):
                return pocml.run(out=out, progress=True, **options), out


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else f"{value:,}"


def _agreement(found: dict[str, Any]) -> list[str]:
    shown = {key: "-" if value is None else f"{value:.4f}" for key, value in found.items()}
    pathways = [key.removesuffix("_error") for key in found if key.endswith("_error")]
    exact = (
        "From an unknown start, the predictions' TV from an exact filter's: "
        "spiking {spiking_exact_prediction_tv}, rate {rate_exact_prediction_tv}."
    )
    verdict = "The engines have parted" if found["parted"] else "Between the engines"
    return [
        f"\n{verdict}: belief TV {shown['belief_tv']}, prediction TV {shown['prediction_tv']}.",
        *[exact.format(**shown)] * (found.get("rate_exact_prediction_tv") is not None),
        f"{'change in':18}{'correlation':>12}{'error':>10}",
        *(
            f"{name:18}{shown[f'{name}_correlation']:>12}{shown[f'{name}_error']:>10}"
            for name in pathways
            if found[f"{name}_error"] is not None
        ),
    ]


def _notes_on_space(summary: dict[str, Any], engines: list[str]) -> list[str]:
    unit = summary["unit"] or "the file's unit"
    if summary[engines[0]]["origin"] is None:
        notes = [
            "There are no errors to show: they need x and y, as the velocity has them, in training and test."
        ]
    else:
        notes = [f"Errors are in {unit}, from 10 s into the test. Dead reckoning is told where it starts."]
    if (apart := (summary["agreement"] or {}).get("position_difference")) is not None:
        notes.append(f"The engines' estimates are a median of {apart:.3g} apart.")
    return notes


def table(summary: dict[str, Any]) -> str:
    engines = [engine for engine in ("spiking", "rate") if summary[engine]]
    rows = [[f"{summary['protocol']}, seed {summary['seed']}", *engines]]
    rows += [
        [title, *(_cell(summary[engine][key]) for engine in engines)]
        for key, title in ROWS.items()
        if key in summary[engines[0]] and not (key in OF_WALKS and "simulated" in summary)
    ]
    lines = [f"{title:30}" + "".join(f"{cell:>10}" for cell in cells) for title, *cells in rows]
    lines.append("")
    if "simulated" in summary:
        return "\n".join(lines + _notes_on_space(summary, engines))
    if any(summary[engine]["carried_by"] != "binding" for engine in engines):
        lines.append("The confidences and the distance ratio are the paper's measures, of binding alone.")
    if summary["spiking"] and summary["protocol"] == "unsupervised":
        lines.append("The test ran on a grounded map's circuit, frozen and untaught.")
    if summary["spiking"] and (silent := summary["spiking"].get("silent_share")):
        lines.append(
            f"In {silent:.1%} of the spiking test no prediction cell fired, and an even guess was scored."
        )
    lines.append(f"A lookup table of (observation, action) has accuracy {summary['lookup_accuracy']:.3f}.")
    if summary.get("ceiling") is not None:
        lines.append(f"The ceiling, an exact filter that knows the world, has {summary['ceiling']:.3f}.")
    if agreement := summary["agreement"]:
        lines += _agreement(agreement)
    return "\n".join(lines)


def main(arguments: argparse.Namespace) -> None:
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    options = Options.read(flags["config"]) if "config" in flags else {}
    options |= {name: flags[name] for name in flags.keys() - {"command", "main", "config", "set", "column"}}
    options |= _pairs("--set", arguments.set)
    if arguments.column:
        options["columns"] = _pairs("--column", arguments.column)
    options.pop("progress", None)
    if out := options.pop("out", None):
        result = pocml.run(out=out, progress=True, **options)
    else:
        result, out = _run_in_free_folder(options)
    print(f"\n{table(result.summary)}\nResults and figures are in {out}")
