"""DICOM SEG and RTSTRUCT, which also say whose they are and which images they were drawn on."""
