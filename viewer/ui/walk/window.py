"""The pipeline view's window. It shows no names, paths or other studies, so it can go on a projector."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QWidget

from algorithms.errors import explain
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import NOTICE
from viewer.jobs.lanes import Job
from viewer.model.walkthrough import Column, Walkthrough
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.dialogs.prompts import Prompts
from viewer.ui.theme import colour
from viewer.ui.walk.export import export_walk
from viewer.ui.walk.figures import CENTRE, write
from viewer.ui.walk.page import HEIGHT, cards, draw_page

MOST_PARAMETERS, PROGRESS_MS = 2, 100
_STEPS = {
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Space: 1,
    Qt.Key.Key_PageDown: 1,
    Qt.Key.Key_PageUp: -1,
}
_STEPS |= {Qt.Key.Key_Home: -99, Qt.Key.Key_End: 99}
_MOVES = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}


def heading(model: Walkthrough, column: Column) -> str:
    task = TASKS[model.task]
    return f"{task.title} · {task.methods[column.method].title}" + " (forced)" * bool(
        column.walk and column.walk.result.forced
    )


class Page(QWidget):
    def __init__(self, model: Walkthrough) -> None:
        super().__init__()
        self._model, self.column = model, Column("")
        self.setMinimumSize(400, 360)

    @property
    def zoom(self) -> float:
        return self.height() / HEIGHT

    def paintEvent(self, event: QPaintEvent) -> None:
        column, width = self.column, self.width() / self.zoom
        with QPainter(self) as painter:
            painter.scale(self.zoom, self.zoom)
            if column.steps:
                draw_page(painter, width, heading(self._model, column), NOTICE, column.steps, column.index)
            job = self._model.job(column)
            if job:
                painter.fillRect(QRectF(0, 0, width * job.fraction, 3), colour("accent"))
            if column.problem or not column.steps:
                painter.fillRect(QRectF(0, 3, width, HEIGHT), colour("panel"))
                text = column.problem or f"{(job and job.stage) or 'Loading the model'}…"
                write(painter, QRectF(40, 0, width - 80, HEIGHT), text, CENTRE, "muted", 18)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, card in enumerate(cards(self.width() / self.zoom, len(self.column.steps))):
            if card.contains(event.position() / self.zoom):
                self._model.go_to(self.column, index)


class Side(QWidget):
    """One method's page, and the parameters of its stage."""

    def __init__(self, model: Walkthrough) -> None:
        super().__init__()
        self._model, self.page = model, Page(model)
        self.titles = [w.label(role="muted") for _ in range(MOST_PARAMETERS)]
        self.fields: list[QDoubleSpinBox] = [
            w.number(0, 1, 2, partial(self._change, n)) for n in range(MOST_PARAMETERS)
        ]
        self.reset = w.button("Back to the usual values", lambda: model.reset(self.page.column), "link")
        self.force = w.button("Walk through it anyway", model.force, "link")
        controls = w.frame(
            w.row(
                *(part for pair in zip(self.titles, self.fields, strict=True) for part in pair),
                self.reset,
                self.force,
                None,
            )
        )
        controls.setContentsMargins(14, 0, 14, 4)
        controls.setFixedHeight(36)
        self.setLayout(w.column(self.page, controls, spacing=0))

    def show_column(self, column: Column) -> None:
        self.page.column = column
        parameters = column.steps[column.index].parameters if column.steps else []
        for number, (title, field) in enumerate(zip(self.titles, self.fields, strict=True)):
            for widget in (title, field):
                widget.setVisible(number < len(parameters))
            if number < len(parameters):
                parameter = parameters[number][0]
                title.setText(parameter.title)
                w.show_value(
                    field,
                    parameter.of(column.settings),
                    decimals=0 if parameter.step % 1 == parameter.usual % 1 == 0 else 2,
                    minimum=parameter.low,
                    maximum=parameter.high,
                    singleStep=parameter.step,
                )
        self.reset.setVisible(bool(column.settings))
        self.force.setVisible(column.refused and bool(column.problem))
        self.page.update()

    def _change(self, number: int, value: float) -> None:
        column = self.page.column
        self._model.change(column, column.steps[column.index].parameters[number][0].key, value)
        # The arrow keys go on stepping through the stages.
        self.window().setFocus()


class WalkWindow(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        w.having(self, windowTitle="Pipeline", focusPolicy=Qt.FocusPolicy.StrongFocus)
        self._workspace, self.model = workspace, Walkthrough(workspace.editor, workspace.analysis)
        self.sides, self.keys = [Side(self.model) for _ in range(2)], w.label(role="small")
        self.method = w.having(w.choice([], self._choose), minimumWidth=190)
        self.outcome = w.label(role="hint")
        self.export, full = (
            w.button("Export…", self._export),
            w.button("Full screen", self._toggle_full_screen),
        )
        self.bar = w.frame(
            w.row(self.method, self.keys, None, self.outcome, self.export, full, margin=8, spacing=10)
        )
        layout = w.column(self.bar, w.row(*self.sides, spacing=0), spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        w.fit_to_screen(self, 1360, 860)
        self._ticking = QTimer(self, interval=PROGRESS_MS)
        self._ticking.timeout.connect(self._tick)
        self.model.changed.connect(self.refresh)

    def present(self) -> None:
        self.model.follow()
        self._ticking.start()
        self.show()
        self.activateWindow()
        self.refresh()

    def refresh(self) -> None:
        task, columns = TASKS[self.model.task], self.model.columns
        titles = [each.title for each in task.methods.values()] + ["Side by side"] * (len(task.methods) > 1)
        w.show_items(
            self.method,
            titles,
            len(task.methods) if len(columns) > 1 else list(task.methods).index(self.model.methods[0]),
        )
        self.keys.setText(f"← → stages    ↑ ↓ {'slices' if task.by_slice else 'findings'}    F11 full screen")
        self.export.setEnabled(bool(columns) and all(column.steps for column in columns))
        for number, side in enumerate(self.sides):
            side.setVisible(number < len(columns))
            side.show_column(columns[number] if number < len(columns) else Column(""))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _STEPS:
            self.model.step(_STEPS[key])
        elif key in _MOVES:
            self.model.move(_MOVES[key])
        elif key == Qt.Key.Key_F11 or (key == Qt.Key.Key_Escape and self.isFullScreen()):
            self._toggle_full_screen()
        else:
            super().keyPressEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous() or not self.isVisible():
            self._ticking.stop()
            self.model.close()
            self.refresh()

    def _tick(self) -> None:
        self.model.follow()
        for side in self.sides:
            if self.model.job(side.page.column):
                side.page.update()

    def _choose(self, index: int) -> None:
        methods = list(TASKS[self.model.task].methods)
        self.model.choose(methods[index : index + 1] or methods[1::-1])

    def _toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        self.bar.setVisible(not self.isFullScreen())

    def _export(self) -> None:
        prompts, kinds = (
            Prompts(self, self._workspace.library.recent),
            {"pdf": ("PDF", ".pdf"), "png": ("PNG", ".png")},
        )
        if chosen := prompts.new_file("Export the walk", f"{self.model.task}-pipeline", kinds):
            walks = [(heading(self.model, column), column.steps) for column in self.model.columns]
            self._workspace.jobs.exporting.submit(
                Job(
                    "Exporting the walk",
                    lambda _: export_walk(chosen[0], walks, NOTICE),
                    lambda _: self.outcome.setText(f"Saved as {chosen[0].name}."),
                    lambda error: self.outcome.setText(explain(error)),
                )
            )
