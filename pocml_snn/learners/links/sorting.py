"""Runs the steps since the last night past the context cells, frozen, to find which context each belongs to."""

from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.components import contexts
from pocml_snn.components.contexts import NEW
from pocml_snn.learners.links import changes, fitting, standing, verdicts, visits
from pocml_snn.learners.links.stored_walk import Steps, played
from pocml_snn.model.engine import Activity, Engine
from pocml_snn.model.map import Map

EXCURSION = 256  # rows that a walk may spend in places that a settled map lacks
STRANGE = 2 * (1 - fitting.LEAST_PREDICTED)  # twice the share of its own world that a settled map may miss


class Sorted(NamedTuple):
    labels: Array  # as `visits.labelled` gives them
    missed: Array  # true where a prediction failed
    costs: list[Activity]


def cost_of(activity: Activity) -> Activity:
    return Activity(spike_count=activity.spike_count, synaptic_events=activity.synaptic_events)


def _join_excursions(whole: Map, log: Array, labels: Array) -> None:
    """A map that is not complete is surprised by its own world too, where the walk leaves what it knows."""
    for outside, first, stop in list(visits.runs_of(labels < 0)):
        context = int(labels[first - 1]) if first else standing.latest_context(whole)
        if not outside or context < 0 or standing.is_borrowed(whole, context):
            continue
        earlier = np.vstack([Steps.stored_in(whole, context).log, log[:first][labels[:first] == context]])
        settled, returns = standing.is_settled(whole, context), context in labels[stop : stop + 1]
        longest = EXCURSION if settled else max(EXCURSION, 2 * len(earlier))
        if returns and stop - first < longest and not fitting.is_complete(standing.alone(whole, context)):
            labels[first:stop] = context
        elif not settled and len(earlier) and NEW in labels[first:stop]:
            change = changes.first_change(np.vstack([earlier, log[first:stop]]), len(earlier))
            labels[first : stop if change is None else first + max(change - len(earlier), 0)] = context


def _disown_strange_visits(whole: Map, labels: Array, missed: Array) -> None:
    """A lost belief predicts little, so the novelty cell can miss another world. Its steps would overwrite this one."""
    for context, first, stop in list(visits.runs_of(labels)):
        strange = context >= 0 and stop - first >= visits.LEAST_NOVEL and missed[first:stop].mean() > STRANGE
        if strange and standing.is_settled(whole, context) and not standing.is_young(whole, context):
            labels[first:stop] = NEW


def sorted_by(engine: Engine, whole: Map, pending: Steps, *, final: bool) -> Sorted:
    """`engine` is awake with the map's contexts. One whose memory was emptied accounts for nothing."""
    steps, blocks, costs = pending.begun(), [], []
    for rows, activity in played(engine, whole, steps):
        leaders = contexts.context_posteriors(whole, activity.posteriors).argmax(axis=1)
        excess, fared = (
            contexts.excess_surprises(whole, rows, activity),
            verdicts.logged(rows, activity)[:, 2],
        )
        blocks.append((leaders, activity.readouts["novel"], excess, fared))
        costs.append(cost_of(activity))
    leaders, fired, excess, fared = map(np.concatenate, zip(*blocks, strict=True))
    empty = ~np.isin(leaders, contexts.table_of(whole).of[whole.memory.any(axis=1)])
    labels = visits.labelled(leaders, fired | empty, excess + empty, pending.log[:, 0] == NONE, final=final)
    missed = (fared != verdicts.RIGHT) & verdicts.judged(steps.log)
    _disown_strange_visits(whole, labels, missed)
    _join_excursions(whole, pending.log, labels)
    return Sorted(labels, missed, costs)
