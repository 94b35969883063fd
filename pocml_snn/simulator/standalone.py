"""Generates a network with Brian2's `cpp_standalone` device, and compiles it as a server.

Runs as a process of its own, so that the device and preferences of the caller stay as they are.
"""

import gc
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Any

import brian2
from brian2.codegen import translation

from pocml_snn.simulator.blueprint import FLAGS, HEADERS, Blueprint
from pocml_snn.simulator.edits import edited
from pocml_snn.simulator.kernels import install_kernels
from pocml_snn.simulator.schedule import by_mode, fast_run, steps_of, stock_run
from pocml_snn.simulator.tables import weighted_variable
from pocml_snn.simulator.variables import Exposed, exposed_variables, manifest_of, monitors_of

ARITHMETIC = re.compile(r"(?s)template <[^>]*> struct _higher_type;.*?#define _brian_pow.*?#endif")


def _bytes_of(entry: Exposed, device: Any) -> str:
    if entry.variable is None:
        return f"server::bytes({entry.owner.name}_values, {entry.owner.values.size})"
    name = device.get_array_name(entry.variable, access_data=False)
    if entry.variable in device.dynamic_arrays_2d:
        times = device.get_array_name(entry.owner.variables["t"], access_data=False)
        return f"server::rows({name}, {times}.size(), {entry.owner.n_indices})"
    if entry.variable in device.dynamic_arrays:
        return f"server::bytes({name})"
    return f"server::bytes({name}, {entry.variable.size})"


def _serving_lines(network: Any, manifest: dict[str, Any], running: list[str], device: Any) -> list[str]:
    """Wrap the lines that run the network in a request loop, in place of Brian2's single run."""
    lines = [
        f'server::serve(R"json({json.dumps(manifest)})json", [&](int64_t subject) {{ switch (subject) {{'
    ]
    for number, entry in enumerate(exposed_variables(network)):
        listed = entry.variable is not None and entry.variable is weighted_variable(entry.owner)
        lines.append(
            f"case {number}: {'kernels::weighted.stale = true;' * listed} return {_bytes_of(entry, device)};"
        )
    lines += ["} _exit(1); }, [&](int64_t recording, double start, double duration) {"]
    rewired = [part for part in network.sorted_objects if getattr(part, "rewirable", False)]
    queues = [f"_before_run_{path.name}_push_spikes();" for part in rewired for path in part._pathways]
    lines += ["static bool wired = false;", "if (!wired) {", *queues, "wired = true; }"]
    for monitor in monitors_of(network):
        lines.append(f"{device.get_array_name(monitor.variables['N'])}[0] = 0;")
        for name in sorted({"t", *monitor.record_variables}):
            if monitor.variables[name] in device.dynamic_arrays:
                lines.append(f"{device.get_array_name(monitor.variables[name], access_data=False)}.clear();")
    return [*lines, *running, "});"]


def generate(blueprint: Blueprint, project: Path) -> None:
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.prefs.core.default_float_dtype = brian2.float64
    brian2.prefs.devices.cpp_standalone.openmp_threads = 0
    device = brian2.get_device()
    network = blueprint.build()
    manifest = manifest_of(network)
    for monitor in monitors_of(network):
        monitor.active = True
    network.run(0 * brian2.second, namespace={})
    (schedule,) = (arguments[1] for kind, arguments in device.main_queue if kind == "run_network")
    steps = steps_of(network, schedule, manifest["optional"])
    run = partial(stock_run, network) if blueprint.stock else partial(fast_run, network, device=device)
    running = by_mode(network, steps, device, run)
    schedule[:] = _serving_lines(network, manifest, running, device)
    device.build(directory=str(project), compile=False, run=False, with_output=False)
    if not blueprint.stock:
        install_kernels(network, device, project)


def _single_source(project: Path) -> str:
    """Join Brian2's many small files, which compiles several times faster than one by one."""
    includes: dict[str, None] = {}
    parts, arithmetic = [], ""
    for number, source in enumerate(sorted(project.glob("code_objects/*.cpp"))):
        text = source.read_text()
        includes |= dict.fromkeys(re.findall(r"^\s*(#include.*)$", text, re.MULTILINE))
        body = edited(text, r"(?m)^[ ]*#include.*$", "", f"gather the headers of {source.name}")
        if common := ARITHMETIC.search(body):  # half of all the lines
            arithmetic, body = common[0], body.replace(common[0], "")
        # Files repeat other helpers too, so each gets a namespace.
        parts.append(f"namespace unit{number} {{\n{body}\n}}")
        parts += [
            f"void {name}() {{ unit{number}::{name}(); }}"
            for name in re.findall(r"^(?:FOR_THIS_CPU )?void (_\w+)\(\)\s*\{", text, re.MULTILINE)
        ]
    for source in sorted(project.glob("*.cpp")):
        text = source.read_text()
        if source.name == "network.cpp":
            # Brian2 asks the system for the time at every step, for reports that we do not use.
            clock = r"current = std::(clock|chrono::high_resolution_clock::now)\(\);"
            text = edited(text, clock, "current = start;", "stop the timing of each step")
        # Variables travel through the pipe, so Brian2's long file readers and writers are not compiled.
        for unused in ("set_variable_by_name", "_write_arrays") if source.name == "objects.cpp" else ():
            text = edited(text, rf"(?ms)^(void {unused}\(.*?\))\s*\{{.*?^\}}", r"\1 {}", f"empty {unused}")
        parts.append(text)
    return "\n".join([*(header.read_text() for header in HEADERS), *includes, arithmetic, *parts])


def build(blueprint: Blueprint, compiler: str, entry: Path) -> None:
    with tempfile.TemporaryDirectory(dir=entry) as folder:
        project = Path(folder)
        generate(blueprint, project)
        (project / "all.cc").write_text(_single_source(project))
        # As a whole program, the functions that nothing calls are not compiled.
        command = [*shlex.split(compiler), *FLAGS, "-fwhole-program", "-I.", "all.cc"]
        command += ["-o", str(entry / "simulator")]
        if subprocess.run(command, cwd=project, env=os.environ | {"TMPDIR": folder}, check=False).returncode:
            sys.exit(f"{compiler} could not compile the network")
        shutil.move(project / "static_arrays", entry / "static_arrays")


def _stop_with_caller() -> None:
    os.read(0, 1)  # returns once the caller has gone, however it went
    os.killpg(0, signal.SIGTERM)  # this process leads a group of its own, with the compiler in it


if __name__ == "__main__":
    gc.disable()  # a sixth of the time to generate the code, in a process that soon ends
    # Hashing every variable, for Brian2's cache of statements, takes a third of the rest.
    translation.make_statements = translation.make_statements.__wrapped__
    draft = Path(sys.argv[3])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("the build was stopped"))
    try:
        threading.Thread(target=_stop_with_caller, daemon=True).start()
        build(Blueprint(**json.loads(sys.argv[1])), sys.argv[2], draft)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
