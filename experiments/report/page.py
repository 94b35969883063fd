"""report.html: one file with no scripts and nothing to fetch."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from pocml_experiments.studies import ENGINES

Entry = dict[str, Any]

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #ddd; }
.scroll { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
table.claims { width: 100%; }
th, td { padding: .35rem .7rem; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top; }
th { background: #f4f4f4; }
small, figcaption, .detail { color: #555; }
small { display: block; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
.verdict { font-weight: 600; white-space: nowrap; color: #555; }
.reproduced, .met { color: #00694c; }
.not-reproduced, .not-met, .failed { color: #b3261e; }
.notice { background: #fff4d6; padding: .5rem .8rem; }
"""

QUICK_NOTICE = (
    "This is the quick preset: few seeds, few settings and short runs. "
    "Use <code>--preset paper</code> for figures to quote."
)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """Lay out cells that are already HTML."""
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="scroll"><table class="{kind}"><tr>{head}</tr>\n{body}</table></div>'


def _text(text: str) -> str:
    """Escape a result, and keep each mean on one line with its spread."""
    return escape(text).replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")


def _verdict(word: str, count: str = "") -> str:
    return f'<span class="verdict {escape(word.replace(" ", "-"))}">{count}{escape(word)}</span>'


def _outcome(outcome: Entry | None) -> str:
    if outcome is None:
        return _verdict("not run")
    if outcome["met"] is None:
        return _text(outcome["text"])
    kind, mark = ("met", "✓") if outcome["met"] else ("not-met", "✗")
    return f'<span class="{kind}">{mark}</span>&nbsp;{_text(outcome["text"])}'


def _claims(claims: Sequence[Entry]) -> str:
    rows = []
    for claim in claims:
        outcomes = claim["outcomes"]
        others = [name for name in outcomes if name not in ENGINES]
        rows.append(
            {
                "Claim": f"{escape(claim['statement'])}<small>Test: {escape(claim['criterion'])}</small>",
                "Paper": escape(claim["paper"] or ""),
                **{name.title(): _outcome(outcomes[name]) if name in outcomes else "" for name in ENGINES},
                "Others": "<br>".join(f"{escape(name)}: {_outcome(outcomes[name])}" for name in others),
                "Verdict": _verdict(claim["verdict"]),
            }
        )
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return _table(header, ([row[name] or "–" for name in header] for row in rows), "claims")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "–" if value is None else _text(str(value))


def _data_table(table: Entry) -> str:
    header = list(dict.fromkeys(name for row in table["rows"] for name in row))
    body = _table(
        list(map(escape, header)), ([_cell(row.get(name)) for name in header] for row in table["rows"])
    )
    return f"<figure><figcaption>{escape(table['caption'])}</figcaption>{body}</figure>"


def _figure(figure: Entry, folder: Path) -> str:
    path = folder / f"{figure['name']}.png"
    if not path.is_file():
        return f'<p class="notice">{escape(path.name)} is missing. Run this study with --resume to redraw it.</p>'
    picture = base64.b64encode(path.read_bytes()).decode()
    files = escape(f"{folder.name}/{figure['name']}.png, .pdf, .csv")
    return (
        f'<figure><img alt="{escape(figure["name"])}" src="data:image/png;base64,{picture}">'
        f"<figcaption>{escape(figure['caption'])} (<code>{files}</code>)</figcaption></figure>"
    )


def _section(name: str, study: Entry, out: Path) -> str:
    parts = [f'<h2 id="{escape(name)}">{escape(study["title"])}</h2>']
    if study["status"] != "done":
        return f"{parts[0]}<p>{_verdict(study['status'])}. {escape(study['reason'])}</p>"
    if study["reason"]:
        parts.append(f'<p class="notice">{escape(study["reason"])}</p>')
    if study["claims"]:
        parts.append(_claims(study["claims"]))
    parts += [f"<p>{escape(note)}</p>" for note in study["notes"]]
    parts += [_figure(figure, out / name) for figure in study["figures"]]
    parts += map(_data_table, study["tables"])
    command = escape(f"pocml reproduce {name} --preset {study['preset']} --out DIR")
    seeds = escape(", ".join(map(str, study["seeds"])) or "none")
    parts.append(f'<p class="detail"><code>{command}</code> · seeds {seeds} · {study["seconds"]:,.0f} s</p>')
    return "\n".join(parts)


def _overview_row(name: str, study: Entry) -> list[str]:
    if "preset" not in study:
        return [
            escape(study["title"]),
            f"{_verdict(study['status'])} (<code>{escape(name)}</code> was not asked for)",
        ]
    counts = Counter(claim["verdict"] for claim in study.get("claims", ()))
    verdicts = ", ".join(_verdict(word, f"{count} ") for word, count in counts.items())
    return [f'<a href="#{escape(name)}">{escape(study["title"])}</a>', verdicts or _verdict(study["status"])]


def render(results: Entry, out: Path) -> str:
    """Return the page for the content of results.json, with the PNGs under `out` embedded."""
    studies = results["studies"]
    installed = ", ".join(f"{name} {version}" for name, version in results["versions"].items() if version)
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>POCML in spikes: reproduction report</title><style>{STYLE}</style></head><body>",
            "<h1>POCML in spikes: reproduction report</h1>",
            "<p>The claims of <i>Cognitive Map Formation under Uncertainty via Local Prediction Learning</i>,"
            " and this project's own targets, in the rate engine and the spiking engine. Each verdict is "
            "computed from the test beneath its claim; results without ✓ or ✗ are for comparison. "
            "± is the sample standard deviation over seeds.</p>",
            "<p>The paper's claims are judged on its own rule (λ = 1), with this project's noise floor and learning "
            "rates. results.json has the settings of every trial.</p>",
            f'<p class="notice">{QUICK_NOTICE}</p>' if results["preset"] == "quick" else "",
            _table(["Study", "Verdicts"], (_overview_row(name, study) for name, study in studies.items())),
            *(_section(name, study, out) for name, study in studies.items() if "preset" in study),
            f'<hr><p class="detail">Preset: {escape(results["preset"])}. {escape(installed)}.</p>',
            "</body></html>\n",
        ]
    )
