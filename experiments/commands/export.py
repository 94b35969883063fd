"""Write the spikes, position, observations and beliefs of a run as NWB."""

import argparse
from pathlib import Path

from pocml_snn import InputError
from pocml_snn.analysis import Session
from pocml_snn.export import write_nwb

ENGINES = ("spiking", "rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pocml export`."""
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that pocml run or pocml act wrote")
    parser.add_argument("--nwb", type=Path, required=True, metavar="FILE", help="the NWB file to write")
    parser.add_argument(
        "--engine", choices=ENGINES, help="whose test to export (default: spiking, if the run has it)"
    )


def _session(folder: Path, engine: str | None) -> Session:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the --out of pocml run or pocml act")
    names = [
        f"{kind}-{name}.npz"
        for name in ([engine] if engine else ENGINES)
        for kind in ("session", "trajectory")
    ]
    for name in names:
        if (folder / name).is_file():
            return Session.load(folder / name)
    raise InputError(
        f"{folder} holds no {names[0]} or {names[1]}; give the --out of a finished pocml run, "
        "or of a pocml act that played test episodes"
    )


def main(arguments: argparse.Namespace) -> None:
    """Export one engine's session."""
    session = _session(arguments.folder, arguments.engine)
    write_nwb(session, arguments.nwb)
    spikes = sum(len(times) for _, times in session.spikes.values())
    content = f"{spikes:,} spikes" if session.spikes else "no spikes, since the rate engine has none"
    length = (
        f"{session.seconds:,.1f} s of training and test"
        if session.continuous
        else f"{len(session.walk):,} rows of the test"
    )
    print(f"Wrote {arguments.nwb}: {length}, and {content}.")
    if session.continuous and session.clock_shifts.any():
        print("Episodes whose clock went back follow the one before; their clock_shift says by how much.")
    if session.rows_left_out:
        print(f"The run did not record the test's last {session.rows_left_out:,} rows, to bound its memory.")
    if session.positions is None:
        print("There is no position, since the run's input gave none.")
