"""A run keeps what it has learned, or is refused before it learns."""

import errno
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn import plots
from pocml_snn._support import provenance
from pocml_snn._support.files import atomic_file, atomic_folder
from pocml_snn.agents import checkpoint
from pocml_snn.components.binding.rate import BindingRate
from pocml_snn.model import capacity
from pocml_snn.runs.folder import claimed

SMALL = {"engine": "rate", "steps": 200, "test_steps": 20}
WORDS = ["run", "--engine", "rate", "--steps", "200"]
RESULTS = {"map-rate.npz", "session-rate.npz", "predictions.csv", "summary.json"}
pytestmark = pytest.mark.filterwarnings("ignore:.*lookup table")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(pocml.Agent, "learn", lambda *_, **__: pytest.fail("training began"))


def names(folder):
    return {path.name for path in folder.iterdir()}


def interrupted(out, **options):
    """Leave a checkpoint in `out`."""
    saving = checkpoint.Checkpoint.save_if_due

    def save_and_stop(self, *arguments, **keywords):
        self._due = 0
        saving(self, *arguments, **keywords)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "save_if_due", save_and_stop)
        pocml.run(out=out, **options)


def test_a_figure_that_fails_is_a_warning_and_comes_after_the_results(tmp_path, monkeypatch):
    def fail(*_):
        raise IndexError(sorted(names(tmp_path / "out") & RESULTS))

    monkeypatch.setattr(plots, "learning_curves", fail)
    with pytest.warns(UserWarning, match="learning-curves.png was not drawn") as notes:
        pocml.run(out="out", **SMALL)
    assert str(sorted(RESULTS)) in str(notes[-1].message)
    assert names(tmp_path / "out") == RESULTS | {"map.png", "map.pdf", "beliefs.png", "beliefs.pdf"}


def test_a_symbol_first_met_in_the_test_is_drawn(tmp_path, learned_grid):
    def walk(*rows):
        return pocml.Walk.from_labels(*zip(*rows, strict=True))

    explore = walk((None, "a", "0"), *[("right", "b", "1"), ("left", "a", "0")] * 5)
    revisit = walk((None, "a", "0"), *[("down", "new", "3"), ("up", "a", "0")] * 5)
    result = pocml.run(protocol="transfer", map=learned_grid, walk=explore, test_walk=revisit, out="out")
    assert "raster.png" in names(tmp_path / "out")
    assert [result.summary[engine]["accuracy"] for engine in result.engines] == [0.9, 0.9]


def test_the_map_figure_is_bounded_however_many_actions_there_are():
    world = pocml.World(
        np.zeros((4, 2000), dtype=int), np.arange(4), *(map(str, range(n)) for n in (4, 2000, 4))
    )
    blank = pocml.CognitiveMap.blank(world, {"features": 32})
    ax = plots.learned_map(replace(blank, moves=np.ones((4, 2000))), plots.panels()[1][0, 0])
    assert len(ax.collections) + len(ax.lines) == 2
    assert ax.collections[0].N == 4000 and "one move in 2 is drawn" in [text.get_text() for text in ax.texts]


def test_runs_at_once_have_folders_of_their_own(tmp_path, capsys):
    with claimed("pocml-results"):
        assert main(WORDS) == 0
        assert main([*WORDS, "--out", "pocml-results"]) == 2
    assert "another run is writing" in capsys.readouterr().err
    assert names(tmp_path / "pocml-results") == set() and names(tmp_path / "pocml-results-2") > RESULTS


def test_another_runs_checkpoint_is_kept_and_blocks_no_default_run(tmp_path):
    interrupted("pocml-results", engine="rate", steps=3000)
    assert main(WORDS) == 0
    assert names(tmp_path / "pocml-results/.checkpoints") == {"rate.npz"}
    assert main(["run", "--engine", "rate", "--steps", "3000"]) == 0
    assert (
        names(tmp_path) == {"pocml-results", "pocml-results-2"}
        and names(tmp_path / "pocml-results") > RESULTS
    )


@pytest.mark.parametrize("engine", ["both", "spiking"])
def test_the_checkpoint_of_an_engine_that_comes_later_is_refused_at_once(engine, request):
    interrupted("out", **SMALL)
    request.getfixturevalue("no_training")
    with pytest.raises(pocml.InputError, match="checkpoint of a run with other inputs"):
        pocml.run(out="out", engine=engine, steps=300)


