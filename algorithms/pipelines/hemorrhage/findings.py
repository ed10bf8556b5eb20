"""From blood maps on slabs to separate bleeds on the native grid."""

import numpy as np
from scipy import ndimage

from algorithms.imaging import measure
from algorithms.pipelines.hemorrhage.slabs import PIXEL_MM, Slabs
from algorithms.pipelines.hemorrhage.study import ANY
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.result import Finding, Probabilities, as_point
from algorithms.progress import Progress

SMALLEST_ML = 0.2


def named(probabilities: np.ndarray) -> Probabilities:
    return dict(zip(HEMORRHAGE.classes, probabilities.tolist(), strict=True))


def find_bleeds(
    slabs: Slabs, blood: np.ndarray, probabilities: np.ndarray, progress: Progress
) -> list[Finding]:
    """Each connected piece of `blood` takes the probabilities of the slabs it lies in, by its area there."""
    pieces, _ = ndimage.label(blood, np.ones((3, 3, 3)))
    candidates = []
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        volumes = np.count_nonzero(pieces[box] == number, axis=(1, 2)) * slabs.widths[box[0]] * PIXEL_MM**2
        if volumes.sum() >= SMALLEST_ML * 1000:
            mean = np.average(probabilities[box[0]], axis=0, weights=volumes)
            # A speck on a slice that shows a large bleed has that slice's probability, and must not lead.
            candidates.append((mean[ANY] * np.sqrt(volumes.sum()), number, box[0], mean))
    candidates.sort(key=lambda candidate: -candidate[0])

    geometry, findings = slabs.volume.geometry, list[Finding]()
    for _, number, depth, mean in progress.over(candidates):
        region = slabs.to_region(pieces[depth] == number, depth.start)
        if region.is_empty:
            continue
        diameter, _ = measure.diameters_mm(region, geometry, slabs.turn.axes[0])
        findings.append(
            Finding(
                id=len(findings) + 1,
                label=list(HEMORRHAGE.classes)[int(mean[:ANY].argmax())],
                probabilities=named(mean),
                region=region,
                centroid_lps=as_point(measure.centroid(region, geometry)),
                volume_ml=measure.volume_ml(region, geometry) if geometry.has_scale else None,
                diameter_mm=diameter if geometry.has_scale else None,
            )
        )
    return findings
