"""Runs a job on one engine or both, be it along a walk, along a trajectory or in an environment."""

from contextlib import nullcontext
from functools import partial
from typing import Any, Literal, cast, overload

from pocml_snn._support.files import PathLike, plain
from pocml_snn._support.provenance import versions
from pocml_snn.agents.checkpoint import digest_of
from pocml_snn.model.damage import require_meaning_in_rates
from pocml_snn.model.engine import ENGINES
from pocml_snn.model.parameters import RULE_FIELDS
from pocml_snn.plasticity.rule import require_twin
from pocml_snn.runs.choice_job import ChoiceJob, ChoiceResult
from pocml_snn.runs.environment_job import EnvironmentJob
from pocml_snn.runs.folder import checkpoint_file, claimed, finish, require_own
from pocml_snn.runs.job import Job
from pocml_snn.runs.options import PARAMETERS, Options, rules_of
from pocml_snn.runs.progress import announce, progress_bar
from pocml_snn.runs.result import EnvironmentResult, Result, RunResult, TrajectoryResult
from pocml_snn.runs.trajectory_job import TrajectoryJob
from pocml_snn.runs.walk_job import WalkJob
from pocml_snn.simulator.process import choose_backend

SUMMARY_FORMAT = 1
JOBS: dict[str, type[Job]] = {
    "walk": WalkJob,
    "trajectory": TrajectoryJob,
    "environment": EnvironmentJob,
    "choices": ChoiceJob,
}


def _require_rates_can_follow(options: Options, parameters: Any, protocol: str | None) -> None:
    if options.engines == ("rate",):
        require_meaning_in_rates(parameters)
    rules = rules_of(parameters)
    of_walks = ("memory_rule",) if protocol == "transfer" else RULE_FIELDS
    if "rate" in options.engines or options.fit:
        for name in of_walks if options.kind == "walk" else rules:
            require_twin(rules[name])


def check(**options: Any) -> None:
    """Refuse any name or value that `run` would, as far as that shows without opening its files or environment."""
    checked = Options.from_names(options)
    parameters = PARAMETERS[checked.kind]().updated(checked.parameters)
    _require_rates_can_follow(checked, parameters, checked.protocol)


def _execute(job: Job, progress: bool) -> RunResult:
    outcomes, figures = {}, {}
    for engine in job.options.engines:
        checkpoint = checkpoint_file(job.folder, engine) if job.folder else None
        outcomes[engine] = job.run_engine(engine, checkpoint, partial(progress_bar, shown=progress))
        figures[engine] = job.figures(engine, outcomes[engine])
        if spared := job.damage_spared(engine):
            figures[engine]["without_damage"] = ", ".join(spared)
    summary = {
        "format": SUMMARY_FORMAT,
        "protocol": job.protocol,
        "seed": job.options.seed,
        "parameters": job.start.parameters.as_dict(),
        "versions": versions(),
        **{engine: figures.get(engine) for engine in ENGINES},
        "agreement": job.agreement(outcomes["spiking"], outcomes["rate"]) if len(outcomes) == 2 else None,
    }
    return job.result(plain(summary | job.facts(outcomes)), outcomes)


@overload
def run(*, env: str, **options: Any) -> EnvironmentResult: ...
@overload
def run(*, trajectory: Any, **options: Any) -> TrajectoryResult: ...
@overload
def run(*, continuous: Literal[True], **options: Any) -> TrajectoryResult: ...
@overload
def run(*, task: Literal["arena", "linear-track"], **options: Any) -> TrajectoryResult: ...
@overload
def run(*, out: PathLike | None = None, progress: bool = False, **options: Any) -> Result: ...
def run(*, out: PathLike | None = None, progress: bool = False, **options: Any) -> Any:
    """Train, test and compare, as `pocml run` and `pocml act` do. With no arguments: the 3 × 3 grid, on both engines.

    Keywords are the commands' options, with underscores, and the model's parameters: for example
    `run(task="tree", engine="rate", alpha=1.0)`. Where an option names a file, it also takes the object
    itself. `compare=False` skips the engines' agreement. With `out`, the results are saved there, and a long
    run keeps checkpoints there, from which the same call resumes. A run in continuous space gives a
    `TrajectoryResult`, and one with `env` an `EnvironmentResult`.
    """
    checked = Options.from_names(options)
    with nullcontext() if out is None else claimed(out) as folder:
        job = JOBS[checked.kind](checked, folder)
        _require_rates_can_follow(checked, job.start.parameters, job.protocol)
        if "spiking" in checked.engines:
            choose_backend(checked.backend)
        if folder:
            identity = digest_of([checked.engines, job.start.parameters.as_dict(), job.inputs_digest()])
            require_own(folder, identity)
        if progress:
            announce(job.describe())
        result = _execute(job, progress)
        if folder:
            finish(folder, identity, result.save)
    return result


def fit(*, out: PathLike | None = None, progress: bool = False, **options: Any) -> ChoiceResult:
    """Predict an animal's choices, as `pocml fit` does: for example `fit(walk="mouse.csv", world="maze.txt")`.

    Keywords are the command's options, and an actor's parameters. The rule is fitted on the rate engine, and
    `engine="spiking"` or `"both"` scores it, unchanged, on the spiking actor's values.
    """
    given: dict[str, Any] = {"engine": "rate"} | options | {"fit": True}
    return cast(ChoiceResult, run(out=out, progress=progress, **given))
