from dataclasses import replace

import nibabel
import numpy as np
import pytest

from algorithms.errors import Refused
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.phantoms.head import TUMOR_CENTRE, TUMOR_RADII, head_ct
from algorithms.pipelines.registry import TASKS, propose_task
from algorithms.pipelines.tumor import synthetic
from algorithms.pipelines.tumor.frame import Frame
from algorithms.pipelines.tumor.lesions import Agreement, Look
from algorithms.training.metrics import dice
from tests.phantoms import acquired_as, brain, cut_to, head, lungs, places, stored_otherwise
from tomolens import analyze, scan


def tumor_of(geometry, margin=0):
    return np.square((places(geometry) - TUMOR_CENTRE) / np.add(TUMOR_RADII, margin)).sum(-1) <= 1


def outlines_the_tumor(result):
    """The labelled gliomas often include their swelling, so the outline may too."""
    first, geometry = result.mask == 1, result.geometry
    return first[tumor_of(geometry)].mean() > 0.85 and tumor_of(geometry, 10)[first].mean() > 0.85


def picture(image):
    return Volume(
        image[None].astype(np.uint8), Geometry.unplaced((1, *image.shape)), Acquisition(is_capture=True)
    )


@pytest.fixture(scope="module")
def result():
    return analyze("tumor", brain())


def test_a_tumor_is_outlined_typed_and_shown(result):
    (finding,), truth = result.findings, tumor_of(result.geometry)
    assert (result.method, result.status, finding.label) == ("enhanced", "flagged", "glioma")
    assert outlines_the_tumor(result)
    assert 25 < finding.details["short_axis_mm"] <= finding.diameter_mm < 62
    by_slice = np.array([1 - each.probabilities["no_tumor"] for each in result.slices])
    assert (
        by_slice[truth.sum((1, 2)) > 500].min()
        > 0.8
        > result.threshold
        > np.delete(by_slice, np.s_[22:38]).max()
    )
    assert all(
        sum(each.probabilities.values()) == pytest.approx(1) for each in (result, finding, *result.slices)
    )
    peak = result.heat.geometry.to_patient(
        np.unravel_index(result.heat.voxels.argmax(), result.heat.voxels.shape)
    )
    assert np.linalg.norm(peak - TUMOR_CENTRE) < 22


@pytest.mark.parametrize("change", [lambda v: v * 1e-4, lambda v: v * 37.0 + 900, lambda v: (v - 300) / 250])
def test_the_scale_of_the_values_changes_nothing(result, change):
    scaled = analyze("tumor", replace(brain(), voxels=change(brain().voxels.astype(np.float32))))
    assert scaled.probabilities == pytest.approx(result.probabilities, abs=0.01)
    assert dice(scaled.mask > 0, result.mask > 0) > 0.99


@pytest.mark.parametrize(("order", "step"), [((0, 1, 2), 1), ((2, 0, 1), 1), ((1, 2, 0), 3), ((2, 1, 0), 3)])
def test_any_plane_and_thickness_gives_the_same_lesion(order, step):
    volume = cut_to(stored_otherwise(brain(True, (1.6, 1.6, 1.6)), order, (0, 2)), np.s_[::step, :, :])
    found = analyze("tumor", volume)
    assert outlines_the_tumor(found)
    assert tumor_of(volume.geometry, 10)[
        np.argmin([each.probabilities["no_tumor"] for each in found.slices])
    ].any()


def test_silence_is_only_spoken_of_a_whole_contrast_t1():
    healthy = brain(False)
    assert analyze("tumor", healthy).status == "nothing_flagged"
    assert analyze("tumor", cut_to(healthy, np.s_[20:30, :, :])).status == "incomplete"
    assert analyze("tumor", acquired_as(healthy, sequence="T2")).status == "not_assessed"
    assert analyze("tumor", acquired_as(brain(), sequence="FLAIR")).status == "flagged"


