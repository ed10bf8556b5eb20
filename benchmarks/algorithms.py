"""Clustering, growing and descriptors beside their peers, with the answers compared; and an analysis.

python -m benchmarks.algorithms HEAD_CT [--device cpu]
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import SimpleITK
import skfuzzy
from skimage import feature

import tomolens
from algorithms.pipelines.registry import TASKS
from algorithms.segmentation.fcm import TOLERANCE
from benchmarks.timing import best_of, duration, row, table


def compare(what, peer_name, ours, peer, agreement, peer_repeats=3):
    (our_time, our_answer), (peer_time, peer_answer) = best_of(ours), best_of(peer, peer_repeats)
    row(
        what,
        duration(our_time),
        f"{peer_name} {duration(peer_time)}",
        f"{peer_time / our_time:,.1f}×",
        agreement(our_answer, peer_answer),
    )


def clustering(values, what, device):
    def ours():
        found = tomolens.fuzzy_c_means(values, 4, device=device)
        return found.centers, found.labels

    def peer():
        # It stops on the norm of all changes, and we on the largest: this makes the two about equal.
        centers, shares, *_ = skfuzzy.cmeans(
            values.reshape(1, -1).astype(float), 4, 2.0, TOLERANCE * values.size**0.5, 500, seed=0
        )
        return np.sort(centers.ravel()), shares.argmax(0)

    compare(
        what, "scikit-fuzzy", ours, peer, lambda a, b: f"centres within {np.abs(a[0] - b[0]).max():.2f} HU", 1
    )


def growing(voxels, what, lower, upper):
    middle = len(voxels) // 2
    mask = (voxels[middle] >= lower) & (voxels[middle] <= upper)
    candidates = np.argwhere(mask)[:: mask.sum() // 20]
    seed = max(
        ((middle, *map(int, at)) for at in candidates),
        key=lambda s: tomolens.grow_region(voxels[middle], s[1:], lower, upper).sum(),
    )
    image = SimpleITK.GetImageFromArray(voxels)
    compare(
        what,
        "SimpleITK",
        partial(tomolens.grow_region, voxels, seed, lower, upper),
        partial(SimpleITK.ConnectedThreshold, image, [seed[::-1]], lower, upper),
        lambda a, b: f"{np.sum(a != SimpleITK.GetArrayFromImage(b))} of {a.sum():,} voxels differ",
    )


def descriptors(images, device):
    def peer_lbp():
        side = images.shape[1] // 4
        codes = (feature.local_binary_pattern(image, 8, 1, "nri_uniform").astype(int) for image in images)
        cells = (each.reshape(4, side, 4, side).swapaxes(1, 2).reshape(16, -1) for each in codes)
        return (
            np.array([np.concatenate([np.bincount(cell, minlength=59) for cell in each]) for each in cells])
            / side**2
        )

    def difference(a, b):
        return f"within {np.abs(a - b).max():.0e}" if (a != b).any() else "same"

    size = f"{len(images)} slices of {images.shape[1]}²"
    compare(
        f"HoG, {size}",
        "scikit-image",
        partial(tomolens.hog, images, device=device),
        lambda: np.array([feature.hog(image, 9, (16, 16), (2, 2)) for image in images]),
        difference,
    )
    compare(
        f"LBP, {size}", "scikit-image", partial(tomolens.lbp, images, device=device), peer_lbp, difference
    )


def thinner(volume, factor):
    geometry = volume.geometry
    indices = np.outer(np.arange(len(volume.voxels) * factor) / factor, [1, 0, 0])
    thin = replace(geometry, origins=geometry.to_patient(indices), thickness=geometry.spacing[0] / factor)
    return replace(volume, voxels=volume.voxels.repeat(factor, 0), geometry=thin)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--device", default="auto")
    study, device = vars(parser.parse_args()).values()
    volume = tomolens.scan(study).series[0].load()
    voxels, thin = volume.voxels, thinner(volume, 8)
    middle = voxels[len(voxels) // 2 - 2 :][:4]

    table("What", "Tomolens", "Peer", "Speed-up", "Answers")
    clustering(middle, f"FCM, {middle.size:,} voxels", device)
    clustering(
        (middle + np.random.default_rng(0).normal(0, 1, middle.shape)).astype(np.float32),
        "FCM, the same as floats",
        device,
    )
    growing(voxels, "Growing, soft tissue", 0, 80)
    growing(voxels, "Growing, a ragged range", 25, 40)
    growing(thin.voxels, f"Growing, soft tissue, {len(thin.voxels)} slices", 0, 80)
    shades = (voxels.clip(0, 80) * (255 / 80)).astype(np.uint8)
    descriptors(shades[:, ::2, ::2].copy(), device)
    descriptors(shades, device)

    table("Analysis", "Time")
    for method, each in product(TASKS["hemorrhage"].methods, (volume, thin)):
        # A copy, so that the fingerprint is computed every time.
        seconds, _ = best_of(
            lambda each=each, method=method: tomolens.analyze(
                "hemorrhage", replace(each), method, device=device
            )
        )
        row(f"`{method}`, {len(each.voxels)} slices, model loaded", duration(seconds))
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            tomolens.__file__,
            "analyze",
            "hemorrhage",
            study,
            "--out",
            folder,
            "--device",
            device,
        ]
        row(
            "`tomolens analyze`, start to end",
            duration(best_of(partial(subprocess.run, command, check=True, capture_output=True), 3)[0]),
        )


if __name__ == "__main__":
    main()
