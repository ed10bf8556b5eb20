"""Tomolens from Python. These names are the whole public interface; each loads on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "scan": "viewer.formats.scan",
    "analyze": "algorithms.pipelines.analysis",
    "fuzzy_c_means": "algorithms.segmentation.fcm",
    "grow_region": "algorithms.segmentation.grow",
    "hog": "algorithms.features.hog",
    "lbp": "algorithms.features.patterns",
    "ltp": "algorithms.features.patterns",
    "Volume": "algorithms.imaging.volume",
    "Geometry": "algorithms.imaging.geometry",
    "InputError": "algorithms.errors",
    "Refused": "algorithms.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tomolens' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


if __name__ == "__main__":
    import_module("viewer.cli.main").main()
