"""An evaluation as predictions, masks, scores and plots."""

from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from algorithms.compute import Compute
from algorithms.errors import InputError
from algorithms.progress import Progress
from algorithms.training.evaluation import Evaluation
from viewer.formats.table import write_table
from viewer.reports.json_file import write_json


def write_evaluation(
    folder: Path, evaluation: Evaluation, compute: Compute, progress: Progress
) -> dict[str, Any]:
    """Runs the evaluation, and returns what it wrote to `metrics.json`."""
    names = _mask_names([sample.file for sample in evaluation.samples])
    for sample, mask in evaluation.predict(compute, progress):
        path = folder / "masks" / names[sample.file]
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask * np.uint8(255)).save(path, compress_level=1)

    rows = zip(evaluation.samples, evaluation.probabilities.round(6).tolist(), strict=True)
    write_table(
        folder / "predictions.csv", ["file", *evaluation.task.classes], ([s.file, *p] for s, p in rows)
    )
    scores = evaluation.scores()
    _plot(folder, evaluation, scores)
    write_json(folder / "metrics.json", scores)
    return scores


def _mask_names(files: list[str]) -> dict[str, Path]:
    """Each file's path with the suffix .png, less whatever would lead out of the folder."""
    names, owners = {}, dict[Path, str]()
    for file in files:
        parts = PurePosixPath(file.replace("\\", "/").replace(":", "")).parts
        name = Path(*(part for part in parts if part.strip("./")))
        # The end of a name such as a UID is no suffix, and is all that tells one slice from the next.
        names[file] = name.with_suffix(f"{name.suffix}.png" if name.suffix[1:].isdigit() else ".png")
        if owners.setdefault(names[file], file) != file:
            raise InputError(
                f"'{file}' and '{owners[names[file]]}' would get the same mask file. Rename one."
            )
    return names


def _plot(folder: Path, evaluation: Evaluation, scores: dict[str, Any]) -> None:
    caveat = " (includes training patients)" if scores["includes_training_patients"] else ""
    figures = {file: Figure((5.5, 5.5), layout="constrained") for file in ("roc.png", "calibration.png")}
    roc, calibration = (figure.subplots() for figure in figures.values())
    roc.set(title=f"ROC by slice{caveat}", xlabel="1 − specificity", ylabel="Sensitivity")
    calibration.set(title=f"Calibration{caveat}", xlabel="Predicted probability", ylabel="Share positive")
    for (name, title), truth, predicted in zip(
        evaluation.task.classes.items(), evaluation.labels.T, evaluation.probabilities.T, strict=True
    ):
        of_class, known = scores["classes"][name], ~np.isnan(truth)
        if of_class["auc"] is not None:
            label = f"{title}: AUC {of_class['auc']:.3f}, {of_class['positives']} positive"
            roc.plot(*roc_curve(truth[known], predicted[known])[:2], label=label)
            observed, expected = calibration_curve(truth[known], predicted[known], n_bins=8)
            calibration.plot(expected, observed, marker="o", label=title)
    for axes, (file, figure) in zip((roc, calibration), figures.items(), strict=True):
        (folder / file).unlink(missing_ok=True)
        if axes.lines:
            axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
            axes.legend(loc="lower right", fontsize="small")
            figure.savefig(folder / file, dpi=130)
