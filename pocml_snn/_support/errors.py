"""The errors that reach users, and the helpers that word them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """A file, name or value that cannot be used. The message names the cause."""


class FolderTaken(InputError):
    """An output folder belongs to another run, so another folder would do."""


class SimulationError(RuntimeError):
    """A build or a simulation failed on valid input."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a misspelt name, with the nearest right one."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name), choices, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?")
    listed = ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
    return InputError(f"unknown {kind} {name!r}; choose from {listed}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an extra provides, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except Exception as error:  # a package that does not suit its dependencies may raise anything
        install = f'in the pocml-snn checkout, run: pip install ".[{extra}]"'
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise InputError(f"{module} is not installed; {install}") from error
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{module} is installed, but importing it failed with {cause}") from error
