"""A bad file is named with its reason, and the rest opens."""

import gzip
import os
import struct
import tracemalloc
import zipfile

import nibabel
import numpy as np
import pytest
from pydicom import uid

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from tests.dicom_files import image, ramp, save, write_series
from viewer.formats import limits
from viewer.formats.choose import load_volume
from viewer.formats.scan import scan
from viewer.formats.write import write_image

NOISE = np.random.default_rng(0).integers(-999, 999, (10, 32, 32), dtype=np.int16)


def reasons(found):
    return {file.path.name: file.reason for file in found.skipped}


def cut(path, keep):
    path.write_bytes(path.read_bytes()[:keep])


def test_empty_and_foreign_files_are_named_and_the_rest_opens(tmp_path):
    write_series(tmp_path)
    (tmp_path / "empty.txt").touch()
    for suffix in ("txt", "nii", "nrrd", "mha", "png", "zip"):
        (tmp_path / f"letter.{suffix}").write_text("Dear colleague,\n" * 50)

    found = scan(tmp_path)

    assert found.series[0].load().warnings == ()
    assert reasons(found) == {
        "empty.txt": "The file is empty.",
        "letter.txt": "It is not in a format that can be opened.",
        "letter.nii": "It is not a NIfTI file, despite its name.",
        "letter.nrrd": "It is not a NRRD file, despite its name.",
        "letter.mha": "It is not a whole MetaImage file, despite its name.",
        "letter.png": "It is not a picture that can be read, despite its name.",
        "letter.zip": "The file is damaged (File is not a zip file).",
    }
    with pytest.raises(InputError, match=r"empty\.txt: The file is empty\.$"):
        load_volume(tmp_path / "empty.txt")


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEG2000Lossless, uid.RLELossless]
)
def test_a_slice_cut_off_in_its_pixels_keeps_its_place(tmp_path, syntax):
    paths = write_series(tmp_path, NOISE, syntax=syntax)
    cut(paths[5], -100)

    found = scan(tmp_path)
    volume = found.series[0].load()

    assert "cut off" in reasons(found)["a005.dcm"]
    assert volume.unreadable == (5,)
    assert volume.warnings == ("Slice 6 could not be read and is blank. The file is cut off.",)
    assert np.array_equal(volume.voxels, NOISE * (np.arange(10) != 5)[:, None, None])
    assert found.series[0].preview().voxels.any()


@pytest.mark.parametrize("keep", [0, 100, 300, 600])
def test_a_lost_last_slice_is_mentioned_although_it_leaves_no_gap(tmp_path, keep):
    cut(write_series(tmp_path)[-1], keep)

    found = scan(tmp_path)

    assert list(reasons(found)) == ["a009.dcm"]
    assert found.series[0].load().warnings == (
        "Slices may be missing: 1 of the files in the folder could not be read.",
    )


def test_a_whole_copy_stands_in_for_a_cut_off_file(tmp_path):
    paths = write_series(tmp_path)
    (tmp_path / "copy").write_bytes(paths[3].read_bytes())
    cut(paths[3], -10)

    assert np.array_equal(load_volume(tmp_path).voxels, ramp())


def test_files_that_change_after_the_scan_are_not_read_as_the_old_ones(tmp_path):
    paths = write_series(tmp_path)
    series = scan(tmp_path).series[0]
    os.utime(paths[0], (0, 0))
    paths[1].unlink()
    save(image(ramp()[0], PatientName="Someone^Else^Entirely"), paths[2])

    volume = series.load()

    assert volume.unreadable == (1, 2)
    assert not any(str(tmp_path) in warning for warning in volume.warnings)


def test_a_compressed_stream_of_another_size_is_not_decoded(tmp_path):
    save(image(NOISE[0], syntax=uid.JPEG2000Lossless, Rows=16), tmp_path / "a")

    with pytest.raises(InputError, match="a: The compressed image is not of the size"):
        load_volume(tmp_path)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
def test_a_cut_off_volume_is_an_error(tmp_path, name):
    write_image(tmp_path / name, Volume(NOISE, Geometry.unplaced(NOISE.shape)))
    cut(tmp_path / name, -1000)

    with pytest.raises(InputError, match=f"{name}: The file is cut off"):
        load_volume(tmp_path / name)


def test_a_failed_checksum_is_an_error(tmp_path):
    path = tmp_path / "a.nii.gz"
    write_image(path, Volume(NOISE, Geometry.unplaced(NOISE.shape)))
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))

    with pytest.raises(InputError, match="damaged"):
        load_volume(path)


def test_claims_over_the_limits_are_refused_before_memory_is_taken(tmp_path):
    save(image(NOISE[0], Rows=65535, Columns=65535), tmp_path / "wide")
    save(image(NOISE[:1], NumberOfFrames=2_000_000_000), tmp_path / "long")
    header = nibabel.Nifti1Header()
    header.set_data_shape((4000, 4000, 4000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
    (tmp_path / "a.nrrd").write_text("NRRD0004\ntype: short\nsizes: 9000 9000 9000\nencoding: gzip\n\n")
    (tmp_path / "a.mha").write_text(
        "DimSize = 9000 9000 9000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    )
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("slice", b"small")
        archive.infolist()[0].file_size = limits.MAX_ZIP_BYTES + 1
    (tmp_path / "a.bmp").write_bytes(b"BM" + struct.pack("<I4xIIiiHH24x", 58, 54, 40, 60000, 60000, 1, 24))

    tracemalloc.start()
    found = scan(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert found.series == []
    assert ["limit of" in reason for reason in reasons(found).values()] == [True] * 7
    assert peak < 20e6


def test_a_data_file_outside_the_headers_folder_is_not_read(tmp_path):
    (tmp_path / "private").write_bytes(bytes(8))
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "a.nhdr").write_text(
        "NRRD0004\ntype: uchar\nsizes: 2 2 2\nencoding: raw\ndata file: ../private\n"
    )

    assert reasons(scan(tmp_path / "a")) == {"a.nhdr": "Its data file lies outside its folder."}
