"""The View and Go menus."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from algorithms.imaging.cut import Projection
from algorithms.imaging.orientation import PLANES
from viewer.model.pane import ACQUIRED, CLOCKWISE, FLIP_ACROSS, FLIP_DOWN, OBLIQUE
from viewer.model.views import Layout
from viewer.model.work import State
from viewer.ui.menus import Action

if TYPE_CHECKING:
    from viewer.ui.main_window import MainWindow

PRESET_KEYS = 9
_SLAB_KEYS: dict[Projection | None, str] = {None: "", "MIP": "K", "MinIP": "Shift+K", "Average": "Alt+K"}
_LAYOUTS = (
    (Layout.ONE, "One view", "square-outline"),
    (Layout.PLANES, "Three planes", "view-quilt-outline"),
    (Layout.PAIR, "Two series", "view-split-vertical"),
    (Layout.GRID, "Four series", "view-grid-outline"),
)


def view_menu(window: MainWindow) -> Iterator[Action]:
    ask, workspace, views = window.requests, window.workspace, window.workspace.views
    settings, shown = workspace.settings, lambda: workspace.document
    placed = lambda: workspace.document and workspace.document.has_planes

    def switch(
        name: str, title: str, menu: str, key: str, icon: str = "", starts_group: bool = False
    ) -> Action:
        return Action(
            name,
            title,
            menu,
            key,
            partial(workspace.toggle, name),
            icon,
            checked=lambda: getattr(settings, name),
            starts_group=starts_group,
        )

    for n in range(PRESET_KEYS):
        name_of = partial(lambda n: next(iter(list(settings.presets)[n:]), ""), n)
        yield Action(
            f"preset.{n + 1}", name_of, "View/Window", str(n + 1), partial(views.use_preset, n), enabled=shown
        )
    yield Action(
        "auto_window",
        "From this slice",
        "View/Window",
        "0",
        views.fit_window,
        enabled=shown,
        starts_group=True,
    )
    yield Action(
        "invert",
        "Invert",
        "View/Window",
        "I",
        views.invert,
        enabled=shown,
        checked=lambda: views.active.inverted,
    )
    for n, plane in enumerate((ACQUIRED, *PLANES, OBLIQUE), 1):
        title, is_on = (
            "As acquired" if plane == ACQUIRED else plane.capitalize(),
            partial(lambda plane: views.active.plane == plane, plane),
        )
        yield Action(
            f"plane.{plane}",
            title,
            "View/Plane",
            f"Alt+{n}",
            partial(workspace.set_plane, plane),
            enabled=placed,
            checked=is_on,
        )
    for kind, key in _SLAB_KEYS.items():
        is_on = partial(lambda kind: (views.active.slab and views.active.slab.projection) == kind, kind)
        yield Action(
            f"slab.{kind}",
            kind or "Single slice",
            "View/Slab",
            key,
            partial(views.toggle_slab, kind),
            enabled=placed,
            checked=is_on,
        )
    yield Action(
        "slab_thickness",
        lambda: f"Thickness: {views.slab_thickness:g} mm…",
        "View/Slab",
        "",
        ask.slab_thickness,
        enabled=placed,
        starts_group=True,
    )
    for n, (layout, title, icon) in enumerate(_LAYOUTS, 1):
        is_on = partial(lambda layout: views.layout == layout, layout)
        yield Action(
            f"layout.{layout}",
            title,
            "View/Layout",
            f"Ctrl+{n}",
            partial(workspace.navigator.set_layout, layout),
            icon,
            placed if layout == Layout.PLANES else shown,
            is_on,
        )
    yield Action(
        "maximise",
        "Maximise this view",
        "View/Layout",
        "Ctrl+M",
        views.toggle_maximised,
        "",
        lambda: len(views.panes) > 1,
        lambda: views.maximised,
        starts_group=True,
    )
    yield switch("link_scrolling", "Scroll together", "View/Compare", "Y", "link-variant")
    yield switch("link_zoom", "Zoom and pan together", "View/Compare", "Shift+Y")
    yield switch("link_window", "Window together", "View/Compare", "Shift+W")
    yield Action(
        "swap",
        "Show the other series here while held",
        "View/Compare",
        "Shift+C",
        partial(views.swap, True),
        enabled=lambda: views.partner and not workspace.tools.current.start,
        checked=lambda: views.swapped,
        release=partial(views.swap, False),
    )
    yield Action(
        "align",
        "Align automatically",
        "View/Compare",
        "",
        workspace.alignment.align_automatically,
        enabled=workspace.alignment.pair,
        starts_group=True,
    )
    yield Action(
        "align_by_hand",
        "Align at the two crosshairs",
        "View/Compare",
        "",
        workspace.alignment.align_by_hand,
        enabled=workspace.alignment.pair,
    )
    yield Action(
        "unalign",
        "Undo the alignment",
        "View/Compare",
        "",
        workspace.alignment.undo,
        enabled=lambda: workspace.alignment.can_undo,
    )
    yield Action("surfaces", "Segments in 3D", "View", "Ctrl+5", ask.show_surfaces, "cube-outline", shown)

    yield Action(
        "zoom_in", "Zoom in", "View", "+", partial(views.zoom, 1.25), enabled=shown, starts_group=True
    )
    yield Action("zoom_out", "Zoom out", "View", "-", partial(views.zoom, 0.8), enabled=shown)
    for id, title, key, matrix in (
        ("flip_across", "Flip left to right", "Shift+H", FLIP_ACROSS),
        ("flip_down", "Flip top to bottom", "Shift+V", FLIP_DOWN),
        ("rotate", "Rotate clockwise", "Shift+R", CLOCKWISE),
    ):
        yield Action(
            id, title, "View", key, partial(lambda matrix: views.active.turn(matrix), matrix), enabled=shown
        )
    yield Action(
        "reset", "Reset the view", "View", "Ctrl+0", lambda: views.reset(views.active), "restore", shown
    )

    hide, reveal = (partial(views.hide_overlays, hidden) for hidden in (True, False))
    yield Action(
        "hide_overlays",
        "Hide overlays while held",
        "View",
        "H",
        hide,
        checked=lambda: views.overlays_hidden,
        release=reveal,
        starts_group=True,
    )
    yield switch("show_identity", "Patient details", "View", "Shift+P")
    yield switch("show_annotations", "Text on the image", "View", "Shift+T")
    yield switch("show_crosshair", "Crosshair and reference lines", "View", "Shift+X")
    yield switch("smooth", "Smooth pixels", "View", "")
    for id, title, key, icon, dock in (
        ("browser", "Study list", "Ctrl+B", "page-layout-sidebar-left", window.browser_dock),
        ("side", "Side panel", "Ctrl+J", "page-layout-sidebar-right", window.side_dock),
    ):
        yield Action(
            id,
            title,
            "View",
            key,
            dock.toggleViewAction().trigger,
            icon,
            checked=dock.isVisible,
            starts_group=id == "browser",
        )
    yield Action(
        "full_screen", "Full screen", "View", "F11", window.toggle_full_screen, checked=window.isFullScreen
    )


def go_menu(window: MainWindow) -> Iterator[Action]:
    workspace, views, cine = window.workspace, window.workspace.views, window.cine
    shown, phased = (
        lambda: workspace.document,
        lambda: workspace.document and workspace.document.series.phases > 1,
    )
    for id, title, key, steps in (
        ("up", "Slice up", "Up", 1),
        ("down", "Slice down", "Down", -1),
        ("top", "To the top", "Home", 10**6),
        ("bottom", "To the bottom", "End", -(10**6)),
    ):
        yield Action(
            id, title, "Go", key, partial(lambda steps: views.active.step(steps), steps), enabled=shown
        )
    yield Action(
        "previous_phase",
        "Previous phase",
        "Go",
        "Left",
        partial(views.step_phase, -1),
        enabled=phased,
        starts_group=True,
    )
    yield Action("next_phase", "Next phase", "Go", "Right", partial(views.step_phase, 1), enabled=phased)
    yield Action(
        "play",
        "Play the slices",
        "Go",
        "S",
        partial(cine.toggle, "slices"),
        "play-outline",
        shown,
        lambda: cine.playing == "slices",
        starts_group=True,
    )
    yield Action(
        "play_phases",
        "Play the phases",
        "Go",
        "Shift+S",
        partial(cine.toggle, "phases"),
        "",
        phased,
        lambda: cine.playing == "phases",
    )
    yield Action("cine_rate", "Playing speed…", "Go", "", window.requests.cine_rate)
    yield Action(
        "previous_series",
        "Previous series",
        "Go",
        "PgUp",
        partial(workspace.navigator.step_series, -1),
        enabled=shown,
        starts_group=True,
    )
    yield Action(
        "next_series",
        "Next series",
        "Go",
        "PgDown",
        partial(workspace.navigator.step_series, 1),
        enabled=shown,
    )
    listed = lambda: workspace.library.series
    yield Action(
        "previous_study",
        "Previous study",
        "Go",
        "Ctrl+PgUp",
        partial(workspace.navigator.step_study, -1),
        "chevron-up",
        listed,
    )
    yield Action(
        "next_study",
        "Next study",
        "Go",
        "Ctrl+PgDown",
        partial(workspace.navigator.step_study, 1),
        "chevron-down",
        listed,
    )
    editor = workspace.editor
    yield Action(
        "done",
        "Mark as done and go on",
        "Go",
        "Ctrl+Return",
        workspace.navigator.finish_study,
        enabled=lambda: editor.document,
        starts_group=True,
    )
    for state in State:
        is_on = partial(lambda state: editor.document and editor.work.state == state, state)
        yield Action(
            f"state.{state.name.lower()}",
            state.capitalize(),
            "Go/Mark as",
            "",
            partial(editor.set_state, state),
            "",
            lambda: editor.document,
            is_on,
        )
