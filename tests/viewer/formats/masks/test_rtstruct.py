"""Contours as planning systems draw them."""

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from algorithms.errors import InputError
from tests import dicom_files
from tests.dicom_files import decimals, item, new_uid, ramp
from tests.viewer.formats.masks.scenes import (
    box,
    dense,
    dicom_series,
    export,
    layer,
    ring,
)
from viewer.formats.masks.contours import area, fill, trace
from viewer.formats.masks.read import read_mask
from viewer.formats.scan import scan


@given(arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)), fill=st.nothing()).filter(np.any))
def test_outlines_have_the_exact_area_and_pixels_under_either_rule(mask):
    polygons = trace(mask)

    assert len(polygons) == ndimage.label(mask)[1]
    assert sum(map(area, polygons)) == mask.sum()
    for exclusive in (False, True):
        pixels, place = fill(polygons, exclusive, mask.shape)
        assert np.array_equal(pixels, mask[place])
        assert pixels.sum() == mask.sum()


def square(index, rows, columns):
    """Around the pixels of that box, in voxel indices."""
    (top, bottom), (left, right) = np.subtract(rows, 0.5), np.subtract(columns, 0.5)
    return [(index, top, left), (index, top, right), (index, bottom, right), (index, bottom, left)]


def drawn(folder, series, outlines, kind="CLOSED_PLANAR"):
    path = export(folder, "rtstruct", [layer(ring())], series)
    mask = pydicom.dcmread(path)
    mask.remove_private_tags()
    mask.ROIContourSequence[0].ContourSequence = [
        item(
            ContourGeometricType=kind,
            ContourData=decimals(series.geometry.to_patient(outline).ravel().round(3)),
        )
        for outline in outlines
    ]
    mask.save_as(path)
    return path


@pytest.mark.parametrize("geometry", ["axial", "prone", "oblique", "tilted and uneven"])
@pytest.mark.parametrize("kind", ["CLOSED_PLANAR", "CLOSEDPLANAR_XOR"])
def test_a_contour_in_another_is_a_hole_and_one_in_that_an_island(tmp_path, geometry, kind):
    series = dicom_series(tmp_path / "image", geometry)
    hole, island, outer = ((3, 9), (4, 11)), ((5, 7), (6, 8)), ((1, 11), (2, 14))

    imported = read_mask(
        drawn(tmp_path, series, [square(6, *one) for one in (hole, island, outer)], kind), series
    )

    assert imported.layers == [layer(box((6, 7), *outer) & ~box((6, 7), *hole) | box((6, 7), *island))]
    assert imported.same_grid


@pytest.mark.parametrize(
    ("kind", "combine"), [("CLOSED_PLANAR", np.logical_or), ("CLOSEDPLANAR_XOR", np.logical_xor)]
)
@pytest.mark.parametrize("second", [((4, 9), (4, 9)), ((1, 6), (1, 6))], ids=["overlapping", "repeated"])
def test_overlapping_contours_are_united_unless_they_are_exclusive(tmp_path, kind, combine, second):
    series, first = dicom_series(tmp_path / "image"), ((1, 6), (1, 6))

    (found,) = read_mask(
        drawn(tmp_path, series, [square(2, *first), square(2, *second)], kind), series
    ).layers

    assert np.array_equal(dense(found), combine(box((2, 3), *first), box((2, 3), *second)))


def test_a_slanted_keyhole_leaves_no_seam(tmp_path):
    series = dicom_series(tmp_path / "image", "oblique")
    outer, hole = square(4, (1, 12), (1, 12)), square(4, (5, 8), (5, 8))

    (found,) = read_mask(drawn(tmp_path, series, [[*outer, outer[0], hole[0], *hole[::-1]]]), series).layers

    assert found == layer(box((4, 5), (1, 12), (1, 12)) & ~box((4, 5), (5, 8), (5, 8)))


def test_a_contour_through_pixel_centres_keeps_its_area(tmp_path):
    series = dicom_series(tmp_path / "image", "oblique")

    (found,) = read_mask(drawn(tmp_path, series, [square(4, (2.5, 8.5), (3.5, 13.5))]), series).layers

    assert found.voxels.count == 6 * 10


def test_contours_in_another_plane_are_resampled(tmp_path):
    series = dicom_series(tmp_path / "image")
    upright = [[(k, r, column) for column, k, r in square(at, (2, 7), (3, 10))] for at in range(4, 9)]

    imported = read_mask(drawn(tmp_path, series, upright), series)

    assert imported.layers == [layer(box((2, 7), (3, 10), (4, 9)))]
    assert not imported.same_grid


@pytest.mark.parametrize("format", ["rtstruct", "seg"])
def test_thick_slices_fill_the_thin_ones_of_another_series_and_gaps_stay_open(tmp_path, format):
    thick = dicom_series(tmp_path / "thick")
    mask = box((1, 3), (2, 6), (3, 9)) | box((6, 9), (2, 6), (3, 9))
    origins = thick.geometry.to_patient(np.outer(np.arange(-1, 29) / 3, (1, 0, 0)))
    dicom_files.write_series(tmp_path / "thin", ramp(30, 13, 17), origins=origins, series="b")

    imported = read_mask(export(tmp_path, format, [layer(mask)], thick), scan(tmp_path / "thin").series[0])

    assert imported.layers == [layer(mask.repeat(3, 0))]
    assert not imported.same_grid


def test_points_are_left_out_with_a_note(tmp_path):
    series = dicom_series(tmp_path / "image")

    imported = read_mask(drawn(tmp_path, series, [[(2, 3, 4)]], "POINT"), series)

    assert imported.layers == []
    assert "left out: 'Lesion'" in imported.notes[0]


def test_a_structure_in_another_frame_of_reference_is_left_out(tmp_path):
    series = dicom_series(tmp_path / "image")
    path = export(tmp_path, "rtstruct", [layer(ring()), layer(ring(), 2, "On the MR")], series)
    mask = pydicom.dcmread(path)
    mask.StructureSetROISequence[1].ReferencedFrameOfReferenceUID = new_uid("MR")
    mask.save_as(path)

    imported = read_mask(path, series)

    assert imported.layers == [layer(ring())]
    assert "'On the MR'" in imported.notes[0]


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        ([(0, 0, 0), (0, 0, 9), (5, 9, 9), (0, 9, 0)], "parallel planes"),
        (square(2, (0, 1e9), (0, 5)), "not points in a patient"),
        (square(2, (0, 9e4), (0, 9e4)), "over the limit"),
    ],
)
def test_impossible_contours_are_refused(tmp_path, outline, cause):
    series = dicom_series(tmp_path / "image")

    with pytest.raises(InputError, match=cause):
        read_mask(drawn(tmp_path, series, [outline]), series)
