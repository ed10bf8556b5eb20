"""The tasks. A new one is a folder beside this file and an entry here."""

from algorithms.errors import InputError
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.task import Task

TASKS = {task.name: task for task in (HEMORRHAGE,)}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task '{name}'. The tasks are: {', '.join(TASKS)}.")
    return TASKS[name]
