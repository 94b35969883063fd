"""Sweeps on a real `dask scheduler` and workers, all on the loopback address."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

import pocml_snn as pocml
from pocml_snn import InputError, SimulationError
from pocml_snn.sweeps import Sweep, executors

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SMALL = {"engine": "rate", "steps": 100, "test_steps": 20}
# The paper's text for the spikes, so that no build is needed; the twin is told apart by its half rate.
RULE = """
from pocml_snn import Rule

def twin(s):
    s.theta += 0.5 * s.rate * s.gain * (s.expected_phase - s.theta)

MINE = Rule("mine", "theta", "theta += rate*gain*(expected_phase - theta)", twin=twin)
"""
# Kills the Dask worker above it, if D is 16 and `mark` is absent. Only a node's processes have NODE.
FATAL_RULE = """
import os, pathlib
from dataclasses import replace
from pocml_snn.rules import PAPER_THETA

def twin(s):
    if "NODE" in os.environ and s.theta.shape[-1] == 16 and not (mark := pathlib.Path({mark!r})).exists():
        mark.touch()
        os.kill(os.getppid(), 9)
    PAPER_THETA.twin(s)

FATAL = replace(PAPER_THETA, name="fatal", twin=twin)
"""
# Says which process it runs in, and never ends.
ENDLESS_RULE = """
import os, pathlib, time
from dataclasses import replace
from pocml_snn.rules import PAPER_THETA

def twin(s):
    pathlib.Path({folder!r}, str(os.getpid())).touch()
    time.sleep(600)

ENDLESS = replace(PAPER_THETA, name="endless", twin=twin)
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *words):
        home = self.folder / f"node{len(self.processes)}"
        home.mkdir()
        with (home / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
            environment = os.environ | {
                "TMPDIR": str(home),
                "NODE": home.name,
                "DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION": "inf",
                "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
            }
            self.processes.append(
                subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
            )
        return self.processes[-1]

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", str(file))
        for _ in range(1200):
            try:
                self.address = json.loads(file.read_text())["address"]
                return
            except (OSError, ValueError):
                time.sleep(0.1)
        pytest.fail("the scheduler did not start")

    def start_workers(self, count, nanny="--no-nanny"):
        for _ in range(count):
            self.start("worker", self.address, "--nthreads", "1", nanny)
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path)
    try:
        started.start_scheduler()
        yield started
    finally:
        for process in started.processes:
            process.kill()
            process.wait()


def numbers(results):
    return [{name: x for name, x in row.items() if not name.endswith("_seconds")} for row in results.rows]


@pytest.mark.slow
def test_workers_without_the_users_files_give_the_local_numbers(cluster, tmp_path):
    cluster.start_workers(2)
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    (inputs / "rule.py").write_text(RULE)
    (inputs / "maze.txt").write_text("#####\n#abc#\n#def#\n#ghi#\n#####\n")
    (inputs / "test.csv").write_text("action,observation,state\n,a,0\nright,b,1\ndown,e,4\nleft,d,3\n")
    pocml.CognitiveMap.blank(pocml.readers.read_world(inputs / "maze.txt"), seed=5).save(inputs / "map.npz")
    (inputs / "sweep.toml").write_text(
        'world = "maze.txt"\ntest_walk = "test.csv"\nmap = "map.npz"\nprotocol = "grounded"\nsteps = 100\n'
        'spike_jitter = 1\n[vary]\ntheta_rule = ["paper", "rule.py"]\nseed = [0, 1]\n'
    )
    sweep = Sweep.load(inputs / "sweep.toml")
    local = sweep.run(tmp_path / "local", workers=2)

    def remove_inputs(*_):  # first called before any cell is sent
        shutil.rmtree(inputs, ignore_errors=True)

    remote = sweep.run(tmp_path / "remote", scheduler=cluster.address, progress=remove_inputs)
    assert (remote.computed, remote.failed) == (4, 0)
    assert numbers(remote) == numbers(local)
    assert len({row["distance_ratio"] for row in remote.rows if row["engine"] == "rate"}) == 4


def test_a_dead_worker_is_noted_and_another_takes_its_cell(cluster, tmp_path):
    cluster.start_workers(2)
    (tmp_path / "fatal.py").write_text(FATAL_RULE.format(mark=str(tmp_path / "mark")))
    sweep = Sweep(SMALL | {"features": 16}, {"theta_rule": ["fatal.py", "paper"]}, tmp_path)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        results = sweep.run(tmp_path / "out", scheduler=client)
        assert len(client.nthreads()) == 1
    assert (results.computed, results.failed) == (2, 0)
    assert "was lost while it held this cell" in results.rows[0]["notes"]
    assert results.rows[0]["distance_ratio"] == results.rows[1]["distance_ratio"]


def test_a_lost_scheduler_ends_the_sweep_and_keeps_its_finished_cells(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 3)
    cluster.start_workers(1)
    sweep = Sweep(SMALL, {"seed": range(4)})
    with pytest.raises(SimulationError, match="scheduler was lost"):
        sweep.run(
            tmp_path / "out", scheduler=cluster.address, progress=lambda n, _: n and cluster.scheduler.kill()
        )
    results = sweep.run(tmp_path / "out", workers=2)
    assert results.reused >= 1 and results.reused + results.computed == 4


def test_an_address_with_no_scheduler_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler at"):
            Sweep(SMALL).run(tmp_path / "out", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert not (tmp_path / "out").exists()


def test_an_interrupted_sweep_stops_its_running_cells(cluster, tmp_path):
    psutil = pytest.importorskip("psutil")
    cluster.start_workers(2)
    (marks := tmp_path / "marks").mkdir()
    (tmp_path / "endless.py").write_text(ENDLESS_RULE.format(folder=str(marks)))

    def interrupt(done, _):
        if done and any(any(marks.iterdir()) or time.sleep(0.1) for _ in range(1200)):
            raise KeyboardInterrupt

    sweep = Sweep(SMALL, {"theta_rule": ["endless.py", "paper"]}, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        sweep.run(tmp_path / "out", scheduler=cluster.address, progress=interrupt)
    (mark,) = marks.iterdir()
    assert any(not psutil.pid_exists(int(mark.name)) or time.sleep(0.1) for _ in range(600))


def test_only_the_cell_that_keeps_killing_its_worker_fails(cluster, tmp_path, monkeypatch):
    """One worker, which its nanny restarts, holds both cells. They wait for one file, so the fatal one is first."""
    monkeypatch.setattr(executors, "MOST_STARTS", 2)
    cluster.start_workers(1, "--nanny")
    always = FATAL_RULE.replace("mark.touch()", "pass")
    (tmp_path / "fatal.py").write_text(always.format(mark=str(tmp_path / "mark")))
    sweep = Sweep(SMALL | {"theta_rule": "fatal.py"}, {"features": [16, 32]}, tmp_path)
    fatal, bystander = sweep.run(tmp_path / "out", scheduler=cluster.address).rows
    assert fatal["status"] == "failed" and "KilledWorker" in fatal["error"]
    assert fatal["notes"].count("was lost") == 2
    assert bystander["status"] == "ok" and "was lost" in bystander["notes"]
