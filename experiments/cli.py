"""The `pocml` command."""

import argparse
import importlib
import logging
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from tqdm import tqdm

from pocml_snn import InputError, SimulationError

COMMANDS = {
    "run": "learn a map in spikes and in rates, and compare the two",
    "reproduce": "rebuild the paper's results and the project's studies as a report",
    "navigate": "find the way to a goal from an unknown start, with a learned map",
    "act": "learn from rewards in a Gymnasium environment, and then play it frozen",
    "fit": "predict an animal's choices, beside biases, Markov chains and Q-learning",
    "compare": "set a run's cells beside the units recorded along the same path",
    "sweep": "run a grid of settings, on this machine or a cluster",
    "export": "write a run's spikes, positions and beliefs as NWB, or its activity as a table",
    "bench": "time the engines against a plain NumPy loop",
    "validate": "check the spiking network against its targets, over many seeds",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="pocml", description="A spiking Partially Observable Cognitive Map Learner.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if words and words[0] == name:  # the others' imports would only slow the start
            module = importlib.import_module(f"pocml_experiments.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    return parser.parse_args(words)


def _say(text: str) -> None:
    """Write a line clear of any progress bar, and without the colours that some libraries add."""
    tqdm.write(re.sub(r"\x1b\[[0-9;]*m", "", text), file=sys.stderr)


def _fail(message: object, status: int) -> int:
    _say(f"pocml: {message}")
    return status


def _note(message: Any, *_: Any, **__: Any) -> None:
    _say(f"note: {str(message).replace('WARN: ', '', 1)}")  # Gymnasium's prefix


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(self.format(record))


def main(words: Sequence[str] | None = None) -> int:
    """Return the exit status: 0 on success, 2 for bad input, and 1 otherwise."""
    logger, handler = logging.getLogger("pocml_snn"), _Lines()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _note
            arguments = _parse(sys.argv[1:] if words is None else words)
            arguments.main(arguments)
    except InputError as error:
        return _fail(error, 2)
    except (SimulationError, OSError) as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("out of memory", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 1)
    finally:
        logger.removeHandler(handler)
    return 0
