"""A trained model as a folder, with a card that people can read."""

from contextlib import ExitStack
from pathlib import Path

from algorithms.atomic import replacing
from algorithms.pipelines.model import Model
from algorithms.pipelines.registry import TASKS
from algorithms.pipelines.result import NOTICE


def write_model(folder: Path, model: Model) -> None:
    # No file takes its place until all are written: new weights must not meet an earlier threshold.
    with ExitStack() as files:
        for name, content in (model.files() | {"card.md": _card(model).encode()}).items():
            files.enter_context(replacing(folder / name)).write_bytes(content)


def _card(model: Model) -> str:
    task, card = TASKS[model.task], model.card
    measure = "accuracy" if "accuracy" in card.validation else "auc"
    scores, images = card.validation.get(measure, {}), "slices" if task.by_slice else "patches"
    lines = [
        f"# {task.title}: `{model.method}`",
        f"\nModel `{model.id}`. Licence of the weights: {card.licence}.",
        f"\n{NOTICE} {task.blind_spots}",
        f"\n## Training\n\n    {card.command}",
        *([f"\nFine-tuned from model `{card.base}`, whose card applies too."] if card.base else []),
        f"\nSeed {card.seed}; default threshold {model.threshold}.",
        "`model.json` lists hashes of the patients' ids.",
        f"\n| Data set | {images.capitalize()} | Patients | Validation {measure.replace('auc', 'AUC')} |",
        "| --- | --- | --- | --- |",
        *(
            f"| {d['name']} | {d['slices']} | {d['patients']} | {scores.get(d['name']) or '–'} |"
            for d in card.data
        ),
        *(["\nEach count below is this data's or the first model's, whichever is larger."] * bool(card.base)),
        f"\n| Class | Positive {images} | Of patients |\n| --- | --- | --- |",
        *(
            f"| {task.classes[name]} | {count} | {card.positive_patients.get(name, 0)} |"
            for name, count in card.positives.items()
        ),
        "\nValidation is by image, on training patients that were kept out of a fit. It guided training, so",
        "measure the model on other patients with `tomolens evaluate`.",
    ]
    return "\n".join(lines) + "\n"
