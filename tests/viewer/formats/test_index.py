"""What is remembered of a folder, and forgetting it."""

import shutil
import sys

import numpy as np
import pytest

from tests.dicom_files import enhanced, image, ramp, save, write_series
from viewer.formats import index
from viewer.formats.dicom.header import HeaderReader
from viewer.formats.scan import scan


@pytest.fixture
def read(monkeypatch):
    """The names of the files whose headers have been read."""
    names, original = [], HeaderReader.read
    monkeypatch.setattr(
        HeaderReader, "read", lambda self, source: names.append(source.name) or original(self, source)
    )
    return names


def remembered(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_nothing_is_remembered_unless_asked(tmp_path, home):
    write_series(tmp_path)

    scan(tmp_path)

    assert list(home.iterdir()) == []


def test_an_unchanged_folder_is_not_read_again(tmp_path, read):
    write_series(
        tmp_path / "a",
        SpecificCharacterSet="ISO_IR 192",
        PatientName="王",
        each=lambda k: {"RescaleSlope": 1 if k % 2 else None},
    )
    save(enhanced(ramp(), [(0, 0, z) for z in range(10)], series="b"), tmp_path / "b")
    first = scan(tmp_path, remember=True).series
    read.clear()

    again = scan(tmp_path, remember=True).series

    assert read == []
    assert [(one.key, one.patient, one.acquisition) for one in again] == [
        (one.key, one.patient, one.acquisition) for one in first
    ]
    assert [one.load().fingerprint for one in again] == [one.load().fingerprint for one in first]


def test_changed_added_and_removed_files_are_noticed(tmp_path, read):
    paths = write_series(tmp_path, ramp(3))
    scan(tmp_path, remember=True)
    paths[0].unlink()
    save(image(ramp()[1], (0, 0, 2), InstanceNumber=2, RescaleIntercept=7), paths[1])
    save(image(ramp()[3], (0, 0, 6), InstanceNumber=4), tmp_path / "new")
    read.clear()

    volume = scan(tmp_path, remember=True).series[0].load()

    assert read == ["a001.dcm", "new"]
    assert np.array_equal(volume.voxels, [ramp()[1] + 7, ramp()[2], ramp()[3]])


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data.replace(b"P1", b"P2"), lambda data: b"\xff"]
)
def test_a_damaged_index_is_rebuilt(tmp_path, home, damage):
    write_series(tmp_path)
    scan(tmp_path, remember=True)
    (path,) = (home / "index").iterdir()
    path.write_bytes(damage(path.read_bytes()))

    assert scan(tmp_path, remember=True).series[0].patient.id == "P1"
    assert b"P1" in path.read_bytes()


def test_an_index_of_another_format_is_not_believed(tmp_path, read, monkeypatch):
    write_series(tmp_path)
    scan(tmp_path, remember=True)
    monkeypatch.setattr(index, "FORMAT", index.FORMAT + 1)

    scan(tmp_path, remember=True)

    assert len(read) == 20


def test_an_index_that_cannot_be_written_does_not_stop_a_scan(tmp_path, home):
    write_series(tmp_path)
    (home / "index").write_text("a file in the folder's place")

    assert scan(tmp_path, remember=True).series[0].slices == 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_index_is_private_and_holds_no_paths(tmp_path, home):
    write_series(tmp_path / "Jane Doe", names=[f"Jane {k}" for k in range(10)])

    scan(tmp_path, remember=True)

    assert [path.stat().st_mode & 0o077 for path in home.rglob("*")] == [0, 0]
    assert b"Jane" not in remembered(home)


def test_forgetting_leaves_no_bytes_even_of_a_folder_since_moved(tmp_path, home, read):
    write_series(tmp_path / "old", series="a", PatientName="Forgotten")
    write_series(tmp_path / "old", series="b", PatientName="Kept")
    scan(tmp_path, remember=True)
    shutil.move(tmp_path / "old", tmp_path / "new")
    forgotten, _ = scan(tmp_path, remember=True).series
    assert b"Forgotten" in remembered(home)

    index.forget([forgotten])

    assert b"Forgotten" not in remembered(home) and forgotten.uid.encode() not in remembered(home)
    read.clear()
    scan(tmp_path, remember=True)
    assert {name[0] for name in read} == {"a"}
    index.forget_all()
    assert remembered(home) == b""


def test_a_folder_that_was_emptied_of_images_is_forgotten(tmp_path, home):
    paths = write_series(tmp_path, ramp(1))
    (tmp_path / "notes.txt").write_text("notes")
    scan(tmp_path, remember=True)
    paths[0].unlink()

    scan(tmp_path, remember=True)

    assert remembered(home) == b""
