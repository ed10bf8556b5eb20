"""A folder as an archive gives it: several studies, their lesser series, and things that are no images."""

from dataclasses import replace

from tests import phantoms
from tests.phantoms import grid

MARKER = "MARKERNAME"


def head_study(folder, number, bleed=True, extras=False):
    study = {
        "PatientName": f"{MARKER}^{number}",
        "PatientID": f"{MARKER}{number}",
        "StudyInstanceUID": f"1.2.3.{number}",
        "FrameOfReferenceUID": f"1.2.4.{number}",
    }
    kinds = [
        {"SeriesDescription": "Bone", "ConvolutionKernel": "H70h"},
        {"SeriesDescription": "Head C+"},
    ] * extras
    volume = phantoms.head(grid((32, 128, 128), (5, 1.8, 1.8)), bleed, number)
    for index, kind in enumerate([*kinds, {"SeriesDescription": "Plain", "ConvolutionKernel": "H31s"}], 1):
        numbers = {"SeriesInstanceUID": f"1.2.5.{number}.{index}", "SeriesNumber": index}
        phantoms.save(
            replace(volume, voxels=volume.voxels + index),
            folder / f"{MARKER}{number}-{index}",
            **study | numbers | kind,
        )


def mixed_archive(folder):
    head_study(folder, 1, bleed=False)
    head_study(folder, 2, extras=True)
    phantoms.save(phantoms.brain(), folder / "brain_t1_post.nii")
    legs = phantoms.chest()
    phantoms.save(
        replace(legs, voxels=legs.voxels.clip(-1000, 0) * (legs.voxels < -900) + 40 * (legs.voxels > 0)),
        folder / "legs.nii.gz",
    )
    whole = phantoms.save(phantoms.head(grid((8, 64, 64), (5, 3, 3))), folder / "cut.nii")
    whole.write_bytes(whole.read_bytes()[:40_000])
    (folder / "=notes.txt").write_text("not an image")
    return folder
