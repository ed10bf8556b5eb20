"""Damaged copies of every kind of file that Tomolens reads, each of which must give a result or a sentence.

`python -m tests.damage [COPIES]` prints those that do not, or that take too long or too much memory.
"""

import gzip
import io
import json
import os
import resource
import shutil
import sys
import tempfile
import time
import traceback
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from pydicom import uid

import tomolens
from algorithms.errors import InputError
from algorithms.imaging.volume import Volume
from algorithms.pipelines.registry import TASKS, shipped_model
from algorithms.progress import SILENT
from tests import phantoms
from tests.dicom_files import enhanced, ramp, save
from tests.viewer.formats.masks import scenes
from viewer.formats.dataset import read_dataset
from viewer.formats.marked_scans import read_marked_scans
from viewer.formats.masks.labels import read_labels
from viewer.formats.masks.read import read_mask
from viewer.formats.masks.write import formats_for
from viewer.formats.write import write_image
from viewer.jobs.triage import Choice
from viewer.model import batch_output, pointers, verdicts
from viewer.model.batch import Batch
from viewer.model.measurement import Kind, Measurement
from viewer.model.reporting import report_of
from viewer.model.settings import Settings
from viewer.model.stored_work import Stored, read_work, write_work
from viewer.model.work import State
from viewer.model.worklist import Remembered
from viewer.reports.report import as_text

SECONDS, SPARE_BYTES, HEADER_BYTES = 10, 2 << 30, 700
ODD_VALUES = (None, "", "x", -1, 0, 1e300, 10**12, float("nan"), [], {}, [[1]], True)
SYNTAXES = (
    *(
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
    ),
    *(uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
)


def open_images(path):
    found = tomolens.scan(path)
    assert found.series or found.skipped or found.masks or path.suffix == ".zip"
    for series in found.series:
        assert series.load().voxels.shape[:3] == series.geometry.shape
        assert series.preview() and series.tags()


def images(folder):
    import SimpleITK

    for syntax in SYNTAXES:
        yield save(enhanced(ramp(3), [(0, 0, z) for z in range(3)], syntax=syntax), folder / syntax.keyword)
    for name in ("a.nii", "a.nii.gz", "a.nrrd"):
        write_image(folder / name, Volume(ramp(3), phantoms.grid((3, 6, 8))))
        yield folder / name
    for name in ("a.mha", "a.mhd", "a.nhdr", "b.hdr"):
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(ramp(3)), folder / name, name == "a.mha")
        yield folder / name
    for name in ("a.png", "a.jpg", "a.webp", "a.bmp", "a.tif"):
        Image.fromarray(ramp(1)[0].astype(np.uint8)).save(folder / name)
        yield folder / name
    scenes.dicom_series(folder / "zipped", voxels=ramp(2))
    yield Path(shutil.make_archive(folder / "a", "zip", folder / "zipped"))


