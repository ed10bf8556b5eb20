import csv
import shutil
from dataclasses import replace
from threading import Event

import numpy as np
import pytest

import resources
from algorithms.imaging.geometry import Geometry
from algorithms.pipelines.hemorrhage.slabs import Slabs
from algorithms.pipelines.model import Model
from algorithms.pipelines.registry import TASKS
from algorithms.progress import Cancelled, Progress
from algorithms.training.metrics import auc, dice
from tests.phantoms import BLEED_CENTRE, BLEED_RADIUS, acquired_as, ball, chest, grid, head
from tomolens import InputError, Refused, Volume, analyze, scan
from viewer.jobs.triage import Verdict
from viewer.reports.model_files import write_model

SHIPPED = resources.FOLDER / "models" / "hemorrhage" / "paper"


@pytest.fixture(scope="module")
def bleeding():
    return head()


@pytest.fixture(scope="module")
def result(bleeding):
    return analyze("hemorrhage", bleeding, "paper")


def part_of(volume, kept):
    return Volume(
        volume.voxels[kept],
        replace(volume.geometry, origins=volume.geometry.origins[kept]),
        volume.acquisition,
    )


def test_a_bleed_is_flagged_outlined_and_measured(result, bleeding):
    finding = result.findings[0]
    assert (result.status, len(result.findings), finding.label) == ("flagged", 1, "intraparenchymal")
    assert dice(result.mask == finding.id, ball(bleeding.geometry, BLEED_CENTRE, BLEED_RADIUS)) > 0.85
    assert finding.centroid_lps == pytest.approx(BLEED_CENTRE, abs=1.5)
    assert finding.diameter_mm == pytest.approx(2 * BLEED_RADIUS, abs=3)
    assert list(result.seconds) == ["prepare", "segment", "describe", "select", "classify", "outline"]
    for probabilities in (
        result.probabilities,
        finding.probabilities,
        *(s.probabilities for s in result.slices),
    ):
        assert list(probabilities) == list(TASKS["hemorrhage"].classes)
        assert 0 <= min(probabilities.values()) <= max(probabilities.values()) == probabilities["any"] <= 1


@pytest.mark.parametrize(("axes", "flips"), [((0, 1, 2), (0, 1, 2)), ((0, 2, 1), (1,)), ((2, 0, 1), (2,))])
def test_the_answer_does_not_depend_on_how_the_array_is_stored(bleeding, result, axes, flips):
    affine = bleeding.geometry.affine.copy()
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (bleeding.geometry.shape[axis] - 1)
        affine[:, axis] *= -1
    voxels = np.flip(bleeding.voxels, flips).transpose(axes)
    other = analyze(
        "hemorrhage", Volume(voxels, Geometry.from_affine(affine[:, [*axes, 3]], voxels.shape)), "paper"
    )
    assert other.probabilities == pytest.approx(result.probabilities, abs=1e-5)
    assert np.array_equal(other.mask, np.flip(result.mask, flips).transpose(axes))
    assert (len(other.slices), other.slice_axis) == (32, axes.index(0))


def test_thin_slices_and_a_wide_field_give_much_the_same_answer(result):
    other = analyze("hemorrhage", head(grid((128, 200, 260), (1.25, 1.5, 1.5), tilt=10)), "paper")
    assert len(other.slices) == 128
    assert other.probabilities["any"] == pytest.approx(result.probabilities["any"], abs=0.1)
    assert other.findings[0].volume_ml == pytest.approx(result.findings[0].volume_ml, rel=0.15)
    assert other.findings[0].centroid_lps == pytest.approx(BLEED_CENTRE, abs=2)


@pytest.mark.parametrize(("hu", "tag"), [(400, "probably calcium"), (3000, "probably metal")])
def test_what_is_too_dense_for_blood_is_tagged_and_comes_last(bleeding, hu, tag):
    voxels = np.where(ball(bleeding.geometry, (-30, 30, 10), 6), hu, bleeding.voxels)
    assert [f.tags for f in analyze("hemorrhage", replace(bleeding, voxels=voxels), "paper").findings] == [
        (),
        (tag,),
    ]


def test_silence_is_nothing_flagged_only_for_a_whole_head(tmp_path):
    healthy = head(bleed=False)
    write_model(tmp_path, replace(Model.read(SHIPPED), threshold=1.0))
    assert analyze("hemorrhage", healthy, model=tmp_path).status == "nothing_flagged"
    for partial, reason in (
        (part_of(healthy, slice(16, 17)), "single slice"),
        (part_of(healthy, slice(0, 18)), "whole brain"),
        (part_of(healthy, np.r_[0:12, 15:32]), "missing"),
        (replace(healthy, unreadable=(3,)), "unreadable"),
        (head(grid((32, 128, 96), (5, 1.2, 1.2)), bleed=False), "whole brain"),
    ):
        found = analyze("hemorrhage", partial, model=tmp_path, force=True)
        assert found.status in ("incomplete", "not_assessed")
        assert found.forced or reason in " ".join(found.warnings)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"modality": "MR"}, "is MR"), ({"is_projection": True}, "scout"), ({"is_capture": True}, "capture")],
)
def test_other_kinds_of_image_are_refused_with_the_reason(bleeding, changes, reason):
    with pytest.raises(Refused, match=reason):
        analyze("hemorrhage", acquired_as(bleeding, **changes))


