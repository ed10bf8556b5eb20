from dataclasses import replace

import numpy as np
import pytest

from algorithms.compute import Compute
from algorithms.errors import InputError, Refused
from algorithms.imaging.region import Region
from algorithms.phantoms.chest import NODULE_CENTRE, NODULE_RADIUS
from algorithms.pipelines.analysis import load_pipeline
from algorithms.pipelines.nodule.chest import Chest
from algorithms.pipelines.nodule.description import describe
from algorithms.segmentation.blobs import find_blobs
from algorithms.training.metrics import dice
from tests.phantoms import brain, cut_to, head, lungs, stored_otherwise, with_ball
from tomolens import analyze

SMALL = (85.0, 35.0, -10.0)


def near(findings, point, reach=4):
    return [each for each in findings if np.linalg.norm(np.subtract(each.centroid_lps, point)) < reach]


@pytest.fixture(scope="module")
def two():
    return with_ball(lungs(), SMALL, 3.2, 700)


@pytest.fixture(scope="module")
def result(two):
    return analyze("nodule", two[0])


def test_nodules_are_found_described_and_ranked(result, two):
    (large,), (small,) = near(result.findings, NODULE_CENTRE), near(result.findings, SMALL)
    assert (result.method, result.status) == ("enhanced", "flagged")
    assert len(result.findings) <= 3
    assert large.id == 1
    assert (large.details["side"], large.details["texture"], large.tags) == ("right", "solid", ())
    assert large.diameter_mm == pytest.approx(2 * NODULE_RADIUS, abs=3)
    assert large.details["short_axis_mm"] <= large.diameter_mm
    assert (small.label, small.details["side"], small.tags) == ("benign", "left", ("holds calcium",))
    assert dice(result.mask == small.id, two[1]) > 0.6
    for each in (result, *result.findings, *result.weaker):
        assert sum(each.probabilities.values()) == pytest.approx(1)
    assert all(1 - each.probabilities["normal"] < result.threshold for each in result.weaker)
    assert result.probabilities["malignant"] == large.probabilities["malignant"]


def test_how_the_array_is_stored_changes_nothing(result, two):
    turned = analyze("nodule", stored_otherwise(two[0], (2, 0, 1), (0, 2)))
    for mine, theirs in zip(turned.findings, result.findings, strict=True):
        assert mine.centroid_lps == pytest.approx(theirs.centroid_lps, abs=0.2)
        assert mine.details["side"] == theirs.details["side"]
        assert mine.diameter_mm == pytest.approx(theirs.diameter_mm, abs=0.2)


@pytest.mark.parametrize(("centre", "radius"), [((-118, 10, 0), 22), ((100, 30, 10), 42), ((-42, 8, 10), 20)])
def test_a_mass_on_the_wall_or_the_hilum_is_marked(centre, radius):
    volume, added = with_ball(lungs(False), centre, radius)
    found = analyze("nodule", volume)
    assert dice(found.mask == 1, added) > 0.6
    assert (found.findings[0].name, found.findings[0].label) == ("Solid mass", "malignant")


def test_part_of_the_lungs_is_never_called_clear():
    found = analyze("nodule", cut_to(lungs(), np.s_[40:75, :, :]))
    assert found.status in ("incomplete", "flagged")
    assert "The series does not cover the whole lungs." in found.warnings


def test_the_published_pipeline_runs_every_stage():
    found = analyze("nodule", lungs(), "paper")
    assert list(found.seconds)[1:-1] == [
        "threshold",
        "grow",
        "mend",
        "mine",
        "describe",
        "select",
        "classify",
    ]
    (nodule,) = near(found.findings + found.weaker, NODULE_CENTRE)
    assert nodule.volume_ml == pytest.approx(4 / 3 * np.pi * NODULE_RADIUS**3 / 1000, rel=0.3)


@pytest.mark.parametrize("method", ["enhanced", "paper"])
def test_a_click_off_centre_outlines_the_whole_nodule(method):
    pipeline, compute = load_pipeline("nodule", method), Compute("cpu")
    finding = pipeline.examine(lungs(), np.add(NODULE_CENTRE, (4, 2, 2)), compute)
    assert near([finding], NODULE_CENTRE, 2)
    with pytest.raises(InputError, match="nothing to outline"):
        pipeline.examine(lungs(), np.array([175.0, -125, 0]), compute)


@pytest.mark.parametrize(
    ("value", "texture", "tags"), [(-620, "ground-glass", ()), (-85, "solid", ("holds fat",))]
)
def test_density_is_described(value, texture, tags):
    volume, added = with_ball(lungs(False), SMALL, 9, value)
    finding = describe(Chest.with_lungs(volume), np.array([0, 1.0, 0]), Region.of(added))
    assert (finding.details["texture"], finding.tags) == (texture, tags)
    assert finding.details["mean_hu"] == pytest.approx(value, abs=60)


def test_a_solid_core_in_ground_glass_is_part_solid():
    hazy, added = with_ball(lungs(False), SMALL, 10, -620)
    volume, _ = with_ball(hazy, SMALL, 4.5)
    assert (
        describe(Chest.with_lungs(volume), np.array([0, 1.0, 0]), Region.of(added)).name
        == "Part-solid nodule"
    )


def test_a_ball_is_a_blob_and_a_tube_or_a_wall_is_not():
    k, r, c = np.indices((40, 40, 60))
    ball, tube = (k - 20) ** 2 + (r - 12) ** 2 + (c - 15) ** 2 <= 8, (k - 20) ** 2 + (c - 35) ** 2 <= 8
    blobs = find_blobs(900 * (ball | tube | (c > 50)).astype(np.float32), 30, 4)
    assert blobs[blobs[:, 4].argmax(), :3].tolist() == [20, 12, 15]
    assert np.abs(blobs[:, :3] - (20, 12, 15)).max() <= 1


@pytest.mark.parametrize("method", ["enhanced", "paper"])
@pytest.mark.parametrize("volume", [head, brain, lambda: cut_to(lungs(), np.s_[96:97, :, :])])
def test_other_series_are_refused_and_a_forced_run_is_marked(volume, method):
    with pytest.raises(Refused):
        analyze("nodule", volume(), method)
    forced = analyze("nodule", volume(), method, force=True)
    assert forced.forced and forced.status in ("not_assessed", "flagged")


def test_values_that_are_no_numbers_count_as_air(result, two):
    voxels = two[0].voxels.astype(np.float32)
    voxels[:, :3] = np.nan
    assert near(analyze("nodule", replace(two[0], voxels=voxels)).findings, NODULE_CENTRE)
