"""Which slices make a stack, and where they lie."""

import shutil
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from tests.dicom_files import CORONAL, SAGITTAL, enhanced, image, item, ramp, save, write_series
from viewer.formats.scan import scan


def only(path):
    (series,) = scan(path).series
    return series


def along_z(depths):
    return [(0, 0, depth) for depth in depths]


def test_a_tilted_sphere_is_round(tmp_path):
    tilt = np.radians(20)
    down = np.array([0, np.cos(tilt), -np.sin(tilt)])
    origins = np.array([(-15, -15, z) for z in range(-12, 24)], dtype=float)
    rows, columns = np.mgrid[:60, :30]
    points = origins[:, None, None] + rows[..., None] * 0.5 * down + columns[..., None] * np.array([1, 0, 0])
    sphere = (np.linalg.norm(points, axis=-1) <= 10).astype(np.int16)
    # The tilt element is absent: the shear must come from the positions.
    write_series(tmp_path, sphere, origins=origins, orientation=(1, 0, 0, *down))

    volume = only(tmp_path).load()

    inside = volume.geometry.to_patient(np.argwhere(volume.voxels))
    assert volume.geometry.tilt_degrees == pytest.approx(20)
    assert np.cov(inside.T) == pytest.approx(np.eye(3) * 20, abs=0.4)
    assert volume.warnings == ()


def test_a_gap_is_reported_and_no_slice_is_moved(tmp_path):
    write_series(tmp_path, ramp(4), origins=along_z([0, 2, 6, 8]))

    volume = only(tmp_path).load()

    assert volume.geometry.origins[:, 2].tolist() == [0, 2, 6, 8]
    assert volume.warnings == ("Slices seem to be missing: there is a gap of 4 mm after slice 2.",)


@given(st.permutations(range(6)), st.sampled_from([CORONAL, SAGITTAL, (0.6, 0.8, 0, 0, 0, -1)]))
def test_slices_are_ordered_along_the_normal(tmp_path_factory, order, orientation):
    folder = tmp_path_factory.mktemp("shuffled")
    write_series(folder, ramp(6), orientation=orientation, names=[*map(str, order)], InstanceNumber=7)

    volume = only(folder).load()

    assert np.array_equal(volume.voxels, ramp(6))
    assert volume.geometry.normal == pytest.approx(np.cross(orientation[:3], orientation[3:]))


def test_rows_and_columns_keep_their_own_spacing(tmp_path):
    write_series(tmp_path, origins=[(10, 20, 30 + 2 * k) for k in range(10)])

    assert only(tmp_path).geometry.to_patient([1, 4, 4]).tolist() == [14, 22, 32]


def test_a_scout_under_the_same_uid_is_set_apart(tmp_path):
    write_series(tmp_path)
    save(image(ramp(1)[0], orientation=CORONAL), tmp_path / "0-scout")

    stack, scout = scan(tmp_path).series

    assert (stack.slices, stack.auxiliary, scout.slices, scout.auxiliary) == (10, False, 1, True)
    assert stack.key != scout.key


def test_a_localizer_parallel_to_the_stack_is_not_in_it(tmp_path):
    write_series(tmp_path)
    save(image(ramp(1)[0], (0, 0, 50), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), tmp_path / "scout")

    stack, scout = scan(tmp_path).series

    assert stack.slices == 10
    assert scout.auxiliary and scout.acquisition.is_projection


def test_jittered_orientations_and_spacings_are_one_stack(tmp_path):
    noise = np.random.default_rng(0).uniform(-2e-4, 2e-4, (10, 6))

    def jitter(index):
        cosines = [f"{value:.6f}" for value in np.add((1, 0, 0, 0, 1, 0), noise[index])]
        return {"ImageOrientationPatient": cosines, "PixelSpacing": [0.5 + index * 1e-6, 1]}

    write_series(tmp_path, each=jitter)

    assert np.array_equal(only(tmp_path).load().voxels, ramp())


@pytest.mark.parametrize("sideways", [0, 0.7])
def test_parallel_stations_of_a_spine_are_separate_stacks(tmp_path, sideways):
    for station, (x, z) in enumerate([(0, 0), (sideways, -200)]):
        origins = [(x - 2 * k, 0, z) for k in range(4)]
        names = [f"{station}{k}" for k in range(4)]
        write_series(tmp_path, ramp(4) + station, origins=origins, orientation=SAGITTAL, names=names)

    upper, lower = scan(tmp_path).series

    assert np.array_equal(upper.load().voxels, ramp(4))
    assert np.array_equal(lower.load().voxels, ramp(4) + 1)


def test_renamed_copies_are_left_out_and_reported(tmp_path):
    paths = write_series(tmp_path)
    for index in (2, 7):
        shutil.copy(paths[index], tmp_path / f"copy{index}")

    found = scan(tmp_path)

    (series,) = found.series
    assert np.array_equal(series.load().voxels, ramp())
    assert series.phases == 1
    assert series.warnings == ("2 duplicate files were left out.",)
    assert [(file.path.name, file.reason) for file in found.skipped] == [
        ("copy2", "It is a duplicate of a002.dcm."),
        ("copy7", "It is a duplicate of a007.dcm."),
    ]


