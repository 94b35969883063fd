"""Recruitment: builds a map from actions and observations alone, a cell for each place that binding leads to."""

from pocml_snn.components.recruitment.blank import blank_map
from pocml_snn.components.recruitment.growth import cells_for, grown, way_to_more_cells
from pocml_snn.components.recruitment.parameters import RecruitmentParameters
from pocml_snn.components.recruitment.part import POPULATIONS, Recruiting, as_recruiting

__all__ = [
    "POPULATIONS",
    "Recruiting",
    "RecruitmentParameters",
    "as_recruiting",
    "blank_map",
    "cells_for",
    "grown",
    "way_to_more_cells",
]
