"""napari's side of the window benchmark, driven through its model, which spares it the input events."""

import sys

import napari
import numpy as np
import SimpleITK
from qtpy.QtWidgets import QApplication

from benchmarks.window_probe import FRAMES, peak_megabytes, report, since_launch, time_frames, zigzag

SCALE = (1, 0.6, 0.6)

voxels = SimpleITK.GetArrayFromImage(
    SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames("ct"))
)
viewer = napari.Viewer()
viewer.window.resize(1360, 860)
draws = []
viewer.window._qt_viewer.canvas._scene_canvas.events.draw.connect(lambda _: draws.append(1), position="last")
image = viewer.add_image(voxels, scale=SCALE, contrast_limits=(0, 80))
draws.clear()
while not draws:
    QApplication.processEvents()
if sys.argv[1] == "first":
    report({"first": since_launch()})

labels = viewer.add_labels(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage("mask.nii.gz")), scale=SCALE)
frames = {}


def timed(what, act):
    QApplication.processEvents()
    frames[what] = time_frames(act, lambda: len(draws), QApplication.processEvents)


for plane, order in (("sagittal", (2, 0, 1)), ("coronal", (1, 0, 2)), ("axial", (0, 1, 2))):
    viewer.dims.order = order
    timed(
        f"Slice step, {plane}",
        lambda n, axis=order[0]: viewer.dims.set_current_step(
            axis, viewer.dims.current_step[axis] + zigzag(n)
        ),
    )
timed("Window drag", lambda n: setattr(image, "contrast_limits", (-n - 1, 81 + n)))
labels.brush_size = 13
timed("Brush movement", lambda n: labels.paint(np.array([viewer.dims.current_step[0], 120, 100 + 4 * n]), 1))
assert len(labels._undo_history) > FRAMES
timed("Undo of a stroke", lambda _: labels.undo())
report({"memory": peak_megabytes(), "frames": frames})
