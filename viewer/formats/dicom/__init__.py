"""DICOM files to series: headers, then frames, then stacks; pixels only when a series is opened.

Plain files need no pydicom, so it is imported where it is used: always by its top name, since two threads
that enter a package by different modules can deadlock.
"""

import warnings

# pydicom warns of each small breach of the standard, and scanners commit several in every file. The filter
# is for the whole process, because catch_warnings is not safe on threads.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")
