"""Running a study's trials. Each is stored as it ends, so that an interrupted run can go on."""

import hashlib
import json
import platform
import time
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from tqdm import tqdm

from pocml_experiments.studies import NotRun
from pocml_snn.errors import InputError
from pocml_snn.files import plain, write_json

FORMAT = 1


def versions() -> dict[str, str | None]:
    """Return the versions that results depend on; `None` for a package that is not installed."""
    found: dict[str, str | None] = {"python": platform.python_version()}
    for package in ("pocml-snn", "brian2", "numpy", "matplotlib", "torch"):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = None
    return found


def read_stored(path: Path) -> dict[str, Any]:
    """Read a JSON file that `pocml reproduce` wrote."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not in format {FORMAT} of pocml reproduce")
    return content


def run_trials(study: ModuleType, preset: str, folder: Path) -> list[dict[str, Any]]:
    """Return a record per trial, with its `rows` or the reason it was `not_run`. Stored ones are reused."""
    installed = versions()
    records = []
    for trial in tqdm(study.trials(preset), desc=folder.name, unit="trial", disable=None, leave=False):
        identity = json.dumps([plain(trial), installed["pocml-snn"]], sort_keys=True)
        path = folder / "trials" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
        if not path.exists():
            started = time.perf_counter()
            try:
                rows = [{**trial, **row} for row in study.measure(**trial)]
            except NotRun as reason:
                records.append({"trial": plain(trial), "not_run": str(reason), "rows": []})
                continue
            record = {"trial": trial, "seconds": time.perf_counter() - started, "versions": installed}
            write_json(path, {"format": FORMAT, **record, "rows": rows}, overwrite=True)
        # Read back even when fresh, so that a resumed run presents exactly the same rows.
        records.append(read_stored(path))
    return records
