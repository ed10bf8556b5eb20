"""The segments as surfaces in 3D. It is a window of its own, so that nothing else depends on OpenGL."""

from __future__ import annotations

from functools import partial

import numpy as np
from pyqtgraph import Vector
from pyqtgraph import opengl as gl
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.orientation import letters
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.jobs.lanes import Job
from viewer.model.work import Segment
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w

Mesh = tuple[np.ndarray, np.ndarray, np.ndarray]
SETTLE_MS, NEAREST_MM = 250, 120


class _Scene(gl.GLViewWidget):
    """Lit from the camera. The library's own shaders light from one fixed side."""

    def __init__(self) -> None:
        super().__init__()
        self.surfaces: dict[str, tuple[Segment, Mesh, gl.GLMeshItem]] = {}

    def relight(self) -> None:
        toward = np.array((self.cameraPosition() - self.opts["center"]).normalized().toTuple())
        for segment, (vertices, normals, faces), item in self.surfaces.values():
            colours = np.ones((len(vertices), 4), np.float32)
            tint = np.array(list(bytes.fromhex(segment.colour[1:]))) / 255
            colours[:, :3] = np.outer(0.25 + 0.75 * np.abs(normals @ toward), tint)
            item.setMeshData(vertexes=vertices, faces=faces, vertexColors=colours)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if event.buttons():
            self.relight()


class SurfaceWindow(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setWindowTitle("Segments in 3D")
        self._workspace = workspace
        self._geometry: Geometry | None = None
        self.scene, self._note = _Scene(), w.label(role="small")
        self._is_aimed = False
        self._letters: list[tuple[np.ndarray, gl.GLTextItem]] = []
        buttons = (
            w.button("Zoom to selected", self._aim_at_selected, "link"),
            w.button("Zoom to all", self._aim, "link"),
        )
        layout = w.column(self.scene, w.row(self._note, None, *buttons, margin=6), spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        w.fit_to_screen(self, 620, 600)
        self._settling = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settling.timeout.connect(self.refresh)
        workspace.changed.connect(self._refresh_soon)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_soon()

    def refresh(self) -> None:
        document, jobs, surfaces = self._workspace.editor.document, self._workspace.jobs, self.scene.surfaces
        if (geometry := document.geometry if document else None) is not self._geometry:
            jobs.cancel(self)
            self._frame(geometry)
        wanted = {s.id: s for s in document.work.segments if s.shown and s.voxels} if document else {}
        for id in surfaces.keys() - wanted.keys():
            self.scene.removeItem(surfaces.pop(id)[2])
        self._note.setText(
            "Drag to turn, wheel to zoom, middle drag to move."
            if wanted
            else "There is no visible segment to show."
        )
        for id, segment in wanted.items():
            known = surfaces.get(id)
            if known and known[0].voxels is segment.voxels:
                if known[0].colour != segment.colour:
                    self._put(segment, known[1])
            elif geometry and not jobs.find(self):
                work = partial(_mesh, segment.voxels, geometry)
                jobs.measuring.submit(Job("Making surfaces", work, partial(self._put, segment), key=self))
        if wanted and not self._is_aimed and wanted.keys() == surfaces.keys():
            self._is_aimed = True
            self._aim()

    def _aim(self, *ids: str) -> None:
        """At these surfaces or at all, with some room around them."""
        if chosen := [mesh[0] for id, (_, mesh, _) in self.scene.surfaces.items() if id in ids or not ids]:
            points = np.concatenate(chosen)
            low, high = points.min(0), points.max(0)
            reach = max(2.4 * float(np.linalg.norm(high - low)), NEAREST_MM)
            self.scene.setCameraPosition(Vector(*((low + high) / 2).tolist()), reach)
            for side, letter in self._letters:
                letter.setData(pos=(low + high) / 2 + 0.22 * reach * side)

    def _aim_at_selected(self) -> None:
        if segment := self._workspace.editor.segment:
            self._aim(segment.id)

    def _refresh_soon(self) -> None:
        if self.isVisible() and not self._settling.isActive():
            self._settling.start()

    def _put(self, segment: Segment, mesh: Mesh) -> None:
        known = self.scene.surfaces.get(segment.id)
        item = known[2] if known else gl.GLMeshItem(computeNormals=False)
        self.scene.surfaces[segment.id] = segment, mesh, item
        self.scene.relight()
        if not known:
            self.scene.addItem(item)
        self.refresh()

    def _frame(self, geometry: Geometry | None) -> None:
        """The image's box, with a letter on each side, seen from the front."""
        self._geometry, self._is_aimed = geometry, False
        self.scene.clear()
        self.scene.surfaces.clear()
        self._letters.clear()
        if geometry is None:
            return
        corners = geometry.corners()
        centre, extent = corners.mean(0), np.ptp(corners, axis=0)
        edges = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
        self.scene.addItem(
            gl.GLLinePlotItem(
                pos=corners[np.ravel(edges)], mode="lines", color=(0.3, 0.34, 0.4, 1), glOptions="opaque"
            )
        )
        for side in (*np.eye(3), *-np.eye(3)) if geometry.has_orientation else ():
            letter = gl.GLTextItem(
                pos=centre + 0.55 * extent * side, text=letters(side), color=QColor("#f2e6a7")
            )
            self._letters.append((side, letter))
            self.scene.addItem(letter)
        self.scene.opts["fov"] = 30
        self.scene.setCameraPosition(Vector(*centre), 1.8 * float(np.linalg.norm(extent)), 15, -70)


def _mesh(voxels: VoxelSet, geometry: Geometry, _: Progress) -> Mesh:
    from algorithms.imaging.surface import surface

    return surface(voxels.region(), geometry)
