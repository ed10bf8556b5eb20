"""Tomolens's side of the window benchmark. Frames are driven by mouse and key events."""

import sys
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.window_probe import FRAMES, peak_megabytes, report, since_launch, time_frames, zigzag

paints = []


def count_paints(then=lambda view: None):
    from viewer.ui.view.slice_view import SliceView

    paint = SliceView.paintEvent

    def counted(view, event):
        paint(view, event)
        paints.append(1)
        then(view)

    SliceView.paintEvent = counted


def first_image():
    from viewer.cli.main import main

    count_paints(lambda view: view.shows_image and report({"first": since_launch()}))
    main(["ct"])


def lengthen():
    """Each slice is read ten times over, which gives the memory of a long series without its files."""
    import numpy as np

    from viewer.formats.dicom.series import DicomSeries
    from viewer.formats.loading import SliceLoading, Stored

    begin = DicomSeries.begin

    def begin_long(series, phase=0):
        short = begin(series).finish()
        origins = short.geometry.to_patient(np.outer(np.arange(-1350, 1650), [1, 0, 0]))
        series.geometry = replace(short.geometry, origins=origins, thickness=1.0)
        return SliceLoading(
            series, series.geometry, lambda index: Stored(short.voxels[(index + 150) % 300]), Path
        )

    DicomSeries.begin = begin_long


def frame_times():
    from PySide6.QtCore import QEvent
    from PySide6.QtWidgets import QApplication

    from algorithms.imaging.voxel_set import VoxelSet
    from tests.desk import Desk

    count_paints()
    desk, frames = Desk().open(Path("ct")), {}
    desk.workspace.exchange.import_file(Path("mask.nii.gz"))
    if desk.settle().messages:
        desk.answer("Import")
    size = sum(segment.voxels.bytes_beyond(VoxelSet()) for segment in desk.segments) / 1e6

    def timed(what, act):
        desk.go_to((0, 0, 0))
        frames[what] = time_frames(act, lambda: len(paints), QApplication.processEvents)

    def dragging(what, start, step):
        desk.mouse(QEvent.Type.MouseButtonPress, start)
        timed(what, lambda n: desk.mouse(QEvent.Type.MouseMove, (start[0] + (n + 2) * step, start[1])))
        desk.mouse(QEvent.Type.MouseButtonRelease, start)

    def step(number):
        desk.wheel(zigzag(number))

    for plane in ("sagittal", "coronal", "axial"):
        desk.pane.set_plane(plane)
        timed(f"Slice step, {plane}", step)
    dragging("Window drag", (200, 200), 2)
    desk.tools.choose("brush")
    dragging("Brush movement", desk.pane.to_screen((-90, -80, 0)), 2.4 * desk.pane.scale)
    for number in range(FRAMES + 5):
        desk.drag((-90 + number, 60, 0), (-90 + number, 90, 0))
    timed("Undo of a stroke", lambda _: desk.window.menus.actions["undo"].trigger())
    memory = peak_megabytes()
    desk.workspace.warm_up()
    desk.settle()
    warm = peak_megabytes()

    desk.tools.put_down()
    desk.views.set_slab("MIP")
    timed("Slice step, axial 10 mm MIP", step)
    desk.views.set_slab(None)
    desk.pane.tilt(desk.pane.stack.directions[1], 0.5)
    timed("Slice step, oblique", step)
    desk.choose("layout.planes")
    timed("Slice step, three planes", step)
    report({"memory": memory, "warm": warm, "segments": size, "frames": frames})


def stalls(head):
    from PySide6.QtWidgets import QApplication

    from tests.desk import Desk

    desk, found = Desk().open(Path(head)), {}

    def longest(what, start, repeats=1):
        gaps = []
        for _ in range(repeats):
            before = time.perf_counter()
            start()
            while desk.workspace.jobs.active:
                desk.wheel(zigzag(len(gaps)))
                QApplication.processEvents()
                time.sleep(0.002)
                gaps.append(time.perf_counter() - before)
                before += gaps[-1]
        found[what] = max(gaps)

    longest("The warm-up, once", desk.workspace.warm_up)
    longest("Analysis, five times", desk.window.analyze, 5)
    desk.open(Path("ct"))
    longest("Analysis of 300 slices", lambda: desk.workspace.analysis.run(force=True))
    longest("Fuzzy c-means of 300 slices", lambda: desk.tools.choose("fcm"))
    longest("Keeping its four clusters", desk.tools.clusters.confirm)
    report(found)


if __name__ == "__main__":
    if sys.argv[1] == "long":
        lengthen()
    {"first": first_image, "frames": frame_times, "long": frame_times, "stalls": stalls}[sys.argv[1]](
        *sys.argv[2:]
    )
