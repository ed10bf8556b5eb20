"""The tasks. A new one is a folder beside this file and an entry here."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import resources
from algorithms.errors import InputError
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.task import Task
from algorithms.pipelines.tumor.task import TUMOR

if TYPE_CHECKING:
    from algorithms.imaging.volume import Volume

TASKS = {task.name: task for task in (HEMORRHAGE, NODULE, TUMOR)}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task '{name}'. The tasks are: {', '.join(TASKS)}.")
    return TASKS[name]


def shipped_model(task: str, method: str | None = None) -> Path:
    return resources.FOLDER / "models" / task / (method or find_task(task).default_method)


def model_id(task: str, method: str | None = None, folder: Path | None = None) -> str:
    """As its card has it, without loading the weights."""
    from algorithms.pipelines.model import stated_id

    return stated_id(folder or shipped_model(task, method))


def propose_task(volume: Volume) -> str | None:
    """The one whose input a volume looks most like, if any. It takes milliseconds, and loads no model."""
    likeness = {name: resolve_name(task.recognise)(volume) for name, task in TASKS.items()}
    return max(likeness, key=likeness.__getitem__) if any(likeness.values()) else None
