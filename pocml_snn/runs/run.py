"""Runs a job on one engine or both."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from pocml_snn import migrations
from pocml_snn._support.files import PathLike, plain
from pocml_snn._support.provenance import versions
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.checkpoint import Checkpoint, digest_of
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.lesson import lesson_of
from pocml_snn.agents.recording import BYTES_PER_SPIKE, Record
from pocml_snn.analysis.agreement import agreement_of
from pocml_snn.analysis.comparison import evaluate, lookup_accuracy, weight_correlation
from pocml_snn.analysis.exact import ceiling
from pocml_snn.analysis.fidelity import belief_distances
from pocml_snn.analysis.session import Session, cell_labels, session_of
from pocml_snn.learners import Parameters, learner_of
from pocml_snn.learners.continuous.parameters import PlaceParameters
from pocml_snn.model.capacity import is_placed, require_memory
from pocml_snn.model.counts import require_countable
from pocml_snn.model.damage import OF_CIRCUIT, damage_in, require_meaning_in_rates
from pocml_snn.model.engine import ENGINES
from pocml_snn.model.map import labels_met
from pocml_snn.model.outcomes import Prediction, Training
from pocml_snn.model.parameters import RULE_FIELDS
from pocml_snn.planning.two_tunnels import run_maze
from pocml_snn.plasticity.rule import require_twin
from pocml_snn.runs.description import print_inputs
from pocml_snn.runs.diagnosis import warn_of_shortfall
from pocml_snn.runs.folder import checkpoint_file, claimed, finish, require_own
from pocml_snn.runs.options import Options
from pocml_snn.runs.outcome import EngineResult
from pocml_snn.runs.plan import TEST_STEPS, Plan, make_plan
from pocml_snn.runs.progress import progress_bar
from pocml_snn.runs.result import SUMMARY_FORMAT, Result
from pocml_snn.runs.senses import agreement_with_encoders, as_symbols, encoder_figures
from pocml_snn.runs.trajectory_result import TrajectoryResult
from pocml_snn.runs.trajectory_run import run_in_space
from pocml_snn.simulator.process import choose_backend


def _require_twins(options: Options, parameters: Parameters, protocol: str | None) -> None:
    if options.engines == ("rate",):
        require_meaning_in_rates(parameters)
    for name in ("memory_rule",) if protocol == "transfer" else RULE_FIELDS:
        if "rate" in options.engines:
            require_twin(getattr(parameters, name))


def check(**options: Any) -> None:
    """Refuse any name or value that `run` would, as far as that shows without reading the input files."""
    checked = Options.from_names(options)
    if not checked.in_space:
        _require_twins(checked, Parameters().updated(checked.parameters), checked.protocol)
    elif "rate" in checked.engines:
        PlaceParameters().updated(checked.parameters).require_twins()


def _require_room(options: Options, plan: Plan) -> None:
    start, met = plan.start, [plan.train, plan.test] if plan.protocol == "transfer" else [plan.train]
    seen = {*start.observation_labels, *(label for walk in met for label in labels_met(walk, "observation"))}
    sizes = len(start.theta), len(start.psi), len(seen), start.parameters.features
    memory, told = (len(start.theta), len(seen), start.parameters.memory_rule), plan.protocol == "grounded"
    require_countable(*memory, inferring=not told)
    rows = len(plan.train) * plan.epochs, len(plan.test)
    require_memory(*sizes, options.engines, *rows, placed=told and is_placed(*memory))


def _start_for(engine: str, plan: Plan) -> CognitiveMap:
    """Beside spikes, the rate engine is the baseline without the damage that only a circuit can suffer."""
    spared = damage_in(plan.start.parameters, OF_CIRCUIT) if engine == "rate" else []
    return plan.start.with_parameters(dict.fromkeys(spared, 0))


def _planned(options: Options, out: Path | None) -> Plan:
    """Refuse another run's checkpoint now, though its engine may train last, or not at all."""
    saved = {name: Checkpoint(checkpoint_file(out, name)) for name in ENGINES} if out else {}
    oldest = min((each.format for each in saved.values()), default=migrations.CHECKPOINT_FORMAT)
    plan = make_plan(options, migrations.defaults_of_run(oldest, vars(options)))
    for engine, checkpoint in saved.items():
        if checkpoint.header:
            with warnings.catch_warnings(action="ignore"):  # they come again as it resumes
                taught = plan.train, plan.protocol, plan.epochs, engine, options.backend
                begun = lesson_of(_start_for(engine, plan), *taught, checkpoint).start
            plan = plan if checkpoint.format == migrations.CHECKPOINT_FORMAT else replace(plan, start=begun)
    return plan


