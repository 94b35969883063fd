"""What value adds to waking: each move's reward, how new its outcomes are, and so the exploration bonus.

The pool keeps κ, the rate at which moves tried before have had a new outcome. A new outcome cuts a move's old
counts to 30κ. So in a world that has been steady one blocked move is enough, and in a slippery one it averages.

The bonus is a count that leads to the largest reward for ever, so it draws the agent through the same wave as a
reward. After n tries it is max(1 − 2n, 0) + curiosity · (κ·exp(−n/5) + 0.3·variety + 2·spread). Curiosity ends
where plateaus have split a cell. A frozen actor instead avoids the moves that it has seldom tried.
"""

from pocml_snn._support.timing import AWAKE, PLANNING
from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import CYCLE_END, link
from pocml_snn.circuit.synapse_code import FittedRule, statements
from pocml_snn.components.value import wave
from pocml_snn.simulator.internals import connect_all, event_on_clock, outside_time, sum_on_clock

POOL = """
learning : 1 (constant)       # 1 if the links and the memory learn
paying : 1 (constant)         # 1 if the rewards do
curiosity : 1 (constant)
in_use : 1                    # the number of such state cells
novelties : 1                 # the new outcomes of moves tried before, and the chances for one
exposure : 1
novelty : 1
highest : 1                   # of the rewards
lowest : 1
"""
OUTLOOK = """
highest = clip(highest, paying*reward, inf)
lowest = clip(lowest, -inf, paying*reward)
novelty = (novelties + least_novelty)/(exposure + 1)
unit = clip(highest, -lowest, inf) + int(highest == lowest)
fine = FINE*unit
enough = paying*believed + (1 - paying)*SURE
top = unit/(1 - discount)
worst = lowest/(1 - discount)
hope = learning*top + (1 - learning)*worst
"""
STATE_CELL = """
ended : 1                     # its visits in which an episode ended
confirmed : 1                 # its posterior, over what the links gave it
restarting : 1                # 1 if it ends an episode, and is worth as much as the next
learning : 1 (linked)
paying : 1 (linked)
"""
# A free cell fires only when it is taught.
IN_USE = "\nexcitation *= int(slot == BELIEF or visits > 0 or (slot == POSTERIOR and (i == teacher or recruited > 0)))"
CONFIRM = "confirmed = posterior/(linked + tiny); ended += paying*ending*posterior"
# From the pool, since a floor under the links is too faint for the prior's spikes.
SURPRISE = "surprise = int(slot == POSTERIOR)*(1 - pooled_sum*int(teacher < 0))"
SURVEY_STATE = "used = int(visits > 0); ends = int(ended > visits/2); restarting = ends*learning"

TERMINAL = """
floor_count : 1 (constant)    # under each of its links
in_use : 1 (linked)
keep : 1 (linked)
stale : 1 (linked)
"""
STATE_ACTION_CELL = """
made : 1                      # the belief that its move was made: what flowed through its links
novel : 1                     # the part of that which no link explains
keep : 1                      # the share of its counts that outlasts this step
squares : 1                   # of its links' counts
stale : 1                     # 1 if they have changed since the last wave
paid : 1                      # the count behind its reward
spread : 1                    # the mean distance of the reward from its mean
total : 1 (linked)
share : 1 (linked)
sated : 1 (linked)
lost : 1 (linked)
learning : 1 (linked)
paying : 1 (linked)
curiosity : 1 (linked)
novelty : 1 (linked)
"""
WEIGH = """
flowed = {flow}
novel_move += flowed*floor_count_pre/(count + floor_count_pre)
flowed *= int(flowed >= least_flow)
made_move += flowed
"""
FLOW = "held_pre*(count + floor_count_pre)*confirmed_post"
FORGET = "total_pre -= count*(1 - keep_move); count *= keep_move"
SURVEY = "heard_move += count*height_post; squares_move += count**2"
NEWS = """
tried = learning_post*int(total_pre > 0.5 and cell_pre > 0)
novelties_post += tried*novel_pre
exposure_post += tried*made_pre/(total_pre + novelty_post + tiny)
"""
# Where moves seldom do anything new, a new outcome means that the world has changed.
JUDGE = """
startled = int(novel > SURE and cell > 0)
keep = 1 - learning*startled*(1 - clip(outlasting*novelty/(total + tiny), 0, 1))
failed += (1 - learning)*startled*int(squares > (1 - steady)*total**2)
paid = paid*keep*(1 - lost) + paying*made
portion = paying*made/(paid + tiny)
spread += portion*((1 - portion)*abs(reward - payoff) - spread)
stale = clip(stale + learning*int(share + lost + all_links > 0), 0, 1)
adaptation *= 1 - clip(int(reward > 0) + learning*recovery, 0, 1)
"""
BONUS = """
stale = 0
variety = (total**2 - squares)/(total**2 + tiny)
early = novelty*exp(-total/convincing)
curious = clip(1 - 2*total, 0, 1) + curiosity*(1 - sated)*(early + intrigue*variety + suspense*spread/unit)
bonus = used*int(cell > 0)*(learning*curious + (1 - learning)*early*int(total > 0))
"""
REWARD_WORDS = {"rate": "(paying_post*(1 - starting_pre))", "flow": "made_pre", "visits": "(paid_pre + tiny)"}


