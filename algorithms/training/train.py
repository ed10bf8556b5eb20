"""Training any method, and recording where the model came from."""

from collections.abc import Sequence

import numpy as np

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.pipelines.model import Model, hash_patient
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.pipelines.task import Task
from algorithms.progress import Progress
from algorithms.training.samples import Sample

FEWEST_PATIENTS = 3


def train(
    task: Task,
    method: str,
    samples: Sequence[Sample],
    options: TrainingOptions,
    compute: Compute,
    progress: Progress,
) -> Model:
    headline = list(task.classes).index(task.headline)
    labelled = [sample for sample in samples if not np.isnan(sample.labels[headline])]
    for value in (1, 0):
        patients = {sample.patient for sample in labelled if sample.labels[headline] == value}
        if len(patients) < FEWEST_PATIENTS:
            raise InputError(
                f"Training needs at least {FEWEST_PATIENTS} patients with a slice where '{task.headline}' "
                f"is {value}, and the data has {len(patients)}."
            )
    model = task.pipeline_type(method).train(labelled, options, compute, progress)

    card = model.card
    card.seed = options.seed
    counts = np.nansum([sample.labels for sample in labelled], axis=0).astype(int).tolist()
    card.positives = dict(zip(task.classes, counts, strict=True))
    card.patients = sorted(map(hash_patient, {sample.patient for sample in labelled}))
    for name in dict.fromkeys(sample.dataset for sample in labelled):
        rows = [sample for sample in labelled if sample.dataset == name]
        card.data.append({"name": name, "slices": len(rows), "patients": len({row.patient for row in rows})})
    if base := options.base:
        card.base = base.id
        card.patients = sorted({*card.patients, *base.card.patients})
        card.positives = {
            name: max(count, base.card.positives.get(name, 0)) for name, count in card.positives.items()
        }
    return model