def test_a_recompressed_copy_of_a_series_is_not_a_phase(tmp_path):
    write_series(tmp_path / "plain")
    write_series(tmp_path / "squeezed", syntax=uid.RLELossless)

    assert (only(tmp_path).slices, only(tmp_path).phases) == (10, 1)


def test_one_instance_uid_for_every_slice_loses_none(tmp_path):
    write_series(tmp_path, SOPInstanceUID="1.2.3")

    assert np.array_equal(only(tmp_path).load().voxels, ramp())


@pytest.mark.parametrize("keyword", ["StudyInstanceUID", "FrameOfReferenceUID"])
def test_a_new_uid_for_every_slice_does_not_split_a_stack(tmp_path, keyword):
    write_series(tmp_path, each=lambda index: {keyword: f"1.2.{index}"})

    assert only(tmp_path).slices == 10


def write_phases(folder, phases, number, missing=(), **elements):
    for phase in range(phases):
        for index in range(5):
            if (phase, index) not in missing:
                own = {keyword: values[phase] for keyword, values in elements.items()}
                pixels = ramp(5)[index] + 1000 * phase
                data_set = image(pixels, (0, 0, 2 * index), InstanceNumber=number(phase, index), **own)
                save(data_set, folder / f"{index}-{9 - phase}")


NUMBERINGS = [lambda phase, index: 1 + 5 * phase + index, lambda phase, index: 1 + 3 * index + phase]


@pytest.mark.parametrize("number", NUMBERINGS)
def test_repeated_positions_are_phases_in_instance_order(tmp_path, number):
    write_phases(tmp_path, 3, number)

    series = only(tmp_path)

    assert (series.slices, series.phases) == (5, 3)
    assert all(np.array_equal(series.load(phase).voxels, ramp(5) + 1000 * phase) for phase in range(3))


@pytest.mark.parametrize(
    "number", [lambda phase, index: index, lambda phase, index: 2 * index + (phase + index) % 2]
)
def test_echoes_are_told_apart_whatever_their_instance_numbers(tmp_path, number):
    write_phases(tmp_path, 2, number, EchoTime=[10, 80])

    assert np.array_equal(only(tmp_path).load(1).voxels, ramp(5) + 1000)


@pytest.mark.parametrize("number", NUMBERINGS)
@pytest.mark.parametrize("index", [0, 2, 4])
def test_a_slice_missing_from_one_phase_is_not_filled_from_the_next(tmp_path, number, index):
    write_phases(tmp_path, 3, number, missing={(1, index)})

    series = only(tmp_path)

    assert series.warnings == ("Slices are missing from 1 of the 3 phases.",)
    assert series.load(1).unreadable == (index,)
    assert not series.load(1).voxels[index].any()
    assert np.array_equal(series.load(2).voxels, ramp(5) + 2000)


def test_a_phase_that_was_broken_off_is_listed_apart(tmp_path):
    write_phases(tmp_path, 3, NUMBERINGS[0], missing={(2, 2), (2, 3), (2, 4)})

    whole, rest = scan(tmp_path).series

    assert (whole.slices, whole.phases, rest.slices, rest.auxiliary) == (5, 2, 2, True)
    assert np.array_equal(rest.load().voxels, ramp(2) + 2000)
    assert "listed apart" in whole.warnings[0]