def everything(folder):
    """Each file, and what reads it and then uses what was read."""
    for path in images(folder):
        yield path, partial(open_images, path)

    series = scenes.dicom_series(folder / "series")
    for format in formats_for(series):
        path = scenes.export(folder, format, [scenes.layer(scenes.ring())], series)
        yield path, partial(read_mask, path, series)
    yield folder / "nifti.labels.txt", partial(read_labels, folder / "nifti.labels.txt")

    (folder / "index.csv").write_text(
        "file,patient_id,fold,slope,intercept,pixel_mm,label,mask\na.png,P,0,1,-1024,0.7,benign,a.bmp\n"
    )
    yield (
        folder / "index.csv",
        lambda: [(s.image(), s.mask and s.mask()) for s in read_dataset(folder, TASKS["nodule"])],
    )
    (folder / "nodules.csv").write_text("patient_id,x_mm,y_mm,z_mm,diameter_mm\na,1,2,3,4.5\n")
    yield folder / "nodules.csv", partial(read_marked_scans, folder)

    head = tomolens.scan(
        phantoms.save(phantoms.head(phantoms.grid((3, 96, 96), (8, 2.4, 2.4))), folder / "head")
    ).series[0]
    volume, model = head.load(), shutil.copytree(shipped_model("hemorrhage", "paper"), folder / "model")
    for name in ("model.json", "weights.safetensors"):
        yield model / name, partial(tomolens.analyze, "hemorrhage", volume, model=model)

    out = folder / "out"
    Batch(out, {"hemorrhage": Choice("paper")}).run(
        folder / "head", lambda work: enumerate(each() for each in work), SILENT
    )
    (record,) = batch_output.read_output(out, True)[1]

    def list_batch():
        return [verdicts.verdict_text(each.verdict) for each in batch_output.read_output(out, True)[1]]

    yield out / "summary.csv", list_batch
    yield record.folder / "record.json", list_batch

    project = record.folder / batch_output.PROJECT_FILE
    run = read_work(project, volume.fingerprint, volume.geometry).work
    ruler = Measurement("m", Kind.ELLIPSE, "A", ((0, 0, 0), (9, 9, 0)), ((0, 1, 0), (1, 0, 0)))
    write_work(project, Stored(volume.fingerprint, replace(run, measurements=(ruler,))))

    def open_project():
        work = read_work(project, volume.fingerprint, volume.geometry).work
        as_text(report_of(head, volume, work, "hemorrhage"))
        write_work(folder / "again.tomolens", Stored(volume.fingerprint, work))

    yield project, open_project

    home = Path(os.environ["TOMOLENS_HOME"])
    Settings().save()
    yield home / "settings" / "settings.json", lambda: Settings.load().copy()
    verdicts.write_verdicts(head, [record.verdict])
    yield (
        next(home.glob("verdicts/*")),
        lambda: [verdicts.verdict_text(v) for v in verdicts.read_verdicts(head)],
    )
    pointers.point(head, volume.fingerprint, State.DONE)
    yield next(home.glob("worklist/*.json")), lambda: Remembered.read([head], [], {})
    tomolens.scan(folder / "head", remember=True)
    yield next(home.glob("index/*")), lambda: tomolens.scan(folder / "head", remember=True).series[0].load()


def damaged(name, data, random):
    """Mostly below any packing, whose checksum would otherwise catch it all."""
    inner = random.random() < 0.7
    if inner and name.endswith(".gz"):
        return gzip.compress(damaged("", gzip.decompress(data), random))
    if inner and name.endswith((".zip", ".tomolens")):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            hit = random.choice(old.namelist())
            for entry in old.namelist():
                new.writestr(
                    entry, damaged(entry, old.read(entry), random) if entry == hit else old.read(entry)
                )
        return packed.getvalue()
    if inner and name.endswith(".json") and data.count(b"}\n[") == 0:
        return json.dumps(_with_odd_value(json.loads(data), random)).encode()
    if random.random() < 0.25:
        return data[: random.integers(len(data))]
    changed, reach = bytearray(data), min(len(data), random.choice([HEADER_BYTES, len(data)]))
    for place in random.integers(reach, size=random.integers(1, 5)):
        changed[place] = random.choice([0, 255, ord("9"), ord("-"), random.integers(256)])
    return bytes(changed)


def _with_odd_value(value, random, depth=0):
    if not (isinstance(value, dict | list) and value) or (depth and random.random() < 0.2):
        return ODD_VALUES[random.integers(len(ODD_VALUES))]
    key = (
        list(value)[random.integers(len(value))]
        if isinstance(value, dict)
        else int(random.integers(len(value)))
    )
    value[key] = _with_odd_value(value[key], random, depth + 1)
    return value


def main(copies):
    faults, tried = {}, 0
    with tempfile.TemporaryDirectory() as name:
        os.environ["TOMOLENS_HOME"] = str(Path(name, "home"))
        files = list(everything(Path(name)))
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + SPARE_BYTES,) * 2)
        for number, (path, read) in enumerate(files):
            whole = path.read_bytes()
            read()
            for copy in range(copies):
                path.write_bytes(damaged(path.name, whole, np.random.default_rng([number, copy])))
                started, tried = time.process_time(), tried + 1
                try:
                    read()
                except InputError:
                    pass
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    faults.setdefault(
                        (path.name, place.name, type(error)), f"{path.name} {copy}: {error!r} in {place.name}"
                    )
                if time.process_time() - started > SECONDS:
                    faults[path.name, copy] = f"{path.name} {copy}: too slow"
            path.write_bytes(whole)
    sys.stdout.write(
        "".join(f"{fault[:250]}\n" for fault in faults.values()) + f"{tried} copies of {len(files)} files\n"
    )
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 40))
