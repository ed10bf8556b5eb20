"""Nodules in whole scans: the real ones, ones set in by size, masses, and other acquisitions.

python -m benchmarks.nodules SCANS PATCHES [--model DIR] [--method paper] [--only real,sizes,masses,variants]

SCANS has nodules.csv and a `PATIENT_nodules.nii.gz` beside each scan. Each scan is searched by the one 3D
network that did not learn from it. The nodules that are set in come from fold 3 of PATCHES.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

from algorithms.compute import Compute
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region
from algorithms.pipelines.analysis import load_pipeline
from algorithms.pipelines.model import hash_patient
from algorithms.pipelines.nodule.batches import Batches
from algorithms.pipelines.nodule.chest import Chest
from algorithms.pipelines.nodule.stamps import Stamps, insert
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.result import Result
from algorithms.progress import SILENT
from algorithms.training.metrics import dice
from benchmarks.timing import row, table
from viewer.formats.dataset import read_dataset
from viewer.formats.marked_scans import read_marked_scans
from viewer.formats.table import read_table

SIZES_MM, MASSES_MM = ((4, 6), (6, 9), (9, 15), (15, 30)), (30, 50, 70, 100)
READERS = 3


class Case:
    def __init__(self, scan, folder, pipeline):
        self.scan, self.volume, self._pipeline = scan, scan.image(), pipeline
        self.chest, self.geometry = Chest.with_lungs(self.volume), self.volume.geometry
        self.outlines = np.asarray(nibabel.load(folder / f"{scan.patient}_nodules.nii.gz").dataobj).T
        rows = [
            each
            for each in read_table(folder / "nodules.csv", "patient_id")
            if each.text("patient_id") == scan.patient
        ]
        self.nodules = [
            (
                np.array([each.number(f"{axis}_mm") for axis in "xyz"]),
                each.number("diameter_mm"),
                each.number("mask_value"),
            )
            for each in rows
            if each.number("readers") >= READERS
        ]

    def analyze(self, volume):
        pipeline, judges = self._pipeline, getattr(self._pipeline, "judges", None)
        if judges:
            left_out = pipeline.model.card.validation.get("scans_left_out_by_judge", [])
            unseen = [
                judge
                for judge, its in zip(judges, left_out, strict=False)
                if hash_patient(self.scan.patient) in its
            ]
            pipeline.judges = unseen or judges
        result = Result("nodule", "", volume.geometry, "")
        pipeline.analyze(volume, result, Compute("cpu"), SILENT)
        pipeline.judges = judges
        return result

    def false_marks(self, result):
        marks = self.scan.marks
        return [
            each
            for each in result.findings
            if (
                np.linalg.norm(marks[:, :3] - each.centroid_lps, axis=1) > np.maximum(marks[:, 3] / 2, 5)
            ).all()
        ]

    def with_inserted(self, wanted, stamps, random):
        """`wanted` has a diameter and a site for each. Returns the scan, and each one's place and outline."""
        hu, spacing, placed = self.volume.voxels.astype(np.float32), self.geometry.spacing, []
        places = random.random((200_000, 3)) * self.chest.upright.size
        depths, points = self.chest.distances(places), self.chest.upright.to_patient(places)
        lungs = self.chest.upright.to_patient(np.argwhere(self.chest.lungs)[::50] * 2.5)
        from_middle = np.abs(points - lungs.mean(0))
        for diameter, site in wanted:
            radius, taken = diameter / 2, [*self.scan.marks, *([*centre, size] for centre, size, _ in placed)]
            on_edge = (depths > -0.7 * radius) & (depths < -0.1 * radius)
            fits = {
                "any": depths < -1,
                "wall": on_edge & (from_middle[:, 0] > 75),
                "hilum": on_edge & (from_middle[:, 0] < 35 + radius) & (from_middle[:, 1:] < 25).all(1),
            }[site]
            for *centre, size in (each for each in taken if each[3] > 8 or diameter < 30):
                fits &= np.linalg.norm(points - centre, axis=1) > radius + size / 2 + 6
            tissue, shape = stamps.drawn(radius, spacing, random)
            region = Region.of(tissue > 0)
            half = np.maximum(
                *np.abs(
                    np.array([region.corner, np.add(region.corner, region.mask.shape) - 1])
                    - np.array(tissue.shape) // 2
                )
            )
            box = tuple(
                slice(size // 2 - h, size // 2 + h + 1) for size, h in zip(tissue.shape, half, strict=True)
            )
            for point in points[fits][:50]:
                voxel = np.array(self.geometry.voxel_at(point))
                if insert(hu, voxel, tissue[box], 20, random):
                    outline = Region(tuple(voxel - half), shape[box] > 0.5)
                    shown = outline.mask & (self.volume.voxels[outline.box] < -300)
                    placed.append((self.geometry.to_patient(voxel), diameter, Region(outline.corner, shown)))
                    break
        return replace(self.volume, voxels=hu), placed


def hit(findings, centre, diameter):
    return next(
        (f for f in findings if np.linalg.norm(centre - f.centroid_lps) <= max(diameter / 2, 3)), None
    )


def overlap(finding, truth):
    return dice(finding.region.dense(truth.shape), truth)


def real(cases, *_):
    table("Scan", "Found", "Their probabilities", "Dice", "False marks", "Seconds")
    for case in cases:
        result = case.analyze(case.volume)
        hits = [(hit(result.findings, centre, size), value) for centre, size, value in case.nodules]
        found = [(finding, value) for finding, value in hits if finding]
        row(
            case.scan.patient,
            f"{len(found)} of {len(hits)}",
            ", ".join(f"{1 - finding.probabilities['normal']:.2f}" for finding, _ in found),
            ", ".join(f"{overlap(finding, case.outlines == value):.2f}" for finding, value in found),
            len(case.false_marks(result)),
            f"{sum(result.seconds.values()):.1f}",
        )


def sizes(cases, stamps, random):
    found = defaultdict(list)
    for case in cases:
        wanted = [
            (random.uniform(*ends), "any")
            for ends in SIZES_MM[::-1]
            for _ in range(5 if ends[0] >= 9 else 18)
        ]
        volume, placed = case.with_inserted(wanted, stamps, random)
        result = case.analyze(volume)
        for centre, size, _ in placed:
            ends = next(each for each in SIZES_MM if size < each[1])
            found[ends].append(
                [bool(hit(each, centre, size)) for each in (result.findings, result.findings + result.weaker)]
            )
    table("Inserted nodules", "Marked", "With the slider at its most sensitive")
    for ends in SIZES_MM:
        row(
            "{} to {} mm".format(*ends),
            *(f"{count} of {len(found[ends])}" for count in np.sum(found[ends], 0)),
        )


def masses(cases, stamps, random):
    table("Inserted masses", "Marked", "Dice")
    for size in MASSES_MM:
        scores = []
        for case in cases:
            for sites in (("wall", "hilum"),) if size <= 50 else (("wall",), ("hilum",)):
                volume, placed = case.with_inserted([(size, site) for site in sites], stamps, random)
                result = case.analyze(volume)
                for centre, _, outline in placed:
                    finding = hit(result.findings, centre, size)
                    scores.append(finding and overlap(finding, outline.dense(case.geometry.shape)))
        found = [score for score in scores if score is not None]
        row(f"{size} mm", f"{len(found)} of {len(scores)}", " ".join(f"{score:.2f}" for score in found))


def thickened(volume, millimetres):
    count, affine = round(millimetres / volume.geometry.spacing[0]), volume.geometry.affine.copy()
    voxels = (
        volume.voxels[: len(volume.voxels) // count * count]
        .reshape(-1, count, *volume.voxels.shape[1:])
        .mean(1)
    )
    affine[:, 3] += affine[:, 0] * (count - 1) / 2
    affine[:, 0] *= count
    return replace(volume, voxels=voxels, geometry=Geometry.from_affine(affine, voxels.shape))


def sharpened(volume, amount, noise, random):
    voxels = volume.voxels + noise * random.standard_normal(volume.voxels.shape, np.float32)
    return replace(volume, voxels=voxels + amount * (voxels - ndimage.uniform_filter(voxels, (1, 3, 3))))


def variants(cases, _, random):
    changes = {
        "5 mm slices": lambda volume: thickened(volume, 5),
        "7.5 mm slices": lambda volume: thickened(volume, 7.5),
        "A sharp kernel": lambda volume: sharpened(volume, 1.5, 0, random),
        "Low dose: 80 HU more noise": lambda volume: sharpened(volume, 0, 80, random),
    }
    table("The real scans with", "Found", "False marks a scan")
    for name, change in changes.items():
        results = [(case, case.analyze(change(case.volume))) for case in cases]
        hits = [
            bool(hit(result.findings, centre, size))
            for case, result in results
            for centre, size, _ in case.nodules
        ]
        row(
            name,
            f"{sum(hits)} of {len(hits)}",
            f"{np.mean([len(case.false_marks(result)) for case, result in results]):.1f}",
        )


def main():
    parts, parser = (
        {each.__name__: each for each in (real, sizes, masses, variants)},
        argparse.ArgumentParser(description=__doc__),
    )
    for name in ("scans", "patches", "--model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--method")
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    pipeline = load_pipeline("nodule", given.method, given.model)
    cases = [Case(scan, given.scans, pipeline) for scan in read_marked_scans(given.scans)]
    stamps = Stamps(Batches(read_dataset(given.patches, NODULE, {3}), SILENT))
    for name in given.only.split(","):
        parts[name](cases, stamps, np.random.default_rng(given.seed))


if __name__ == "__main__":
    main()