def test_phases_that_motion_correction_moved_a_little_are_still_phases(tmp_path):
    origins = [(0.1 * phase, 0, 2 * index + 0.06 * phase) for phase in range(3) for index in range(4)]
    write_series(tmp_path, ramp(12), origins=origins, each=lambda index: {"AcquisitionNumber": index // 4})

    series = only(tmp_path)

    assert np.array_equal(series.load(2).voxels, ramp(12)[8:])
    assert series.warnings == ("The phases lie up to 0.2 mm apart. All are placed as the first is.",)


@pytest.mark.parametrize(("offset", "slices"), [(1, [4, 4]), (2, [8]), (16, [8]), (17, [8])])
def test_two_acquisitions_are_one_stack_if_they_interleave_evenly_or_follow_on(tmp_path, offset, slices):
    origins = along_z([4 * index + offset * run for run in range(2) for index in range(4)])
    write_series(tmp_path, ramp(8), origins=origins, each=lambda index: {"AcquisitionNumber": index // 4})

    assert [series.slices for series in scan(tmp_path).series] == slices


def test_thick_slices_that_overlap_closely_are_not_phases(tmp_path):
    write_series(tmp_path, origins=along_z(np.arange(10) * 0.4), SliceThickness=10)

    assert only(tmp_path).slices == 10


def test_enhanced_frames_shuffled_across_three_stacks_are_one_volume(tmp_path):
    order = np.random.default_rng(1).permutation(12)

    def groups(index):
        return {
            "FrameContentSequence": [item(StackID=str(index % 3), InStackPositionNumber=index // 3 + 1)],
            "PixelValueTransformationSequence": [item(RescaleSlope=1, RescaleIntercept=-int(order[index]))],
        }

    save(enhanced(ramp(12)[order], along_z(2 * order), each=groups), tmp_path / "enhanced")

    series = only(tmp_path)

    assert np.array_equal(series.load().voxels, ramp(12) - np.arange(12)[:, None, None])
    assert series.geometry.origins[:, 2].tolist() == list(range(0, 24, 2))
    assert [tag.value for tag in series.tags(3) if tag.name == "Rescale Intercept"] == ["-3.0"]


@pytest.mark.parametrize("offsets", [[0, 3, 7], [10, 13, 17]])
def test_a_dose_grid_is_placed_by_its_offsets(tmp_path, offsets):
    dose = {
        "Modality": "RTDOSE",
        "GridFrameOffsetVector": offsets,
        "DoseGridScaling": 0.25,
        "DoseUnits": "GY",
    }
    save(image(ramp(3).astype(np.uint32), (0, 0, 10), NumberOfFrames=3, **dose), tmp_path / "dose")

    volume = only(tmp_path).load()

    assert volume.geometry.origins[:, 2].tolist() == [10, 13, 17]
    assert np.array_equal(volume.voxels, ramp(3) / 4)
    assert volume.acquisition.units == "Gy"


def test_spect_with_a_negative_spacing_runs_against_the_normal(tmp_path):
    detector = item(ImagePositionPatient=[0, 0, 10], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    spect = {"DetectorInformationSequence": [detector], "SpacingBetweenSlices": -4, "SliceVector": [1, 2, 3]}
    save(image(ramp(3), None, Modality="NM", NumberOfFrames=3, NumberOfSlices=3, **spect), tmp_path / "spect")

    volume = only(tmp_path).load()

    assert volume.geometry.origins[:, 2].tolist() == [2, 6, 10]
    assert np.array_equal(volume.voxels, ramp(3)[::-1])


def test_a_cine_loop_is_phases_of_one_slice(tmp_path):
    save(
        image(ramp(4), None, Modality="US", NumberOfFrames=4, FrameTime=33, PixelSpacing=None),
        tmp_path / "us",
    )

    series = only(tmp_path)

    assert (series.slices, series.phases, series.geometry.has_scale) == (1, 4, False)
    assert np.array_equal(series.load(2).voxels[0], ramp(4)[2])
    assert series.acquisition.may_show_text


def test_slices_without_positions_follow_their_numbers_and_name_no_side(tmp_path):
    write_series(tmp_path, ramp(3), names=["c", "a", "b"], ImagePositionPatient=None)

    volume = only(tmp_path).load()

    assert np.array_equal(volume.voxels, ramp(3))
    assert volume.geometry.spacing.tolist() == [2, 0.5, 1]
    assert not volume.geometry.has_orientation
    assert "no positions" in volume.warnings[0]


def test_radiographs_are_never_stacked(tmp_path):
    flat = {"ImagePositionPatient": None, "PixelSpacing": None, "ImagerPixelSpacing": [0.2, 0.2]}
    write_series(tmp_path, ramp(2), Modality="DX", **flat)

    found = scan(tmp_path).series

    assert [(series.slices, series.auxiliary) for series in found] == [(1, False), (1, False)]
    assert found[0].acquisition.is_projection
    assert "detector" in found[0].warnings[0]


def csa_entry(name, values):
    items = [str(value).encode() + b"\0" for value in values]
    entry = struct.pack("<64si4siii", name, len(items), b"FD", 4, len(items), 77)
    return entry + b"".join(
        struct.pack("<4i", *[len(one)] * 2, 77, len(one)) + one + bytes(-len(one) % 4) for one in items
    )


@pytest.mark.parametrize("direction", [1, -1])
def test_a_mosaic_is_unpacked_in_the_direction_of_its_private_normal(tmp_path, direction):
    tiles = ramp(9, 4, 6)
    mosaic = tiles.reshape(3, 3, 4, 6).transpose(0, 2, 1, 3).reshape(12, 18)
    data_set = image(
        mosaic, (0, 0, 5), Modality="MR", ImageType=["ORIGINAL", "MOSAIC"], SpacingBetweenSlices=3
    )
    private = csa_entry(b"NumberOfImagesInMosaic", [7]) + csa_entry(b"SliceNormalVector", [0, 0, direction])
    data_set.private_block(0x0029, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", b"SV10" + private)
    save(data_set, tmp_path / "mosaic")

    volume = only(tmp_path).load()

    assert np.array_equal(volume.voxels, tiles[:7][::direction])
    assert volume.geometry.origins[::direction].tolist() == [[6, 2, 5 + 3 * direction * k] for k in range(7)]
