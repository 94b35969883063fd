import compileall
import os
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already fill the cores

ROOT = Path(__file__).resolve().parents[1]
ANIMAL_DATA = Path(os.environ.get("POCML_DATA", ROOT.parent / "shared" / "data"))


def pytest_sessionstart():
    """Hundreds of subprocesses import the library, and where Python keeps no bytecode each would compile it."""
    for package in ("pocml_snn", "rate_reference", "experiments"):
        compileall.compile_dir(ROOT / package, quiet=2)


@pytest.fixture(scope="session")
def shared_data():
    def find(name):
        if not (ANIMAL_DATA / name).is_file():
            pytest.skip(f"{name} is not distributed with the project; set POCML_DATA to its folder")
        return ANIMAL_DATA / name

    return find


@pytest.fixture(scope="session")
def learned_grid():
    """A 3 × 3 map learned by the rate engine with the defaults. Its shape is the one that most tests share."""
    import pocml_snn as pocml

    agent = pocml.Agent(pocml.CognitiveMap.blank(pocml.grid(3)), "rate")
    agent.learn(pocml.grid(3).walk(3000))
    return agent.map


@pytest.fixture(scope="session")
def asleep():
    """Put the default learner's engine to sleep on given weights."""
    from pocml_snn.circuit.engine import Spiking, rate_engine
    from pocml_snn.components.replay import Known, replayer_on
    from pocml_snn.learners.links import stages

    @contextmanager
    def sleeping(start, links, memory, engine="rate", backend="auto", **known):
        parts = stages.sleeping(start)
        with closing(Spiking(parts, backend) if engine == "spiking" else rate_engine(parts)) as network:
            yield replayer_on(network, start, links.copy(), memory.copy(), Known(**known))

    return sleeping
