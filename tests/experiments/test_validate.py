from pocml_experiments.cli import main
from pocml_experiments.studies import convergence, validation


def test_validate_fails_on_one_bad_seed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(validation, "trials", lambda _: [{"case": "grid", "seed": 0}])
    assert main(["validate", "validation", "--out", str(tmp_path / "good")]) == 0
    monkeypatch.setattr(validation, "_options", lambda _: {"steps": 30})
    assert main(["validate", "validation", "--out", str(tmp_path / "bad")]) == 1
    assert "criteria were not met" in capsys.readouterr().err


def test_convergence_is_not_met_where_the_error_rises():
    points = [("features", 128, 1, 0.01), ("features", 256, 1, 0.02)]
    points += [("time_step_ms", 128, 2, 0.02), ("time_step_ms", 128, 1, 0.01)]
    rows = [
        dict(zip(("series", "features", "time_step_ms", "belief_tv"), point, strict=True)) for point in points
    ]
    assert [claim.verdict for claim in convergence.present(rows).claims] == ["met", "not met"]