def extend(net: Circuitry) -> None:
    wave.extend(net)
    rule = net.shape.link_rule
    net.namespace["all_links"] = float(rule["every_cycle"] or rule["timed"])
    states = net.options_for["state_cells"]
    states |= {"excite": states["excite"] + IN_USE, "then": statements(states.get("then", ""), CONFIRM)}
    net.options_for["memory"]["least"] = 0
    words = net.options_for["links"].get("words", {})
    net.options_for["links"] |= {
        "weight": "(count + floor_count_pre)",
        "untried": "floor_count*clip(in_use, 1, inf)",
        "words": words | {"flow": "(flowed*int(share_pre > 0))"},
    }
    net.extend_cells("state_cells", STATE_CELL, "ending")
    net.extend_cells("value_pool", POOL, "reward")
    net.extend_cells("state_pool", "", "teacher")
    earning = CYCLE_END + " and share > 0" * (not net.shape.reward_rule["every_cycle"])
    net.extend_cells("state_action_cells", STATE_ACTION_CELL, "reward", events={"earn": earning})
    events = {"weigh": f"{CYCLE_END} and share > 0", "forget": f"{CYCLE_END} and keep < 1"}
    net.extend_cells("terminals", TERMINAL, "last_step", events=events)
    weigh = WEIGH.format(flow=words.get("flow", FLOW))
    net.extend_synapses("links", "flowed : 1", {"weigh": ("weigh", weigh), "forget": ("forget", FORGET)})
    net.mode = PLANNING
    net.extend_cells("terminals", "", "launching", events={"survey": "launching*stale*total > 0"})
    net.extend_synapses("links", on_pre={"survey": ("survey", SURVEY)})


def _rewards(net: Circuitry) -> None:
    """Each state-action cell has a synapse on the cell that hears the reward. Its weight is the reward expected."""
    cells, rule = net["state_action_cells"], FittedRule(net.shape.reward_rule, REWARD_WORDS, stream=5)
    pathways = {"news": NEWS, "earn": statements(rule.update("value"), "payoff_pre = value")}
    model, events = statements("value : 1", rule.equations), dict.fromkeys(pathways, "earn")
    connect_all(
        rewards := net.synapses(cells, net["value_pool"], "rewards", model, on_pre=pathways, on_event=events)
    )
    rule.listen(rewards, net)
    in_order(-12, rewards.news, when="end")
    in_order(-5, rewards.earn, when="end")


def wire(net: Circuitry) -> None:
    states, ends, links = net["state_cells"], net["terminals"], net["links"]
    wave.wire(net, len(ends), BONUS, JUDGE, "usual += paying*(barred - usual)")
    pool, cells = net["value_pool"], net["state_action_cells"]
    wave.carry_value(net, "made", "novel", "keep", "squares")
    link(states, pool, "learning", "paying")
    link(cells, pool, "learning", "paying", "curiosity", "novelty")
    link(cells, ends, "total", "share", "sated", "lost")
    link(ends, cells, "keep", "stale")
    link(ends, pool, "in_use")

    states.run_regularly("confirmed = 0", clock=net.theta, name="state_cells_unconfirm")
    cells.run_regularly("made = 0; novel = 0", clock=net.theta, name="state_action_cells_rest")
    net["state_pool"].run_regularly(SURPRISE, clock=net.gamma, order=3, name="state_pool_chance")
    pool.run_regularly(OUTLOOK, clock=net.theta, name="value_pool_outlook")
    connect_all(
        census := net.synapses(
            states, pool, "counting_in_use", "in_use_post = int(visits_pre > 0) : 1 (summed)"
        )
    )
    sum_on_clock(census, net.theta, "start", 0)
    event_on_clock(ends, "weigh", [links.weigh], net.step, -15, "end")
    event_on_clock(ends, "forget", [links.forget], net.step, -8, "end")
    _rewards(net)
    net.settle()

    net.mode = PLANNING
    pool.run_regularly(OUTLOOK, clock=net.gamma, order=-11, name="value_pool_outlook_planning")
    states.run_regularly(SURVEY_STATE, clock=net.gamma, order=4, name="state_cells_survey")
    cells.run_regularly(
        "heard *= 1 - launching*stale; squares *= 1 - launching*stale",
        clock=net.gamma,
        name="state_action_cells_clear",
    )
    event_on_clock(ends, "survey", [links.survey], net.gamma, 6)
    outside_time(links.survey)
    restarts = net.synapses(states, states, "restarts", on_pre="v_post += 2*v_peak*restarting_post")
    restarts.connect(j="k for k in range(N_post) if i == 0")
    net.settle()
    net.mode = AWAKE
