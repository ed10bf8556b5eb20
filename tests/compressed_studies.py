"""`python -m tests.compressed_studies FOLDER`: a study for each task, each in another DICOM compression."""

import sys
from dataclasses import replace
from pathlib import Path

from pydicom import uid

from tests import phantoms

STUDIES = {
    "hemorrhage": (phantoms.head, uid.JPEGLosslessSV1),
    "nodule": (phantoms.lungs, uid.JPEGLSLossless),
    "tumor": (phantoms.brain, uid.JPEG2000Lossless),
}

if __name__ == "__main__":
    for task, (make, syntax) in STUDIES.items():
        volume = replace(make(), voxels=make().voxels.astype("int16"))
        window = {"WindowCenter": None, "WindowWidth": None}
        phantoms.save(volume, Path(sys.argv[1], task), syntax=syntax, series=task, PatientID=task, **window)
