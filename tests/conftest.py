import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")

ANIMAL_DATA = Path(os.environ.get("POCML_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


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
