"""Loading the slow libraries once the first image is up, so that the first click does not wait for them."""

import gc
from importlib import import_module

import numpy as np

from algorithms.pipelines.registry import TASKS
from algorithms.progress import Progress


def warm_up(device: str, progress: Progress) -> str:
    """Returns the device's name."""
    # With torch loaded, a full collection holds the interpreter for a tenth of a second.
    gc.disable()
    try:
        from algorithms.compute import Compute
        from algorithms.pipelines.analysis import load_pipeline

        name = Compute(device).name
        for task in progress.over(list(TASKS)):
            load_pipeline(task)
        progress.check()
        from algorithms.segmentation.grow import grow_region

        grow_region(np.zeros((1, 1)), (0, 0), 0, 0)
        for module in ("algorithms.segmentation.seeds", "algorithms.imaging.morphology"):
            progress.check()
            import_module(module)
        return name
    finally:
        gc.freeze()
        gc.enable()
