import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from algorithms.imaging.volume import Volume
from tests import phantoms
from tests.desk import Desk
from tests.phantoms import CT, ball, grid

MARKERS = {"PatientName": "MARKERNAME^Ann", "PatientID": "MARKERID", "PatientBirthDate": "19110101"}


@pytest.fixture
def new_desk(qapp):
    """Fails a test that leaves a thread running, and through pytest-qt one that raises in a slot."""
    desks, before = [], set(threading.enumerate())

    def make():
        desks.append(Desk())
        # The published method outlines the phantom's bleed and nothing else, which keeps tests exact.
        desks[-1].workspace.analysis.choose_method("paper")
        return desks[-1]

    yield make
    for desk in desks:
        desk.window.prompts.confirm = lambda *_: True
        desk.close()
        desk.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert set(threading.enumerate()) <= before


@pytest.fixture
def desk(new_desk):
    return new_desk()


@pytest.fixture
def save_as(monkeypatch):
    """Answers the next file dialog, and returns the names that were suggested."""
    suggested = []

    def answer(path):
        def dialog(_parent, _title, start="", _filters=""):
            suggested.append(start)
            return str(path), ""

        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, name, dialog)
        monkeypatch.setattr("viewer.ui.dialogs.prompts.choose_folder", lambda *_: str(path))
        return suggested

    return answer


@pytest.fixture(scope="session")
def head_folder(tmp_path_factory):
    volume = phantoms.head(grid((32, 192, 192), (5, 1.2, 1.2), tilt=8))
    return phantoms.save(volume, tmp_path_factory.mktemp("MARKERFOLDER"), **MARKERS)


def two_balls(geometry):
    """20 everywhere, 70 in a ball at the origin, and 200 in a small one on the patient's left."""
    voxels = 20 + 50 * ball(geometry, (0, 0, 0), 10) + 180 * ball(geometry, (20, 0, 0), 4)
    return Volume(voxels.astype(np.int16), geometry, CT)


@pytest.fixture(scope="session")
def balls_folder(tmp_path_factory):
    return phantoms.save(
        two_balls(grid((21, 61, 121), (3, 1, 0.5))), tmp_path_factory.mktemp("MARKERFOLDER"), **MARKERS
    )


@pytest.fixture
def balls(desk, balls_folder):
    return desk.open(balls_folder)
