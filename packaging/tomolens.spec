# PyInstaller's recipe, for all platforms. `bundle.py` runs it.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata
from PySide6.QtGui import QImageReader
from PySide6.QtCore import QSize

HERE = Path(SPECPATH)
ROOT = HERE.parent
sys.path.insert(0, str(HERE))
from licences import dependencies, write_licences

# Tasks name their code in strings, and imagecodecs loads each codec when it is first used.
own = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("algorithms", "viewer", "resources")
    for path in (ROOT / package).rglob("*.py")
]
codecs = "shared shared_cython imcd jpeg8 ljpeg jpegsof3 jpegls jpeg2k deflate zlib".split()
# readline is also under the GPL.
unused = """
    readline tkinter pandas IPython pytest hypothesis mypy niapy skfuzzy dask distributed tornado triton
    PyQt5 PyQt6 PySide2 PySide6.QtQml PySide6.QtQuick torch.utils.tensorboard
""".split()

analysis = Analysis(
    [str(HERE / "entry.py")],
    pathex=[str(ROOT)],
    hiddenimports=[*own, *(f"imagecodecs._{name}" for name in codecs), "matplotlib.backends.backend_agg", "qtawesome"],
    binaries=collect_dynamic_libs("xgboost"),
    datas=[
        *((str(path), str(path.parent.relative_to(ROOT))) for path in (ROOT / "resources").rglob("*.*") if ".py" not in path.suffix),
        *collect_data_files("xgboost"),
        *collect_data_files("highdicom"),
        *collect_data_files("qtawesome"),
        *(entry for name in ("tomolens", *dependencies("tomolens")) for entry in copy_metadata(name)),
    ],
    excludes=unused,
    # numba keeps what it has compiled only for a function whose source it can see.
    module_collection_mode={"algorithms": "py"},
)
# These name the machine that the bundle was built on, or are PyTorch's own tests and headers.
left_out = ("direct_url.json", "RECORD", "INSTALLER")
tests = ("torch/test/", "torch/include/", "torch/bin/test_", "torch/bin/protoc")
# The graphics driver of a newer system needs that system's own copies of these.
left_out += ("libstdc++.so.6", "libgcc_s.so.1", "libgbm.so.1")
analysis.datas, analysis.binaries = (
    [each for each in entries if Path(each[0]).name not in left_out and not Path(each[0]).as_posix().startswith(tests)]
    for entries in (analysis.datas, analysis.binaries)
)

icon = Path(workpath) / "icon.png"
reader = QImageReader(str(ROOT / "resources" / "icon.svg"))
reader.setScaledSize(QSize(256, 256))
reader.read().save(str(icon))

archive = PYZ(analysis.pure)
shared = {"exclude_binaries": True, "icon": None if sys.platform == "linux" else str(icon)}
programs = [EXE(archive, analysis.scripts, name="tomolens", **shared)]
if sys.platform != "linux":
    programs.insert(0, EXE(archive, analysis.scripts, name="Tomolens Viewer", console=False, **shared))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="Tomolens")

beside = Path(folder.name)
if sys.platform == "darwin":
    application = BUNDLE(*programs[:1], folder, name="Tomolens.app", icon=str(icon), bundle_identifier="org.tomolens.viewer")
    beside = Path(application.name) / "Contents" / "Resources"
write_licences(beside / "licences", [Path(each[1]) for each in analysis.binaries if each[2] == "BINARY"])
if sys.platform == "linux":
    for file in (HERE / "tomolens.desktop", HERE / "install.sh"):
        shutil.copy(file, beside)
    shutil.copy(ROOT / "resources" / "icon.svg", beside / "tomolens.svg")
