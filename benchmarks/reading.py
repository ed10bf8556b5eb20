"""Listing and loading DICOM, side by side with SimpleITK, with nothing remembered.

    python -m benchmarks.reading [--quick] [--folder DIR]

The files are synthetic: a noisy head phantom, under a header of about 170 elements as scanners write.
"""

import argparse
import io
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK
from pydicom import uid

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests import dicom_files
from viewer.formats.scan import scan

SYNTAXES = {
    "uncompressed": uid.ExplicitVRLittleEndian,
    "JPEG lossless": uid.JPEGLosslessSV1,
    "JPEG-LS": uid.JPEGLSLossless,
    "JPEG 2000": uid.JPEG2000Lossless,
}
FILES_IN_SERIES = 100
# Linux keeps the peak for each address space, so unlike getrusage it does not carry over from the parent.
MEMORY_PROBE = """
import sys
from viewer.formats.scan import scan
def kilobytes(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(name))
before = kilobytes("VmRSS")
voxels = scan(sys.argv[1]).series[0].load().voxels
print((kilobytes("VmHWM") - before) * 1024 / (2 * voxels.size))
"""


def phantom(index, size):
    """Air, skull and brain with 12 HU of noise, stored in 12 bits. It compresses about threefold."""
    rows, columns = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    radius = np.hypot(rows / 0.85, columns / (0.6 + index % 50 / 500))
    values = np.select([radius < 0.9, radius < 1], [1054, 2100], 24)
    noisy = values + np.random.default_rng(index).normal(0, 12, values.shape)
    return (noisy.clip(0, 4095) * (np.hypot(rows, columns) < 1)).astype(np.uint16)


def scanner_image(pixels, syntax):
    data_set = dicom_files.image(
        pixels,
        syntax=syntax,
        BitsStored=12,
        RescaleSlope=1,
        RescaleIntercept=-1024,
        WindowCenter=[40, 400],
        WindowWidth=[80, 2000],
        ConvolutionKernel="H31s",
        ReferencedImageSequence=[dicom_files.item(ReferencedSOPInstanceUID=dicom_files.new_uid("scout"))],
    )
    for group in (0x0009, 0x0019, 0x0043):
        block = data_set.private_block(group, "BENCHMARK", create=True)
        for element in range(40):
            block.add_new(element, "DS", str(element * 1.5))
    return data_set


def place(data_set, series, index):
    """Sets what differs from file to file in a real series, in values of differing lengths."""
    data_set.SeriesInstanceUID = dicom_files.new_uid("series", series)
    data_set.SeriesNumber = series + 1
    data_set.SOPInstanceUID = dicom_files.new_uid(series, index)
    data_set.InstanceNumber = index + 1
    data_set.ImagePositionPatient = [-125, -110.5 - series, series + index * 1.25]
    data_set.SliceLocation = series + index * 1.25
    data_set.ContentTime = data_set.AcquisitionTime = f"1015{index % 60:02}.{index}"
    data_set.XRayTubeCurrent = 90 + index % 37
    data_set[0x0019, 0x1010].value = str(index * 0.25)
    return data_set


def write_volume(folder, syntax, slices):
    images = [scanner_image(phantom(index, 512), syntax) for index in range(min(slices, 25))]
    for index in range(slices):
        dicom_files.save(place(images[index % len(images)], 0, index), folder / f"{index:04}.dcm")


def write_archive(folder, count):
    data_set = scanner_image(phantom(0, 64), uid.ExplicitVRLittleEndian)
    # An element that was read and not touched is written back much sooner than a new one.
    data_set = pydicom.dcmread(io.BytesIO(dicom_files.save(data_set, folder / "seed").read_bytes()))
    (folder / "seed").unlink()
    for series in range(count):
        for index in range(FILES_IN_SERIES):
            dicom_files.save(place(data_set, series, index), folder / f"{series:03}" / f"{index:03}.dcm")


def load_ours(folder):
    return scan(folder).series[0].load().voxels


def load_theirs(folder):
    reader = SimpleITK.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def list_ours(folders, remember=False):
    return {series.uid: len(series.files) for series in scan(folders, remember=remember).series}


def list_theirs(folders):
    """One pass over each folder, which is SimpleITK's cheapest way to learn what series there are."""
    return {name for folder in folders for name in SimpleITK.ImageSeriesReader.GetGDCMSeriesIDs(str(folder))}


def race(repeats, *runners):
    """The best time and the answer of each. They take turns, so that a busy machine slows all alike."""
    seconds, answers = [np.inf] * len(runners), [None] * len(runners)
    for _ in range(repeats):
        for index, runner in enumerate(runners):
            answers[index] = None
            start = time.perf_counter()
            answers[index] = runner()
            seconds[index] = min(seconds[index], time.perf_counter() - start)
    return seconds, answers


def peak_memory(folder):
    if sys.platform != "linux":
        return "Linux only"
    output = subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, folder], text=True)
    return f"{float(output):.2f}×"


def row(what, seconds, target, memory=""):
    ours, theirs = seconds
    print(
        f"| {what} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}× | {target}× | {memory} |",
        flush=True,
    )


def measure_loading(root, name, slices, repeats):
    folder = root / f"{name} {slices}"
    if not folder.exists():
        write_volume(folder, SYNTAXES[name], slices)
    seconds, (ours, theirs) = race(repeats, lambda: load_ours(folder), lambda: load_theirs(folder))
    if not np.array_equal(ours, SimpleITK.GetArrayViewFromImage(theirs)):
        sys.exit(f"The voxels differ for {name}.")
    row(f"Scan and load {slices} slices, {name}", seconds, 2, peak_memory(folder))


def measure_listing(root, count, repeats):
    archive = root / f"archive {count}"
    if not archive.exists():
        write_archive(archive, count)
    folders = sorted(archive.iterdir())
    seconds, (ours, theirs) = race(repeats, lambda: list_ours(archive), lambda: list_theirs(folders))
    if ours != dict.fromkeys(theirs, FILES_IN_SERIES):
        sys.exit("The listings differ.")
    files = count * FILES_IN_SERIES
    row(f"List {files:,} files in {count} series", seconds, 5)
    parts = [folders[: count // divisor] for divisor in (4, 2, 1)]
    seconds, _ = race(repeats, *(lambda part=part: list_ours(part) for part in parts))
    print()
    for part, taken in zip(parts, seconds, strict=True):
        listed = len(part) * FILES_IN_SERIES
        print(f"Listing {listed:,} files: {taken / listed * 1e6:.0f} µs a file")
    list_ours(archive, remember=True)
    (remembered,), _ = race(repeats, lambda: list_ours(archive, remember=True))
    print(f"Listing {files:,} files again, from the index: {remembered:.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the files, and fewer repeats")
    parser.add_argument("--folder", type=Path, help="keep the generated files here, and reuse them")
    options = parser.parse_args()
    slices, series, repeats = (60, 40, 2) if options.quick else (300, 200, 3)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, SimpleITK {SimpleITK.__version__}, best of {repeats}\n")
    print("| What | Tomolens | SimpleITK | Speed-up | Target | Peak memory (target 1.25×) |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["TOMOLENS_HOME"] = temporary
        root = options.folder or Path(temporary)
        for name in SYNTAXES:
            measure_loading(root, name, slices, repeats)
        measure_listing(root, series, repeats)


if __name__ == "__main__":
    main()
