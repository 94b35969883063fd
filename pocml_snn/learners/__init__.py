"""The learners: presets that compose the parts. This is the one place that lists them."""

from collections.abc import Mapping
from typing import Any

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import schema, setting
from pocml_snn.components.contexts import ContextParameters
from pocml_snn.components.encoder import EncoderParameters
from pocml_snn.components.links import LinkParameters
from pocml_snn.components.plateaus import PlateauParameters
from pocml_snn.components.recruitment import RecruitmentParameters
from pocml_snn.components.rem import RemParameters
from pocml_snn.components.replay import ReplayParameters
from pocml_snn.learners.cml import CMLLearner
from pocml_snn.learners.links import Links
from pocml_snn.learners.paper import Paper
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.damage import LESIONS, damage_in
from pocml_snn.model.learner import Learner, MapLearner

# A protocol's default is the first learner that serves it.
LEARNERS: dict[str, Learner] = {
    learner.name: learner for learner in (Links(), Recruitment(), Paper(), CMLLearner())
}


def map_learners() -> dict[str, MapLearner]:
    return {name: learner for name, learner in LEARNERS.items() if isinstance(learner, MapLearner)}


@schema
class Parameters(
    EncoderParameters,
    ContextParameters,
    RemParameters,
    ReplayParameters,
    PlateauParameters,
    LinkParameters,
    RecruitmentParameters,
):
    """Every parameter of the model, for both engines. Unknown names and impossible values are refused.

    A value may be given as text, as on the command line. `None` means that it is chosen to suit the input.
    """

    learner: str = setting(
        None, "which model learns the map: links, or binding alone as paper or recruitment"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learner not in (None, *map_learners()):
            raise unknown_name("learner", self.learner, map_learners())
        if not self.binding and self.learner not in (None, Links.name):
            raise InputError(f"the learner {self.learner} has no links, so binding cannot be left out")
        for name in damage_in(self, LESIONS) if self.learner else ():
            if name not in learner_of(self).lesions:
                raise InputError(f"the learner {self.learner} has nothing that {name} could damage")


ParametersLike = Parameters | Mapping[str, Any] | None


def as_parameters(given: ParametersLike) -> Parameters:
    return given if isinstance(given, Parameters) else Parameters().updated(given)


def learner_of(parameters: Parameters) -> MapLearner:
    return map_learners()[parameters.learner]


def with_learner(parameters: Parameters, protocol: str) -> Parameters:
    """Return the parameters of a new map: with the learner that was asked for, or the protocol's default."""
    able = [name for name, learner in map_learners().items() if protocol in learner.protocols]
    if parameters.learner not in (None, *able):
        raise InputError(
            f"the learner {parameters.learner} has no {protocol} protocol; use {' or '.join(able)}"
        )
    return parameters.with_defaults({"learner": able[0]})


def settled(parameters: Parameters, protocol: str, states: int, actions: int) -> Parameters:
    """Fill in what an existing map leaves open."""
    parameters = with_learner(parameters, protocol)
    return parameters.with_defaults(learner_of(parameters).defaults(max(states, 1), actions))
