"""Loading the slow libraries ahead of their first use, so that a click does not wait for them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import numpy as np

from algorithms.progress import Progress


def load_model(task: str, device: str, _: Progress) -> str:
    """Returns the device's name."""
    with _uncollected():
        from algorithms.compute import Compute
        from algorithms.pipelines.analysis import load_pipeline

        name = Compute(device).name
        load_pipeline(task)
        return name


def load_tools(_: Progress) -> None:
    """Only once a tool is in hand: the compiler takes 100 MB that someone who only reads does not need."""
    with _uncollected():
        from algorithms.segmentation.grow import grow_region

        grow_region(np.zeros((1, 1)), (0, 0), 0, 0)
        import_module("algorithms.imaging.morphology")


@contextmanager
def _uncollected() -> Iterator[None]:
    """A full collection over these libraries' objects would hold the interpreter for a tenth of a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
