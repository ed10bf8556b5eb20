from dataclasses import replace

import numpy as np
import pytest

from algorithms.errors import Refused
from algorithms.imaging.measure import centroid, volume_ml
from algorithms.pipelines.nodule.chest import Chest, outline_lungs
from algorithms.segmentation import seeded_lungs
from tests.phantoms import acquired_as, brain, cut_to, head, lungs, places, stored_otherwise, with_ball


def masks(volume):
    return {name: region.dense(volume.geometry.shape) for name, region in outline_lungs(volume).items()}


def at(volume, point):
    return volume.geometry.voxel_at(point)


@pytest.fixture(scope="module")
def plain():
    return masks(lungs())


def test_the_lungs_are_on_their_sides_without_heart_trachea_or_room(plain):
    volume, both = lungs(), plain["Right lung"] | plain["Left lung"]
    assert plain["Right lung"][at(volume, (-80, 0, 0))] and plain["Left lung"][at(volume, (80, 30, 0))]
    assert not any(
        both[at(volume, point)] for point in ((20, -26, -38), (0, 7, 90), (175, -120, 0), (-58, -12, -100))
    )
    lung_tissue = (np.abs(volume.voxels + 860) < 60) & (
        np.abs(places(volume.geometry)[..., :2]) < (135, 90)
    ).all(-1)
    assert both[lung_tissue].mean() > 0.97
    assert np.mean(volume.voxels[both] > -500) < 0.06


@pytest.mark.parametrize(("order", "flipped"), [((0, 1, 2), (0, 2)), ((1, 2, 0), (1,))])
def test_how_the_array_is_stored_changes_nothing(plain, order, flipped):
    volume = stored_otherwise(lungs(), order, flipped)
    for name, region in outline_lungs(volume).items():
        assert (centroid(region, volume.geometry)[0] < 0) == (name == "Right lung")
        assert region.mask.sum() == pytest.approx(plain[name].sum(), rel=0.002)


@pytest.mark.parametrize("radius", [5, 12, 25])
def test_what_grows_from_the_wall_stays_inside(radius):
    volume, added = with_ball(lungs(), (-128, 3, -20), radius)
    assert masks(volume)["Right lung"][added].mean() > 0.9
    chest = Chest.of(volume)
    chest.lungs = seeded_lungs.close_borders(
        seeded_lungs.grow_lungs(chest.hu, seeded_lungs.otsu(chest.hu))[0]
    )
    assert chest.regions()["Right lung"].dense(added.shape)[added].mean() > 0.8
    assert not chest.lungs[tuple((chest.upright.to_place(np.array([20, -26, -38])) / 2.5).astype(int))]


def test_lungs_that_touch_are_split_at_their_junction():
    volume = lungs()
    x, y, z = np.moveaxis(places(volume.geometry), -1, 0)
    front = (np.abs(x) < 30) & (np.abs(y + 58) < 14) & (np.abs(z - 45) < 22)
    found = masks(
        replace(volume, voxels=np.where(front, np.where(np.abs(x - 12) < 0.9, -500, -860), volume.voxels))
    )
    assert found["Right lung"][front & (x < 8)].mean() > 0.95
    assert found["Left lung"][front & (x > 16)].mean() > 0.95


def test_bowel_gas_and_a_field_that_cuts_the_lungs_do_not_mislead(plain):
    volume = lungs()
    points = places(volume.geometry)
    gas = np.linalg.norm(points - (62, -12, -122), axis=-1) < 26
    voxels = np.where(gas, -990 + volume.voxels % 7, volume.voxels)
    voxels[np.hypot(points[..., 0], points[..., 1]) > 110] = -2000
    found = outline_lungs(cut_to(replace(volume, voxels=voxels), np.s_[:, 16:-16, 58:-58]))
    for name, region in found.items():
        expected = plain[name] & (voxels != -2000)
        assert region.mask.sum() == pytest.approx(expected.sum(), rel=0.04)


def test_one_lung_is_not_made_two_and_is_an_omission():
    volume = lungs()
    filled = (places(volume.geometry)[..., 0] > 5) & masks(volume)["Left lung"]
    chest = Chest.with_lungs(replace(volume, voxels=np.where(filled, 10, volume.voxels)))
    assert list(chest.volumes_ml) == ["Right lung"]
    assert "Only one lung" in chest.omissions()[0]


@pytest.mark.parametrize(
    ("volume", "reason"),
    [
        (head, "no slice shows a lung"),
        (brain, "the series is MR"),
        (lambda: acquired_as(brain(), modality=""), "not Hounsfield"),
        (lambda: cut_to(lungs(), np.s_[70:71, :, :]), "single slice"),
    ],
)
def test_what_is_no_chest_ct_is_refused(volume, reason):
    with pytest.raises(Refused, match=reason):
        outline_lungs(volume())


def test_real_lungs_hold_their_nodules(shared_data):
    import nibabel

    from tomolens import scan

    for name in ("LIDC-IDRI-0001", "LIDC-IDRI-0003"):
        folder = shared_data / "studies" / "chest_ct"
        volume = scan(folder / f"{name}.nii.gz").series[0].load()
        regions, nodules = (
            outline_lungs(volume),
            np.asarray(nibabel.load(folder / f"{name}_nodules.nii.gz").dataobj).T,
        )
        assert all(1500 < volume_ml(region, volume.geometry) < 3500 for region in regions.values())
        assert (
            np.any([region.dense(nodules.shape) for region in regions.values()], 0)[nodules > 0].mean() > 0.98
        )
