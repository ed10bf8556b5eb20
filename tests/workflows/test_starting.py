"""The program as a process: on a real X server, at other display scales, and where Qt can't start."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from algorithms.errors import InputError
from viewer.ui import platform

ROOT = Path(__file__).parents[2]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="is about Linux")
needs_x = pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")


def run(*command, **variables):
    cleared = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in cleared} | variables
    return subprocess.run(
        list(map(str, command)), env=environment, cwd=ROOT, capture_output=True, text=True, timeout=300
    )


def test_a_screenshot_shows_the_analysis(head_folder, tmp_path):
    done = run(
        sys.executable,
        "tomolens.py",
        head_folder,
        "--analyze",
        "hemorrhage",
        "--screenshot",
        tmp_path / "s.png",
        QT_QPA_PLATFORM="offscreen",
    )
    assert (done.returncode, done.stderr) == (0, "")
    red, green, _ = np.moveaxis(
        np.array(Image.open(tmp_path / "s.png").convert("RGB"), int)[100:-100, 100:900], -1, 0
    )
    assert np.count_nonzero(red - green > 30) > 3000


def test_a_screenshot_of_what_can_not_be_opened_fails(tmp_path):
    (tmp_path / "a.dcm").write_text("not an image")
    failed = run(
        sys.executable,
        "tomolens.py",
        tmp_path / "a.dcm",
        "--screenshot",
        tmp_path / "s.png",
        QT_QPA_PLATFORM="offscreen",
    )
    assert (failed.returncode, "a.dcm" in failed.stderr, (tmp_path / "s.png").exists()) == (1, True, False)


CLOSING = """
import os, signal, sys
from PySide6.QtCore import QTimer
from viewer.cli.main import main
from viewer.ui.main_window import MainWindow
end = {"close": MainWindow.close, "terminate": lambda _: os.kill(os.getpid(), signal.SIGTERM)}[sys.argv[2]]
MainWindow.showEvent = lambda window, _: QTimer.singleShot(400, lambda: end(window))
main([sys.argv[1], "--analyze", "hemorrhage"])
"""


@pytest.mark.parametrize("how", ["close", pytest.param("terminate", marks=on_linux)])
def test_the_process_ends_cleanly_when_closed_during_a_job(head_folder, how):
    done = run(sys.executable, "-c", CLOSING, head_folder, how, QT_QPA_PLATFORM="offscreen")
    assert (done.returncode, done.stderr) == (0, "")


PAINTING = """
import sys
from pathlib import Path
from tests.desk import *
desk = Desk().open(Path(sys.argv[1]))
desk.tools.tip.diameter = 0.1
desk.tools.choose("brush")
desk.workspace.settings.show_annotations = False
picture, ratio = desk.picture(), desk.view.devicePixelRatioF()
y, x = np.argwhere(picture.min(-1) > 250).mean(0) + 0.5
desk.drag_pixels((x / ratio, y / ratio))
red, green, _ = np.moveaxis(desk.picture(), -1, 0)
off = np.abs(np.argwhere(red - green > 30).mean(0) + 0.5 - (y, x)).max()
filled = np.mean(picture[:, picture.shape[1] // 3].min(-1) >= 64)
print(ratio, desk.editor.segment.voxels.region().corner, off < 2, filled > 0.95)
desk.close()
"""


@pytest.mark.parametrize("scale", ["1.0", "1.5", "2.0"])
def test_a_click_paints_the_voxel_under_it_at_any_display_scale(balls_folder, scale):
    done = run(
        sys.executable, "-c", PAINTING, balls_folder, QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR=scale
    )
    assert done.stdout == f"{scale} (10, 30, 100) True True\n", done.stderr


SURFACES = """
import sys
from pathlib import Path
from tests.desk import *
desk = Desk().open(Path(sys.argv[1]))
desk.tools.choose("grow")
desk.drag((20, 0, 0))
desk.choose("confirm")
desk.drag((0, 0, 0))
desk.choose("confirm")
desk.choose("surfaces")
scene = desk.window.requests.surfaces.scene
desk.until(lambda: len(scene.surfaces) == 2)
red, green, _ = np.moveaxis(pixels(scene.grabFramebuffer()), -1, 0)
print(QApplication.platformName(), np.argwhere(red - green > 30)[:, 1].min() > scene.width() / 2)
desk.close()
"""


@needs_x
def test_on_a_real_x_server_the_3d_view_has_the_patients_left_on_the_right(balls_folder):
    done = run("xvfb-run", "-a", "-s", "-screen 0 1400x900x24", sys.executable, "-c", SURFACES, balls_folder)
    assert (done.returncode, done.stdout) == (0, "xcb True\n"), done.stderr


@on_linux
@pytest.mark.parametrize(
    ("variables", "cause"), [({}, "needs a display"), ({"QT_QPA_PLATFORM": "none"}, "could not be opened")]
)
def test_no_display_is_a_sentence(variables, cause):
    failed = run(sys.executable, "tomolens.py", **variables)
    assert (failed.returncode, cause in failed.stderr, failed.stderr.count("\n")) == (1, True, 1)


@on_linux
def test_missing_libraries_are_named_with_their_packages(monkeypatch):
    def load(name):
        if name.endswith("libqxcb.so") or "cursor" in name or "icccm" in name:
            raise OSError("libxcb-cursor.so.0: cannot open shared object file")

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(platform.ctypes, "CDLL", load)
    with pytest.raises(InputError, match="apt install libxcb-cursor0 libxcb-icccm4\n"):
        platform.check_platform()
