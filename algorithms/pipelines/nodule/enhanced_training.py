"""Training the enhanced method's 2D network on patches, and putting the model together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, smooth_l1_loss

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.networks.lesion_net import NoduleNet
from algorithms.networks.weights import channels_last, load_arrays, to_arrays
from algorithms.pipelines.analysis import load_pipeline
from algorithms.pipelines.model import Model
from algorithms.pipelines.nodule import search
from algorithms.pipelines.nodule.batches import BATCH, Batch, Batches
from algorithms.pipelines.nodule.enhanced import JUDGES, RATING_LOGIT, TURNS, calibrated, logits_of
from algorithms.pipelines.nodule.outline import SIZE
from algorithms.pipelines.nodule.patches import middle_patch
from algorithms.pipelines.nodule.search_training import train_search
from algorithms.pipelines.nodule.stamps import Stamps
from algorithms.pipelines.nodule.task import NODULE
from algorithms.pipelines.nodule.validation import VALIDATION_PARTS, strata, truths, validation_scores
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.progress import Progress
from algorithms.training.fitting import Recipe, Schedule, fast_precision, fit, seeded
from algorithms.training.losses import outline_loss
from algorithms.training.samples import Sample
from algorithms.training.validation import FEWEST_TO_CALIBRATE, logistic, set_aside

RECIPE = Recipe(steps=3600, batch=BATCH, rate=1e-3, second_rate=6e-4)


def train_enhanced(
    samples: Sequence[Sample], options: TrainingOptions, compute: Compute, progress: Progress
) -> Model:
    base, share = options.base, 0.5 if options.scans else 1.0
    if 0 < len(options.scans) < JUDGES:
        raise InputError(
            f"Training the search needs at least {JUDGES} scans, and there are {len(options.scans)}."
        )
    fitted, validation = set_aside(samples, strata(samples), VALIDATION_PARTS, base, options.seed)
    batches = Batches(fitted, progress.part(0, 0.02, "Reading the patches"))
    if not (batches.outlined.any() or (base and not options.scans)):
        raise InputError("Training needs nodules with masks, and the data has none.")
    schedule = RECIPE.schedule(options, len(fitted), batches.images, batches.labels)
    network = _fitted(
        batches, base, schedule, compute, progress.part(0.02, 0.97 * share, "Training on patches")
    )

    patches = np.array([middle_patch(sample.image(), SIZE) for sample in validation])
    during = progress.part(0.97 * share, share, "Calibrating")
    logits = logits_of(search.verdicts(network, patches, TURNS, compute, during))
    calibration = base.weights["calibration"].copy() if base else np.zeros((2, 2), np.float32)
    for column, truth in enumerate(truths(validation)):
        if not base or min(np.sum(truth == 0), np.sum(truth == 1)) >= FEWEST_TO_CALIBRATE:
            calibration[column] = logistic(logits[~np.isnan(truth), column, None], truth[~np.isnan(truth)])

    record: dict[str, object]
    if options.scans:
        searching, record = train_search(network, Stamps(batches), options, compute, progress.part(share, 1))
    else:
        # Shape in 3D can't be learned from patches.
        donor = base or load_pipeline(NODULE.name, "enhanced").model
        searching = {
            name: each for name, each in donor.weights.items() if name.startswith(("judge", "offset"))
        }
        record = {"search_from": donor.id}
    model = Model(NODULE.name, "enhanced", 0.5, to_arrays(network) | searching | {"calibration": calibration})
    model.card.validation = validation_scores(validation, calibrated(logits, calibration)) | record
    model.card.validation["steps"] = schedule.steps
    return model


def _fitted(
    batches: Batches, base: Model | None, schedule: Schedule, compute: Compute, progress: Progress
) -> NoduleNet:
    with seeded(schedule.seed):
        network = NoduleNet()
        load_arrays(network, base.weights) if base else network.load_imagenet()
        channels_last(network).to(compute.device)

        def loss(random: np.random.Generator) -> torch.Tensor:
            batch = Batch(*(part.to(compute.device) for part in batches.draw(random, SIZE)))
            with fast_precision(compute.device):
                verdict, outline = network(search.channels(batch.patches))
            return _loss(verdict, outline, batch)

        fit(network, loss, schedule, progress)
    return network


def _loss(verdict: torch.Tensor, outline: torch.Tensor, batch: Batch) -> torch.Tensor:
    is_nodule = 1 - batch.labels[:, 0]
    presence = binary_cross_entropy_with_logits(verdict[:, 0], is_nodule, reduction="sum")
    # Readers disagree, and their mean says more than the class: of indeterminate nodules, it says all.
    rating = batch.ratings - 3
    shares = torch.stack([batch.labels[:, 2], (RATING_LOGIT * rating).sigmoid()]).nanmean(0)
    typed, rated = (is_nodule == 1) & shares.isfinite(), (is_nodule == 1) & rating.isfinite()
    malignancy = binary_cross_entropy_with_logits(verdict[typed, 1], shares[typed], reduction="sum")
    # Without a rating, the class stands for a typical one, so that both outputs follow a user's labels.
    rating = torch.where(rated, rating, 2.4 * shares - 1.2)
    closeness = smooth_l1_loss(verdict[typed, 2], rating[typed], reduction="sum")
    # It outlines whatever it is pointed at, so it is never taught to outline nothing.
    outlines = outline_loss(
        outline[batch.outlined], avg_pool2d(batch.masks[batch.outlined][:, None], 2)[:, 0], 8
    )
    return (presence + malignancy + closeness + outlines) / len(verdict)