def _identity(options: Options, plan: Plan) -> str:
    walks = [
        column
        for walk in (plan.train, plan.test)
        for column in (walk.actions, walk.observations, *walk.signals.values())
    ]
    start = plan.start
    return digest_of(
        [
            options.engines,
            plan.protocol,
            plan.epochs,
            start.seed,
            start.transitions,
            start.parameters.as_dict(),
        ],
        *walks,
    )


def _train(agent: Agent, plan: Plan, out: Path | None, progress: bool) -> Training:
    checkpoint = checkpoint_file(out, agent.engine) if out else None
    with progress_bar(agent.engine, "steps", progress) as report:
        return agent.learn(
            plan.train, plan.protocol, epochs=plan.epochs, checkpoint=checkpoint, progress=report
        )


def _test(agent: Agent, plan: Plan) -> tuple[Prediction, Session]:
    """Predict the test walk, and record all spikes of as much of it as the default bound holds."""
    cells = cell_labels(agent.map, tuple({*agent.map.observation_labels, *plan.test.observation_labels}))
    populations = learner_of(agent.map.parameters).populations
    most_spikes = sum(populations[name].most_spikes(len(labels)) for name, labels in cells.items())
    row_megabytes = BYTES_PER_SPIKE * most_spikes / 2**20
    # The bound is for every cell firing, which in a large world few do, so it may stretch to hold a default test.
    bound = min(max(Record.megabytes, (TEST_STEPS + 2) * row_megabytes), 4 * Record.megabytes)
    rows, spiking = int(bound / row_megabytes), agent.engine == "spiking"
    record = Record(spikes=list(cells), intervals=[(0, rows)], megabytes=bound) if spiking else None
    prediction = agent.predict(plan.test, counting=plan.protocol == "transfer", record=record)
    source = plan.test_track or plan.test
    return prediction, session_of(agent.map, agent.engine, source, prediction, plan.world, rows)


def _figures_of(agent: Agent, plan: Plan, outcome: EngineResult) -> dict[str, Any]:
    training = outcome.training
    # For a recorded walk, or where the world chooses, the legal moves are those that training met.
    moves = plan.train if plan.task is None or plan.task.passive or plan.recorded else plan.world
    figures: dict[str, Any] = dict(evaluate(agent, outcome.prediction, moves))
    figures |= {"train_transitions": training.transitions, "train_seconds": training.seconds}
    if agent.engine == "spiking":
        figures |= {
            name: getattr(training, name)
            for name in ("build_seconds", "spikes", "synaptic_events", "backend")
        }
    figures |= learner_of(agent.map.parameters).figures(agent.map)
    if outcome.maze:
        figures |= vars(outcome.maze)
    return figures


