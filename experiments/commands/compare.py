"""`pocml compare`: set a run's cells beside the units recorded along the same path."""

import argparse
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_experiments.commands.flags import pairs

LINES = {
    "cells": "cells active while running",
    "rate": "mean rate (Hz)",
    "information": "spatial information (bits/spike)",
    "field_size": "field size",
    "directionality": "directionality",
    "decoding_error": "decoding error",
    "matched_decoding_error": "  with as many cells as units",
    "encoding_bits": "encoding of the units (bits/spike)",
    "encoding_bits_with_heading": "  from position and heading",
    "similarity": "similarity to the animal",
    "noise_ceiling": "  noise ceiling",
    "null": "  null (95th percentile)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a folder that pocml run wrote, along the animal's track")
    add(
        "--spikes",
        type=Path,
        required=True,
        metavar="FILE",
        help="a table of unit and time, NWB, or a Phy folder",
    )
    add("--offset", type=float, default=0.0, metavar="S", help="seconds to add to the spikes' times")
    add(
        "--sample-rate",
        type=float,
        metavar="HZ",
        help="ticks per second, where the spikes' times are not seconds",
    )
    add("--bins", type=int, metavar="N", help="along a linear track (30), or a floor's longer side (12)")
    add("--min-speed", type=float, metavar="X", help="slower is rest (default: a quarter of the usual speed)")
    add("--seed", type=int, default=0, metavar="N", help="fixes the splits and the shifts (default: 0)")
    add("--column", action="append", default=[], metavar="ROLE=NAME", help="a header, as in unit=cluster")
    add("--encoding", metavar="NAME", help="that of a text file, such as windows-1251")
    add("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def _report(summary: dict[str, Any], sources: list[str]) -> str:
    def shown(value: float | None) -> str:
        return "" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    place = "a linear track" if summary["linear"] else "an open floor"
    left = [f"{cause.replace('_', ' ')} {x:,.0f} s" for cause, x in summary["seconds_left_out"].items() if x]
    lines = [
        f"Read {summary['animal']['units']:,} units. Compared {summary['running_seconds']:,.0f} s on {place}, "
        f"at speeds over {summary['min_speed']:.3g}. Left out of both: {', '.join(left) or 'nothing'}.\n",
        f"{'medians':36}" + "".join(f"{source:>10}" for source in sources),
    ]
    for name, title in LINES.items():
        lines.append(f"{title:36}" + "".join(f"{shown(summary[source].get(name)):>10}" for source in sources))
    return "\n".join(
        [*lines, "\nLengths are in the track's unit. Under the animal, encoding is from position alone."]
    )


def main(arguments: argparse.Namespace) -> None:
    names = ("out", "offset", "sample_rate", "bins", "min_speed", "seed", "encoding")
    options: dict[str, Any] = {name: getattr(arguments, name) for name in names} | {
        "columns": pairs("--column", arguments.column)
    }
    result = pocml.compare(arguments.folder, arguments.spikes, **options)
    print(f"{_report(result.summary, list(result.populations))}\nResults and figures are in {arguments.out}")
