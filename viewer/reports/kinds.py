"""The kinds of report, each with its title and suffix. The command line's help needs them at once."""

REPORT_FORMATS = {
    "pdf": ("PDF", ".pdf"),
    "named-pdf": ("PDF with the patient's name", ".pdf"),
    "text": ("Text", ".txt"),
    "csv": ("CSV", ".csv"),
    "dicom": ("DICOM structured report and SEG", ".dcm"),
}
