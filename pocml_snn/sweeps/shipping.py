"""Packs the files, rules and worlds that cells need, so that a worker needs no disk in common."""

import json
import os
import sys
from dataclasses import asdict
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from pocml_snn._support.errors import InputError
from pocml_snn._support.files import plain
from pocml_snn._support.provenance import digest_of
from pocml_snn.plasticity.finding import find_rule, split_rule_file
from pocml_snn.plasticity.rule import Rule, stored_form
from pocml_snn.plasticity.twin_source import rule_source, twin_digest
from pocml_snn.worlds.task import Task
from pocml_snn.worlds.trajectory import Trajectory
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

Parcel = dict[str, Any]  # a file's "name" and "digest", and how the worker is to read it


class Cargo:
    """`contents` holds each file's bytes by digest. Relative paths start from `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.contents: dict[str, bytes] = {}

    def _parcel(self, name: str, content: bytes, **reading: str) -> Parcel:
        self.contents[digest := digest_of(content)] = content
        return {"name": name, "digest": digest, **reading}

    def _file(self, path: Path, **reading: str) -> Parcel:
        try:
            return self._parcel(path.name, path.read_bytes(), **reading)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    def source(self, option: str, value: Any) -> tuple[Any, Parcel]:
        """Return an input as this process finds it, and as a worker will."""
        if isinstance(value, World | Walk | Task | Trajectory):
            content = json.dumps(plain(asdict(value))).encode()
            return value, self._parcel(f"{option}.json", content, kind=type(value).__name__)
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"in a sweep, {option} must be a file's path, not {value!r}")
        path = self.folder / Path(value).expanduser()
        return path, self._file(path)

    def environment(self, name: str) -> Parcel | None:
        """Return the file of MODULE:ID if the module is just one, so that an edit to it also makes another cell."""
        module, colon, _ = name.partition(":")
        if not (colon and module.isidentifier()):
            return None
        found = PathFinder.find_spec(module, [str(self.folder), *sys.path])
        path = Path(found.origin or "") if found else Path()
        return self._file(path, env=name) if path.name == f"{module}.py" else None

    def rule(self, option: str, value: Any) -> tuple[Rule, Parcel | None]:
        """Return a rule, and the file that defines it for a worker, unless its stored form is enough."""
        pathway = option.removesuffix("_rule")
        if isinstance(value, str | os.PathLike) and (in_file := split_rule_file(str(value))):
            path = self.folder / in_file[0].expanduser()
            selector = f":{in_file[1]}" if in_file[1] else ""
            rule = find_rule(f"{path}{selector}", pathway)
            # The file may import its text or its twin from another, which can change in its turn.
            text = digest_of(json.dumps(stored_form(rule)).encode())
            return rule, self._file(path, selector=selector, defines=text + twin_digest(rule))
        rule = find_rule(value, pathway)
        if rule.twin is find_rule(stored_form(rule), pathway).twin:
            return rule, None
        return rule, self._parcel("rule.py", rule_source(rule).encode(), selector=":RULE")
