"""The layout that the project promises, and its installation."""

import ast
import importlib
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from pocml_snn.learners import LEARNERS

ROOT = Path(__file__).parents[1]
SOURCES = ("pocml_snn", "rate_reference", "experiments")


def imports_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield path.relative_to(ROOT).as_posix(), node


def test_the_oracle_needs_only_numpy():
    found = {
        getattr(node, "module", node.names[0].name).split(".")[0] for _, node in imports_in("rate_reference")
    }
    assert found - sys.stdlib_module_names == {"numpy", "rate_reference"}


def test_importing_the_library_loads_no_slow_module():
    """Every command, build and cell of a sweep would pay for it."""
    code = "import sys, pocml_snn; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"brian2", "matplotlib", "pandas", "networkx", "scipy.signal", "scipy.ndimage"} & set(loaded)


def test_no_python_runs_inside_a_simulation():
    assert not any("network_operation" in path.read_text() for path in (ROOT / "pocml_snn").rglob("*.py"))


def test_few_modules_lie_loose():
    assert len(list((ROOT / "pocml_snn").glob("*.py"))) <= 6


def test_the_experiments_use_public_names_only():
    for path, node in imports_in("experiments"):
        modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        for module in (module for module in modules if module.startswith(("pocml_snn", "rate_reference"))):
            offered = getattr(importlib.import_module(module), "__all__", None)
            assert offered and module.count(".") <= 1, (path, module)
            for name in {alias.name for alias in node.names} - {module, *offered}:
                assert importlib.import_module(f"{module}.{name}").__all__, (path, name)


def test_only_the_simulator_reaches_into_brian2():
    for path, node in imports_in("pocml_snn"):
        modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        if "/simulator/" not in path:
            assert not [module for module in modules if module.startswith("brian2.")], path
    for path in {
        *ROOT.glob("pocml_snn/circuit/*.py"),
        *ROOT.glob("pocml_snn/learners/**/*.py"),
        *ROOT.glob("pocml_snn/components/**/*.py"),
    }:
        assert not re.search(
            r"(?<!self)(?<!pocml_snn)\._[a-z]|\.variables\[",
            re.sub(r"\._(asdict|replace|fields)\b", "", path.read_text()),
        ), path


def test_nothing_outside_a_learners_folder_asks_which_learner_it_is():
    names = "|".join(map(re.escape, LEARNERS))
    asking = rf"""(learner|\.name) (==|!=|in|not in) \(?"({names})"|(==|!=) "unsupervised"|\["in_use"\]"""
    for path in (ROOT / "pocml_snn").rglob("*.py"):
        assert {"learners", "components", "migrations.py"} & {*path.parts} or not re.search(
            asking, path.read_text()
        ), path


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = (
        path.parent.relative_to(ROOT).parts for top in SOURCES for path in (ROOT / top).rglob("__init__.py")
    )
    assert sorted(listed) == sorted(
        re.sub("^experiments", "pocml_experiments", ".".join(parts)) for parts in found
    )


def test_a_wheel_runs_in_a_folder_with_experiments_of_its_own(tmp_path):
    pytest.importorskip("setuptools", minversion="77", reason="builds the wheel without the network")
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert not (site / "experiments").exists()
    (work / "experiments").mkdir(parents=True)
    (work / "experiments" / "mine.py").write_text("ANSWER = 42")
    code = f"""
import sys; sys.path.insert(1, {str(site)!r})
import experiments.mine, pocml_snn, pocml_experiments.cli as cli
assert pocml_snn.__file__.startswith({str(site)!r}) and cli.__file__.startswith({str(site)!r})
sys.exit(cli.main(["run", "--steps", "50"]))
"""
    subprocess.run([sys.executable, "-c", code], cwd=work, check=True)
    assert (work / "pocml-results" / "map-spiking.npz").exists()
