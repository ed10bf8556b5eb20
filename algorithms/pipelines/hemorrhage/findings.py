"""From blood maps on slabs to separate bleeds on the native grid."""

import numpy as np
from scipy import ndimage

from algorithms.imaging.region import Region
from algorithms.imaging.volume import Volume
from algorithms.pipelines.hemorrhage.slabs import PIXEL_MM, THICKNESS_MM, Slabs
from algorithms.pipelines.hemorrhage.study import ANY
from algorithms.pipelines.hemorrhage.task import HEMORRHAGE
from algorithms.pipelines.result import Finding, numbered
from algorithms.progress import Progress

SMALLEST_ML = 0.2
# Thin or faint blood is outlined in fragments, which are one bleed if they lie this close.
BRIDGED_PIXELS = 5
# Clot stays under 100 HU. An outline includes a blurred rim, so only part of a calcification is denser.
DENSER_THAN_BLOOD_HU, DENSE_SHARE, METAL_HU = 110, 0.2, 2500


def find_bleeds(
    slabs: Slabs,
    blood: np.ndarray,
    probabilities: np.ndarray,
    maps: np.ndarray | None,
    threshold: float,
    progress: Progress,
) -> list[Finding]:
    """The connected pieces of `blood` on positive slabs and their neighbours, into which a bleed tapers.

    A piece takes the probabilities of its positive slabs, by its area in each. With maps it
    takes those of its own place instead, so that a speck does not share a large bleed's.
    """
    positive = probabilities[:, ANY] >= threshold
    blood = blood & ndimage.binary_dilation(positive)[:, None, None]
    bridged = ndimage.maximum_filter(blood, (1, BRIDGED_PIXELS, BRIDGED_PIXELS))
    pieces = ndimage.label(bridged, np.ones((3, 3, 3)))[0] * blood
    # A lone slice stands for as much of the head as a slab does, however thin it is.
    widths = slabs.widths.clip(THICKNESS_MM) if len(blood) == 1 else slabs.widths
    candidates = []
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        volumes = np.count_nonzero(pieces[box] == number, axis=(1, 2)) * widths[box[0]] * PIXEL_MM**2
        on_positive = volumes * positive[box[0]]
        if on_positive.sum() >= SMALLEST_ML * 1000:
            mean = np.average(probabilities[box[0]], axis=0, weights=on_positive)
            if maps is not None:
                mean = np.minimum(
                    _strongest_under(pieces[box[0]] == number, maps[box[0]]), probabilities[box[0]].max(0)
                )
            # Without maps, a speck has the probability of the large bleed on its slice, and must not lead.
            rank = mean[ANY] * (np.sqrt(volumes.sum()) if maps is None else 1)
            candidates.append((rank, number, box[0], mean))
    candidates.sort(key=lambda candidate: -candidate[0])
    # The study is flagged, so its best candidate is shown even if that falls short by itself.
    candidates[1:] = [candidate for candidate in candidates[1:] if candidate[3][ANY] >= threshold]

    geometry, findings = slabs.volume.geometry, list[Finding]()
    for _, number, depth, mean in progress.over(candidates):
        region = slabs.to_region(pieces[depth] == number, depth.start)
        if not region.is_empty:
            tags = _tags(slabs.volume, region)
            findings.append(
                Finding.measured(HEMORRHAGE, mean, region, geometry, slabs.turn.axes[0], tags=tags)
            )
    return numbered(sorted(findings, key=lambda finding: bool(finding.tags)))


def _strongest_under(piece: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """Each class's highest probability in the cells that a piece covers, averaged over its slabs by area."""
    cells = maps.shape[1]
    covered = piece.reshape(len(piece), cells, -1, cells, piece.shape[2] // cells).max((2, 4))
    return np.average((maps * covered[..., None]).max((1, 2)), axis=0, weights=piece.sum((1, 2)))


def _tags(volume: Volume, region: Region) -> tuple[str, ...]:
    """To models that see nothing above 100 HU, calcium and metal look like blood. Native values tell."""
    values = volume.voxels[region.box][region.mask]
    if np.mean(values > DENSER_THAN_BLOOD_HU) < DENSE_SHARE:
        return ()
    return ("probably metal" if values.max() >= METAL_HU else "probably calcium",)
