"""The tables of `tomolens reproduce` in brief, alike in the terminal, the manual and the pipeline view."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import resources
from algorithms.pipelines.figures import Table


def in_brief(title: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    """A mark says that a variant's AUC is clearly above or below that of the paper's own choice."""

    def area(row: Mapping[str, Any]) -> str:
        if row["auc"] is None:
            return "–"
        span = "" if row["auc_low"] is None else f" ({row['auc_low']:.3f}–{row['auc_high']:.3f})"
        mark = " ▲" * ((row["auc_difference_low"] or 0) > 0) + " ▼" * ((row["auc_difference_high"] or 0) < 0)
        return f"{row['auc']:.3f}{span}{mark}"

    def share(value: float | None) -> str:
        return "–" if value is None else f"{value:.1%}"

    width = 3 + any(row["claimed_accuracy"] for row in rows)
    lines = [
        [r["variant"], area(r), share(r["accuracy"]), share(r["claimed_accuracy"])][:width] for r in rows
    ]
    return Table(title, ["Variant", "AUC (95% interval)", "Accuracy", "Authors' claim"][:width], lines)


def as_markdown(table: Table) -> str:
    return "\n".join(
        f"| {' | '.join(row)} |" for row in (table.header, ["---"] * len(table.header), *table.rows)
    )


def shipped_tables(task: str) -> list[dict[str, Any]]:
    """Those of the run that the manual reports."""
    path = resources.FOLDER / "reproduced" / f"{task}.json"
    return json.loads(path.read_bytes())["tables"] if path.exists() else []
