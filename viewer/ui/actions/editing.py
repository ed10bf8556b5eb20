"""The Tools, Segment and Analyze menus."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.task import Organs
from viewer.model.work import Review
from viewer.ui.menus import Action

if TYPE_CHECKING:
    from viewer.ui.main_window import MainWindow

# Name, title, key, icon, and whether it starts a group.
_TOOLS = (
    ("read", "Window and level", "Q", "cursor-default-outline", False),
    ("crosshair", "Crosshair", "X", "crosshairs", False),
    ("pan", "Pan", "P", "hand-back-right-outline", False),
    ("zoom", "Zoom", "Z", "magnify-plus-outline", False),
    ("tilt", "Tilt the plane", "O", "rotate-3d-variant", False),
    ("length", "Length", "M", "ruler", True),
    ("diameters", "Two diameters", "D", "arrow-all", False),
    ("angle", "Angle", "Shift+M", "angle-acute", False),
    ("ellipse", "Ellipse", "U", "ellipse-outline", False),
    ("region", "Polygon region", "Shift+U", "vector-polygon", False),
    ("brush", "Brush", "B", "brush", True),
    ("eraser", "Eraser", "E", "eraser", False),
    ("lasso", "Lasso and polygon", "L", "lasso", False),
    ("fill", "Fill", "F", "format-color-fill", False),
    ("island", "Remove or keep an island", "Shift+F", "selection-remove", False),
    ("grow", "Region growing", "G", "auto-fix", False),
    ("threshold", "Threshold", "T", "tune-variant", False),
    ("fcm", "Fuzzy c-means", "C", "scatter-plot-outline", False),
)


def tools_menu(window: MainWindow) -> Iterator[Action]:
    tools, shown = window.workspace.tools, lambda: window.workspace.document
    for name, title, key, icon, starts_group in _TOOLS:
        is_on = partial(lambda name: tools.name == name, name)
        yield Action(
            f"tool.{name}",
            title,
            "Tools",
            key,
            partial(tools.choose, name),
            icon,
            shown,
            is_on,
            starts_group=starts_group,
        )
    yield Action(
        "smaller", "Smaller brush", "Tools", "[", partial(tools.resize_tip, 1 / 1.2), starts_group=True
    )
    yield Action("larger", "Larger brush", "Tools", "]", partial(tools.resize_tip, 1.2))
    yield Action("confirm", "Confirm", "Tools", "Return", lambda: tools.current.confirm(), enabled=shown)
    yield Action(
        "add_preview",
        "Add the preview to the selected segment",
        "Tools",
        "Shift+Return",
        tools.add_preview,
        enabled=lambda: window.workspace.editor.segment,
    )
    yield Action("retract", "Take back the last corner", "Tools", "Backspace", tools.retract, enabled=shown)
    yield Action("escape", "Leave the tool", "Tools", "Esc", window.escape)
    for name, title, key in (("pan", "Pan while held", "Space"), ("window", "Window while held", "W")):
        is_on = partial(lambda name: tools.borrowed == name, name)
        yield Action(
            f"hold.{name}",
            title,
            "Tools",
            key,
            partial(tools.borrow, name),
            checked=is_on,
            release=partial(tools.borrow, ""),
            starts_group=name == "pan",
        )


def segment_menu(window: MainWindow) -> Iterator[Action]:
    ask, editor, do = window.requests, window.workspace.editor, window.workspace.operations
    one, two = lambda: editor.segment, lambda: editor.segment and len(editor.work.segments) > 1
    yield Action(
        "new_segment", "New segment", "Segment", "Ctrl+N", editor.add_empty, "plus", lambda: editor.document
    )
    yield Action(
        "jump",
        "Go to the segment",
        "Segment",
        "J",
        lambda: editor.jump(editor.segment.id if editor.segment else ""),
        "target",
        one,
    )
    yield Action(
        "delete_segment", "Delete the segment", "Segment", "", editor.delete_segment, "trash-can-outline", one
    )
    yield Action("colour", "Colour…", "Segment", "", ask.choose_colour, "palette-outline", one)
    for name, title, key, icon in (
        ("visible", "Visible", "V", ""),
        ("locked", "Locked", "Ctrl+L", ""),
        ("filled", "Filled", "Ctrl+F", "square-opacity"),
    ):
        is_on = partial(lambda name: editor.segment and getattr(editor.segment, name), name)
        yield Action(name, title, "Segment", key, partial(editor.toggle, name), icon, one, is_on)
    yield Action(
        "between", "Fill between slices", "Segment", "Ctrl+G", do.fill_between, enabled=one, starts_group=True
    )
    yield Action(
        "copy_up", "Copy to the slice above", "Segment", "Shift+Up", partial(do.copy_to_next, 1), enabled=one
    )
    yield Action(
        "copy_down",
        "Copy to the slice below",
        "Segment",
        "Shift+Down",
        partial(do.copy_to_next, -1),
        enabled=one,
    )
    for name, reshape in (("grow", do.grow), ("shrink", do.shrink), ("smooth_segment", do.smooth)):
        named = partial(
            lambda name: f"{name.split('_')[0].capitalize()} by {do.millimetres:g} {editor.unit}", name
        )
        yield Action(name, named, "Segment", "", reshape, enabled=one, starts_group=name == "grow")
    yield Action("fill_holes", "Fill holes", "Segment", "", do.fill_holes, enabled=one)
    yield Action("keep_largest", "Keep the largest island", "Segment", "", do.keep_largest, enabled=one)
    yield Action("remove_small", "Remove small islands…", "Segment", "", ask.remove_small, enabled=one)
    for name, title in (
        ("Union", "Union with…"),
        ("Subtract", "Subtract…"),
        ("Intersect", "Intersect with…"),
    ):
        yield Action(
            name.lower(),
            title,
            "Segment",
            "",
            partial(ask.with_other, title, partial(do.combine, name)),
            enabled=two,
            starts_group=name == "Union",
        )
    yield Action(
        "merge",
        "Merge with…",
        "Segment",
        "",
        partial(ask.with_other, "Merge with", editor.merge),
        enabled=two,
    )
    yield Action("split_islands", "Split into islands", "Segment", "", do.split_islands, enabled=one)
    yield Action("split_here", "Split after this slice", "Segment", "", do.split_here, enabled=one)


def analyze_menu(window: MainWindow) -> Iterator[Action]:
    workspace, editor = window.workspace, window.workspace.editor
    finding, findings = lambda: editor.segment and editor.segment.proposal, lambda: editor.work.findings()
    yield Action("analyze", "Analyze", "Analyze", "F5", window.analyze, enabled=lambda: workspace.document)
    backlog, library = workspace.backlog, workspace.library
    yield Action(
        "analyze_all",
        lambda: "Stop analyzing all" if backlog.is_running else "Analyze all",
        "Analyze",
        "Ctrl+F5",
        lambda: backlog.stop() if backlog.is_running else backlog.start(),
        enabled=lambda: library.series,
    )
    yield Action(
        "by_suspicion",
        "Sort the studies by suspicion",
        "Analyze",
        "",
        workspace.toggle_order,
        "sort-descending",
        lambda: library.series,
        lambda: library.by_suspicion,
    )
    yield Action(
        "worst_slice",
        "Go to the most suspicious slice",
        "Analyze",
        "",
        workspace.analysis.go_to_worst,
        enabled=lambda: (result := editor.work.result(workspace.analysis.task)) and result.slices,
    )
    yield Action(
        "heat",
        "Heat map",
        "Analyze",
        "Shift+A",
        workspace.analysis.toggle_heat,
        "fire",
        lambda: workspace.analysis.heat,
        lambda: workspace.document and workspace.document.heat,
    )
    yield Action(
        "tool.examine",
        "Examine a spot",
        "Analyze",
        "Shift+F5",
        partial(workspace.tools.choose, "examine"),
        "target",
        lambda: workspace.document and not TASKS[workspace.analysis.task].by_slice,
        lambda: workspace.tools.name == "examine",
    )
    yield Action(
        "walk",
        "Walk through the pipeline",
        "Analyze",
        "F6",
        window.show_walk,
        "presentation",
        lambda: editor.document,
    )
    organs = lambda: TASKS[workspace.analysis.task].organs
    yield Action(
        "organs",
        lambda: (organs() or Organs("Segment the organs", "")).title,
        "Analyze",
        "",
        workspace.analysis.segment_organs,
        enabled=lambda: editor.document and organs(),
    )
    yield Action("load_model", "Load a model folder…", "Analyze", "", window.files.load_model)
    yield Action(
        "next_finding",
        "Next finding",
        "Analyze",
        "N",
        partial(window.step_finding, 1),
        enabled=findings,
        starts_group=True,
    )
    yield Action(
        "previous_finding",
        "Previous finding",
        "Analyze",
        "Shift+N",
        partial(window.step_finding, -1),
        enabled=findings,
    )
    yield Action(
        "accept",
        "Accept and go on",
        "Analyze",
        "A",
        partial(editor.review, Review.ACCEPTED),
        "check",
        finding,
        starts_group=True,
    )
    yield Action(
        "reject",
        "Reject and go on",
        "Analyze",
        "R",
        partial(editor.review, Review.REJECTED),
        "close",
        finding,
    )
    yield Action(
        "reopen",
        "Mark as undecided",
        "Analyze",
        "",
        partial(editor.review, Review.UNDECIDED),
        enabled=finding,
    )
    yield Action(
        "relabel",
        "Relabel…",
        "Analyze",
        "Shift+L",
        window.requests.relabel,
        "tag-outline",
        lambda: editor.segment,
    )
    yield Action(
        "restore",
        "Restore the model's outline",
        "Analyze",
        "",
        workspace.operations.restore_proposal,
        enabled=finding,
    )
    yield Action(
        "compare",
        "Show the model's outline while held",
        "Analyze",
        "`",
        partial(editor.show_proposal, True),
        "",
        finding,
        lambda: editor.comparing,
        partial(editor.show_proposal, False),
    )
