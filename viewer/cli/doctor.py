"""`tomolens doctor`."""

import os
import platform
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import typer

from algorithms.errors import explain
from algorithms.pipelines.registry import TASKS

LIBRARIES = (
    "torch",
    "numpy",
    "scipy",
    "numba",
    "pydicom",
    "imagecodecs",
    "highdicom",
    "SimpleITK",
    "PySide6-Essentials",
)
# The codec behind each family of DICOM compressions.
DECODERS: dict[str, tuple[str, dict[str, object]]] = {
    "JPEG": ("jpeg8", {}),
    "Lossless JPEG": ("jpeg8", {"lossless": True}),
    "JPEG-LS": ("jpegls", {}),
    "JPEG 2000": ("jpeg2k", {}),
    "RLE": ("packbits", {}),
}


def doctor() -> None:
    """Report versions, decoders, models and the GPU. The status is 1 if a decoder or a model is broken."""
    checks: dict[str, dict[str, Callable[[], str]]] = {
        "Versions": {name: partial(_version, name) for name in ("tomolens", *LIBRARIES)}
        | {"Python": lambda: f"{platform.python_version()} on {platform.system()} {platform.machine()}"},
        "Decoders": {name: partial(_decoder, *codec) for name, codec in DECODERS.items()},
        "Models": {f"{t} {m}": partial(_model, t, m) for t, task in TASKS.items() for m in task.methods},
        "This machine": {"Computing": _device, "Window": _window, "Dask": partial(_version, "distributed")},
    }
    broken = False
    for heading, named in checks.items():
        typer.echo(heading)
        for name, check in named.items():
            try:
                answer = check()
            except Exception as error:
                answer, broken = f"BROKEN. {explain(error)}", True
            typer.echo(f"  {name:<22}{answer}")
    raise typer.Exit(broken)


def _version(name: str) -> str:
    from importlib import metadata

    return next((each.version for each in metadata.distributions(name=name)), "not installed")


def _decoder(codec: str, options: dict[str, object]) -> str:
    import imagecodecs
    import numpy as np

    image = np.full((16, 16), 128, np.uint8)
    decoded = getattr(imagecodecs, f"{codec}_decode")(
        getattr(imagecodecs, f"{codec}_encode")(image, **options)
    )
    if bytes(decoded) != image.tobytes():
        raise ValueError("a test image came back changed")
    return "works"


def _model(task: str, method: str) -> str:
    from algorithms.pipelines.analysis import load_pipeline

    model = load_pipeline(task, method).model
    return f"{model.id}, loads. {model.card.licence}"


def _device() -> str:
    import torch

    from algorithms.compute import Compute

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        compute = Compute()
    if compute.device.type == "cpu":
        return " ".join([f"CPU, {os.cpu_count()} cores. No GPU is in use:", *why_no_gpu()])
    # A build that is too old for a card sees it, and fails only when it is given work.
    torch.ones(2, device=compute.device).sum().item()
    return compute.name


def why_no_gpu() -> Iterator[str]:
    import torch

    if sys.platform == "darwin":
        built = torch.backends.mps.is_built()
        yield (
            "Metal needs macOS 14 on Apple silicon."
            if built
            else "this build of PyTorch has no Metal support."
        )
        return
    has_driver = bool(shutil.which("nvidia-smi"))
    if not torch.backends.cuda.is_built():
        yield "this build of PyTorch has no CUDA support."
        yield (
            "An NVIDIA driver is installed, so install the CUDA build."
            if has_driver
            else "No NVIDIA driver was found either."
        )
    elif os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        yield "CUDA_VISIBLE_DEVICES hides them all."
    else:
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:
            yield str(error).splitlines()[0] if has_driver else "no NVIDIA driver was found."


def _window() -> str:
    from algorithms.errors import InputError
    from viewer.ui.platform import check_platform

    try:
        check_platform()
    except InputError as error:
        return str(error)
    return "its libraries load"
