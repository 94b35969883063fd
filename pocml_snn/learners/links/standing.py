"""How far one of a map's contexts has come."""

import numpy as np

from pocml_snn._support.arrays import NONE
from pocml_snn.components import contexts
from pocml_snn.components.links import store
from pocml_snn.learners.links import fitting
from pocml_snn.learners.links.stored_walk import Steps, ever_stored
from pocml_snn.model.map import Map

YOUNG = 1024  # the stored rows up to which a borrowed context is fitted to all of them again


def alone(whole: Map, context: int) -> Map:
    return contexts.view_of(whole, context, Steps.none().log).map


def structure_of(whole: Map, context: int) -> int:
    return int(contexts.table_of(whole).structure[context])


def is_borrowed(whole: Map, context: int) -> bool:
    return structure_of(whole, context) != context


def is_young(whole: Map, context: int) -> bool:
    """Only a context that still has all its steps can be laid out anew from them, and lose nothing."""
    if context < 0 or not is_borrowed(whole, context):
        return False
    return max(ever_stored(whole)[context], 1) <= len(Steps.stored_in(whole, context)) < YOUNG


def is_settled(whole: Map, context: int) -> bool:
    return is_borrowed(whole, context) or fitting.is_settled(alone(whole, context))


def latest_context(whole: Map) -> int:
    """That of the last stored step, or -1."""
    stored = whole.extras.get("stored_contexts", [0])
    return int(stored[-1]) if len(stored) else NONE


def most_walked(whole: Map, structure: int) -> int:
    """Of the contexts with this structure, the one whose links have most counts."""
    table, (cell, *_, counts) = contexts.table_of(whole), store.listed_links(whole)
    walked = np.bincount(table.of[cell].clip(0), counts, len(table.structure))
    return int((walked * (table.structure == structure)).argmax())
