"""The surface of a region as triangles, for the 3D view."""

import numpy as np
from scipy import ndimage
from skimage.measure import marching_cubes

from algorithms.imaging.geometry import Geometry
from algorithms.imaging.region import Region

LONGEST_SIDE = 160


def surface(region: Region, geometry: Geometry) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices in LPS, their outward unit normals, and faces. A large region is coarsened."""
    strides = -(-np.array(region.mask.shape) // LONGEST_SIDE)
    coarse = np.pad(
        region.mask, [(0, -size % stride) for size, stride in zip(region.mask.shape, strides, strict=True)]
    )
    for axis, stride in enumerate(strides):
        coarse = np.logical_or.reduceat(coarse, range(0, coarse.shape[axis], stride), axis)
    solid = np.pad(coarse, 2).astype(np.float32)
    # Mostly blurred, to lose the stair steps; partly not, so that a single voxel keeps a surface.
    field = 0.55 * ndimage.gaussian_filter(solid, 0.9) + 0.45 * solid
    vertices, faces, _, _ = marching_cubes(field, 0.45)
    slopes = [
        ndimage.map_coordinates(g, vertices.T, order=1)
        for g in np.gradient(ndimage.gaussian_filter(solid, 1.3))
    ]
    normals = -(np.column_stack(slopes) / strides) @ np.linalg.inv(geometry.affine[:3, :3])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    indices = (vertices - 2) * strides + (strides - 1) / 2 + region.corner
    return geometry.to_patient(indices), normals, faces