def test_the_pixels_decide_when_the_header_is_silent(bleeding):
    with pytest.raises(Refused, match="not Hounsfield"):
        analyze("hemorrhage", Volume(bleeding.voxels + 1000, bleeding.geometry))
    with pytest.raises(Refused, match="no slice shows a brain"):
        analyze("hemorrhage", chest())


def test_a_forced_result_is_marked_and_is_never_a_clearance(bleeding):
    forced = analyze("hemorrhage", chest(), force=True)
    assert (forced.forced, forced.status, forced.warnings[0][:7]) == (True, "not_assessed", "Forced:")
    assert not analyze("hemorrhage", bleeding, force=True).forced


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"contrast_agent": "Omnipaque"}, "contrast"),
        ({"kernel": "H70h"}, "kernel"),
        ({"image_type": ("MPR",)}, "reformat"),
    ],
)
def test_doubtful_series_bring_a_warning(bleeding, result, changes, word):
    assert result.warnings == []
    assert word in analyze("hemorrhage", acquired_as(bleeding, **changes)).warnings[0]


def test_progress_names_each_stage_and_a_cancel_stops_it(bleeding):
    reports, stop = [], Event()

    def listen(stage, fraction):
        reports.append((stage, fraction))
        if "HoG" in stage:
            stop.set()

    with pytest.raises(Cancelled):
        analyze("hemorrhage", bleeding, "paper", progress=Progress(listen, stop))
    stages, fractions = zip(*reports, strict=True)
    assert len(set(stages)) == 4
    assert np.diff(fractions).min() > -1e-9


def test_a_mask_comes_back_from_the_models_grid():
    volume = head(grid((10, 300, 220), (5, 1.1, 0.7), rotation=(0, 180, 0)))
    mask, slabs = ball(volume.geometry, BLEED_CENTRE, 20), Slabs.of(volume)
    assert dice(slabs.to_region(slabs.from_mask(mask)).dense(mask.shape), mask) > 0.98


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("weights.safetensors", b"\0" * 50, "damaged"),
        ("model.json", b"[]", "damaged"),
        ("model.json", b'{"format": 99}', "newer"),
    ],
)
def test_a_bad_model_folder_is_named_with_its_cause(tmp_path, bleeding, name, content, cause):
    shutil.copytree(SHIPPED, tmp_path / "model")
    (tmp_path / "model" / name).write_bytes(content)
    with pytest.raises(InputError, match=f"model: .*{cause}"):
        analyze("hemorrhage", bleeding, model=tmp_path / "model")


def test_the_real_study(shared_data):
    volume = scan(shared_data / "studies" / "head_ct_hemorrhage").series[0].load()
    with (shared_data / "studies" / "head_ct_hemorrhage.csv").open() as file:
        truth = np.array([float(row["any"]) for row in csv.DictReader(file)])
    found = analyze("hemorrhage", volume, "paper")
    assert volume.geometry.tilt_degrees == pytest.approx(8, abs=0.05)
    assert (found.status, found.warnings) == ("flagged", [])
    assert auc(truth, np.array([each.probabilities["any"] for each in found.slices])) >= 0.8
    assert truth[found.findings[0].region.box[0]].all()


@pytest.mark.parametrize("name", ["chest_ct/LIDC-IDRI-0001.nii.gz", "brain_mr/lesion.nii.gz"])
def test_real_studies_of_other_kinds_are_refused(shared_data, name):
    with pytest.raises(Refused):
        analyze("hemorrhage", scan(shared_data / "studies" / name).series[0].load())


def test_a_bleed_is_on_the_side_that_it_was_put(bleeding, result):
    sides = ["left side", "right side"][:: 1 if BLEED_CENTRE[0] > 0 else -1]
    mirrored = analyze("hemorrhage", replace(bleeding, voxels=bleeding.voxels[..., ::-1].copy()), "paper")
    assert [each.findings[0].details["side"] for each in (result, mirrored)] == sides


def test_the_cause_of_a_status_is_its_first_warning(bleeding):
    part = part_of(head(bleeding.geometry, False), slice(16, 17))
    verdict = Verdict.of(analyze("hemorrhage", replace(part, warnings=("A note.",)), "paper"), 0)
    assert verdict.status == "incomplete" and "single slice" in verdict.reason


def test_a_lone_slice_is_outlined_however_thin_it_is(bleeding):
    middle = bleeding.geometry.voxel_at(BLEED_CENTRE)[0]
    one = part_of(bleeding, slice(middle, middle + 1))
    thin = replace(one, geometry=replace(one.geometry, thickness=0.1))
    assert len(analyze("hemorrhage", thin, "paper").findings) == 1
