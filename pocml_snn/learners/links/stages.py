"""The parts of the learner `links`, and which of them are at work in each stage."""

from collections.abc import Callable, Sequence

from pocml_snn.circuit.part import Part
from pocml_snn.components import recruitment
from pocml_snn.components.links import Links, store
from pocml_snn.components.rem import Rem
from pocml_snn.components.replay import Replaying
from pocml_snn.learners.paper import Paper
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.engine import Engine, Input
from pocml_snn.model.map import Map

EngineOf = Callable[[Sequence[Part]], Engine]
INPUTS = Recruitment.inputs | {"row": Input("its number in the walk, which later epochs repeat", whole=True)}


def waking(start: Map, learning: bool) -> list[Part]:
    """Those that never sleep. While named states are learned, the prior is binding's own, since Θ and Ψ learn from
    its errors."""
    parts = Paper().parts(start, learning)
    if not store.linked_cells(start):
        return parts
    predicting = not (start.names_states and start.parameters.binding) if learning else store.has_links(start)
    return [*parts, Links(start, predicting=predicting, counting=learning, weighing=learning, spare=True)]


def sleeping(start: Map, *, recruiting: bool = False, weighing: bool = False, rem: int = 0) -> list[Part]:
    """The one network of an unsupervised walk and its sleep. `rem` is the steps over which the phases learn."""
    gated = recruitment.as_recruiting(start)
    return [
        *Paper().parts(gated, True),
        Links(gated, predicting=not recruiting, weighing=weighing),
        Rem(gated, rem),
        recruitment.Recruiting(start, active=recruiting),
        Replaying(start, lends=True),
    ]
