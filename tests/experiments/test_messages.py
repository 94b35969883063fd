"""A message names the true cause, gives safe advice, and has a line of its own."""

import logging
import sys
import warnings

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_experiments.commands import act
from pocml_snn.runs.progress import progress_bar
from pocml_snn.toolkit import import_extra


@pytest.mark.parametrize("terminal", [True, False])
def test_notes_keep_clear_of_the_bar_and_have_no_colours(monkeypatch, capsys, terminal):
    def noisy(_):
        with progress_bar("rate", "rows", True) as advance:
            advance(1, 2)
            warnings.warn("\x1b[33mWARN: mind the gap\x1b[0m", stacklevel=1)
            logging.getLogger("pocml_snn").info("compiling")

    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(act, "main", noisy)
    assert main(["act", "--env", "any", "--out", "any"]) == 0
    printed = capsys.readouterr().err
    lines = printed.splitlines() if terminal else printed.split("\n")  # a log has no carriage to return
    assert {"note: mind the gap", "compiling"} <= set(lines)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import its_dependency", "its_dependency"),
        ("from numpy import long_gone", "long_gone"),
        ("import numpy; numpy.long_gone", "AttributeError"),
    ],
)
def test_a_package_that_fails_at_import_is_not_called_missing(tmp_path, monkeypatch, source, cause):
    (tmp_path / "ailing.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(pocml.InputError, match=f"ailing is installed, but .*{cause}"):
        import_extra("ailing", "any")
    assert "ailing" not in sys.modules
    with pytest.raises(pocml.InputError, match=r"is not installed.*pip install"):
        import_extra("never_made.part", "any")


def test_a_sound_file_of_another_format_is_not_called_damaged(tmp_path):
    (tmp_path / "other.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    np.savez(tmp_path / "other.npz", weights=np.ones(3))
    for name in ("other.h5", "other.npz"):
        with pytest.raises(pocml.InputError, match="archive") as refusal:
            pocml.CognitiveMap.load(tmp_path / name)
        assert "damaged" not in str(refusal.value)


def test_nobody_is_told_to_empty_the_folder_of_their_map(tmp_path, capsys):
    pocml.CognitiveMap.blank(pocml.grid(3)).save(tmp_path / "map.npz")
    assert main(["run", "--engine", "rate", "--map", str(tmp_path / "map.npz"), "--out", str(tmp_path)]) == 2
    assert capsys.readouterr().err.endswith("already holds files; choose a new or empty folder\n")
