"""Build the application that needs no Python: `python packaging/bundle.py [--cuda | --cpu]`.

It writes dist/Tomolens, and an archive of that. The bundle has the build of PyTorch that `start.py` installs.
"""

import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import start

HERE, DIST = Path(__file__).resolve().parent, start.ROOT / "dist"


def main(arguments: list[str]) -> int:
    if set(arguments) - set(start.TORCH_INDEXES):
        sys.exit(__doc__)
    start.set_up("", "".join(arguments[:1]))
    if start.pip("install", "--editable", f"{start.ROOT}[bundle]"):
        sys.exit("PyInstaller could not be installed. The lines above say why.")
    places = "--distpath", DIST, "--workpath", start.ROOT / "build"
    subprocess.run(
        [
            start.PYTHON,
            "-m",
            "PyInstaller",
            "--noconfirm",
            "--log-level=WARN",
            *places,
            HERE / "tomolens.spec",
        ],
        check=True,
    )
    name = DIST / f"Tomolens-{platform.system().lower()}-{platform.machine().lower()}"
    folder = "Tomolens.app" if sys.platform == "darwin" else "Tomolens"
    if sys.platform == "win32":
        shutil.make_archive(str(name), "zip", DIST, folder)
    else:
        # Unlike a zip archive, it keeps links. The usual level would take minutes longer.
        with tarfile.open(f"{name}.tar.gz", "w:gz", compresslevel=2) as archive:
            archive.add(DIST / folder, folder)
    print(f"Built {DIST / folder}, and an archive beside it.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
