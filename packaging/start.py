"""Set up a private environment beside the source, and run Tomolens or its tests in it.

    python packaging/start.py [ARGUMENTS FOR TOMOLENS]
    python packaging/start.py --test [ARGUMENTS FOR PYTEST]

It needs nothing but Python 3.11 or newer. `--cuda`, given first, installs PyTorch's CUDA build on
Windows, where the ordinary one has no GPU support. `--cpu` installs the small build that has none.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# The release that the project is developed and measured with. The package itself allows a range.
TORCH = "torch==2.13.0"
TORCH_INDEXES = {
    "--cuda": "https://download.pytorch.org/whl/cu130",
    "--cpu": "https://download.pytorch.org/whl/cpu",
}


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Tomolens needs Python 3.11 or newer.")
    build = arguments.pop(0) if arguments[:1] and arguments[0] in TORCH_INDEXES else ""
    if arguments[:1] == ["--test"]:
        set_up("[test]", build)
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    set_up("", build)
    return subprocess.call([PYTHON, ROOT / "tomolens.py", *arguments])


def set_up(extras: str, build: str) -> None:
    """Once, and again when the requirements change. After that, starting needs no network."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "tomolens-installed"
    if (
        not build
        and PYTHON.exists()
        and stamp.exists()
        and stamp.read_text() in (digest + extras, f"{digest}[test]")
    ):
        return
    print("Setting up. This takes a few minutes, the first time only.", file=sys.stderr)
    if not PYTHON.exists() and subprocess.call([sys.executable, "-m", "venv", ENVIRONMENT]):
        shutil.rmtree(ENVIRONMENT, ignore_errors=True)
        sys.exit("Python could not make an environment. On Debian or Ubuntu: sudo apt install python3-venv")
    if not (build or stamp.exists()) and offers_cuda():
        build = "--cuda"
    if build:
        pip("uninstall", "--yes", "torch")
    # A newer Python may have no build of that release, and then gets the newest that it has.
    pip("install", TORCH, *(["--index-url", TORCH_INDEXES[build]] if build else []))
    if pip("install", "--editable", f"{ROOT}{extras}"):
        sys.exit("The installation failed. The lines above say why.")
    # pip does this for a wheel, but not for an editable install.
    subprocess.call([PYTHON, "-m", "compileall", "-q", ROOT / "algorithms", ROOT / "viewer"])
    stamp.write_text(digest + extras)


def offers_cuda() -> bool:
    if os.name != "nt" or not shutil.which("nvidia-smi") or not sys.stdin.isatty():
        return False
    return input("Install the NVIDIA GPU build of PyTorch (about 3 GB)? [Y/n] ").strip().lower() in (
        "",
        "y",
        "yes",
    )


def pip(*arguments: str) -> int:
    return subprocess.call(
        [PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], stdout=sys.stderr
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
