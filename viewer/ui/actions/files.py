"""The File, Edit and Help menus."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from viewer.ui.menus import Action

if TYPE_CHECKING:
    from viewer.ui.main_window import MainWindow


def file_menu(window: MainWindow) -> Iterator[Action]:
    ask, workspace, editor = window.files, window.workspace, window.workspace.editor
    shown, editable = lambda: workspace.document, lambda: editor.document
    yield Action("open_folder", "Open a folder…", "File", "Ctrl+O", ask.open_folder, "folder-open-outline")
    yield Action("open_files", "Open files…", "File", "Ctrl+Shift+O", ask.open_files)
    yield Action("add_folder", "Add a folder to the list…", "File", "", partial(ask.open_folder, add=True))
    yield Action(
        "clear_history",
        "Clear recent studies and the index",
        "File/Recent",
        "",
        workspace.library.clear_history,
        starts_group=True,
    )
    yield Action(
        "import",
        "Import a mask or project…",
        "File",
        "Ctrl+I",
        ask.import_mask,
        enabled=editable,
        starts_group=True,
    )
    yield Action("save_project", "Save project", "File", "Ctrl+S", ask.save_project, enabled=editable)
    yield Action(
        "save_project_as", "Save project as…", "File", "Ctrl+Shift+S", ask.save_project_as, enabled=editable
    )
    reportable = lambda: workspace.reporter.has_content
    yield Action(
        "report", "Save a report…", "File", "Ctrl+P", ask.save_report, "file-document-outline", reportable
    )
    yield Action(
        "copy_report",
        "Copy the findings as text",
        "File",
        "Ctrl+Shift+P",
        ask.copy_report,
        "content-copy",
        reportable,
    )
    yield Action(
        "export_mask",
        "Export segments…",
        "File",
        "Ctrl+E",
        ask.export_mask,
        enabled=lambda: editor.work.segments,
    )
    yield Action(
        "export_all",
        "Export the masks of all studies…",
        "File",
        "Ctrl+Shift+E",
        ask.export_all,
        enabled=lambda: workspace.library.series,
    )
    yield Action(
        "export_measurements",
        "Export measurements…",
        "File",
        "",
        ask.export_measurements,
        "tray-arrow-up",
        lambda: editor.work.measurements,
    )
    yield Action(
        "export_training",
        "Export as training data…",
        "File",
        "",
        ask.export_training,
        enabled=lambda: workspace.library.series,
    )
    yield Action(
        "copy_view",
        "Copy the view",
        "File",
        "Ctrl+C",
        ask.copy_view,
        "camera-outline",
        shown,
        starts_group=True,
    )
    yield Action("save_view", "Save the view…", "File", "Ctrl+Shift+C", ask.save_view, enabled=shown)
    yield Action(
        "tags",
        "Show the header…",
        "File",
        "Ctrl+T",
        window.requests.show_tags,
        enabled=shown,
        starts_group=True,
    )
    yield Action("forget", "Forget this study…", "File", "", window.requests.forget, enabled=shown)
    yield Action("quit", "Quit", "File", "Ctrl+Q", window.close, starts_group=True)


def edit_menu(window: MainWindow) -> Iterator[Action]:
    ask, editor, tools = window.requests, window.workspace.editor, window.workspace.tools
    chosen = lambda: editor.segment or editor.measurement
    yield Action(
        "undo",
        lambda: f"Undo {editor.undo_title}".strip(),
        "Edit",
        "Ctrl+Z",
        partial(tools.travel, -1),
        "undo",
        lambda: editor.undo_title,
    )
    yield Action(
        "redo",
        lambda: f"Redo {editor.redo_title}".strip(),
        "Edit",
        "Ctrl+Shift+Z",
        partial(tools.travel, 1),
        "redo",
        lambda: editor.redo_title,
    )
    yield Action("rename", "Rename", "Edit", "F2", window.rename, enabled=chosen, starts_group=True)
    yield Action(
        "delete", "Delete", "Edit", "Del", tools.delete, "trash-can-outline", lambda: editor.document
    )
    yield Action("labels", "Label list…", "Edit", "", ask.edit_labels, starts_group=True)
    yield Action("presets", "Window presets…", "Edit", "", ask.edit_presets)


def help_menu(window: MainWindow) -> Iterator[Action]:
    yield Action("keys", "Keys and mouse…", "Help", "F1", window.requests.edit_keys)
    yield Action("about", "About Tomolens", "Help", "", window.requests.about)
