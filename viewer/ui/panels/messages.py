"""Messages above the panes. They never block the window."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from viewer.model.message import Message
from viewer.model.views import Views
from viewer.ui import widgets as w

MOST_SHOWN = 3


class Messages(QWidget):
    def __init__(self, views: Views) -> None:
        super().__init__()
        self._views = views
        self.shown: dict[QFrame, Message] = {}
        self._during: dict[QFrame, str] = {}
        """The series that was active when a mere note came. It goes when that does."""
        self._texts: dict[QFrame, QLabel] = {}
        self._column = w.column(spacing=1)
        self.setLayout(self._column)

    def show_message(self, message: Message) -> None:
        """A new question takes the place of an open one, whose answer is then no."""
        for frame, old in list(self.shown.items()):
            # Beside a question, an earlier note could pass for its outcome.
            if (
                old.text == message.text
                or old.topic == message.topic != ""
                or (message.choices and not old.is_problem)
            ):
                self._close(frame, lambda: None)
        notes = [frame for frame, old in self.shown.items() if not old.choices]
        if len(notes) >= MOST_SHOWN:
            self._close(notes[0], lambda: None)

        text = w.label(wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = w.row(text, margin=8)
        layout.setStretch(0, 1)
        frame = w.frame(
            layout, "problem" if message.is_problem else "question" if message.choices else "note"
        )
        for number, (title, call) in enumerate((message.choices or {"Dismiss": lambda: None}).items()):
            role = "primary" if number == 0 and len(message.choices) > 1 else ""
            layout.addWidget(w.button(title, partial(self._close, frame, call), role))
        self.shown[frame], self._texts[frame] = message, text
        passes = message.passes or not (message.is_problem or message.choices)
        if passes and (document := self._views.document):
            self._during[frame] = document.series.key
        self._column.addWidget(frame)
        self.refresh()

    def refresh(self) -> None:
        shown = {document.series.key for document in self._views.documents}
        for frame in [frame for frame, key in self._during.items() if key not in shown]:
            self._close(frame, lambda: None)
        for frame, message in list(self.shown.items()):
            if message.about and message.about is not self._views.document:
                self._close(frame, [*message.choices.values()][-1])
            else:
                text = message.text if self._views.shows_identity else message.anonymous or message.text
                w.having(self._texts[frame], text=text, toolTip=w.tooltip(text))

    def _close(self, frame: QFrame, then: Callable[[], object]) -> None:
        del self.shown[frame], self._texts[frame]
        self._during.pop(frame, None)
        frame.hide()
        frame.deleteLater()
        then()
