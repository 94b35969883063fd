"""Write the spikes, position, observations and beliefs of a run's test as NWB."""

import argparse
from pathlib import Path

from pocml_snn import InputError
from pocml_snn.analysis import Session
from pocml_snn.export import write_nwb

ENGINES = ("spiking", "rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pocml export`."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that pocml run wrote")
    parser.add_argument("--nwb", type=Path, required=True, metavar="FILE", help="the NWB file to write")
    parser.add_argument(
        "--engine", choices=ENGINES, help="whose test to export (default: spiking, if the run has it)"
    )


def _session_path(folder: Path, engine: str | None) -> Path:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the --out of pocml run")
    paths = [folder / f"session-{name}.npz" for name in ([engine] if engine else ENGINES)]
    for path in paths:
        if path.is_file():
            return path
    raise InputError(f"{folder} holds no {paths[0].name}; give the --out of a finished pocml run")


def main(arguments: argparse.Namespace) -> None:
    """Export one engine's session."""
    session = Session.load(_session_path(arguments.folder, arguments.engine))
    write_nwb(session, arguments.nwb)
    spikes = sum(len(times) for _, times in session.spikes.values())
    content = f"{spikes:,} spikes" if session.spikes else "no spikes, since the rate engine has none"
    print(f"Wrote {arguments.nwb}: {len(session.walk):,} rows of the test walk, and {content}.")
    if session.rows_left_out:
        print(f"The run did not record the walk's last {session.rows_left_out:,} rows, to bound its memory.")
    if session.positions is None:
        print("There is no position, since the run's input gave none.")
