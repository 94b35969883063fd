"""Writes the pages that come from data: results.md, parameters.md and the README's headlines.

python docs/source/generate.py [FOLDER ...]

Each folder is an `--out` of `pocml reproduce --preset paper` or of `pocml bench`.
Its results replace those in `data`. Run it on the machine that made them, since that is the hardware recorded.
"""

import json
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

import pocml_snn as pocml
from pocml_experiments.studies import column, distinct, select, spread
from pocml_snn.planning import ActorParameters

SOURCE = Path(__file__).resolve().parent
DOCS, DATA, README = SOURCE.parent, SOURCE / "data", SOURCE.parents[1] / "README.md"
HEADLINES = re.compile(r"(?<=<!-- headlines -->\n).*(?=<!-- end of headlines -->)", re.DOTALL)
Row = dict[str, Any]


def this_machine() -> Row:
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    processor = named[1] if named else platform.processor()
    return {"processor": processor, "cores": os.cpu_count(), "system": platform.system()}


def keep(name: str, content: Row) -> None:
    text = json.dumps({"machine": this_machine()} | content, ensure_ascii=False, indent=1)
    # A line for each row of a table, so that a new run gives a short, readable difference.
    text = re.sub(r"\{[^{}\[\]]*\}|\[[^{}\[\]]*\]", lambda flat: re.sub(r"\n\s*", " ", flat[0]), text)
    (DATA / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def keep_figures(folder: Path, name: str) -> None:
    """Renew those of a study's figures that the manual has, as STUDY-FIGURE.png."""
    for shown in DOCS.glob(f"figures/{name}-*.png"):
        shutil.copyfile(folder / shown.name.removeprefix(f"{name}-"), shown)


def is_shown(study: str) -> bool:
    return any(re.search(rf"data\.{study}\b", path.read_text("utf-8")) for path in SOURCE.glob("*.jinja"))


def _with_other_cases(rows: list[Row]) -> list[Row]:
    """Cases are timed a few at a time, so those that were not keep their figures."""
    rows = [row for row in rows if not row["checkout"]]
    timed = {(row["case"], row["engine"]) for row in rows}
    kept = json.loads((DATA / "bench_cases.json").read_text(encoding="utf-8"))["rows"]
    return [row for row in kept if (row["case"], row["engine"]) not in timed] + rows


def collect(folder: Path) -> None:
    if (folder / "bench.json").exists():
        bench = json.loads((folder / "bench.json").read_text(encoding="utf-8"))
        for part in ("arena", "acting", "cases"):
            if rows := bench.pop(part, None):
                rows = _with_other_cases(rows) if part == "cases" else rows
                keep(f"bench_{part}", {"versions": bench["versions"], "rows": rows})
        if bench["medians"]:
            keep("bench", bench | {"rounds": len(bench.pop("timings")) // len(bench["medians"])})
    else:
        results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
        if results["preset"] != "paper":
            sys.exit(f"{folder} holds the {results['preset']} preset, and the manual shows the paper preset")
        for name, study in results["studies"].items():
            if study["status"] == "done" and is_shown(name):
                keep(name, _compact(study))
                keep_figures(folder / name, name)


def _compact(study: Row) -> Row:
    def texts(claim: Row) -> Row:
        found = {name: outcome["text"] for name, outcome in claim["outcomes"].items() if outcome}
        return {name: claim[name] for name in ("statement", "criterion", "paper", "verdict")} | found

    (versions,) = study["versions"]
    return {
        "seeds": study["seeds"],
        "versions": versions,
        "claims": [texts(claim) for claim in study["claims"]],
        "tables": {table["name"]: table["rows"] for table in study["tables"]},
    }


def table(rows: Iterable[Row], *columns: str | tuple[str, str], **wanted: Any) -> str:
    """A Markdown table of the selected rows. A column is a key, or a pair of a key and its heading."""
    keys, headings = zip(*((each, each) if isinstance(each, str) else each for each in columns), strict=True)
    chosen = select(rows, **wanted)
    if absent := [key for key in keys if not any(key in row for row in chosen)]:
        raise KeyError(f"no row has {absent}")
    lines = [headings, *([_cell(row.get(key)) for key in keys] for row in chosen)]
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([header, "|---" * len(keys) + "|", *body])


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else value.replace("|", "∣")


def one(rows: Iterable[Row], **wanted: Any) -> Row:
    (row,) = select(rows, **wanted)
    return row


def claims(study: Row, words: str) -> list[Row]:
    return [claim for claim in study["claims"] if re.search(words, claim["statement"])]


def carriers(rows: Iterable[Row]) -> str:
    """What carried the predictions of these rows, on any of their seeds."""
    return " or ".join(sorted({*re.findall("[a-z]+", " ".join(distinct(rows, "carried by")))}))


def fields(schema: Any, listed: Any = None) -> Row:
    """A schema's own fields, and the names of those that the schema already `listed` has with the same default."""
    own, shared, known = [], [], listed.described() if listed else {}
    for name, field in schema.described().items():
        default = getattr(field.default, "name", field.default)
        if name in known and known[name].default == field.default:
            shared.append(f"`{name}`")
            continue
        shown = "" if default in (None, (), {}) else f"`{str(default).lower()}`"
        words = field.allowed.removeprefix("one of ")
        choices = f" ({words})" if words != field.allowed and not words[0].isdigit() else ""
        own.append({"name": f"`{name}`", "default": shown, "meaning": field.meaning + choices})
    return {"own": own, "shared": shared}


def pages() -> dict[Path, str]:
    """What each generated file should hold."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(SOURCE),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = (table, one, claims, carriers, select, column, distinct, spread)
    templates.globals |= {helper.__name__: helper for helper in helpers} | {
        "data": {
            path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(DATA.glob("*.json"))
        },
        "parameters": {
            "walk": fields(pocml.Parameters),
            "actor": fields(ActorParameters, pocml.Parameters),
            "place": fields(pocml.PlaceParameters, pocml.Parameters),
        },
    }

    def rendered(name: str) -> str:
        return re.sub(r"\n{3,}", "\n\n", templates.get_template(f"{name}.jinja").render()).rstrip() + "\n"

    readme = HEADLINES.sub(lambda _: rendered("headlines.md"), README.read_text(encoding="utf-8"))
    return {README: readme} | {DOCS / name: rendered(name) for name in ("results.md", "parameters.md")}


if __name__ == "__main__":
    for given in sys.argv[1:]:
        collect(Path(given))
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
