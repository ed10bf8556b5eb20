import csv
from itertools import permutations, product

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from tests import phantoms
from tests.desk import CTRL, MIDDLE, RIGHT, SHIFT, pixels
from tests.dicom_files import ramp, write_series
from tests.phantoms import CT, ball, grid
from viewer.ui.dialogs.keys import KeysDialog
from viewer.ui.dialogs.tables import PresetsDialog
from viewer.ui.view import captions

MARK = np.array([12.0, -8.0, 10.0])
"""To the patient's left, front and head."""


def marked(geometry):
    noise = np.random.default_rng(0).integers(-20, 20, geometry.shape)
    return Volume((ball(geometry, MARK, 4) * 1000 + noise).astype(np.int16), geometry, CT)


def edges_beside_the_mark(desk):
    """The letters of the two edges that the bright spot is drawn toward."""
    desk.views.settings.show_annotations = desk.views.settings.show_crosshair = False
    desk.views.use_preset(0)
    picture = desk.picture()
    y, x = np.argwhere(picture.min(-1) > 250).mean(0)
    top, right, bottom, left = desk.pane.edge_letters
    assert (x, y) == pytest.approx(desk.pane.to_screen(MARK), abs=desk.pane.scale)
    return (top if y < len(picture) / 2 else bottom)[0], (left if x < picture.shape[1] / 2 else right)[0]


def test_left_and_right_hold_in_every_view_however_the_volume_is_stored(desk, tmp_path):
    for number, (axes, signs) in enumerate(product(permutations(range(3)), product((1, -1), repeat=3))):
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[:, axes] * signs * 2
        affine[:3, 3] = -affine[:3, :3] @ [10, 11, 12]
        desk.open(
            phantoms.save(marked(Geometry.from_affine(affine, (21, 23, 25))), tmp_path / f"{number}.nii")
        ).go_to(MARK)
        for plane, letters, beside in (
            ("axial", "ALPR", "AL"),
            ("coronal", "SLIR", "SL"),
            ("sagittal", "SPIA", "SA"),
        ):
            desk.pane.set_plane(plane)
            assert ("".join(desk.pane.edge_letters), "".join(edges_beside_the_mark(desk))) == (
                letters,
                beside,
            )


@pytest.mark.parametrize("options", [{"tilt": 20}, {"rotation": (0, 0, 180)}, {"rotation": (100, 8, -12)}])
def test_letters_stay_right_through_flips_and_turns_of_dicom(desk, tmp_path, options):
    desk.open(phantoms.save(marked(grid((30, 50, 50), (1.5, 1, 1), **options)), tmp_path)).go_to(MARK)
    for plane in ("Alt+1", "Alt+2", "Alt+3", "Alt+4"):
        for key in (plane, "Shift+H", "Shift+R", "Shift+V"):
            desk.press(key)
            assert set(edges_beside_the_mark(desk)) < set("LAS")


def test_the_mouse(balls):
    pane = balls.pane
    assert pane.window == (40, 80)
    balls.drag_pixels((100, 100), (150, 130))
    assert pane.window.level > 40
    assert pane.window.width > 80
    for _ in range(4):
        balls.wheel(0.5)
    assert pane.index == 12

    held = pane.to_patient((200, 200))
    balls.wheel(3, CTRL)
    balls.drag_pixels((200, 200), (200, 150), button=RIGHT)
    assert pane.zoom == pytest.approx(1.15**3 * np.exp(0.25))
    balls.drag_pixels((300, 300), (340, 310), button=MIDDLE)
    assert pane.to_screen(held) == pytest.approx((240, 210))
    balls.press("Ctrl+0")
    assert (pane.zoom, pane.window, pane.pan.any()) == (1, (40, 80), False)


