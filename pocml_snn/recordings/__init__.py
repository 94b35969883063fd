"""Recorded cells beside the model's: the parts of what `pocml.compare` returns."""

from pocml_snn.recordings.course import Course
from pocml_snn.recordings.measures import Population
from pocml_snn.recordings.similarity import Similarity

__all__ = ["Course", "Population", "Similarity"]
