"""The demo's made-up studies, as DICOM files that the ordinary reader opens."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset, uid

from algorithms.atomic import replacing
from algorithms.imaging.volume import Volume
from algorithms.pipelines.task import Task
from algorithms.progress import Progress
from viewer.formats.folders import private_folder

VERSION = 2
"""Raise it whenever a phantom changes, since the files are kept from one run to the next."""
WORD = "synthetic"


def demo_folders(tasks: Iterable[Task], progress: Progress) -> list[Path]:
    """One for each task that has a phantom, written unless it is there."""
    folders = []
    for task in progress.over([task for task in tasks if task.phantom]):
        folders.append(folder := private_folder("demo") / f"{task.name}-{VERSION}")
        if not folder.exists():
            with replacing(folder) as draft:
                draft.mkdir()
                _write_series(draft, resolve_name(task.phantom)(), task)
    return folders


def _write_series(folder: Path, volume: Volume, task: Task) -> None:
    geometry, acquisition = volume.geometry, volume.acquisition
    level, width = acquisition.window or (0, 1)
    lettering = Image.new("L", (geometry.columns, geometry.rows))
    ImageDraw.Draw(lettering).text(
        (geometry.columns / 2, geometry.rows - 2), WORD, 255, ImageFont.load_default(11), "md"
    )
    shares = np.asarray(lettering) / 255

    def named(*parts: object) -> str:
        return uid.generate_uid(entropy_srcs=[WORD, task.name, str(VERSION), *map(str, parts)])

    header: dict = {
        "SOPClassUID": uid.MRImageStorage if acquisition.modality == "MR" else uid.CTImageStorage,
        "StudyInstanceUID": named("study"),
        "SeriesInstanceUID": named("series"),
        "FrameOfReferenceUID": named("frame"),
        "PatientName": f"Synthetic^{acquisition.body_part.capitalize()}",
        "PatientID": f"{WORD}-{task.name}",
        "StudyDescription": task.title,
        "SeriesDescription": f"Synthetic {acquisition.sequence or acquisition.body_part.lower()}",
        "SeriesNumber": 1,
        "Modality": acquisition.modality,
        "BodyPartExamined": acquisition.body_part,
        "ContrastBolusAgent": acquisition.contrast_agent,
        "ImageType": ["DERIVED", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": geometry.spacing[1:].round(4).tolist(),
        "SliceThickness": round(float(geometry.spacing[0]), 4),
        "WindowCenter": level,
        "WindowWidth": width,
    }
    data = Dataset()
    data.update(header)
    for number, (image, origin) in enumerate(zip(volume.voxels, geometry.origins, strict=True), 1):
        data.SOPInstanceUID, data.InstanceNumber, data.ImagePositionPatient = (
            named(number),
            number,
            origin.round(3).tolist(),
        )
        marked = np.where(shares > 0.35, level + width / 2 * shares, image)
        data.set_pixel_data(marked.astype(np.int16), "MONOCHROME2", 16, generate_instance_uid=False)
        data.file_meta.MediaStorageSOPInstanceUID = data.SOPInstanceUID
        data.save_as(folder / f"{number:03}.dcm", enforce_file_format=True)
