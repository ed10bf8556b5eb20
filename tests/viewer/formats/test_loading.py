"""The first image comes first."""

import os

import numpy as np
import pytest

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.progress import Cancelled, Progress
from tests.dicom_files import ramp, write_series
from viewer.formats.scan import scan
from viewer.formats.write import write_image


@pytest.fixture(params=["dicom", "nifti"])
def series(request, tmp_path):
    if request.param == "dicom":
        write_series(tmp_path)
    else:
        write_image(tmp_path / "a.nii.gz", Volume(ramp(), Geometry.unplaced(ramp().shape)))
    return scan(tmp_path).series[0]


def test_the_middle_slice_is_ready_at_once(series):
    loading = series.begin()

    assert loading.ready[5] and not loading.ready[6:].any()
    assert np.array_equal(loading.volume.voxels, ramp() * loading.ready[:, None, None])
    assert np.array_equal(loading.finish().voxels, ramp())
    assert loading.ready.all()


def test_a_cancelled_loading_can_go_on(series):
    loading = series.begin()
    progress = Progress(lambda stage, fraction: progress.cancelled.set())

    with pytest.raises(Cancelled):
        loading.finish(progress)
        # Another thread may have read all of so few slices before the first report.
        progress.check()

    assert np.array_equal(loading.finish().voxels, ramp())


def test_the_preview_is_the_middle_slice_in_its_place(series):
    preview = series.preview()

    assert np.array_equal(preview.voxels, ramp()[5:6])
    assert np.array_equal(preview.geometry.origins, series.geometry.origins[5:6])


@pytest.mark.parametrize("phase", [-1, 1])
def test_a_phase_that_is_not_there(series, phase):
    with pytest.raises(InputError, match=f"no phase {phase}"):
        series.load(phase)


def test_the_slices_that_the_user_scrolls_to_come_first(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    write_series(tmp_path)
    loading = scan(tmp_path).series[0].begin()
    ready = []

    loading.finish(
        Progress(lambda *_: ready.append(np.flatnonzero(loading.ready).tolist())), wanted=lambda: 9
    )

    assert ready[:3] == [[5, 9], [5, 8, 9], [5, 7, 8, 9]]


def test_widening_while_many_threads_read_loses_no_slice(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    slopes = np.ones(40)
    slopes[[15, 12, 9]] = [50, -5000, 0.5]
    write_series(tmp_path, ramp(40), each=lambda index: {"RescaleSlope": slopes[index]})
    series = scan(tmp_path).series[0]

    for _ in range(10):
        assert np.array_equal(series.load().voxels, ramp(40) * slopes[:, None, None])
