"""`pocml fit`: predict an animal's choices, beside simpler models."""

import argparse
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_experiments.commands.flags import add_flags, options_of

OF_INPUT = ("walk", "test_walk", "world", "task", "size", "tree_actions", "actions", "columns", "encoding")
RIVALS = {
    "chance": "chance",
    "chain": "the best chain",
    "biases": "biases alone",
    "q_learning": "Q-learning + biases",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, (*OF_INPUT, "engine", "backend", "seed"), engine="rate")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def _report(engine: str, found: dict[str, Any]) -> str:
    def figure(name: str, form: str = ".3f") -> str:
        return "{:{form}} ({:{form}} to {:{form}})".format(
            *(found[name + end] for end in ("", "_low", "_high")), form=form
        )

    lines = [f"{engine + ' engine':22}{'held-out bits per choice':28}saved by the map"]
    lines += [
        f"{title:22}{figure(f'{name}_bits'):28}{figure(f'gain_over_{name}', '+.3f')}"
        for name, title in RIVALS.items()
    ]
    low, high = found["gain_over_biases_low"], found["gain_over_biases_high"]
    verdict = "adds to" if low > 0 else "does worse than" if high < 0 else "adds nothing sure to"
    return "\n".join(
        [
            *lines,
            f"{'map + biases':22}{figure('bits_per_choice')}",
            f"Intervals are of 95%. On the held-out choices, the map {verdict} the biases.",
            f"Over all choices, and counting its parameters, the best model is: {found['best_model']}.",
        ]
    )


def main(arguments: argparse.Namespace) -> None:
    result = pocml.fit(progress=True, **options_of(arguments))
    for engine in result.fits:
        print(f"\n{_report(engine, result.summary[engine])}")
    print(f"Results and figures are in {arguments.out}")
