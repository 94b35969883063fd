"""Serves a network on Brian2's NumPy or Cython target, with the protocol of the compiled server."""

import json
import os
import signal
import sys
import threading
import time
from typing import Any, BinaryIO

import brian2
import numpy as np

from pocml_snn.simulator.blueprint import FLAGS, Blueprint
from pocml_snn.simulator.internals import acts_in, operations_of
from pocml_snn.simulator.process import GET, LENGTH, REQUEST, SET
from pocml_snn.simulator.variables import Exposed, exposed_variables, manifest_of, monitors_of


def _exit_with_caller(caller: int) -> None:
    while os.getppid() == caller:
        time.sleep(0.2)
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)  # this process leads a group of its own, with any compiler in it
    os._exit(1)


def _values(entry: Exposed) -> Any:
    return entry.owner.values if entry.variable is None else entry.variable.get_value()


def _run(network: Any, optional: list[str], recording: int, start: float, duration: float) -> None:
    for monitor in monitors_of(network):
        monitor.resize(0)
        monitor.variables["N"].set_value(0)
    mode = int(network["pacemaker"].variables["mode"].get_value()[0]) if "pacemaker" in network else 0
    for part in (operation for each in network.objects for operation in operations_of(each)):
        asked = part.name not in optional or recording >> optional.index(part.name) & 1
        part.active = bool(asked) and acts_in(mode, part)
    network.t_ = start
    network.run(duration * brian2.second, namespace={})


def serve(blueprint: Blueprint, target: str, requests: BinaryIO, replies: BinaryIO) -> None:
    def reply(content: bytes) -> None:
        replies.write(LENGTH.pack(len(content)) + content)
        replies.flush()

    brian2.prefs.codegen.target = target
    brian2.prefs.core.default_float_dtype = brian2.float64
    network = blueprint.build()
    manifest, variables = manifest_of(network), exposed_variables(network)
    reply(json.dumps(manifest).encode())
    while header := requests.read(REQUEST.size):
        operation, subject, first, second = REQUEST.unpack(header)
        if operation == SET:
            entry = variables[subject]
            values = np.frombuffer(requests.read(int(first)), entry.dtype)
            _values(entry).flat[: len(values) if second else None] = values
        elif operation == GET:
            reply(np.ascontiguousarray(_values(variables[subject])).tobytes())
        else:
            _run(network, manifest["optional"], subject, first, second)
            reply(b"")


if __name__ == "__main__":
    threading.Thread(target=_exit_with_caller, args=(os.getppid(),), daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as private_output:
        os.dup2(2, 1)  # whatever Brian2 prints stays out of the replies
        brian2.prefs.codegen.cpp.extra_compile_args = FLAGS
        brian2.prefs.codegen.runtime.cython.cache_dir = sys.argv[3] or None
        serve(Blueprint(**json.loads(sys.argv[1])), sys.argv[2], sys.stdin.buffer, private_output)