def test_the_slice_fills_its_view_and_the_value_is_the_voxels(balls):
    column = balls.picture()[:, balls.view.width() // 3]
    assert np.mean(column.min(-1) >= 64) > 0.95
    balls.mouse(QEvent.Type.MouseMove, balls.pane.to_screen((20, 1, 0)), Qt.MouseButton.NoButton)
    assert captions.value_under(balls.tools.current.last) == "200 HU"
    assert balls.window.status.position.text().startswith("L 20.0  P 1.0")


def test_monochrome1_is_drawn_inverted_and_read_as_stored(desk, tmp_path):
    write_series(tmp_path, ramp(3, 20, 20) % 400, PhotometricInterpretation="MONOCHROME1", Modality="MR")
    desk.open(tmp_path).views.settings.show_annotations = False
    for key in ("Up", "Ctrl+0"):
        desk.press(key)
        corner = desk.document.geometry.to_patient([desk.pane.index, 0, 1])
        assert min(desk.colour_at(corner)) > 240
    desk.drag(corner)
    assert captions.value_under(desk.tools.current.last) == "1"


def test_three_planes_share_the_crosshair_and_window_and_one_can_be_maximised(balls):
    balls.press("Ctrl+2", "4")
    assert [(pane.plane, pane.window) for pane in balls.views.panes] == [
        (plane, (500, 2000)) for plane in ("acquired", "coronal", "sagittal")
    ]
    balls.drag((20, 2, 0))
    assert [pane.cut.distance((20, 2, 0)) for pane in balls.views.panes] == pytest.approx([0, 0, 0], abs=1e-6)
    assert len(balls.views.reference_lines(balls.pane)) == 2
    balls.double_click((20, 2, 0))
    assert [frame.isVisible() for frame in balls.window.area.frames] == [True, False, False, False]


def test_an_oblique_plane_turns_about_the_crosshair(balls):
    balls.press("Ctrl+2")
    balls.activate(1)
    balls.press("Alt+5")
    oblique, place = balls.pane, balls.pane.to_screen((0, 0, 0))
    balls.activate(0)
    balls.drag((20, 0, 0), (20, 10, 0), (20, 20, 0))
    assert np.abs(oblique.cut.normal) == pytest.approx([0.5**0.5, 0.5**0.5, 0])
    assert oblique.cut.distance([(0, 0, 0), (20, 20, 9)]) == pytest.approx([0, 0], abs=1e-6)
    assert oblique.to_screen((0, 0, 0)) == pytest.approx(place)


def test_a_slab_shows_what_lies_beside_the_slice(balls):
    balls.go_to((0, 0, 6))
    assert balls.colour_at((20, 0, 6)) == [64] * 3
    balls.press("K")
    assert balls.colour_at((20, 0, 6)) == [255] * 3


def test_window_scroll_and_pan_work_with_a_tool_in_hand_and_escape_leaves_it(balls):
    balls.press("B")
    for key in (Qt.Key.Key_W, Qt.Key.Key_Space):
        QTest.keyPress(balls.view, key)
        balls.drag_pixels((100, 100), (160, 100))
        QTest.keyRelease(balls.view, key)
    balls.drag((5, 5, 0), modifier=SHIFT)
    balls.wheel(1)
    assert (balls.pane.window.width > 80, balls.pane.pan.any(), balls.segments) == (True, True, ())
    assert balls.document.cursor == pytest.approx((5, 5, 3))
    balls.press("Esc")
    assert balls.tools.name == "read"


def test_phases_have_a_slider_and_play(desk, tmp_path):
    for phase in range(3):
        names = [f"{phase}-{n}.dcm" for n in range(4)]
        write_series(
            tmp_path,
            ramp(4) + 1000 * phase,
            names=names,
            each=lambda n, phase=phase: {"InstanceNumber": 4 * phase + n},
        )
    desk.open(tmp_path).window.area.active.phases.setValue(2)
    assert desk.settle().document.volume.voxels.min() == 2000
    desk.press("Shift+S")
    desk.until(lambda: desk.document.shown_phase == 1)
    desk.press("S")
    desk.until(lambda: desk.pane.index == 0)


def test_measurements_are_true_to_scale_whatever_the_view(balls, save_as, tmp_path):
    for key, points in (
        ("M", [(-10, -20, 0), (0, -20, 0)]),
        ("D", [(-25, 12, 0), (-25, 28, 0)]),
        ("U", [(8, -7, 0), (15.6, 7, 0)]),
        ("Shift+U", [(-5.2, -5.2, 0), (5.2, -5.2, 0), (5.2, 5.2, 0), (-5.2, 5.2, 0)]),
    ):
        balls.press(key)
        balls.drag(*points)
    balls.press("Shift+M")
    for point in ((5, 15, 0), (15, 15, 0), (25, 25, 0)):
        balls.drag(point)
    rows = balls.window.side.measurements.list

    def listed():
        return [rows.topLevelItem(n).text(1) for n in range(rows.topLevelItemCount())]

    assert listed() == ["10.0 mm", "16.0 × 8.0 mm", "83.6 mm²", "108.2 mm²", "135.0°"]
    balls.press("Ctrl+2", "+", "Shift+R", "Ctrl+1", "Esc")
    balls.drag((0, -20, 0), (-10, 0, 0))
    balls.drag((-25, 12, 0), (-17, 12, 0))
    assert listed()[:2] == ["20.0 mm", "17.9 × 8.0 mm"]
    short, long = (np.diff(line, axis=0)[0] for line in balls.document.work.measurements[1].lines)
    assert short @ long == pytest.approx(0, abs=1e-9)
    balls.press("Del", "Ctrl+Z", "Ctrl+Z")
    assert listed()[1] == "16.0 × 8.0 mm"

    balls.editor.rename(balls.document.work.measurements[0].id, "=HYPERLINK(1)")
    save_as(tmp_path / "figures")
    balls.choose("export_measurements")
    with (tmp_path / "figures.csv").open() as file:
        length, _, ellipse, square, _ = csv.DictReader(file)
    assert (length["name"], length["length"], length["length_unit"]) == ("'=HYPERLINK(1)", "20.0", "mm")
    assert (ellipse["maximum"], square["mean"], square["deviation"]) == ("70.0", "70.0", "0.0")


def test_a_picture_never_shows_millimetres_or_sides(desk, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 60, 3), dtype=np.uint8)).save(
        tmp_path / "a.png"
    )
    desk.open(tmp_path / "a.png").press("M")
    desk.drag((10, 10, 0), (30, 10, 0))
    assert desk.window.side.measurements.list.topLevelItem(0).text(1) == "20.0 px"
    assert (desk.pane.edge_letters, desk.window.status.position.text()) == ((), "row 10, column 30")
    assert not desk.window.menus.actions["layout.planes"].isEnabled()

    asked = []
    desk.window.prompts.confirm = lambda *question: asked.append(question)
    QApplication.clipboard().clear()
    desk.press("Ctrl+C")
    assert (len(asked), QApplication.clipboard().image().isNull()) == (1, True)


