"""Training any method, and recording where the model came from."""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.pipelines.model import Card, Model, hash_patient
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
    if not task.methods[method].training:
        raise InputError(f"The method '{method}' has nothing to train.")
    if options.base and task.methods[method].is_published:
        raise InputError("The published pipeline can't be fine-tuned. Train it anew on all the data.")
    truth = task.suspicions(np.array([sample.labels for sample in samples]))
    labelled = [sample for sample, value in zip(samples, truth, strict=True) if not np.isnan(value)]
    for value, kind in ((1, "with"), (0, "without")):
        patients = {sample.patient for sample, its in zip(samples, truth, strict=True) if its == value}
        if len(patients) < FEWEST_PATIENTS:
            raise InputError(
                f"Training needs at least {FEWEST_PATIENTS} patients who have an image {kind} a lesion, "
                f"and the data has {len(patients)}."
            )
    model = resolve_name(task.methods[method].training)(labelled, options, compute, progress)

    record_data(model.card, task, labelled, options.base)
    if options.scans:
        model.card.patients = sorted(
            {*model.card.patients, *(hash_patient(s.patient) for s in options.scans)}
        )
    model.card.seed = options.seed
    return model


def record_data(card: Card, task: Task, samples: Sequence[Sample], base: Model | None) -> None:
    earlier = base.card if base else Card()
    card.base = base.id if base else ""
    card.patients = sorted({*map(hash_patient, {sample.patient for sample in samples}), *earlier.patients})
    for index, name in enumerate(task.classes):
        patients = [sample.patient for sample in samples if sample.labels[index] == 1]
        # The two sets may overlap, so the larger is all that is sure.
        card.positives[name] = max(len(patients), earlier.positives.get(name, 0))
        card.positive_patients[name] = max(len(set(patients)), earlier.positive_patients.get(name, 0))
    by_name = {
        name: [s for s in samples if s.dataset == name] for name in dict.fromkeys(s.dataset for s in samples)
    }
    card.data = [
        {"name": name, "slices": len(rows), "patients": len({row.patient for row in rows})}
        for name, rows in by_name.items()
    ]
