"""A run along a walk."""

import warnings
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pocml_snn import migrations
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.checkpoint import Checkpoint, digest_of
from pocml_snn.agents.lesson import lesson_of
from pocml_snn.agents.recording import BYTES_PER_SPIKE, Record
from pocml_snn.analysis.agreement import agreement_of
from pocml_snn.analysis.comparison import evaluate, lookup_accuracy, weight_correlation
from pocml_snn.analysis.exact import ceiling
from pocml_snn.analysis.fidelity import belief_distances
from pocml_snn.analysis.gathering import cell_labels, session_of
from pocml_snn.analysis.session import Session
from pocml_snn.learners import learner_of
from pocml_snn.model.capacity import is_placed, require_memory
from pocml_snn.model.counts import require_countable
from pocml_snn.model.engine import ENGINES
from pocml_snn.model.map import labels_met
from pocml_snn.model.outcomes import Prediction
from pocml_snn.planning.two_tunnels import run_maze
from pocml_snn.runs.description import described
from pocml_snn.runs.diagnosis import warn_of_shortfall
from pocml_snn.runs.folder import checkpoint_file
from pocml_snn.runs.job import Bar, Job
from pocml_snn.runs.options import Options
from pocml_snn.runs.plan import TEST_STEPS, Plan, make_plan
from pocml_snn.runs.result import EngineResult, Result
from pocml_snn.runs.senses import agreement_with_encoders, as_symbols, encoder_figures
from pocml_snn.worlds.walk import Walk

COSTS = ("build_seconds", "spikes", "synaptic_events", "backend")


def _require_room(options: Options, plan: Plan) -> None:
    start, met = plan.start, [plan.train, plan.test] if plan.protocol == "transfer" else [plan.train]
    seen = {*start.observation_labels, *(label for walk in met for label in labels_met(walk, "observation"))}
    sizes = len(start.theta), len(start.psi), len(seen), start.parameters.features
    memory, told = (len(start.theta), len(seen), start.parameters.memory_rule), plan.protocol == "grounded"
    require_countable(*memory, inferring=not told)
    rows = len(plan.train) * plan.epochs, len(plan.test)
    require_memory(*sizes, options.engines, *rows, placed=told and is_placed(*memory))


def _test(agent: Agent, plan: Plan, given: Walk) -> tuple[Prediction, Session]:
    """Predict the test walk, and record all spikes of as much of it as the default bound holds.

    The agent is `given` any senses, where the plan has their symbols.
    """
    codes = cell_labels(agent.map).get("encoder_cells", ())
    cells = cell_labels(
        agent.map, tuple({*agent.map.observation_labels, *plan.test.observation_labels, *codes})
    )
    populations = learner_of(agent.map.parameters).populations
    most_spikes = sum(populations[name].most_spikes(len(labels)) for name, labels in cells.items())
    row_megabytes = BYTES_PER_SPIKE * most_spikes / 2**20
    # The bound is for every cell firing, which in a large world few do, so it may stretch to hold a default test.
    bound = min(max(Record.megabytes, (TEST_STEPS + 2) * row_megabytes), 4 * Record.megabytes)
    rows, spiking = int(bound / row_megabytes), agent.engine == "spiking"
    record = Record(spikes=list(cells), intervals=[(0, rows)], megabytes=bound) if spiking else None
    prediction = agent.predict(given, counting=plan.protocol == "transfer", record=record)
    source = plan.test_track or plan.test
    return prediction, session_of(agent, source, prediction, plan.world, rows)