def _execute(options: Options, plan: Plan, out: Path | None, progress: bool) -> Result:
    outcomes, figures = {}, {}
    sensed = plan.train.senses is not None
    told = plan.start.names_states and plan.test.states is not None
    best = ceiling(plan.task, plan.test, known_start=told) if plan.task and not sensed else None
    for engine in options.engines:
        agent = Agent(_start_for(engine, plan), engine, backend=options.backend)
        training = _train(agent, plan, out, progress)
        if plan.exploration:
            agent.map = agent.map.with_empty_memory()
            agent.learn(plan.exploration, "transfer")
        coded = as_symbols(plan, agent)
        lookup = lookup_accuracy(plan.exploration or coded.train, coded.test)
        prediction, session = _test(agent, coded)
        maze = run_maze(agent) if plan.follows_maze_policy else None
        outcomes[engine] = EngineResult(agent.map, training, prediction, session, maze)
        figures[engine] = _figures_of(agent, plan, outcomes[engine]) | encoder_figures(
            plan, coded, prediction
        )
        if engine == "rate" and (spared := damage_in(plan.start.parameters, OF_CIRCUIT)):
            figures[engine]["without_damage"] = ", ".join(spared)
        warn_of_shortfall(engine, outcomes[engine], lookup, best)

    agreement = None
    if len(outcomes) == 2:
        spiking, rate = outcomes["spiking"], outcomes["rate"]
        # This costs little, so its warning is given even where the figures are not wanted.
        compare = agreement_with_encoders if sensed else agreement_of
        pathways = compare(plan.start, (spiking.map, rate.map), (spiking.prediction, rate.prediction))
        if options.compare:
            walk, task = spiking.prediction.walk or plan.test, None if best is None else plan.task
            agreement = belief_distances(spiking.map, walk, options.seed, options.backend, task)
            agreement |= {
                "weight_correlation": weight_correlation(plan.start, spiking.map, rate.map)
            } | pathways
    summary = {
        "format": SUMMARY_FORMAT,
        "protocol": plan.protocol,
        "seed": options.seed,
        "parameters": plan.start.parameters.as_dict(),
        "versions": versions(),
        "epochs": plan.epochs,
        "test_transitions": plan.test.transitions,
        "spiking": figures.get("spiking"),
        "rate": figures.get("rate"),
        "agreement": agreement,
        "lookup_accuracy": lookup,
        "ceiling": best,
        "track": plan.track.report if plan.track else None,
        "arena": plan.track and {"extent": plan.track.extent, "unit": plan.track.unit},
    }
    return Result(plain(summary), outcomes, plan.train, plan.test, plan.world, plan.track)


@overload
def run(*, trajectory: Any, **options: Any) -> TrajectoryResult: ...
@overload
def run(*, continuous: Literal[True], **options: Any) -> TrajectoryResult: ...
@overload
def run(*, task: Literal["arena", "linear-track"], **options: Any) -> TrajectoryResult: ...
@overload
def run(*, out: PathLike | None = None, progress: bool = False, **options: Any) -> Result: ...
def run(*, out: PathLike | None = None, progress: bool = False, **options: Any) -> Any:
    """Train, test and compare, as `pocml run` does. With no arguments: the 3 × 3 grid, on both engines.

    Keywords are the command's options, with underscores, and the model's parameters: for example
    `run(task="tree", engine="rate", alpha=1.0)`. Where an option names a file, it also takes the object
    itself. `compare=False` skips the engines' agreement. With `out`, the results are saved there, and a long
    run keeps checkpoints there, from which the same call resumes. A run in continuous space gives a
    `TrajectoryResult`, and keeps no checkpoints.
    """
    checked = Options.from_names(options)
    with nullcontext() if out is None else claimed(out) as folder:
        if checked.in_space:
            return run_in_space(checked, folder, progress)
        plan = _planned(checked, folder)
        _require_twins(checked, plan.start.parameters, plan.protocol)
        _require_room(checked, plan)
        if "spiking" in checked.engines:
            choose_backend(checked.backend)
        if folder:
            require_own(folder, _identity(checked, plan))
        if progress:
            print_inputs(plan)
        result = _execute(checked, plan, folder, progress)
        if folder:
            finish(folder, _identity(checked, plan), result.save)
    return result
