"""Arrays in, arrays out: no Qt, no DICOM, no printing."""