def test_a_picture_is_analyzed_and_gets_no_millimetres():
    found = analyze("tumor", picture(brain().voxels[29, 10:-10, 30:-30].clip(0, 950) // 4))
    (finding,) = found.findings
    assert (finding.volume_ml, finding.diameter_mm, finding.details["short_axis_mm"]) == (None, None, None)
    assert dice(found.mask[0] > 0, tumor_of(brain().geometry)[29, 10:-10, 30:-30]) > 0.75


def test_the_published_pipeline_runs_every_stage():
    found = analyze("tumor", brain(), "paper")
    assert list(found.seconds)[1:-1] == ["describe", "select", "classify"]
    assert min(np.linalg.norm(np.subtract(f.centroid_lps, TUMOR_CENTRE)) for f in found.findings) < 10


def seen(frame, axis, rows, kinds=(1, 0, 0), side=16):
    count = len(frame.depths(axis))
    outlines, presence = np.zeros((count, 96, 96), np.float32), np.zeros((count, 1))
    outlines[rows, 40 : 40 + side, 40 : 40 + side], presence[rows] = 0.97, 0.97
    return Look(axis, np.hstack([presence * kinds, 1 - presence]), outlines)


def test_a_mark_that_other_slabs_or_planes_do_not_bear_out_is_dropped():
    frame = Frame.of(brain(False, (1.6, 1.6, 1.6)))
    middle = int(np.abs(frame.depths(0) - frame.centre[0]).argmin())
    thick = seen(frame, 0, np.s_[middle - 3 : middle + 3])
    assert len([*Agreement(frame, [thick]).lesions(0.5)]) == 1
    assert not [*Agreement(frame, [seen(frame, 0, [middle])]).lesions(0.5)]
    assert not [*Agreement(frame, [thick, seen(frame, 1, []), seen(frame, 2, [])]).lesions(0.5)]


def test_slabs_that_disagree_on_the_type_leave_it_uncertain():
    frame = Frame.of(brain(False))
    look = seen(frame, 0, np.s_[20:26])
    look.probabilities[23:26, :2] = look.probabilities[23:26, 1::-1]
    (lesion,) = Agreement(frame, [look]).lesions(0.5)
    assert lesion.probabilities == pytest.approx([0.485, 0.485, 0, 0.03], abs=0.01)


def test_mirroring_the_healthy_half_removes_the_tumor():
    image, tumor = brain().voxels[29] / np.float32(450), tumor_of(brain().geometry)[29]
    line = synthetic.midline(image)
    assert line == pytest.approx((127.5, 0), abs=2.1)
    healed = synthetic.mirrored(image, line, synthetic.healthy_side(line, tumor), np.random.default_rng(0))
    assert healed[tumor].max() < 1.3 < 1.8 < image[tumor].max()


STUDIES = {"hemorrhage": (head, head_ct), "nodule": (lungs,), "tumor": (brain,)}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("task", TASKS)
def test_each_study_gets_its_task_and_the_others_refuse_it(task, header):
    for make in STUDIES[task]:
        volume = make() if header else replace(make(), acquisition=Acquisition())
        assert propose_task(volume) == task
        for other in TASKS.keys() - {task}:
            with pytest.raises(Refused):
                analyze(other, volume)


@pytest.mark.parametrize(
    ("volume", "reason"),
    [
        (lambda: acquired_as(brain(), body_part="LSPINE"), "of the lspine"),
        (lambda: replace(brain(), voxels=np.zeros_like(brain().voxels)), "blank"),
        (lambda: replace(lungs(), voxels=lungs().voxels + 1100, acquisition=Acquisition("MR")), "too wide"),
    ],
)
def test_what_is_no_brain_is_refused(volume, reason):
    with pytest.raises(Refused, match=reason):
        analyze("tumor", volume())
    assert analyze("tumor", volume(), force=True).forced


def test_the_real_studies(shared_data):
    folder = shared_data / "studies" / "brain_mr"
    found = {
        name: analyze("tumor", scan(folder / f"{name}.nii.gz").series[0].load())
        for name in ("healthy", "no_tumor_ms", "lesion")
    }
    assert [each.status for each in found.values()] == ["nothing_flagged", "nothing_flagged", "flagged"]
    truth = np.asarray(nibabel.load(folder / "lesion_mask.nii.gz").dataobj).T > 0
    assert dice(found["lesion"].mask == 1, truth) > 0.6


def test_what_is_no_taller_than_a_healthy_gland_is_no_adenoma():
    frame = Frame.of(brain(False))
    low, tall = (Agreement(frame, [seen(frame, 0, np.s_[20:end], (0, 0, 1), 8)]) for end in (22, 24))
    assert ([*low.lesions(0.5)], low.slabs[:, -1].min() > 0.5) == ([], True)
    assert (
        len([*tall.lesions(0.5)])
        == len([*Agreement(frame, [seen(frame, 0, np.s_[20:22], side=8)]).lesions(0.5)])
        == 1
    )


def test_a_mark_far_wider_than_deep_is_dropped_unless_the_stack_ends_there():
    frame = Frame.of(brain(False))

    def lesions(slabs):
        look = seen(frame, 0, slabs)
        look.outlines[slabs, 30:66, 30:66] = look.outlines.max()
        return len([*Agreement(frame, [look]).lesions(0.5)])

    assert [lesions(slabs) for slabs in (np.s_[20:23], np.s_[20:28], np.s_[-3:])] == [0, 1, 1]


def test_a_picture_of_a_head_ct_is_refused(tmp_path):
    from PIL import Image

    from tests import phantoms
    from tomolens import scan

    voxels = phantoms.head().voxels
    Image.fromarray((voxels[len(voxels) // 2].clip(0, 80) * 3).astype(np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(Refused, match="CT of a skull"):
        analyze("tumor", scan(tmp_path).series[0].load())
