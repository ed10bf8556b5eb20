"""The licences of all that a bundle holds."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_LICENCE = re.compile(r"licen[cs]e|copying|notice|copyright", re.IGNORECASE)
QT = """Qt and PySide6 are used under the LGPL, version 3, unchanged and as shared libraries, which you may
replace with your own. Their source is at https://download.qt.io/official_releases/."""


def dependencies(name: str) -> list[str]:
    """All that is installed for a distribution's sake, without its extras."""
    from packaging.requirements import Requirement

    found, waiting = set[str](), [name]
    while waiting:
        for needed in map(Requirement, metadata.requires(waiting.pop()) or ()):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                waiting += {metadata.distribution(needed.name).name} - found
                found.update(waiting)
    return sorted(found, key=str.lower)


def write_licences(folder: Path, binaries: Sequence[Path]) -> None:
    lines = ["Tomolens is under the Apache License 2.0. Each model's card gives its own licence.", "", QT, ""]
    _copy(ROOT / "LICENSE", folder / "Tomolens" / "LICENSE")
    for card in (ROOT / "resources" / "models").glob("*/*/card.md"):
        _copy(card, folder / "Tomolens" / f"{card.parents[1].name}-{card.parent.name}.md")
    for each in map(metadata.distribution, [*dependencies("tomolens"), "pyinstaller"]):
        about = each.metadata
        classified = (
            line.rpartition(":: ")[2]
            for line in about.get_all("Classifier", [])
            if line.startswith("License")
        )
        stated = next(
            iter(
                about.get_all("License-Expression")
                or [*classified]
                or about.get_all("License", ["see its folder"])
            )
        )
        lines.append(f"{each.name} {each.version}: {stated.strip().splitlines()[0]}")
        for file in each.files or ():
            if _LICENCE.search(str(file)) and file.suffix not in (".py", ".pyc") and ".." not in file.parts:
                _copy(Path(str(file.locate())), folder / each.name / Path(*file.parts[1:]))
    for place in (sysconfig.get_path("stdlib"), sys.base_prefix):
        for text in Path(place).glob("LICENSE*"):
            _copy(text, folder / "Python" / text.name)
    for package in _debian_packages(binaries):
        _copy(Path("/usr/share/doc", package, "copyright"), folder / "system" / package)
    # Debian's notices and Qt's wheels only refer to these.
    for text in Path("/usr/share/common-licenses").glob("*"):
        _copy(text, folder / "common" / text.name)
    (folder / "README.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _debian_packages(binaries: Sequence[Path]) -> set[str]:
    """Those whose libraries were taken from the system."""
    patterns = [
        f"*/{path.name}"
        for path in binaries
        if path.parts[1] in ("lib", "usr") and "site-packages" not in path.parts
    ]
    if not (patterns and shutil.which("dpkg")):
        return set()
    listed = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True).stdout
    return {line.partition(":")[0] for line in listed.splitlines()}


def _copy(source: Path, target: Path) -> None:
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
