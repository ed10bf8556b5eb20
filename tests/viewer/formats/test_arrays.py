"""NIfTI, NRRD and MetaImage, as other programs write them."""

import bz2
import gzip
import zipfile

import nibabel
import numpy as np
import pytest
import SimpleITK

from tests.dicom_files import ramp
from viewer.formats.choose import load_volume
from viewer.formats.scan import scan

RAS = np.array([[0, -2, 0, 10], [1, 0, 0, 20], [0, 0, 3, 30], [0, 0, 0, 1.0]])
# Where that puts the voxel [k, j, i] = [1, 2, 3].
LPS = [-6, -23, 33]
LABELS = np.pad(np.ones((4, 4, 4), np.uint8), 2)


def nifti(voxels=None, affine=RAS, kind=nibabel.Nifti1Image, **options):
    return kind((ramp() if voxels is None else voxels).T, affine, **options)


def saved(image, path):
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr", "a.img", "a.hdr.gz"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_keeps_file_order_and_is_placed_in_lps(tmp_path, name, kind):
    saved(nifti(kind=kind), tmp_path / name)

    for path in (tmp_path, tmp_path / name):
        volume = load_volume(path)
        assert np.array_equal(volume.voxels, ramp())
        assert volume.geometry.to_patient([1, 2, 3]) == pytest.approx(LPS)
        assert (volume.acquisition.modality, volume.warnings, scan(path).skipped) == ("", (), [])


def test_big_endian_nifti_with_an_upper_case_name_in_a_zip(tmp_path):
    image = nifti(header=nibabel.Nifti1Header(endianness=">"), dtype="int16")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("A.NII.GZ", gzip.compress(image.to_bytes()))

    voxels = load_volume(tmp_path).voxels

    assert np.array_equal(voxels, ramp()) and voxels.dtype.isnative


def test_a_gzip_file_of_several_members(tmp_path):
    data = nifti().to_bytes()
    (tmp_path / "a.nii.gz").write_bytes(
        b"".join(gzip.compress(data[at : at + 100]) for at in range(0, len(data), 100))
    )

    assert np.array_equal(load_volume(tmp_path).voxels, ramp())


def test_the_sform_wins_over_a_qform_20_mm_away_and_the_user_is_told(tmp_path):
    image = nifti()
    image.set_qform(RAS + np.outer([20, 0, 0, 0], [0, 0, 0, 1]), code=1, update_affine=False)

    volume = load_volume(saved(image, tmp_path / "a.nii"))

    assert volume.geometry.to_patient([1, 2, 3]) == pytest.approx(LPS)
    assert volume.warnings == ("The file's qform and sform are up to 20.0 mm apart. The sform is used.",)


@pytest.mark.parametrize("code", [0, 1])
def test_the_qform_serves_if_the_sform_is_absent_or_flat(tmp_path, code):
    image = nifti(affine=None)
    image.header.set_qform(RAS, code=1)
    image.header["sform_code"] = code

    geometry = load_volume(saved(image, tmp_path / "a.nii")).geometry

    assert geometry.to_patient([1, 2, 3]) == pytest.approx(LPS, abs=1e-4)


@pytest.mark.parametrize(("name", "kind"), [("a.nii", nibabel.Nifti1Image), ("a.hdr", nibabel.AnalyzeImage)])
def test_a_file_with_no_orientation_names_no_side(tmp_path, name, kind):
    image = nifti(affine=None, kind=kind)
    image.header.set_zooms((1, 2, 3))

    geometry = load_volume(saved(image, tmp_path / name)).geometry

    assert (geometry.has_orientation, geometry.has_scale, geometry.spacing.tolist()) == (
        False,
        True,
        [3, 2, 1],
    )


@pytest.mark.parametrize(("unit", "millimetres"), [("meter", 1000), ("micron", 0.001)])
def test_nifti_units(tmp_path, unit, millimetres):
    image = nifti()
    image.header.set_xyzt_units(unit, "sec")

    geometry = load_volume(saved(image, tmp_path / "a.nii")).geometry

    assert geometry.to_patient([1, 2, 3]) == pytest.approx(np.multiply(LPS, millimetres))


