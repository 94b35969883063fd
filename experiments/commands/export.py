"""Write the spikes, position, observations and beliefs of a run as NWB, or its activity as a table."""

import argparse
from pathlib import Path

from pocml_snn import InputError
from pocml_snn.analysis import Session, sessions_in
from pocml_snn.export import write_activity, write_nwb

ENGINES = ("spiking", "rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pocml export`."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that pocml run or pocml act wrote")
    parser.add_argument("--nwb", type=Path, metavar="FILE", help="the NWB file to write")
    parser.add_argument(
        "--activity", type=Path, metavar="FILE.csv", help="a table with a row per step and active cell"
    )
    parser.add_argument(
        "--engine", choices=ENGINES, help="whose test to export (default: spiking, if the run has it)"
    )


def _to_nwb(session: Session, path: Path) -> None:
    write_nwb(session, path)
    spikes = sum(len(times) for _, times in session.spikes.values())
    content = f"{spikes:,} spikes" if session.spikes else "no spikes, since the rate engine has none"
    length = (
        f"{session.seconds:,.1f} s of training and test"
        if session.continuous
        else f"{len(session.walk):,} rows of the test"
    )
    print(f"Wrote {path}: {length}, and {content}.")
    if session.continuous and session.clock_shifts.any():
        print("Episodes whose clock went back follow the one before; their clock_shift says by how much.")
    if session.positions is None:
        print("There is no position, since the run's input gave none.")


def main(arguments: argparse.Namespace) -> None:
    """Export one engine's session."""
    if not (paths := [path for path in (arguments.nwb, arguments.activity) if path]):
        raise InputError("give --nwb FILE, --activity FILE.csv, or both (see pocml export --help)")
    session = next(iter(sessions_in(arguments.folder, arguments.engine).values()))
    for path in filter(Path.exists, paths):
        raise InputError(f"{path} already exists; choose another name")
    if arguments.nwb:
        _to_nwb(session, arguments.nwb)
    if arguments.activity:
        write_activity(session, arguments.activity)
        print(
            f"Wrote {arguments.activity}: the {session.engine} engine's {session.testing.sum():,} steps of the test."
        )
    if session.rows_left_out:
        print(f"The run did not record the test's last {session.rows_left_out:,} rows, to bound its memory.")