def test_a_checkpoint_is_of_other_inputs_once_its_twin_is_edited(tmp_path):
    text = (
        "from pocml_snn import Rule\n"
        "def twin(s):\n    s.theta += {} * s.rate * s.gain * (s.expected_phase - s.theta)\n"
        "MINE = Rule('mine', 'theta', 'theta += rate*gain*(expected_phase - theta)', twin=twin)\n"
    )
    (tmp_path / "rule.py").write_text(text.format(0.25))
    interrupted("out", theta_rule="rule.py", **SMALL)
    shutil.copytree("out", "copy")
    pocml.run(out="copy", theta_rule="rule.py", **SMALL)
    (tmp_path / "rule.py").write_text(text.format(1))
    with pytest.raises(pocml.InputError, match="checkpoint of a run with other inputs"):
        pocml.run(out="out", theta_rule="rule.py", **SMALL)


def test_a_checkpoint_of_edited_source_resumes_with_a_note(monkeypatch):
    interrupted("out", **SMALL)
    monkeypatch.setattr(provenance, "source_digest", lambda: "edited")
    with pytest.warns(UserWarning, match="code has changed"):
        pocml.run(out="out", **SMALL)


def test_a_run_that_diverges_stops_early_and_blocks_nothing(tmp_path, monkeypatch):
    fed, running = [], BindingRate.run
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(
        BindingRate, "run", lambda self, rows, *more: fed.append(len(rows)) or running(self, rows)
    )
    with pytest.raises(pocml.InputError, match="diverged"):
        pocml.run(out="new/out", engine="rate", learner="paper", steps=15_000, eta_v=2)
    assert sum(fed) <= 2048 and names(tmp_path) == set()


def test_a_test_too_large_to_hold_is_refused_before_training(no_training, monkeypatch):
    with pytest.raises(pocml.InputError, match=r"would take 3.2 GB.*POCML_TEST_GB"):
        pocml.run(engine="rate", steps=200, symbols=20_000, test_steps=20_000)
    monkeypatch.setenv("POCML_TEST_GB", "4")
    monkeypatch.setattr(capacity, "memory_limit", lambda: 3e9)
    with pytest.raises(pocml.InputError, match=r"would need about 3.2 GB of memory, and there are 3.0 GB"):
        pocml.run(engine="rate", steps=200, symbols=20_000, test_steps=20_000)


def test_the_metrics_never_hold_a_prior_for_every_move():
    world = pocml.grid(32)
    agent = pocml.Agent(pocml.CognitiveMap.blank(world, {"features": 16, "learner": "paper"}), "rate")
    prediction = agent.predict(world.walk(5))
    tracemalloc.start()
    scores = pocml.evaluate(agent, prediction, world)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The priors, posteriors and predictions of two rows a move would take six times this.
    assert peak < 1.5 * len(world.moves) * 1024 * 8
    states, actions, targets = world.moves.T
    whole = agent.next_states(states, actions)[np.arange(len(states)), targets].mean()
    assert scores["state_action_confidence"] == pytest.approx(whole)


def test_a_full_disk_names_the_file_and_leaves_no_part_of_it(tmp_path):
    with (
        pytest.raises(OSError) as caught,
        atomic_folder("out") as folder,
        atomic_file(folder / "map.npz") as draft,
    ):
        draft.write_text("half")
        raise OSError(errno.EFBIG, "File too large")
    assert str(caught.value).endswith("File too large: 'out/map.npz'") and names(tmp_path / "out") == set()


def test_a_run_stopped_while_it_draws_is_finished_by_the_same_command_and_no_other(tmp_path, monkeypatch):
    options = {"engine": "rate", "steps": 300, "out": tmp_path}

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("pocml_snn.plots.belief_heatmap", interrupt)
        pocml.run(**options)
    written = {path: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    assert tmp_path / "summary.json" in written and tmp_path / "beliefs.png" not in written
    with pytest.raises(pocml.InputError, match="already holds files"):
        pocml.run(**options, seed=1)
    pocml.run(**options)
    assert (tmp_path / "beliefs.png").exists() and not list(tmp_path.glob(".*"))
    assert written == {path: path.read_bytes() for path in written}
