"""Where links leave a cell: a branch of its axon for each action, which transmits only once that action opens it."""

from typing import Any

from pocml_snn._support.timing import ASLEEP, AWAKE
from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.simulator.internals import one_spike_at_a_time, read_in_turn

TERMINAL = """
open : 1                      # 1 once its action cell has fired
total : 1                     # the sum of its links, by which they are scaled
held : 1                      # its cell's share of the belief, so scaled
sated : 1                     # 1 once its cell has had a part in a split
lost : 1                      # the share of its counts that a split has taken in this step
"""


def terminals(net: Circuitry) -> Any:
    """Return those of the first `linked` state cells, action by action. With no membrane, they act once in a slot."""
    actions, count = net["action_cells"], net.shape.linked
    group = net.cells(net.shape.linked_actions * count, TERMINAL, "terminals", clock=net.gamma)
    opening = net.synapses(actions, group, "opening", on_pre="open_post = 1")
    opening.connect(j=f"k for k in range(i*{count}, (i + 1)*{count}) if i < {net.shape.linked_actions}")
    one_spike_at_a_time(opening)
    net.acts_in({AWAKE, ASLEEP}, opening.pre)
    return group


def read_own_cell(net: Circuitry, *names: str) -> None:
    """Let each terminal read these variables of its state cell, which its equations declare as linked."""
    read_in_turn(net["terminals"], net["state_cells"], net.shape.linked, *names)
