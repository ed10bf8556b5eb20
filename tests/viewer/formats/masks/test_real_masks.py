"""Masks as other programs wrote them, against answers worked out independently."""

import json
from pathlib import Path

import numpy as np
import pytest

from algorithms.imaging.measure import centroid, volume_ml
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import MASK_FORMATS, formats_for, lost_overlaps, write_mask
from viewer.formats.scan import scan

EXPECTED = Path(__file__).parents[5] / "shared" / "data" / "formats" / "expected.json"
CASES = json.loads(EXPECTED.read_text(encoding="utf-8"))["cases"] if EXPECTED.exists() else {}
MASKS = {f"{name}/{mask['file']}": (name, mask) for name, case in CASES.items() for mask in case["masks"]}


@pytest.mark.parametrize("key", MASKS)
def test_mask_is_read_as_expected_and_survives_every_format(shared_data, tmp_path, key):
    name, expected = MASKS[key]
    (series,) = scan(shared_data / "formats" / name).series

    imported = read_mask(shared_data / "formats" / key, series)

    assert imported.same_grid
    assert not imported.doubtful
    for layer, label in zip(imported.layers, expected["labels"], strict=True):
        region = layer.voxels.region()
        assert (layer.label.name, layer.label.value) == (label["name"] or "", label["value"])
        tolerance = expected["volume_tol_percent"] / 100
        assert volume_ml(region, series.geometry) == pytest.approx(label["volume_ml"], rel=tolerance)
        away = np.linalg.norm(centroid(region, series.geometry) - label["centroid_lps"])
        assert away <= expected["centroid_tol_mm"]
    for format in formats_for(series):
        if not lost_overlaps(format, imported.layers):
            path = tmp_path / f"{format}{MASK_FORMATS[format].suffix}"
            write_mask(path, format, imported.layers, series)
            back = read_mask(path, series).layers
            assert [layer.voxels for layer in back] == [layer.voxels for layer in imported.layers], format
