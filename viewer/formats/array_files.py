"""Choosing the reader for a NIfTI, NRRD or MetaImage file by its name."""

from viewer.formats.arrays import ArraySeries
from viewer.formats.metaimage import read_metaimage
from viewer.formats.nrrd import read_nrrd
from viewer.formats.sources import Source


def open_array(source: Source) -> ArraySeries | None:
    """None if the name is not that of one of these formats."""
    name = source.name.lower()
    if name.endswith((".nii", ".nii.gz", ".hdr", ".hdr.gz")):
        # nibabel imports scipy, which the window must not wait for.
        from viewer.formats.nifti import read_nifti

        return read_nifti(source)
    if name.endswith((".nrrd", ".nhdr")):
        return read_nrrd(source)
    return read_metaimage(source) if name.endswith((".mha", ".mhd")) else None
