"""A mistake in a rule is refused before anything is built, with the rule's name and the variable's."""

import pytest

import pocml_snn as pocml
from pocml_snn import InputError, Parameters, Rule, rules

PULL = "theta += rate*gain*(expected_phase - theta)"
TRACE = {"equations": "trace : 1"}


def derivative(text):
    return {"equations": f"dtrace/dt = {text} : 1 (event-driven)"}


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"update": "theta += rate*gian"}, "unknown variable 'gian'; did you mean 'gain'"),
        ({"update": "theta += rate*observed"}, "unknown variable 'observed'"),
        ({"update": "theta += v_post"}, "unknown variable 'v_post'"),
        ({"update": "thta += gain"}, "'thta'; did you mean 'theta'"),
        ({"update": "thta = theta + gain"}, "'thta' is set, but neither declared nor read"),
        ({"update": f"trase = gain\n{PULL}", **TRACE}, "did you mean 'trace'"),
        ({"update": "trace += gain", **TRACE}, "never changes 'theta'"),
        ({"update": f"gain = 1\n{PULL}"}, "'gain' cannot be changed"),
        ({"update": f"size = 1\n{PULL}", "parameters": {"size": 2}}, "'size' cannot be changed"),
        ({"update": "theta += sine(gain)"}, "function 'sine'; did you mean 'sin'"),
        ({"update": "theta += rand(2)"}, "rand takes 0"),
        (derivative("rand()/ms"), "cannot draw random numbers"),
        ({"update": f"reward += 1\n{PULL}"}, "'reward' cannot be changed"),
        ({"update": "theta += clip(gain, 1)"}, "clip takes 3"),
        ({"update": "theta += gain^2"}, "a power is written **"),
        ({"update": "theta += (gain"}, "cannot read 'theta += (gain'"),
        ({"update": "theta += gain[0]"}, "'gain[0]' is not a Brian2 expression"),
        ({"update": "theta += gain*ms"}, "'ms' belongs in a differential equation"),
        ({"update": "theta == gain"}, "is not a statement"),
        ({"update": "theta += rate*(gain > 0)"}, "write int(gain > 0)"),
        ({"update": "theta = gain > 0"}, "write int(gain > 0)"),
        ({"update": "up = gain > 0\ntheta += up"}, "write int(up)"),
        ({"update": "theta += int(gain and prior > 0)"}, "'gain' is a number"),
        ({"on_post": "gain += 1"}, "in its on_post: 'gain' cannot be changed"),
        ({"on_pre": "trce += 1", **TRACE}, "in its on_pre: unknown variable 'trce'"),
        ({"feedback": "gain*thet"}, "in its feedback: unknown variable 'thet'"),
        ({"equations": "trace : volt"}, "'trace : volt' must have the form"),
        ({"equations": "trace : 1\ntrace : 1"}, "'trace' is declared twice"),
        ({"equations": "gain : 1"}, "'gain' is already taken"),
        (derivative("-trace/tau"), "unknown variable 'tau'"),
        (derivative("-trace*int(k > 5)") | {"parameters": {"k": 9}}, "must be a change per unit of time"),
        (derivative("-trace**2*int(k > 5)/ms") | {"parameters": {"k": 9}}, "must be linear"),
        (derivative("(int(trace > 5 and trace < 9) - trace)/ms"), "must be linear"),
        (derivative("-trace/20"), "dtrace/dt must be a change per unit of time"),
        (derivative("-trace**2/(20*ms)"), "must be linear in 'trace'"),
        (derivative("-trace/(20*ms) + 1"), "must be a change per unit of time"),
        (derivative("-sin(trace)/ms"), "must be linear in 'trace'"),
        ({"equations": "post : 1"}, "'post' cannot name a variable"),
        ({"parameters": {"size": 2}, "ranges": {"size": (0, 1)}}, "size must be a number from 0 to 1"),
        ({"ranges": {"size": (0, 1)}}, "'size' has a range, but is not a parameter"),
        ({"parameters": {"window": "wide"}}, "'window' must be a plain number"),
        ({"parameters": {"a b": 1}}, "'a b' cannot name a variable"),
        ({"parameters": ["window"]}, "parameters must be a dict"),
        ({"modifies": "Theta"}, "did you mean 'theta'"),
        ({"modifies": "psi", "update": "psi += rate", "untied": True}, "only a rule for theta"),
        ({"every_cycle": "no"}, "every_cycle and untied must be True or False"),
        ({"twin": "paper"}, "twin must be a function"),
    ],
)
def test_a_mistake_names_the_rule_and_the_cause(parts, said):
    with pytest.raises(InputError) as refusal:
        Rule(**{"name": "mine", "modifies": "theta", "update": PULL, **parts})
    assert "rule 'mine'" in str(refusal.value)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"theta_rule": "phase_sdtp"}, "did you mean 'phase_stdp'"),
        ({"theta_rule": rules.FORGETTING}, "'forgetting' modifies memory"),
        ({"theta_rule": "absent.py"}, "absent.py does not exist"),
        ({"theta_rule": "phase_stdp", "theta_rule.widow": 1}, "did you mean 'window'"),
        ({"theta_rule.window": 1}, "'paper' has no parameters"),
        ({"theta_rule": "phase_stdp", "theta_rule.window": 0}, "window"),
        ({"memory_rule": "forgetting", "memory_rule.forgetting": 2}, "forgetting"),
        ({"theta_schedule": "5:1,2:0"}, "must rise"),
    ],
)
def test_a_rule_that_cannot_be_used_is_refused(values, said):
    with pytest.raises(InputError, match=said):
        Parameters().updated(values)


