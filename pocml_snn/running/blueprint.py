"""What identifies a network: the function that builds it, and its shape."""

import hashlib
import importlib
import importlib.metadata
import json
import os
import platform
import sys
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).absolute().parents[1]


@dataclass(frozen=True)
class Blueprint:
    """`builder` is "module:function"; called with `shape` as keywords, it returns a Brian2 `Network`.

    Anything that a variable can hold stays out of `shape`, so that changing it compiles nothing.
    Monitors that the builder leaves inactive record only in the runs that ask for them.
    """

    builder: str
    shape: dict[str, Any]

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    def build(self) -> Any:
        module, function = self.builder.split(":")
        return getattr(importlib.import_module(module), function)(**self.shape)

    def fingerprint(self, compiler: str) -> str:
        """A digest of everything that the compiled program depends on."""
        folder = PACKAGE.joinpath(*self.builder.split(":")[0].split(".")[1:-1])
        parts = [self.to_json(), compiler, _source_digest(folder)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]


@cache
def _source_digest(builder_folder: Path) -> str:
    system = (importlib.metadata.version("brian2"), platform.machine(), sys.platform, platform.libc_ver())
    digest = hashlib.sha256(repr(system).encode())
    sources = {*builder_folder.glob("*.py"), *(PACKAGE / "circuit").glob("*.py"), PACKAGE / "timing.py"}
    sources |= {PACKAGE / "running" / name for name in ("standalone.py", "variables.py", "server.h")}
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and environment that run one of our modules in a fresh interpreter."""
    # -P keeps the working folder off the path; the caller's own path finds this very package.
    path = os.pathsep.join(entry for entry in sys.path if entry and Path(entry) != Path.cwd())
    if PACKAGE.parent == Path.cwd():
        path = os.pathsep.join([str(PACKAGE.parent), path])
    return [sys.executable, "-P", "-m", module], {**os.environ, "PYTHONPATH": path}
