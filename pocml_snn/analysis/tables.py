"""Results of any kind as one table, with a row per run and engine."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pocml_snn._support.errors import InputError
from pocml_snn._support.files import plain
from pocml_snn._support.store import read_record
from pocml_snn.learners import Parameters
from pocml_snn.model.engine import ENGINES

Row = dict[str, Any]
FIRST_FIGURES = ("accuracy", "next_observation_confidence", "state_action_confidence", "distance_ratio")
HEADLINES = ("accuracy", "median_error", "mean_test_reward", "bits_per_choice")  # of each kind of run
BOOKKEEPING = ("status", "error", "notes", "cell")
TEXT_FIGURES = ("carried_by", "backend", "path", "beliefs", "without_damage", "best_model", "chain")
MEASURED = ("place_width",)  # unless it is given
ALWAYS_SETTINGS = ("condition", "protocol", "engine")


class Table(NamedTuple):
    """All rows have the same columns. `settings` names those that say what was run, and not what came of it."""

    rows: list[Row]
    settings: list[str]


def figures_in(summary: Mapping[str, Any], engine: str) -> Row:
    """What a run's summary says of one engine."""
    figures = {"protocol": summary.get("protocol")} | dict.fromkeys(FIRST_FIGURES)
    figures |= summary.get(engine) or {}
    figures |= {name: summary[name] for name in ("lookup_accuracy", "ceiling") if name in summary}
    return figures | {name: x for name, x in (summary.get("agreement") or {}).items() if x is not None}


def _of_summary(summary: Mapping[str, Any]) -> Table:
    chosen: Row = {"env": summary["env"]} if "env" in summary else {}
    chosen |= {f"env_args.{name}": value for name, value in summary.get("env_args", {}).items()}
    for name, value in summary["parameters"].items():
        if name.endswith("_rule") and isinstance(value, Mapping):
            chosen[name] = value["name"]
            chosen |= {f"{name}.{key}": number for key, number in value["parameters"].items()}
        else:
            chosen[name] = value
    rows = [
        {"engine": engine, "seed": summary["seed"]} | figures_in(summary, engine) | chosen
        for engine in ENGINES
        if summary.get(engine)
    ]
    return Table(rows, list(chosen))


def _of_folder(folder: Path) -> Table:
    if "parameters" not in (summary := read_record(folder / "summary.json")):
        advice = "; read a sweep's with SweepResults.load" * (folder / "sweep.json").exists()
        raise InputError(f"{folder} holds no summary.json of a run{advice}")
    return _of_summary(summary)


def _of_row(row: Mapping[str, Any]) -> Table:
    """Nothing says which columns of a user's own table are settings, so take its text and the model's parameters."""
    row, parameters = plain(dict(row)), Parameters.names()
    named = (name for name in row if isinstance(row[name], str) or name.partition(".")[0] in parameters)
    return Table([row], [name for name in named if name not in (*BOOKKEEPING, *TEXT_FIGURES)])


def _joined(tables: Iterable[Table]) -> Table:
    parts = list(tables)
    columns = dict.fromkeys(name for part in parts for row in part.rows for name in row)
    named = dict.fromkeys([*ALWAYS_SETTINGS, *(name for part in parts for name in part.settings)])
    rows = [{name: row.get(name) for name in columns} for part in parts for row in part.rows]
    return Table(rows, [name for name in named if name in columns and name != "seed"])


def _named(condition: object, table: Table) -> Table:
    names = (" ".join(filter(None, (str(condition), row.get("condition")))) for row in table.rows)
    rows = [
        {"condition": None} | row | {"condition": name} for row, name in zip(table.rows, names, strict=True)
    ]
    return Table(rows, table.settings)


def _parts(results: Any) -> list[Table]:
    # The classes of runs and sweeps lie above this folder, so they are known by what they hold.
    if isinstance(results, str | os.PathLike):
        return [_of_folder(Path(results))]
    if hasattr(results, "columns") and hasattr(results, "to_dict"):
        records = results.astype(object).where(results.notna(), None).to_dict("records")
        return [*map(_of_row, records), Table([], results.attrs.get("settings", []))]
    if hasattr(results, "summary"):
        return [_of_summary(results.summary)]
    if hasattr(results, "varied"):
        return [Table(results.rows, list(results.varied))]
    if isinstance(results, Mapping) and {"parameters", "seed"} <= results.keys():
        return [_of_summary(results)]
    if isinstance(results, Mapping) and any(
        isinstance(value, int | float) for value in plain(dict(results)).values()
    ):
        return [_of_row(results)]
    if isinstance(results, Mapping):
        return [_named(condition, table_of(each)) for condition, each in results.items()]
    if isinstance(results, Iterable) and not isinstance(results, bytes):
        return [part for each in results for part in _parts(each)]
    raise InputError(f"results must be runs, their folders, sweeps or a table, not {type(results).__name__}")


def _was_measured(name: str, rows: list[Row]) -> bool:
    """Whether each run found this parameter from its own input, as shows in no two seeds sharing a value."""
    if name not in MEASURED:
        return False
    pairs = {(row[name], row.get("seed")) for row in rows}
    return len({value for value, _ in pairs}) == len(pairs) and len({seed for _, seed in pairs}) > 1


def table_of(results: Any) -> Table:
    table = _joined(_parts(results))
    if not table.rows:
        raise InputError("there are no results")
    return table._replace(settings=[name for name in table.settings if not _was_measured(name, table.rows)])


def as_entry(value: Any) -> Any:
    """A list becomes text, so that it fits a table's cell and can name a group."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def results_table(results: Any) -> Any:
    """Return a pandas `DataFrame` with a row per run and engine: its settings, its seed and its figures.

    `results` is a `Result`, a run's folder or summary, a `SweepResults`, a table, or a list of these. A dict of
    them puts its keys in the column `condition`.
    """
    import pandas  # late, since it is slow to import

    rows, settings = table_of(results)
    frame = pandas.DataFrame([row | {name: as_entry(row[name]) for name in settings} for row in rows])
    frame.attrs["settings"] = settings
    return frame
