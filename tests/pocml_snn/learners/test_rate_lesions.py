"""A lesion takes the same cells in rates as in spikes. Other damage is the circuit's alone."""

import pytest

import pocml_snn as pocml
from pocml_experiments.commands.table import table
from pocml_snn import plots
from pocml_snn.model.damage import OF_CIRCUIT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MODELS = {
    "paper": {"learner": "paper", "symbols": 4, "steps": 1000},
    "links": {"task": "ring", "steps": 1000},
    "recruitment": {"protocol": "unsupervised", "learner": "recruitment", "symbols": 5, "steps": 600},
    "replay": {"protocol": "unsupervised", "task": "t-maze", "steps": 600, "replays": 20},
}
CASES = [
    ("paper", {"state_lesion": 0.3}),
    ("paper", {"oscillator_lesion": 1}),
    ("paper", {"action_lesion": 0.3}),
    ("paper", {"observation_lesion": 0.3}),
    ("links", {"state_lesion": 0.3}),
    ("links", {"link_lesion": 0.5}),
    ("recruitment", {"state_lesion": 0.96}),
    ("recruitment", {"oscillator_lesion": 1}),
    ("recruitment", {"action_lesion": 0.3}),
    ("recruitment", {"observation_lesion": 0.3}),
    ("replay", {"state_lesion": 0.96}),
    ("replay", {"link_lesion": 1, "binding": False}),
]


@pytest.mark.parametrize(
    ("model", "lesion"),
    [
        pytest.param(*case, marks=[pytest.mark.slow] * (case[0] in ("recruitment", "replay")))
        for case in CASES
    ],
)
def test_a_lesion_costs_the_rate_engine_what_it_costs_the_circuit(model, lesion):
    summary = pocml.run(compare=False, test_steps=300, **MODELS[model], **lesion).summary
    assert summary["rate"]["accuracy"] < 0.8
    assert summary["rate"]["accuracy"] == pytest.approx(summary["spiking"]["accuracy"], abs=0.1)
    assert "without_damage" not in summary["rate"]


@pytest.mark.parametrize("name", OF_CIRCUIT)
def test_damage_to_the_circuit_is_refused_in_rates(name, learned_grid):
    damage = {name: 4 if name == "weight_bits" else 0.1}
    for attempt in (
        lambda: pocml.check(engine="rate", **damage),
        lambda: pocml.run(engine="rate", map=learned_grid.with_parameters(damage)),
        lambda: pocml.Agent(learned_grid.with_parameters(damage), "rate").predict(pocml.grid(3).walk(5)),
    ):
        with pytest.raises(pocml.InputError, match=f"{name} can damage the spiking circuit only"):
            attempt()


def test_beside_spikes_the_intact_baseline_is_labelled():
    result = pocml.run(learner="paper", steps=600, spike_loss=1)
    assert result.summary["rate"]["without_damage"] == "spike_loss"
    assert "rate*" in (printed := table(result.summary)) and "ran without spike_loss" in printed
    assert "ran without spike loss" in plots.compare(result).caption
    assert result.summary["rate"]["accuracy"] > 0.9 > 0.5 > result.summary["spiking"]["accuracy"]
    assert [each.map.parameters.spike_loss for each in result.engines.values()] == [1, 0]


def test_a_lesion_of_links_that_are_not_there_is_refused():
    with pytest.raises(pocml.InputError, match="paper has nothing that link_lesion could damage"):
        pocml.run(engine="rate", learner="paper", link_lesion=0.5)
