"""Testing voxels against a range of values."""

import math

import numpy as np


def in_range(values: np.ndarray, lower: float, upper: float, out: np.ndarray | None = None) -> np.ndarray:
    """Both bounds are included. Whole values get whole bounds, and so compare without being converted."""
    if values.dtype.kind in "iu":
        # A Python integer may lie beyond the type's range, and these stand in for the infinities.
        low, high = (min(max(bound, -(2.0**65)), 2.0**65) for bound in (lower, upper))
        return np.logical_and(values >= math.ceil(low), values <= math.floor(high), out=out)
    return np.logical_and(values >= float(lower), values <= float(upper), out=out)
