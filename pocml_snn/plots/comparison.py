"""Compares results by rule, engine or parameter."""

import io
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import PathLike, atomic_file, write_csv
from pocml_snn._support.schema import as_number
from pocml_snn.analysis.tables import HEADLINES, Row, Table, as_entry, table_of
from pocml_snn.plots.dots import PALETTE, Style, canvas, draw
from pocml_snn.plots.pooling import (
    Group,
    condition_of,
    distinct,
    dots_of,
    groups_of,
    measures_in,
    splitting,
)
from pocml_snn.plots.quantities import range_of, rule_titles, words
from pocml_snn.plots.style import tidy

ONE_COLUMN, TWO_COLUMNS = 89, 183  # mm
MOST_PANEL_ROWS = 9
FORMATS = (".pdf", ".png", ".svg")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A figure, its panels, its caption, and `rows`: a dict per dot, with its condition's mean and interval."""

    figure: Any
    axes: list[Axes]
    caption: str
    rows: list[Row]

    def to_pandas(self) -> Any:
        """The rows as a `DataFrame`."""
        import pandas  # late, since it is slow to import

        return pandas.DataFrame(self.rows)

    def save(self, path: PathLike, *, overwrite: bool = False) -> list[Path]:
        """Write PATH.pdf, with editable text, PATH.png, and the rows as PATH.csv. A path in .svg adds that."""
        given = Path(path)
        asked = given.suffix.lower() if given.suffix.lower() in (*FORMATS, ".csv") else ""
        endings = dict.fromkeys([".csv", ".pdf", ".png", asked or ".pdf"])
        table, *pictures = paths = [
            Path(f"{given.with_suffix('') if asked else given}{end}") for end in endings
        ]
        with ExitStack() as stack:  # all or none
            for draft in [stack.enter_context(atomic_file(each, overwrite=overwrite)) for each in pictures]:
                self.figure.savefig(draft, dpi=300)
            write_csv(
                table, list(self.rows[0]), (list(row.values()) for row in self.rows), overwrite=overwrite
            )
        return paths

    def _repr_png_(self) -> bytes:
        self.figure.savefig(picture := io.BytesIO(), format="png", dpi=150)
        return picture.getvalue()


def _caption(groups: list[Group], rows: list[Row], measures: list[str], failed: int) -> str:
    fewest, most = min(len(group.values) for group in groups), max(len(group.values) for group in groups)
    seeds = f"{fewest} to {most}" if fewest < most else most
    parts = [
        f"Means with 95% confidence intervals; a dot for each of {seeds} seeds" if most > 1 else "One seed"
    ]
    for name in ("protocol", "engine"):
        if rows[0].get(name) and distinct(rows, [name]) == 1:
            parts.append(f"{rows[0][name]} {name}".capitalize())
    for spared in dict.fromkeys(filter(None, (row.get("without_damage") for row in rows))):
        parts.append(f"The rate engine ran without {words(spared)}")
    if failed:
        parts.append(f"{failed} of {len(rows) + failed} results failed, and are left out")
    for name in measures:
        if absent := sum(row[name] is None for row in rows):
            parts.append(f"{absent} of {len(rows)} results have no {words(name)}")
    return ". ".join(parts) + "."


def _checked(
    table: Table, measure: str | Sequence[str] | None, by: str | None, split: Sequence[str]
) -> tuple[list[Row], list[str], str, list[str]]:
    """Return the rows that did not fail, the measures, what is on the x axis, and what tells the series apart."""
    if not (numeric := measures_in(table)):
        raise InputError("every run failed, or gave no number, so there is nothing to plot")
    if measure is None:
        measure = next((name for name in HEADLINES if name in numeric), HEADLINES[0])
    measures, split = ([names] if isinstance(names, str) else list(names) for names in (measure, split))
    for name in measures or [""]:
        if name not in numeric:
            raise unknown_name("figure", name, numeric)
    named = [*split, *([] if by is None else [by])]
    for name in named:
        if name not in table.rows[0]:
            raise unknown_name("setting", name, table.settings)
    settings = list(dict.fromkeys([*named, *table.settings]))
    rows = [
        row | {name: as_entry(row[name]) for name in settings}
        for row in table.rows
        if row.get("status") != "failed"
    ]
    if by is None:
        differing = [name for name in settings if name not in split and distinct(rows, [name]) > 1]
        if not (
            by := min(differing, key=lambda name: name == "engine", default="engine" * ("engine" in settings))
        ):
            raise InputError("no setting differs between these results; say in by what to compare")
    return rows, list(dict.fromkeys(measures)), by, splitting(rows, settings, by)


def compare(
    results: Any,
    measure: str | Sequence[str] | None = None,
    by: str | None = None,
    ax: Axes | None = None,
    *,
    split: Sequence[str] = (),
    labels: Mapping[str, str] | None = None,
    limits: Mapping[str, tuple[float, float]] | None = None,
    width: float | None = None,
    caption: bool = True,
) -> Comparison:
    """Plot each measure against the setting `by`: every seed, the mean, and its 95% confidence interval.

    `results` is whatever `analysis.results_table` takes. `measure` is by default the accuracy, the median error or
    the mean test reward, whichever they have. `by` is by default the first setting that differs. Any
    other that differs, and any column in `split`, gives a series. `labels` renames columns and values, and
    `limits` gives the possible range of a measure of your own. Without `ax`, the figure is `width` mm wide: by
    default one column of a journal (89) for one measure, and two (183) for more.
    """
    table = table_of(results)
    rows, measures, by, split = _checked(table, measure, by, split)
    if ax is not None and len(measures) > 1:
        raise InputError("one axis holds one measure; leave out ax, or give one measure")
    width = as_number("width", width or (TWO_COLUMNS if measures[1:] else ONE_COLUMN), 40, 1000)
    ranges = {
        name: (limits or {}).get(name) or range_of(name, [row[name] for row in rows]) for name in measures
    }
    groups = {name: groups_of(rows, name, by, split, ranges[name]) for name in measures}
    every = [group for name in measures for group in groups[name]]

    said = _caption(every, rows, measures, len(table.rows) - len(rows))
    conditions = list(dict.fromkeys(condition_of(split, group.series) for group in every))
    step = len(PALETTE) if ax is None else len(conditions)
    batches = [conditions[first : first + step] for first in range(0, len(conditions), step)][
        :MOST_PANEL_ROWS
    ]
    if (shown := sum(map(len, batches))) < len(conditions):
        said += f" The first {shown} of {len(conditions)} conditions; the table has all."
    values = list(dict.fromkeys(row[by] for row in rows))
    titles = {**rule_titles(rows, [by, *split]), **(labels or {})}
    styles = [Style(by, split, values, batch, titles) for batch in batches]
    if ax is None:
        panels = [
            {name: [g for g in groups[name] if condition_of(split, g.series) in batch] for name in measures}
            for batch in batches
        ]
        figure, axes = canvas(width, len(measures), styles, panels, ranges, said * caption)
    else:
        draw(tidy(ax), every, styles[0], measures[0], ranges[measures[0]])
        if split:
            ax.legend(frameon=False, fontsize="small")
        figure, axes = ax.figure.figure, [ax]
    return Comparison(
        figure,
        axes,
        said,
        [dot for name in measures for group in groups[name] for dot in dots_of(name, group, by, split)],
    )