class WalkJob(Job[EngineResult]):
    def __init__(self, options: Options, folder: Path | None) -> None:
        super().__init__(options, folder)
        saved = {name: Checkpoint(checkpoint_file(folder, name)) for name in ENGINES} if folder else {}
        oldest = min((each.begun for each in saved.values()), default=migrations.CHECKPOINT_FORMAT)
        plan = make_plan(options, migrations.defaults_of_run(oldest, vars(options)))
        self.start, self.protocol = plan.start, plan.protocol
        for engine, checkpoint in saved.items():
            if checkpoint.header:
                with warnings.catch_warnings(action="ignore"):  # they come again as it resumes
                    taught = plan.train, plan.protocol, plan.epochs, engine, options.backend
                    begun = lesson_of(self.start_for(engine), *taught, checkpoint).start
                self.start = self.start if checkpoint.begun == migrations.CHECKPOINT_FORMAT else begun
        self.plan = replace(plan, start=self.start)
        self._coded: dict[str, Plan] = {}  # by engine, since each one's encoder has symbols of its own
        _require_room(options, self.plan)

    def inputs_digest(self) -> str:
        plan, walks = self.plan, (self.plan.train, self.plan.test)
        columns = [
            each for walk in walks for each in (walk.actions, walk.observations, *walk.signals.values())
        ]
        return digest_of([plan.protocol, plan.epochs, plan.start.seed, plan.start.transitions], *columns)

    def describe(self) -> str:
        return described(self.plan)

    def run_engine(self, engine: str, checkpoint: Path | None, bar: Bar) -> EngineResult:
        plan, agent = self.plan, Agent(self.start_for(engine), engine, backend=self.options.backend)
        with bar(engine, "steps") as progress:
            training = agent.learn(
                plan.train, plan.protocol, epochs=plan.epochs, checkpoint=checkpoint, progress=progress
            )
        if plan.exploration:
            agent.map = agent.map.with_empty_memory()
            agent.learn(plan.exploration, "transfer")
        coded = self._coded[engine] = as_symbols(plan, agent)
        self._lookup = lookup_accuracy(coded.exploration or coded.train, coded.test)
        prediction, session = _test(agent, coded, plan.test)
        maze = run_maze(agent) if coded.follows_maze_policy else None
        return EngineResult(agent.map, training, prediction, session, maze)

    @cached_property
    def _ceiling(self) -> float | None:
        plan = self.plan
        told = plan.start.names_states and plan.test.states is not None
        return (
            ceiling(plan.task, plan.test, known_start=told)
            if plan.task and plan.train.senses is None
            else None
        )

    def figures(self, engine: str, found: EngineResult) -> dict[str, Any]:
        plan, training = self.plan, found.training
        # For a recorded walk, or where the world chooses, the legal moves are those that training met.
        moves = plan.train if plan.task is None or plan.task.passive or plan.recorded else plan.world
        agent = Agent(found.map, engine, backend=self.options.backend)
        figures: dict[str, Any] = dict(evaluate(agent, found.prediction, moves))
        figures |= {"train_transitions": training.transitions, "train_seconds": training.seconds}
        if engine == "spiking":
            figures |= {name: getattr(training, name) for name in COSTS}
        figures |= learner_of(found.map.parameters).figures(found.map)
        figures |= vars(found.maze) if found.maze else {}
        figures |= encoder_figures(plan, self._coded[engine], found.prediction)
        warn_of_shortfall(engine, found, self._lookup, self._ceiling)
        return figures

    def agreement(self, spiking: EngineResult, rate: EngineResult) -> dict[str, Any] | None:
        plan, options = self.plan, self.options
        # This costs little, so its warning is given even where the figures are not wanted.
        compare = agreement_of if plan.train.senses is None else agreement_with_encoders
        pathways = compare(plan.start, (spiking.map, rate.map), (spiking.prediction, rate.prediction))
        if not options.compare:
            return None
        walk, task = spiking.prediction.walk or plan.test, None if self._ceiling is None else plan.task
        beliefs = belief_distances(spiking.map, walk, options.seed, options.backend, task)
        return (
            beliefs | {"weight_correlation": weight_correlation(plan.start, spiking.map, rate.map)} | pathways
        )

    def facts(self, outcomes: dict[str, EngineResult]) -> dict[str, Any]:
        track = self.plan.track
        return {
            "epochs": self.plan.epochs,
            "test_transitions": self.plan.test.transitions,
            "lookup_accuracy": self._lookup,
            "ceiling": self._ceiling,
            "track": track.report if track else None,
            "arena": track and {"extent": track.extent, "unit": track.unit},
        }

    def result(self, summary: dict[str, Any], outcomes: dict[str, EngineResult]) -> Result:
        return Result(summary, outcomes, self.plan.train, self.plan.test, self.plan.world, self.plan.track)
