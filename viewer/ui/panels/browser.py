"""The study list: patients, studies and series with thumbnails, and the files that could not be used."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from time import monotonic
from typing import Any

from PySide6.QtCore import QPoint, QRect, QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction, QFont, QHelpEvent, QPainter
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QToolTip, QTreeWidget, QTreeWidgetItem, QWidget

from viewer.formats.series import Series
from viewer.model.listing import Entry, entries
from viewer.model.verdicts import verdict_text
from viewer.model.work import State
from viewer.model.workspace import Workspace
from viewer.ui import widgets as w
from viewer.ui.fields import ClickAway
from viewer.ui.theme import colour
from viewer.ui.view.layers import as_image

THUMBNAIL, ROW_PADDING = 52, 4
ORDER_COLUMN, MOST_REMOVED_SINGLY = 1, 30
_STATE_TINTS = {State.TO_DO: "faint", State.IN_PROGRESS: "warning", State.DONE: "good"}
_URGENCY_TINTS = ("muted", "muted", "warning", "alarm")


class _Item(QTreeWidgetItem):
    entry: Entry


def _children(parent: QTreeWidgetItem) -> list[_Item]:
    return [row for n in range(parent.childCount()) if isinstance(row := parent.child(n), _Item)]


class Browser(QWidget):
    forget_wanted = Signal(list)
    tags_wanted = Signal(object)

    def __init__(self, workspace: Workspace, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._workspace, self._library = workspace, workspace.library
        self.search = QLineEdit(placeholderText="Search studies", clearButtonEnabled=True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        ClickAway(self.search)
        self.tree = w.having(
            w.unfocused(QTreeWidget()), headerHidden=True, indentation=12, objectName="studies"
        )
        self.tree.setVerticalScrollMode(self.tree.ScrollMode.ScrollPerPixel)
        self.tree.setSelectionMode(self.tree.SelectionMode.NoSelection)
        self.rows = _Delegate(self.tree, workspace)
        self.tree.setItemDelegate(self.rows)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._summary = w.label(role="small")
        self.analyze_all, self.order = (
            w.button("", actions["analyze_all"].trigger),
            w.action_button(actions["by_suspicion"]),
        )
        self.analyze_all.setToolTip("Choose each study's task and series, and run it behind whatever you do.")
        self.setLayout(
            w.column(self.search, w.row(self.analyze_all, self.order), self.tree, self._summary, margin=8)
        )
        self.setMinimumWidth(236)
        self.items: dict[Hashable, _Item] = {}
        self._shown: tuple[Any, ...] = (None,)
        self._current: str | None = None
        self._models: object = None
        self._due = 0.0

        self.search.textChanged.connect(self.refresh)
        self.search.textChanged.connect(self.tree.scrollToTop)
        actions["by_suspicion"].triggered.connect(self._order_chosen)
        self.search.returnPressed.connect(self.search.clearFocus)
        self.tree.itemClicked.connect(self._open)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        self._library.worklist.changed.connect(self._repaint)
        self._library.thumbnails.arrived.connect(self._repaint)
        workspace.views.arranged.connect(self._repaint)

    def refresh(self) -> None:
        self.analyze_all.setText("Stop analyzing" if self._workspace.backlog.is_running else "Analyze all")
        if (models := self._workspace.analysis.choice(self._workspace.analysis.task)) != self._models:
            self._models = models
            self._repaint()
        found, document = self._library.found, self._workspace.document
        shown = found, self.search.text(), self._workspace.views.shows_identity
        # Each result may reorder the list, and a long one must not spend its time on that.
        can_wait = self._workspace.backlog.is_running and monotonic() < self._due
        if (shown[0] is not self._shown[0] and not can_wait) or shown[1:] != self._shown[1:]:
            self._shown, started = shown, monotonic()
            # A list that sorts itself must not keep jumping to the open series, nor hide its own top.
            self._current = self._current if self._library.by_suspicion else None
            self._update(self.tree.invisibleRootItem(), entries(*shown))
            studies, count = len(self._library.studies()), len(found.series)
            self._summary.setText(f"{studies:,} {'study' if studies == 1 else 'studies'} · {count:,} series")
            if count and not self.tree.topLevelItemCount():
                self._summary.setText("Nothing matches the search.")
            self._due = started + 30 * (monotonic() - started)
        if (
            document
            and document.series.key != self._current
            and (item := self.items.get(document.series.key))
        ):
            self._current = document.series.key
            self.tree.scrollToItem(item)

    def _update(self, parent: QTreeWidgetItem, wanted: list[Entry]) -> None:
        """Rows that stay are kept, so that the list neither jumps nor folds while a scan adds to it."""
        keys = {entry.key for entry in wanted}
        kept = self._prune(parent, keys)
        new = {entry.key: _Item() for entry in wanted if entry.key not in kept}
        every = kept | new
        for entry in wanted:
            item = self.items[entry.key] = every[entry.key]
            item.entry = entry
            if item.text(0) != (text := f"{entry.title}\n{entry.detail}"):
                item.setText(0, text)
        # Qt lays the list out again for each row that is put in or moved, so it gets them all at once.
        parent.addChildren(list(new.values()))
        if list(every) != [entry.key for entry in wanted]:
            with QSignalBlocker(self.tree.model()):
                for place, entry in enumerate(wanted):
                    every[entry.key].setData(ORDER_COLUMN, Qt.ItemDataRole.DisplayRole, place)
            parent.sortChildren(ORDER_COLUMN, Qt.SortOrder.AscendingOrder)
        for entry in wanted:
            self._update(every[entry.key], entry.children)
            if entry.key in new and entry.children:
                new[entry.key].setExpanded(not entry.folded)

    def _prune(self, parent: QTreeWidgetItem, keys: set[Hashable]) -> dict[Hashable, _Item]:
        """Returns the rows that are left. If many have to go, it is quicker to make all anew."""
        rows = _children(parent)
        if len(gone := [row for row in rows if row.entry.key not in keys]) > MOST_REMOVED_SINGLY:
            self._unlist(rows)
            parent.takeChildren()
            return {}
        self._unlist(gone)
        for row in gone:
            parent.removeChild(row)
        return {row.entry.key: row for row in rows if row.entry.key in keys}

    def _unlist(self, rows: list[_Item]) -> None:
        for row in rows:
            # A series that has moved to another group has a new row already.
            if self.items.get(row.entry.key) is row:
                del self.items[row.entry.key]
            self._unlist(_children(row))

    def _order_chosen(self) -> None:
        self._due = 0.0
        self.tree.scrollToTop()

    def _open(self, item: _Item) -> None:
        entry = item.entry
        if entry.kind == "series":
            empty = (pane for pane in self._workspace.views.panes if not pane.document)
            self._workspace.shelf.show(entry.series[0], next(empty, None))
        elif entry.kind == "study":
            self._workspace.navigator.show_study(entry.series)
        elif entry.kind == "mask" and entry.path:
            self._workspace.navigator.open_mask(entry.path)
        else:
            item.setExpanded(not item.isExpanded())

    def _show_menu(self, place: QPoint) -> None:
        if not isinstance(item := self.tree.itemAt(place), _Item) or item.entry.kind not in (
            "series",
            "study",
        ):
            return
        series = self._library.worklist.main_series(item.entry.series)
        choices: dict[str, Callable[[], object]] = {
            "Open beside the current series": lambda: self._workspace.navigator.show_beside(series),
            "Show the header…": lambda: self.tags_wanted.emit(series),
            "Forget this study…": lambda: self.forget_wanted.emit(self._library.study_of(series)),
        }
        w.popup(self, choices, self.tree.viewport().mapToGlobal(place))

    def _repaint(self) -> None:
        self.tree.viewport().update()


class _Delegate(QStyledItemDelegate):
    def __init__(self, tree: QTreeWidget, workspace: Workspace) -> None:
        super().__init__(tree)
        self._tree, self._workspace = tree, workspace

    def sizeHint(self, option: Any, index: Any) -> QSize:
        entry = self._entry(index)
        lines = option.fontMetrics.height() * (1 + bool(entry.detail))
        return QSize(100, max(lines, THUMBNAIL * (entry.kind == "series")) + 2 * ROW_PADDING)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        entry, library = self._entry(index), self._workspace.library
        box = option.rect.adjusted(3, ROW_PADDING, -4, -ROW_PADDING)
        painter.save()
        if entry.kind == "series":
            if any(document.series.key == entry.key for document in self._workspace.views.documents):
                painter.fillRect(option.rect, colour("selected"))
            self._paint_thumbnail(
                painter, QRect(box.left(), box.top(), THUMBNAIL, THUMBNAIL), entry.series[0]
            )
            box.setLeft(box.left() + THUMBNAIL + 8)
        font, height = QFont(option.font), option.fontMetrics.height()
        verdict, tint = self.verdict(entry)
        top = (
            box.center().y()
            + 1
            - height * (1 + bool(entry.detail) + bool(verdict and entry.kind == "series")) // 2
        )
        font.setWeight(QFont.Weight.DemiBold if entry.kind == "patient" else QFont.Weight.Normal)
        # A verdict takes the line that had the date.
        is_dated = verdict and entry.kind == "study" and self._workspace.views.shows_identity
        title = f"{entry.series[0].study.date} {entry.title}".strip() if is_dated else entry.title
        self._write(painter, font, "text", QRect(box.left(), top, box.width(), height), title)
        font.setWeight(QFont.Weight.Normal)
        font.setPixelSize(11)
        line = QRect(box.left(), top + height, box.width(), height)
        if entry.kind == "study":
            state = library.worklist.state_of(entry.series)
            self._write(painter, font, _STATE_TINTS[state], line, state, Qt.AlignmentFlag.AlignRight)
            line.setRight(line.right() - painter.fontMetrics().horizontalAdvance(state) - 6)
        if verdict:
            self._write(painter, font, tint, line.translated(0, height * (entry.kind == "series")), verdict)
        if entry.kind == "series" or not verdict:
            self._write(painter, font, "muted", line, entry.detail)
        painter.restore()

    def helpEvent(self, event: QHelpEvent, view: Any, option: Any, index: Any) -> bool:
        if index.isValid():
            QToolTip.showText(event.globalPos(), w.tooltip(self.explanation(self._entry(index))), view)
        return index.isValid()

    def verdict(self, entry: Entry) -> tuple[str, str]:
        """Its words and their tint."""
        verdict = self._workspace.library.worklist.verdict_of(entry.series)
        if self._workspace.analysis.is_stale(verdict.task, verdict.method, verdict.model):
            return f"Stale: {verdict_text(verdict).lower()}", "warning"
        return verdict_text(verdict), _URGENCY_TINTS[verdict.urgency[0]]

    def explanation(self, entry: Entry) -> str:
        library = self._workspace.library
        verdicts = (
            library.worklist.verdicts.get(entry.series[0].key, [])
            if entry.kind == "series"
            else [library.worklist.verdict_of(entry.series)]
        )
        said = [f"{verdict_text(each) or 'Not analyzed'}. {each.reason}" for each in verdicts if each.status]
        return "\n".join(filter(None, [entry.title, entry.detail, *said]))

    def _entry(self, index: Any) -> Entry:
        item = self._tree.itemFromIndex(index)
        assert isinstance(item, _Item)
        return item.entry

    def _paint_thumbnail(self, painter: QPainter, box: QRect, series: Series) -> None:
        painter.fillRect(box, Qt.GlobalColor.black)
        hidden = series.acquisition.may_show_text and not self._workspace.views.shows_identity
        if not hidden and (thumbnail := self._workspace.library.thumbnails.of(series)):
            target = QRectF(
                0, 0, THUMBNAIL * min(thumbnail.aspect, 1), THUMBNAIL * min(1 / thumbnail.aspect, 1)
            )
            target.moveCenter(QRectF(box).center())
            size = target.size().toSize() * self._tree.devicePixelRatioF()
            painter.drawImage(
                target,
                as_image(thumbnail.shades).scaled(size, mode=Qt.TransformationMode.SmoothTransformation),
            )

    @staticmethod
    def _write(
        painter: QPainter,
        font: QFont,
        tint: str,
        box: QRect,
        text: str,
        side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
    ) -> None:
        painter.setFont(font)
        painter.setPen(colour(tint))
        painter.drawText(
            box,
            side | Qt.AlignmentFlag.AlignVCenter,
            painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width()),
        )
