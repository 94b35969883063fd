from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import pocml_snn as pocml
from pocml_snn import analysis
from pocml_snn.plots import animation, fields

LABELS = (r"$\oops{$", "<b>x</b>", "=1+1", "../up", "$", "a\nb", "_hidden", "007", r"\$a^$")
WORLD = replace(pocml.grid(3), state_labels=LABELS, observation_labels=LABELS, action_labels=LABELS[:4])


@pytest.fixture(scope="module")
def session():
    agent = pocml.Agent(pocml.CognitiveMap.blank(WORLD), "rate")
    agent.learn(WORLD.walk(2000))
    return analysis.record_session(pocml.Agent(agent.map), WORLD.walk(80, seed=1, start=LABELS[0]), WORLD)


@pytest.mark.parametrize("located", [True, False])
def test_each_plot_draws_its_data_on_the_axis_given_whatever_the_labels(session, located):
    session = session if located else replace(session, place_positions=None, positions=None)
    maps, phases, locking = (
        f(session) for f in (analysis.rate_maps, analysis.phase_maps, analysis.theta_locking)
    )
    figure = Figure()
    axes = figure.subplots(1, 5)
    drawn = [
        fields.rate_map(maps, LABELS[0], axes[0]),
        fields.phase_map(phases, 3, axes[1]),
        fields.information_histogram(maps, axes[2]),
        fields.remapping_histogram(analysis.remapping(maps, maps), axes[3]),
        fields.theta_histogram(locking, 8, axes[4]),
    ]
    figure.draw_without_rendering()  # fails on a label that is taken for mathematics
    assert drawn == list(axes)
    np.testing.assert_array_equal(axes[0].collections[0].get_array(), maps.rates[0])
    np.testing.assert_array_equal(axes[1].collections[0].get_array(), phases.phases[3])
    assert sum(bar.get_height() for bar in axes[2].patches) == 9
    assert axes[3].patches[-1].get_height() == 9
    np.testing.assert_array_equal(axes[4].patches[0].get_data().values, locking.counts[8])
    assert len(axes[0].artists) == located  # the scale bar
    if located:
        centres = [path.vertices[:4].mean(axis=0) for path in axes[0].collections[0].get_paths()]
        np.testing.assert_allclose(centres, WORLD.positions)


@pytest.mark.parametrize(
    ("label", "title"), [("cell3", "cell 3:"), ("3", "cell 3:"), ("cellar", "cell cellar:")]
)
def test_a_title_says_cell_once(session, label, title):
    maps = replace(analysis.rate_maps(session), cell_labels=(label, *LABELS[1:]))
    assert fields.rate_map(maps, 0, Figure().add_subplot()).get_title().startswith(title)


def test_an_unknown_cell_is_refused(session):
    for cell in ("nowhere", 9, -1):
        with pytest.raises(pocml.InputError, match="cell"):
            fields.rate_map(analysis.rate_maps(session), cell, Figure().add_subplot())


@pytest.mark.parametrize("bare", [False, True])
def test_the_animation_has_a_frame_per_row(session, tmp_path, bare):
    if bare:
        session = replace(session, walk=session.walk.without_states(), place_positions=None, spikes={})
    axes = Figure(figsize=(5, 2), dpi=50).subplots(1, 3)
    animation.animate_walk(session, slice(3), axes=axes).save(tmp_path / "walk.gif", writer="pillow")
    with Image.open(tmp_path / "walk.gif") as saved:
        assert saved.n_frames == 3
    np.testing.assert_array_equal(axes[1].patches[0].get_data().values, session.posteriors[2])
    if not bare:
        assert axes[0].collections[0].get_array().argmax() == session.walk.states[2]
        times = session.spikes["state_cells"][1]
        np.testing.assert_array_equal(axes[2].lines[0].get_xdata(), times[times < 3 / 8])
    with pytest.raises(pocml.InputError, match="rows must be"):
        animation.animate_walk(session, slice(500, 600))
