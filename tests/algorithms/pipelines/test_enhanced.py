import csv
from dataclasses import replace

import numpy as np
import pytest

from algorithms.training.metrics import auc, dice
from tests.phantoms import BLEED_CENTRE, BLEED_RADIUS, ball, grid, head
from tomolens import analyze, scan


@pytest.fixture(scope="module")
def result():
    return analyze("hemorrhage", head())


def test_it_is_the_default_and_outlines_a_bleed(result):
    finding = result.findings[0]
    assert (result.method, result.status, finding.label) == ("enhanced", "flagged", "intraparenchymal")
    assert dice(result.mask == 1, ball(result.geometry, BLEED_CENTRE, BLEED_RADIUS)) > 0.85
    assert result.unreliable == ["epidural"]


def test_a_head_without_a_bleed_is_not_flagged():
    assert analyze("hemorrhage", head(bleed=False)).status == "nothing_flagged"


def test_the_heat_map_peaks_on_the_bleed(result):
    heat = result.heat
    peak = heat.geometry.to_patient(np.unravel_index(heat.voxels.argmax(), heat.voxels.shape))
    assert np.linalg.norm(peak - BLEED_CENTRE) < BLEED_RADIUS
    assert 0 <= heat.voxels.min() < 0.05 < 0.5 < heat.voxels.max() <= 1


def test_a_bleed_against_the_skull_is_found_where_it_is():
    healthy, centre = head(bleed=False), np.array([-66.0, 10.0, 0.0])
    lens = (
        ball(healthy.geometry, centre - (12, 0, 0), 26)
        & (np.abs(healthy.voxels - 28) < 25)
        & ball(healthy.geometry, (0, 0, 0), 68)
    )
    found = analyze(
        "hemorrhage", replace(healthy, voxels=np.where(lens, healthy.voxels + 38, healthy.voxels))
    )
    peak = np.unravel_index(found.heat.voxels.argmax(), found.heat.voxels.shape)
    assert dice(found.mask == 1, lens) > 0.7
    assert np.linalg.norm(found.heat.geometry.to_patient(peak) - centre) < 22


def test_thin_and_thick_series_of_one_head_agree():
    thin = head(grid((256, 128, 128), (0.625, 1.6, 1.6)))
    slabs = thin.voxels.reshape(32, 8, 128, 128).mean(1).round().astype(np.int16)
    first, second = (
        analyze("hemorrhage", each)
        for each in (thin, replace(thin, voxels=slabs, geometry=grid((32, 128, 128), (5, 1.6, 1.6))))
    )
    assert first.probabilities == pytest.approx(second.probabilities, abs=0.02)
    assert first.findings[0].volume_ml == pytest.approx(second.findings[0].volume_ml, rel=0.02)


def test_the_real_study(shared_data):
    found = analyze("hemorrhage", scan(shared_data / "studies" / "head_ct_hemorrhage").series[0].load())
    with (shared_data / "studies" / "head_ct_hemorrhage.csv").open() as file:
        truth = np.array([float(row["any"]) for row in csv.DictReader(file)])
    assert found.status == "flagged"
    assert auc(truth, np.array([each.probabilities["any"] for each in found.slices])) >= 0.97
    suspicion = [finding.probabilities["any"] for finding in found.findings]
    assert suspicion == sorted(suspicion, reverse=True)
    assert truth[found.findings[0].region.box[0]].all()
