"""A reproduction as CSV tables, as JSON, and as one HTML page that needs no other file."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from algorithms.atomic import write_text
from algorithms.pipelines.reproduced import in_brief
from algorithms.pipelines.result import NOTICE
from algorithms.training.experiments import Bench, Comparison
from algorithms.training.tables import MEASURES, ROC_POINTS, Scored
from viewer.formats.table import write_table
from viewer.reports.json_file import write_json

REPORT_FILE, TABLES_FILE = "report.html", "tables.json"
MATRICES_ACROSS = 5
_TITLES = {"f_measure": "F-measure", "mcc": "MCC"}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1240px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccd } img { max-width: 100% } small { color: #9a5a00 }
table { border-collapse: collapse; width: 100%; font-size: 14px } tr:nth-child(even) { background: #f2f4f8 }
td, th { padding: 3px 8px; text-align: right; white-space: nowrap }
:is(td, th):nth-child(-n+2) { text-align: left }
"""
_READING = """Ours are in black, and <small>the authors' claims</small> below them. Splits are by patient, and
all is fitted inside the training part. Intervals hold 95% of resamples of whole patients. ▲ and ▼ mark an AUC
clearly above or below that of the paper's own choice, on the same resamples; they say nothing of another
seed. A class is called from a probability of one half or, where only one holds, if it is the likeliest. On
other data than the authors', a claim that is not met is not reproduced here, rather than refuted."""


def write_reproduction(folder: Path, bench: Bench, tables: Mapping[Comparison, Sequence[Scored]]) -> None:
    stored = []
    for comparison, scored in tables.items():
        rows = [{name: _rounded(value) for name, value in each.row.items()} for each in scored]
        write_table(folder / f"{comparison.key}.csv", list(rows[0]), ([*row.values()] for row in rows))
        stored.append(
            {name: getattr(comparison, name) for name in ("key", "title", "is_headline")} | {"rows": rows}
        )
    run = {
        "task": bench.task.name,
        "data": sorted({sample.dataset for sample in bench.samples}),
        "images": len(bench.samples),
        "patients": len({sample.patient for sample in bench.samples}),
        **{name: getattr(bench, name) for name in ("quick", "seed", "iterations")},
        "device": bench.compute.name,
    }
    write_json(folder / TABLES_FILE, {"format": 1, **run, "tables": stored})
    write_text(folder / REPORT_FILE, _page(bench.task.title, run, tables))


def _rounded(value: Any) -> Any:
    return round(float(value), 5) if isinstance(value, float) else value


def _page(title: str, run: Mapping[str, Any], tables: Mapping[Comparison, Sequence[Scored]]) -> str:
    length = f", {run['iterations']:,} iterations" if run["iterations"] else ""
    data = f"{run['images']:,} images of {run['patients']:,} patients from {', '.join(run['data'])}. "
    parts = [
        f"<!doctype html><html lang=en><meta charset=utf-8><style>{_STYLE}</style>",
        f"<title>{escape(title)}</title>",
        f"<h1>{escape(title)}: the paper's comparisons, rerun</h1>",
        "<p><b>This was a quick run. Its models are barely trained, so quote none of it.</b>" * run["quick"],
        f"<p>{escape(data)}Seed {run['seed']}{length}, on the {escape(run['device'])}. {NOTICE}<p>{_READING}",
    ]
    for comparison, scored in tables.items():
        parts += [f"<h2>{escape(comparison.title)}</h2><p>{escape(comparison.about)}", _table(scored)]
        parts += [
            _image(_curves(scored), "ROC curves, convergence and times"),
            _image(_matrices(scored), "Confusion matrices"),
        ]
    return "\n".join(parts)


def _table(scored: Sequence[Scored]) -> str:
    def measure(row: Mapping[str, Any], name: str) -> str:
        form, claim = "{:.3f}" if name == "mcc" else "{:.1%}", row[f"claimed_{name}"]
        ours = "–" if row[name] is None else form.format(row[name])
        if row.get(f"{name}_low") is not None:
            ours += f" ({100 * row[f'{name}_low']:.0f}–{100 * row[f'{name}_high']:.0f})"
        return ours + (f"<br><small>{form.format(claim)}</small>" if claim else "")

    brief, rows = in_brief("", [each.row for each in scored]), []
    for start, row in zip(brief.rows, (each.row for each in scored), strict=True):
        counts = [
            f"{row['positives']:,} of {row['images']:,}",
            f"{row['patients']:,}",
            f"{row['features_kept'] or '–'}",
        ]
        times = [f"{row['training_seconds']:.0f} s", f"{row['scoring_ms_per_image']:.2g} ms"]
        commonest = f"{row['accuracy_of_commonest']:.1%}" if row["accuracy_of_commonest"] else "–"
        rows.append(
            [*map(escape, start[:2]), *(measure(row, name) for name in MEASURES), commonest, *counts, *times]
        )
    header = [*brief.header[:2], *(_TITLES.get(name, name.capitalize()) for name in MEASURES)]
    header += ["Commonest<br>class", "Positive", "Patients", "Features", "Training", "Scoring<br>an image"]
    body = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)
    return f"<table><tr><th>{'<th>'.join(header)}{body}</table>"


def _curves(scored: Sequence[Scored]) -> Figure:
    figure = Figure((13, 4.2), layout="constrained")
    roc, search, times = figure.subplots(1, 3)
    roc.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    search.set(title="The feature search", xlabel="Subsets tried", ylabel="Lowest RMSE")
    times.set(title="Training, with the search", xlabel="Seconds")
    times.invert_yaxis()
    for number, each in enumerate(scored):
        name, tint = each.row["variant"], f"C{number}"
        if each.sensitivities is not None:
            roc.plot(ROC_POINTS, each.sensitivities, color=tint, label=name, linewidth=1.2)
        if len(each.progress) == 1:
            search.axhline(each.progress[0, 1], color=tint, linestyle=":")
        else:
            search.plot(*each.progress.T, color=tint, linewidth=1.2)
        times.barh(name, each.row["training_seconds"], color=tint)
    if roc.lines:
        roc.legend(loc="lower right", fontsize="small")
    search.set_visible(any(len(each.progress) for each in scored))
    return figure


def _matrices(scored: Sequence[Scored]) -> Figure:
    down = math.ceil(len(scored) / MATRICES_ACROSS)
    figure = Figure((13, 2.5 * down))
    figure.subplots_adjust(0.07, 0.16 / down, 0.99, 1 - 0.14 / down, 0.65, 0.5)
    for number, each in enumerate(scored, 1):
        axes, counts = figure.add_subplot(down, MATRICES_ACROSS, number), each.confusion
        shares = counts / counts.sum(1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_title(each.row["variant"], fontsize=10)
        axes.set_xticks(range(len(counts)), [name[: 20 // len(counts)] for name in each.names], fontsize=8)
        axes.set_yticks(range(len(counts)), [name[:12] for name in each.names], fontsize=8)
        axes.set_xlabel("Called", fontsize=8, labelpad=1)
        for (row, column), count in np.ndenumerate(counts):
            tint = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=tint, fontsize=9)
    return figure


def _image(figure: Figure, about: str) -> str:
    figure.savefig(data := io.BytesIO(), format="png", dpi=95)
    return f'<p><img alt="{about}" src="data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}">'
