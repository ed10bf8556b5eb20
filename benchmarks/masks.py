"""Saving and loading 20 segments on 512×512×300, side by side with highdicom for SEG.

    python -m benchmarks.masks [--quick] [--no-peer]

The segments are lumpy balls. Each time is the median of three runs, or one run for the peer; it includes
flushing the file to disk, and for loading, placing the voxels on the image. Every result is checked.
"""

import argparse
import os
import platform
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import highdicom
import numpy as np
import pydicom
from pydicom.sr.codedict import codes

sys.path.insert(0, str(Path(__file__).parents[1]))

from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import VoxelSet
from tests import dicom_files
from viewer.formats.masks.layer import Label, Layer
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import MASK_FORMATS, write_mask
from viewer.formats.scan import scan

SIZE, SEGMENTS = 512, 20
# The least and greatest radius as a share of the image: along the slices, and within them.
SCENES = {
    "lesions": ((0.02, 0.06), (0.01, 0.05)),
    "organs": ((0.1, 0.3), (0.05, 0.2)),
    "every slice": ((0.7, 0.7), (0.05, 0.2)),
}
OTHER_FORMATS = ("seg-labelmap", "rtstruct", "nrrd", "nifti")


def segments(scene, slices):
    random = np.random.default_rng(0)
    layers, taken = [], VoxelSet()
    for value in range(1, SEGMENTS + 1):
        depth, width = (random.uniform(*shares) for shares in SCENES[scene])
        middle = random.uniform(depth, 1 - depth) if depth < 0.5 else 0.5
        radius = round(width * SIZE)
        rows, columns = np.ogrid[-1 : 1 : 2j * radius, -1 : 1 : 2j * radius]
        squares = (rows**2 + columns**2) * (1.2 + 0.2 * np.sin(5 * np.arctan2(rows, columns)))
        room = 1 - ((np.arange(slices) / slices - middle) / depth) ** 2
        corner = (0, *random.integers(0, SIZE - 2 * radius, 2).tolist())
        voxels = VoxelSet.of(Region.of(squares < room[:, None, None], corner))
        # The organs don't overlap, so that every format can hold them.
        voxels -= taken if scene == "organs" else VoxelSet()
        taken |= voxels
        layers.append(Layer(Label(f"Segment {value}", value, "#ff8000"), voxels))
    return layers


def timed(work, runs=3):
    """The median time, the longest that another thread was kept waiting, and the result."""
    times, waits, done = [], [0.0], threading.Event()

    def watch():
        while not done.is_set():
            before = time.perf_counter()
            time.sleep(0.01)
            waits.append(time.perf_counter() - before - 0.01)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for _ in range(runs):
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    finally:
        done.set()
        watcher.join()
    return statistics.median(times), max(waits), result


def ours(path, format, layers, series):
    save, save_wait, _ = timed(lambda: write_mask(path, format, layers, series))
    load, load_wait, imported = timed(lambda: read_mask(path, series))
    assert imported.layers == layers
    return (
        f"save {save:5.2f} s, load {load:5.2f} s, {path.stat().st_size / 1e6:5.1f} MB, "
        f"longest stall {1000 * max(save_wait, load_wait):.0f} ms"
    )


def peer(path, layers, series):
    """highdicom is handed its dense array and its source headers ready, outside the timing."""
    sources = [pydicom.dcmread(file, stop_before_pixels=True) for file in series.files]
    sources.sort(key=lambda source: source.InstanceNumber)
    dense = np.zeros((*series.geometry.shape, SEGMENTS), np.uint8)
    for channel, layer in enumerate(layers):
        region = layer.voxels.region()
        dense[..., channel][region.box] = region.mask
    described = [
        highdicom.seg.SegmentDescription(n, f"Segment {n}", codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for n in range(1, SEGMENTS + 1)
    ]
    equipment = ("maker", "model", "1", "1")
    uids = (highdicom.UID(), 2, highdicom.UID(), 1)

    def save(dense):
        highdicom.seg.Segmentation(sources, dense, "BINARY", described, *uids, *equipment).save_as(path)

    def load():
        instances = [source.SOPInstanceUID for source in sources]
        return highdicom.seg.segread(path).get_pixels_by_source_instance(
            instances, assert_missing_frames_are_empty=True
        )

    saving = timed(partial(save, dense), 1)[0]
    del dense
    loading, _, pixels = timed(load, 1)
    assert np.count_nonzero(pixels) == sum(layer.voxels.count for layer in layers)
    del pixels
    theirs, _, imported = timed(lambda: read_mask(path, series))
    assert [layer.voxels for layer in imported.layers] == [layer.voxels for layer in layers]
    return f"save {saving:5.2f} s, load {loading:5.2f} s; Tomolens loads its file in {theirs:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="40 slices instead of 300")
    parser.add_argument("--no-peer", action="store_true", help="leave out highdicom, which needs about 5 GB")
    options = parser.parse_args()
    slices = 40 if options.quick else 300
    print(f"{platform.platform()}, {os.cpu_count()} cores; {SIZE}×{SIZE}×{slices}, {SEGMENTS} segments")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blank = np.broadcast_to(np.int16(0), (slices, SIZE, SIZE))
        required = ("PatientBirthDate", "PatientSex", "StudyID", "StudyTime", "AccessionNumber")
        dicom_files.write_series(folder / "image", blank, **dict.fromkeys(required, ""))
        (series,) = scan(folder / "image").series
        for scene in SCENES:
            layers = segments(scene, slices)
            frames = sum(int(layer.voxels.region().mask.any((1, 2)).sum()) for layer in layers)
            print(f"{scene}: {sum(layer.voxels.count for layer in layers):,} voxels in {frames:,} frames")
            for format in ("seg", *OTHER_FORMATS * (scene == "organs")):
                path = folder / f"mask{MASK_FORMATS[format].suffix}"
                print(f"  {format:13} {ours(path, format, layers, series)}", flush=True)
            if not options.no_peer:
                print(f"  {'highdicom':13} {peer(folder / 'peer.dcm', layers, series)}", flush=True)


if __name__ == "__main__":
    main()
