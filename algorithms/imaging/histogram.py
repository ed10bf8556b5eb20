"""An image as its distinct values and their counts."""

import numpy as np

from algorithms.progress import SILENT, Progress

MAX_LEVELS = 1 << 16
BINS = 1 << 12
CHUNK = 1 << 18


def histogram(
    values: np.ndarray, within: np.ndarray | None = None, progress: Progress = SILENT
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending levels and their counts, over what `within` selects, which must be finite.

    Exact for integers that span at most 65,536 values. Others are put in about 8,000 bins, and each
    bin's level is the mean of what fell in it.
    """
    flat = values.ravel() if within is None else values[within]
    if not flat.size:
        return np.empty(0), np.empty(0, np.int64)
    low, high = float(flat.min()), float(flat.max())
    starts = range(0, flat.size, CHUNK)
    if flat.dtype.kind in "biu" and high - low < MAX_LEVELS:
        counts = np.zeros(int(high - low) + 1, np.int64)
        for start in progress.over(starts):
            offsets = np.subtract(flat[start : start + CHUNK], int(low), dtype=np.intp, casting="unsafe")
            counts += np.bincount(offsets, minlength=len(counts))
        present = np.flatnonzero(counts)
        return low + present, counts[present]

    # Half the bins cover the bulk alone, so that one wild value can't put all others in a single bin.
    sample = flat[:: max(1, flat.size // 65_521)].astype(np.float64)
    bulk = np.quantile(sample, [0.001, 0.999])
    bulk_low, bulk_high = bulk if bulk[1] > bulk[0] else (low, high)
    counts, sums = np.zeros(2 * BINS + 2, np.int64), np.zeros(2 * BINS + 2)
    for start in progress.over(starts):
        part = flat[start : start + CHUNK].astype(np.float64)
        bins = (part - bulk_low) * (BINS / ((bulk_high - bulk_low) or 1.0))
        outside = (part < bulk_low) | (part > bulk_high)
        bins[outside] = BINS + 1 + (part[outside] - low) * (BINS / ((high - low) or 1.0))
        counts += np.bincount(bins.astype(np.intp), minlength=len(counts))
        sums += np.bincount(bins.astype(np.intp), part, minlength=len(counts))
    present = np.flatnonzero(counts)
    levels = sums[present] / counts[present]
    order = np.argsort(levels)
    return levels[order], counts[present][order]
