"""DICOM SEG and RTSTRUCT, which also say whose they are and which images they were drawn on."""

import pydicom  # noqa: F401  (by its top name first: see viewer.formats.dicom)
