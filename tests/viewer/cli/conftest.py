from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from algorithms.phantoms.head import TUMOR_CENTRE
from tests import phantoms
from tests.phantoms import BLEED_CENTRE, BLEED_RADIUS, ball, grid
from viewer.cli.main import main


@pytest.fixture
def tomolens(capsys):
    """Runs the real entry point in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=printed.out, error=printed.err)

    return run


@pytest.fixture(scope="session")
def chest(tmp_path_factory):
    return phantoms.save(phantoms.lungs(), tmp_path_factory.mktemp("chest") / "A.nii")


@pytest.fixture(scope="session")
def patches(tmp_path_factory):
    folder, lines = (
        tmp_path_factory.mktemp("patches"),
        ["file,patient_id,fold,slope,intercept,pixel_mm,label,mask"],
    )
    distance, random = np.hypot(*(np.indices((71, 71)) - 35)) * 0.7, np.random.default_rng(0)
    for number in range(32):
        label, radius = (("normal", 0), ("benign", 2.5), ("malignant", 11), ("indeterminate", 4))[number % 4]
        hu = np.where(distance < radius, 30, -850) + random.normal(0, 25, distance.shape)
        Image.fromarray((hu + 1024).astype(np.uint16)).save(folder / f"{number}.png")
        Image.fromarray(distance < radius).save(folder / f"{number}-mask.png")
        lines.append(f"{number}.png,P{number // 4},{number // 16},1,-1024,0.7,{label},{number}-mask.png")
    (folder / "index.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="session")
def slices(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("slices"), ["file,patient_id,label,mask"]
    tumor = phantoms.ball(phantoms.brain().geometry, TUMOR_CENTRE, 18)
    for number in range(16):
        index, label = 28 + number // 4, ("glioma", "No tumor", "meningioma", "notumor")[number % 4]
        Image.fromarray((phantoms.brain(number % 2 == 0).voxels[index] // 5).astype(np.uint8)).save(
            folder / f"{number}.jpg"
        )
        Image.fromarray(tumor[index] & (number % 2 == 0)).save(folder / f"{number}-mask.png")
        lines.append(f"{number}.jpg,P{number // 2},{label},{number}-mask.png")
    (folder / "index.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    folder, lines = (
        tmp_path_factory.mktemp("heads"),
        ["file,patient_id,fold,slope,intercept,intraparenchymal,any,mask"],
    )
    geometry = grid((4, 128, 128), (8, 1.95, 1.95))
    for patient in range(12):
        masks = ball(geometry, BLEED_CENTRE, BLEED_RADIUS) & bool(patient % 2)
        for order, image in enumerate(phantoms.head(geometry, bool(patient % 2), patient).voxels):
            name, label = f"{patient}-{order}", int(masks[order].any())
            Image.fromarray(((image.clip(-20, 100) + 20) * 2).astype(np.uint8)).save(folder / f"{name}.png")
            Image.fromarray(masks[order]).save(folder / f"{name}-mask.png")
            lines.append(f"{name}.png,P{patient},{patient // 4},0.5,-20,{label},{label},{name}-mask.png")
    (folder / "index.csv").write_text("\n".join(lines))
    return folder
