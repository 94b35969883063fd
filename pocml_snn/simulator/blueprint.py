"""What identifies a network: the function that builds it, and its shape."""

import ast
import importlib
import importlib.util
import json
import os
import platform
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pocml_snn._support.provenance import PACKAGE, compiler_version, digest_of, digest_of_files, versions

# No -march=native or -ffast-math: the nodes of a cluster may share a cache, and must agree.
FLAGS = [
    "-std=c++17",
    "-O2",
    "-ftree-vectorize",
    "-fopenmp-simd",
    "-funswitch-loops",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",
    "-w",
]
HEADERS = [Path(__file__).with_name(name) for name in ("server.h", "kernels.h")]


def toolchain(compiler: str) -> str:
    """A digest of all that compiled code depends on, but for its source."""
    system = (versions()["brian2"], platform.machine(), sys.platform, platform.libc_ver())
    return digest_of(repr((compiler, compiler_version(compiler), FLAGS, system)).encode())


@dataclass(frozen=True)
class Blueprint:
    """`builder` is "module:function"; called with `shape` as keywords, it returns a Brian2 `Network`.

    Anything that a variable can hold stays out of `shape`, so that changing it compiles nothing.
    Its "modules" are any that the builder imports by name.
    Monitors that the builder leaves inactive record only in the runs that ask for them.
    """

    builder: str
    shape: dict[str, Any]
    stock: bool = False  # keep Brian2's own loops, queues and scheduler

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    def build(self) -> Any:
        module, function = self.builder.split(":")
        return getattr(importlib.import_module(module), function)(**self.shape)

    def sources(self) -> set[Path]:
        return set(sources_of(self.builder.split(":")[0], *self.shape.get("modules", ())))

    def fingerprint(self, compiler: str) -> str:
        """A digest of everything that the compiled program depends on."""
        sources = digest_of_files(self.sources())
        return digest_of(repr((self.to_json(), toolchain(compiler), sources)).encode())


@cache
def sources_of(*modules: str) -> frozenset[Path]:
    """The library's files, those of these modules, and all that these import from their own packages."""
    roots = {}
    for top in {module.partition(".")[0] for module in modules} - {PACKAGE.name}:
        home = Path(importlib.import_module(top).__file__ or "")
        roots[top] = home.parent if home.stem == "__init__" else home.with_suffix("")
    found, waiting = {*HEADERS, *PACKAGE.rglob("*.py")}, list(modules)
    for module in waiting:  # grows as it is read
        first, *rest = module.split(".")
        stems = [roots[first].joinpath(*rest)] if first in roots else []
        for path in (path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")):
            if path.is_file() and path not in found:
                found.add(path)
                waiting += _imports(path, module if path.stem == "__init__" else module.rpartition(".")[0])
    return frozenset(found)


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and environment that run one of our modules in a fresh interpreter."""
    # -P keeps the working folder off the path; the caller's own path finds this very package.
    path = os.pathsep.join(entry for entry in sys.path if entry and Path(entry) != Path.cwd())
    if PACKAGE.parent == Path.cwd():
        path = os.pathsep.join([str(PACKAGE.parent), path])
    return [sys.executable, "-P", "-m", module], {**os.environ, "PYTHONPATH": path}
