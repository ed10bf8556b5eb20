from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.transform import Rotation

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from tests.dicom_files import ramp
from viewer.formats.choose import load_volume
from viewer.formats.scan import scan
from viewer.formats.write import check_writable, write_image, write_labels

NAMES = ["a.nii", "a.nii.gz", "a.nrrd"]


def stack(origins, rows=1, columns=2):
    origins = [(0, 0, origin) if np.isscalar(origin) else origin for origin in origins]
    return Geometry(origins, (0, 0.5, 0), (1, 0, 0), rows, columns)


@given(
    arrays(st.sampled_from(["u1", "i2", "u2", "i4", "f4"]), array_shapes(min_dims=3, max_dims=3)),
    st.tuples(*[st.floats(-3, 3)] * 3),
    st.sampled_from([0, 0.7]),
    st.sampled_from([2, -2]),
    st.sampled_from(NAMES),
)
def test_round_trip(tmp_path_factory, voxels, turn, shear, step, name):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec(turn).as_matrix() @ [[0, 0, 1], [shear, 0.5, 0], [step, 0, 0]]
    affine[:3, 3] = (10, -200, 30)
    geometry = Geometry.from_affine(affine, voxels.shape)
    path = tmp_path_factory.mktemp("écrit 影像") / name

    write_image(path, Volume(voxels, geometry))
    volume = load_volume(path)

    assert np.array_equal(volume.voxels, voxels, equal_nan=True)
    corners = np.array([[0, 0, 0], np.subtract(voxels.shape, 1)])
    assert volume.geometry.to_patient(corners) == pytest.approx(geometry.to_patient(corners), abs=1e-3)
    assert volume.warnings == ()


@pytest.mark.parametrize("name", NAMES)
def test_an_independent_reader_puts_the_mask_on_its_image(tmp_path, name):
    geometry = Geometry.from_affine([[2, 0, 0, 5], [0, 0, 1, 6], [0, -0.5, 0, 7], [0, 0, 0, 1]], ramp().shape)
    write_image(tmp_path / name, Volume(ramp(), geometry))
    write_labels(tmp_path / f"m{name}", (ramp() == ramp()[1, 2, 3]) * 300, geometry)

    image, mask = (SimpleITK.ReadImage(tmp_path / one) for one in (name, f"m{name}"))

    assert (
        image[image.TransformPhysicalPointToIndex((7, 9, 6))],
        mask[mask.TransformPhysicalPointToIndex((7, 9, 6))],
    ) == (ramp()[1, 2, 3], 300)
    assert [file.path.name for file in scan(tmp_path).masks] == [f"m{name}"]


def test_tilt_is_kept_in_the_sform_and_itk_still_opens_the_file(tmp_path):
    path = tmp_path / "a.nii"

    (note,) = write_image(path, Volume(ramp(3, 1, 2), stack([(0, k, 2 * k) for k in range(3)])))

    assert nibabel.load(path).affine @ (0, 0, 2, 1) == pytest.approx([0, -2, 4, 1])
    assert SimpleITK.ReadImage(path).GetSize() == (2, 1, 3)
    assert "26.6°" in note


def test_uneven_slices_are_resampled_without_blending_padding(tmp_path):
    voxels = np.array([[[0, 0]], [[20, -2000]], [[60, 60]], [[80, 80]]], np.int16)
    geometry = stack([0, 2, 6, 8])

    (note,) = write_image(tmp_path / "a.nii", Volume(voxels, geometry, Acquisition(padding=(-2000, -2000))))
    write_labels(tmp_path / "m.nii", np.array([1, 1, 2, 2, 9, 9, 4, 4]).reshape(4, 1, 2), geometry)

    image, mask = load_volume(tmp_path / "a.nii"), load_volume(tmp_path / "m.nii")
    assert "resampled to 5" in note
    assert image.geometry.origins[:, 2].tolist() == mask.geometry.origins[:, 2].tolist() == [0, 2, 4, 6, 8]
    assert image.voxels[:, 0, 0].tolist() == [0, 20, 40, 60, 80]
    assert image.voxels[2, 0, 1] in (-2000, 60)
    assert mask.voxels[:, 0, 0].tolist() in ([1, 2, 2, 9, 4], [1, 2, 9, 9, 4])


def test_a_slice_that_strays_sideways_is_resampled_into_line(tmp_path):
    voxels = np.array([[[0, 0, 9, 0]], [[0, 9, 0, 0]], [[0, 0, 9, 0]]], np.int16)
    geometry = stack([0, (1, 0, 2), 4], columns=4)

    write_image(tmp_path / "a.nrrd", Volume(voxels, geometry))
    write_labels(tmp_path / "m.nrrd", voxels, geometry)

    for name in ("a.nrrd", "m.nrrd"):
        assert load_volume(tmp_path / name).voxels.tolist() == [[[0, 0, 9, 0]]] * 3


def test_slices_that_nearly_coincide_do_not_blow_up_the_grid(tmp_path):
    write_image(tmp_path / "a.nii", Volume(ramp(3, 1, 2), stack([0, 0.02, 500])))

    assert scan(tmp_path).series[0].slices == 256


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("pixel_mm", [None, (0.5, 2.0)])
def test_a_colour_picture_gains_neither_scale_nor_sides(tmp_path, name, pixel_mm):
    colours = ramp(3).astype(np.uint8).reshape(1, 6, 8, 3)
    write_image(tmp_path / name, Volume(colours, Geometry.unplaced((1, 6, 8), pixel_mm)))

    volume = load_volume(tmp_path / name)

    assert np.array_equal(volume.voxels, colours)
    assert (volume.geometry.has_scale, volume.geometry.has_orientation) == (bool(pixel_mm), False)
    assert tuple(volume.geometry.spacing[1:]) == (pixel_mm or (1, 1))


def test_a_failure_leaves_the_old_file_whole(tmp_path, monkeypatch):
    volume = Volume(ramp(), Geometry.unplaced(ramp().shape))
    write_image(tmp_path / "a.nii.gz", volume)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_image(tmp_path / "a.nii.gz", replace(volume, voxels=-ramp()))

    assert np.array_equal(load_volume(tmp_path).voxels, ramp())
    assert len(list(tmp_path.iterdir())) == 1


def test_an_unknown_suffix_is_refused():
    with pytest.raises(InputError, match=r"a\.gz: The name must end in"):
        check_writable("a.gz")