def test_pictures_of_the_view_and_the_window_hold_no_identity(balls, save_as, tmp_path, monkeypatch):
    written, write = [], captions.write
    monkeypatch.setattr(
        captions,
        "write",
        lambda painter, lines, *a, **k: written.extend(lines) or write(painter, lines, *a, **k),
    )
    balls.picture()
    assert "MARKERNAME" in str(written)

    written.clear()
    balls.window.hide()
    suggested = save_as(tmp_path / "view.png")
    balls.window.files.save_view()
    balls.window.files.copy_view()
    balls.window.picture()
    assert not any(marker in str([written, suggested]) for marker in ("MARKER", "1911", "2024"))
    balls.window.show()
    balls.settle()
    assert np.array_equal(
        np.array(Image.open(tmp_path / "view.png")), pixels(QApplication.clipboard().image())
    )
    assert b"MARKER" not in (tmp_path / "view.png").read_bytes()

    balls.press("Shift+P")
    written.clear()
    balls.picture()
    assert "MARKER" not in str(written)


def test_presets_keys_and_layout_are_kept_between_runs(new_desk, balls_folder):
    desk = new_desk().open(balls_folder)
    desk.press("Ctrl+2")
    desk.choose("presets")
    presets = desk.window.findChild(PresetsDialog)
    presets.add("Liver", "60", "wide")
    presets.save()
    assert "must be a number" in presets.problem.text()
    presets.table.item(7, 2).setText("150,5")
    presets.save()
    desk.choose("keys")
    keys = desk.window.findChild(KeysDialog)
    desk.click_row(keys.list, keys.items["invert"])
    QTest.keyClick(keys.key, Qt.Key.Key_B)
    desk.until(lambda: "Brush" in keys.note.text())
    assert desk.window.menus.key_of("tool.brush") == "B"
    desk.click_on(keys.agree)
    keys.close()
    desk.close()

    again = new_desk().open(balls_folder)
    again.press("8", "B")
    assert (again.views.layout, again.pane.window, again.pane.inverted, again.tools.name) == (
        "planes",
        (60, 150.5),
        True,
        "read",
    )


def test_every_action_is_in_a_menu_with_a_key_of_its_own(balls):
    menus = balls.window.menus
    in_menus = {action for menu in menus.menus.values() for action in menu.actions()}
    keys = [QKeySequence(action.key).toString() for action in menus.table.values() if action.key]
    assert set(menus.actions.values()) <= in_menus
    assert all(keys)
    assert len(set(keys)) == len(keys)


def test_the_window_fits_a_small_laptop(desk, head_folder, balls_folder):
    desk.open(head_folder, balls_folder).window.resize(1366, 700)
    for key in ("F5", "C", "T"):
        desk.press(key)
        assert desk.window.size().toTuple() == (1366, 700)
        assert desk.window.side.tabs.currentWidget().horizontalScrollBar().maximum() == 0


def test_without_opengl_the_3d_view_is_a_message(balls, monkeypatch):
    monkeypatch.setattr("PySide6.QtGui.QOpenGLContext.create", lambda _: False)
    balls.choose("surfaces")
    assert "needs OpenGL" in balls.messages[0]
