"""The encoder's parameters and inputs, and the constants that both engines share."""

import math

from pocml_snn._support.schema import Schema, schema, setting
from pocml_snn.model.engine import Input
from pocml_snn.model.parameters import FoundRule
from pocml_snn.plasticity import shipped
from rate_reference.encoder import Constants

CONSTANTS = Constants()
LEVELS = 128  # of a sense, and the time steps in a race
RACES_PER_SLOT, LAST_RACE = 4, 3  # the rest of the slot is left for the observation cell to fire in

INPUTS = {
    "senses": Input("a vector or an image, if there is one", absent=math.nan, vector=True, optional=True),
    "encoder_rate": Input("1 while the encoder learns; 0 freezes it", optional=True),
}


@schema
class EncoderParameters(Schema):
    encoder_cells: int = setting(128, "the bound on the symbols that senses are sorted into", ge=2, le=4096)
    encoder_rule: FoundRule = setting(shipped.COMPETITIVE, "the rule of the encoder")
    learn_encoder: bool = setting(True, "false freezes an encoder that has learned")
    encoder_margin: float = setting(
        3.0, "deviations above the typical mismatch at which senses get a new cell", ge=1.5, le=100
    )
    encoder_pruning: float = setting(
        8.0, "the advantage of a much used encoder cell; lower keeps more symbols", ge=0, le=20
    )
