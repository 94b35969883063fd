"""Runs a cell in a process of its own, which is the same on this machine and on a Dask worker.

The process keeps a crash to its cell, and fixes the number of threads, on which rounding depends.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.errors import InputError, SimulationError
from pocml_snn._support.files import write_json
from pocml_snn._support.provenance import made_by
from pocml_snn.runs.run import run
from pocml_snn.simulator.blueprint import python_command
from pocml_snn.worlds.task import Task
from pocml_snn.worlds.trajectory import Trajectory
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

Outcome = dict[str, Any]  # "summary" or "error", with "notes" and perhaps "traceback"
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def failure(message: str, details: str = "") -> Outcome:
    return {"error": message, "traceback": details, "notes": []}


def _unpack(job: Mapping[str, Any], contents: Mapping[str, bytes], folder: Path) -> None:
    for option, file in job["files"].items():
        path = folder / option / file["name"]
        path.parent.mkdir()
        path.write_bytes(contents[file["digest"]])
    (folder / "job.json").write_text(json.dumps(job))


def _input(path: Path, file: Mapping[str, str]) -> Any:
    if "env" in file:
        sys.path.insert(0, str(path.parent))
        return file["env"]
    if "kind" not in file:
        return f"{path}{file.get('selector', '')}"
    return _rebuilt(file["kind"], json.loads(path.read_text()))


def _rebuilt(kind: str, parts: dict[str, Any]) -> Any:
    if kind == "Task":
        parts["world"] = _rebuilt("World", parts["world"])
    if parts.get("positions") is not None:
        parts["positions"] = np.array(parts["positions"], dtype=float)
    return {"World": World, "Walk": Walk, "Task": Task, "Trajectory": Trajectory}[kind](**parts)


def run_cell(job: Mapping[str, Any], contents: Mapping[str, bytes], unwanted: Callable[[], bool]) -> Outcome:
    """Run a job, given the contents of its files by digest. It is abandoned once it is `unwanted`."""
    command, environment = python_command("pocml_snn.sweeps.cell_process")
    with tempfile.TemporaryDirectory(prefix="pocml-cell-") as scratch:
        folder = Path(scratch)
        _unpack(job, contents, folder)
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(
                [*command, scratch],
                stdin=subprocess.PIPE,  # closes if this process dies, and the cell then stops too
                stdout=log,
                stderr=log,
                env=environment | dict.fromkeys(THREADS, "1"),
                start_new_session=True,
            ) as process,
        ):
            while process.poll() is None:
                time.sleep(0.02)
                if unwanted():
                    process.kill()
        if not (folder / "outcome.json").is_file():
            status = process.returncode
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            said = (folder / "log").read_text(errors="replace")[-3000:] if folder.is_dir() else ""
            return failure(f"the worker process {how}", said)
        return json.loads((folder / "outcome.json").read_text(encoding="utf-8"))


def _stop_with_caller(folder: Path) -> None:
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _measure(folder: Path) -> Outcome:
    job = json.loads((folder / "job.json").read_text())
    asked, here = job["made_by"], made_by()
    if asked["code"] != here["code"]:
        return failure("this worker's pocml-snn differs from the one that began the sweep")

    def without_scratch(text: object) -> str:
        for place in folder.iterdir():
            text = str(text).replace(f"{place}{os.sep}", "")
        return str(text)

    with warnings.catch_warnings(record=True) as caught:
        try:
            inputs = {name: _input(folder / name / file["name"], file) for name, file in job["files"].items()}
            outcome: Outcome = {"summary": run(**job["settings"], **inputs).summary}
        except (InputError, SimulationError) as error:
            outcome = failure(without_scratch(error))
        except Exception as error:
            outcome = failure(f"{type(error).__name__}: {error}", traceback.format_exc())
    others = [
        f"computed on a worker whose {name} is {here.get(name)}, not {version}"
        for name, version in asked.items()
        if here.get(name) != version
    ]
    return outcome | {"notes": [*others, *(without_scratch(warning.message) for warning in caught)]}


def serve(folder: Path) -> None:
    threading.Thread(target=_stop_with_caller, args=(folder,), daemon=True).start()
    write_json(folder / "outcome.json", _measure(folder))