@pytest.mark.parametrize(("slope", "intercept", "dtype"), [(8, -1024, "int16"), (0.5, 1, "float32")])
def test_nifti_scaling(tmp_path, slope, intercept, dtype):
    image = nifti(ramp(5).astype(np.uint8))
    image.header.set_slope_inter(slope, intercept)

    voxels = load_volume(saved(image, tmp_path / "a.nii")).voxels

    assert np.array_equal(voxels, ramp(5) * slope + intercept) and voxels.dtype == dtype


def test_nan_is_kept_and_is_not_a_measurement(tmp_path):
    volume = load_volume(saved(nifti(np.array([[[np.nan, 1.5]]])), tmp_path / "a.nii"))

    assert volume.scanned(volume.voxels).tolist() == [[[False, True]]]
    assert volume.voxels.dtype == np.float32


def test_2d_and_4d_nifti(tmp_path):
    (flat,) = scan(saved(nifti(ramp()[0]), tmp_path / "flat.nii")).series
    (moving,) = scan(saved(nifti(np.stack([ramp(), -ramp()])), tmp_path / "moving.nii.gz")).series

    assert np.array_equal(flat.load().voxels, ramp(1))
    assert (moving.slices, moving.phases) == (10, 2)
    assert np.array_equal(moving.load(1).voxels, -ramp())


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd", "a.nii"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["grey", "colour", "vector", "4d"])
def test_files_written_by_simpleitk(tmp_path, name, compressed, kind):
    values = {"grey": ramp(), "colour": ramp(30).reshape(10, 6, 8, 3).astype(np.uint8)}.get(
        kind, np.stack([ramp(), -ramp()], -1)
    )
    if kind == "colour" and name == "a.nii":
        values = values.astype(np.int16)
    image = SimpleITK.GetImageFromArray(
        ramp() if kind == "4d" else values, isVector=kind in ("colour", "vector")
    )
    image.SetOrigin((1, 2, 3))
    image.SetSpacing((0.5, 1, 2))
    image.SetDirection((0, -0.6, 0.8, 1, 0, 0, 0, 0.8, 0.6))
    place = image.TransformIndexToPhysicalPoint((3, 2, 1))
    SimpleITK.WriteImage(
        SimpleITK.JoinSeries([image, -image]) if kind == "4d" else image, tmp_path / name, compressed
    )

    found = scan(tmp_path)

    (series,) = found.series
    phases = [series.load(phase).voxels for phase in range(series.phases)]
    assert np.array_equal(np.stack(phases, -1) if series.phases > 1 else phases[0], values)
    assert series.geometry.to_patient([1, 2, 3]) == pytest.approx(place, abs=1e-4)
    assert found.skipped == []


def test_a_big_endian_bzip2_nrrd_in_ras(tmp_path):
    header = """NRRD0005
# A comment
type: signed short
dimension: 3
sizes: 8 6 10
endian: big
encoding: bzip2
space: RAS
space directions: (0, 0.1, 0) (-0.2,0,0) (0,0,0.3)
space origin: (1,2,3)
space units: "cm" "cm" "cm"

"""
    (tmp_path / "a.nrrd").write_bytes(header.encode() + bz2.compress(ramp().astype(">i2").tobytes()))

    volume = load_volume(tmp_path)

    assert np.array_equal(volume.voxels, ramp())
    assert volume.geometry.to_patient([1, 2, 3]) == pytest.approx(LPS)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_label_map_is_a_mask_unless_it_is_all_there_is(tmp_path, dtype):
    mask = saved(nifti(LABELS.astype(dtype)), tmp_path / "b.nii.gz")
    assert len(scan(tmp_path).series) == 1
    saved(nifti(), tmp_path / "a.nii.gz")

    found = scan(tmp_path)

    assert [series.files[0].name for series in found.series] == ["a.nii.gz"]
    assert [(file.path, file.format) for file in found.masks] == [(mask, "NIfTI")]
    assert np.array_equal(load_volume(mask).voxels, LABELS)


def test_a_stripped_brain_is_not_taken_for_a_label_map(tmp_path):
    saved(
        nifti(LABELS * np.random.default_rng(0).integers(1, 200, LABELS.shape, np.uint8)), tmp_path / "a.nii"
    )

    assert scan(tmp_path).masks == []
