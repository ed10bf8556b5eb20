"""Running a task on a volume: the one path for the window, the command line and Python."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from algorithms.compute import Compute
from algorithms.errors import FileError
from algorithms.imaging.volume import Volume
from algorithms.pipelines.model import DESCRIPTION_FILE, WEIGHTS_FILE, Model
from algorithms.pipelines.pipeline import Pipeline
from algorithms.pipelines.registry import find_task, shipped_model
from algorithms.pipelines.result import Result
from algorithms.progress import SILENT, Progress


def analyze(
    task: str,
    volume: Volume,
    method: str | None = None,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    force: bool = False,
    progress: Progress = SILENT,
) -> Result:
    """Raises Refused for an image that the model was not made for, unless `force` is set."""
    compute = Compute(device)
    progress.part(0, 0, "Loading the model")
    pipeline = load_pipeline(task, method, model)
    result = Result(task, pipeline.model.method, volume.geometry, volume.fingerprint, forced=force)
    result.model, result.threshold = pipeline.model.id, pipeline.model.threshold
    pipeline.analyze(volume, result, compute, progress)
    result.device = compute.device.type
    result.warnings += [*volume.warnings, *compute.notes]
    return result


def not_assessed(task: str, volume: Volume, method: str | None, reason: str) -> Result:
    method = method or find_task(task).default_method
    return Result(task, method, volume.geometry, volume.fingerprint, warnings=[reason])


def load_pipeline(task: str, method: str | None = None, model: str | Path | None = None) -> Pipeline:
    """With the model in a folder, or else the shipped one. It stays loaded until its files change."""
    known = find_task(task)
    if model is None:
        method = method or known.default_method
        known.pipeline_type(method)
        model = shipped_model(task, method)
    files = [Path(model) / name for name in (DESCRIPTION_FILE, WEIGHTS_FILE)]
    version = tuple((file.resolve(), file.stat().st_mtime_ns) for file in files if file.is_file())
    return _load(task, method, Path(model), version)


@lru_cache(maxsize=4)
def _load(task: str, method: str | None, folder: Path, _version: tuple) -> Pipeline:
    model = Model.read(folder)
    if model.task != task or method not in (None, model.method):
        raise FileError(folder, f"this model is for the task '{model.task}', method '{model.method}'.")
    pipeline_type = find_task(task).pipeline_type(model.method)
    try:
        return pipeline_type(model)
    except (RuntimeError, KeyError) as error:
        raise FileError(folder, f"the weights do not fit the method '{model.method}'.") from error
