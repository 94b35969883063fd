"""The table and the plot of the timings in grids."""

from itertools import groupby
from typing import Any

from pocml_experiments.bench.process import Row
from pocml_experiments.bench.rounds import COARSE_PEER, DENSE, LIMIT, OTHER, PEER, STOCK, TASKS
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels

COLUMNS = {  # the table's heading and format for each figure
    "learning": ("learn/s", ",.0f"),
    "learning_over_dense": ("× dense", ".2f"),
    "learning_over_rate": ("× rate", ".2f"),
    "learning_over_other": ("× other", ".2f"),
    "filtering": ("filter/s", ",.0f"),
    "filtering_over_dense": ("× dense", ".2f"),
    "filtering_over_other": ("× other", ".2f"),
    "filtering_over_limit": ("× limit", ".3f"),
    "belief_error": ("belief error", ".3f"),
    "early_filtering": ("early/s", ",.0f"),
    "model_time_over_wall_time": ("× real", ",.1f"),
    "synaptic_events_per_second": ("est. events/s", ".1e"),
    "peak_megabytes": ("peak MB", ",.0f"),
    "build_seconds": ("build s", ".1f"),
}
GREEN, PINK, ORANGE, SKY = OTHER_COLOURS
STYLES: dict[str, dict[str, Any]] = {
    "spiking": {"color": COLOURS["spiking"], "marker": "o", "linewidth": 2.2, "zorder": 3},
    "spiking, links": {"color": COLOURS["spiking"], "marker": "x", "linestyle": "--"},
    "rate": {"color": COLOURS["rate"], "marker": "o", "linewidth": 2.2},
    "rate, links": {"color": COLOURS["rate"], "marker": "x", "linestyle": "--"},
    OTHER: {"color": "black", "marker": "s"},
    STOCK: {"color": SKY, "marker": "v"},
    "spiking, integrated": {"color": ORANGE, "marker": "^"},
    "spiking, Cython": {"color": PINK, "marker": "<"},
    DENSE: {"color": "0.55", "marker": "."},
    PEER: {"color": GREEN, "marker": "D"},
    COARSE_PEER: {"color": GREEN, "marker": "D", "linestyle": ":"},
    LIMIT: {"color": "black", "marker": "_", "linestyle": ":"},
}


def table(rows: list[Row]) -> str:
    shown = {name: column for name, column in COLUMNS.items() if any(name in row for row in rows)}
    lines = []
    for (size, features), group in groupby(rows, lambda row: (row["size"], row["features"])):
        lines.append([f"{size} × {size}, D = {features}", *(heading for heading, _ in shown.values())])
        for row in group:
            cells = ("-" if row.get(n) is None else format(row[n], form) for n, (_, form) in shown.items())
            lines.append([f"  {row['contender']}", *cells])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([title.ljust(first), *map(str.rjust, cells, widths)]) for title, *cells in lines
    )


def plot(rows: list[Row]) -> Any:
    figure, (axes,) = panels(1, 2, size=(4.8, 4.6), sharey=True)
    for axis, task in zip(axes, TASKS, strict=True):
        for name, style in STYLES.items():
            if own := [row for row in rows if row["contender"] == name and task in row]:
                synapses = [row["size"] ** 2 * row["features"] for row in own]
                times = [1000 / row[task] for row in own]
                axis.loglog(synapses, times, label=name, **{"markersize": 4, "linewidth": 1} | style)
        axis.set(xlabel="states × D", title=f"{task} (grounded)")
    axes[0].set_ylabel("ms per transition")
    axes[1].legend(frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
