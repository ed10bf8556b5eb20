"""Training any method, and recording where the model came from."""

from collections.abc import Sequence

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

    record_data(model.card, task, labelled, options.base)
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
