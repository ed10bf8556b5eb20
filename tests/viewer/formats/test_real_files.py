"""Files as scanners and other programs wrote them, against answers worked out independently."""

import json
from pathlib import Path

import numpy as np
import pytest

from viewer.formats.scan import scan

EXPECTED = Path(__file__).parents[4] / "shared" / "data" / "formats" / "expected.json"
CASES = json.loads(EXPECTED.read_text(encoding="utf-8"))["cases"] if EXPECTED.exists() else {}


def same_place(series, expected):
    geometry, truth = series.geometry, expected["geometry"]
    return (
        geometry.shape == (expected["slices"], expected["rows"], expected["columns"])
        and np.allclose(geometry.origins, truth["origins"], atol=0.01)
        and np.allclose(geometry.row_step, truth["row_step"], atol=1e-4)
        and np.allclose(geometry.column_step, truth["col_step"], atol=1e-4)
    )


@pytest.mark.parametrize("name", CASES)
def test_case_is_read_as_expected(shared_data, name):
    case, folder = CASES[name], shared_data / "formats" / name
    found = scan(folder)

    assert found.skipped == []
    assert len({series.uid or series.key for series in found.series}) == case["n_series"]
    assert sum(series.slices > 1 for series in found.series) == case["n_volumes"]
    masks = {(mask.path.relative_to(folder).as_posix(), mask.format) for mask in found.masks}
    assert masks == {(mask["file"], mask["format"]) for mask in case["masks"]}
    for expected in case["series"]:
        namesakes = [series for series in found.series if series.uid == (expected.get("series_uid") or "")]
        if expected["role"] == "auxiliary":
            assert all(series.auxiliary and series.slices == 1 for series in namesakes)
            assert sum(series.phases for series in namesakes) == expected["slices"]
            assert all(series.load().unreadable == () for series in namesakes)
            continue
        (series,) = [one for one in namesakes if not expected.get("geometry") or same_place(one, expected)]
        assert not series.auxiliary
        assert series.phases == expected["phases"]
        assert series.modality == (expected["modality"] or "")
        assert series.patient.name == expected.get("patient_name", "")
        assert series.acquisition.inverted == (expected.get("photometric") == "MONOCHROME1")
        assert series.geometry.has_orientation == bool(expected.get("geometry"))
        assert series.tags()
        for phase in range(series.phases):
            volume = series.load(phase)
            for probe in expected["probes"]:
                value = volume.voxels[tuple(probe["index"])]
                assert value == pytest.approx(probe["values"][phase], abs=expected["exact_tol"])
                if probe["lps"]:
                    assert volume.geometry.to_patient(probe["index"]) == pytest.approx(probe["lps"], abs=0.02)
        assert np.array_equal(series.preview().voxels[0], series.load().voxels[series.slices // 2])


def test_label_maps_are_told_from_images(shared_data):
    found = scan(shared_data / "studies")

    masks = {mask.path.name for mask in found.masks}
    assert masks == {"lesion_mask.nii.gz", *(f"LIDC-IDRI-000{n}_nodules.nii.gz" for n in (1, 2, 3))}
    assert len(found.series) == 7


def test_a_tilted_head_with_invalid_uids_is_one_series(shared_data):
    (series,) = scan(shared_data / "studies" / "head_ct_hemorrhage").series

    assert series.slices == 36
    assert series.geometry.tilt_degrees == pytest.approx(8, abs=0.5)
    assert series.acquisition.units == "HU"
    assert series.warnings == ()