def test_rules_are_found_in_a_file(tmp_path):
    file = tmp_path / "mine.py"
    header = "from pocml_snn import Rule\nfrom pocml_snn.rules import HEBBIAN\n"
    file.write_text(f"{header}A = Rule('a', 'theta', '{PULL}')\nM = Rule('m', 'memory', 'count += rate')\n")
    found = Parameters(theta_rule=str(file), memory_rule=file)
    assert (found.theta_rule.name, found.memory_rule.name) == ("a", "m")

    file.write_text(f"{file.read_text()}B = Rule('b', 'theta', '{PULL}')\n")
    assert Parameters(theta_rule=f"{file}:B").theta_rule.name == "b"
    with pytest.raises(InputError, match="defines 2 rules for theta; name one"):
        Parameters(theta_rule=str(file))

    file.write_text(f"{header}A = Rule('a', 'theta', 'theta += gian')")
    with pytest.raises(InputError, match=r"mine.py: rule 'a', in its update: unknown variable 'gian'"):
        Parameters(theta_rule=str(file))
    file.write_text("A = Rule()")
    with pytest.raises(InputError, match="failed with NameError"):
        Parameters(theta_rule=str(file))


@pytest.mark.parametrize(
    ("twin", "said"),
    [(None, "rule 'mine' has no rate twin"), (lambda s: s.gian, "twin of rule 'mine' failed.*gian")],
)
def test_the_rate_engine_names_a_missing_or_faulty_twin(twin, said):
    world = pocml.grid(3)
    blank = pocml.CognitiveMap.blank(world, {"theta_rule": Rule("mine", "theta", PULL, twin=twin)})
    with pytest.raises(InputError, match=said):
        pocml.Agent(blank, "rate").learn(world.walk(5))


def test_a_saved_map_keeps_its_rules(tmp_path):
    mine = Rule("mine", "psi", "psi += size*rate*feedback", parameters={"size": 2})
    chosen = {"theta_rule": "phase_stdp", "theta_rule.window": 0.7, "psi_rule": mine}
    pocml.CognitiveMap.blank(pocml.grid(3), chosen).save(tmp_path / "map.npz")
    loaded = pocml.CognitiveMap.load(tmp_path / "map.npz").parameters
    assert loaded.theta_rule == rules.PHASE_STDP.with_parameters(window=0.7)
    assert loaded.theta_rule.twin is rules.PHASE_STDP.twin
    assert loaded.psi_rule == mine
