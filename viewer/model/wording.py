"""Figures as people read them, the same everywhere in the window."""

from collections.abc import Sequence

from algorithms.imaging.measure import Statistics, Summary
from algorithms.imaging.volume import Volume
from algorithms.pipelines.registry import TASKS
from viewer.model.measurement import Measurement
from viewer.model.work import Proposal, Segment

STALE = "This result is stale: it is from another model than the present one."


def number(value: float) -> str:
    """Three figures or so, and never a power of ten for a CT or MR value."""
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(probability: float) -> str:
    """Never 0% or 100%: no model is that sure."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def person(name: str) -> str:
    """DICOM's "Doe^Jane^M" as "Doe, Jane M"."""
    forms = (form.replace("^", ", ", 1).replace("^", " ").strip(", ") for form in name.split("="))
    return " = ".join(" ".join(form.split()) for form in forms if form)


def value_text(value: float, volume: Volume) -> str:
    return f"{number(value)} {volume.acquisition.units}".rstrip()


def size_text(summary: Summary) -> str:
    if summary.volume_ml is None or not summary.voxels:
        return plural(summary.voxels, "voxel") if summary.voxels else "empty"
    return f"{summary.volume_ml:.{2 if summary.volume_ml < 1 else 1}f} mL"


def finding_text(said: Proposal, now: Summary) -> str:
    """Its figures are of the outline as it is now, and its words are the model's."""
    lines = (
        figures_text(now, TASKS[said.task].modality == "CT"),
        *map(", ".join, (_traits(said), _chances(said))),
    )
    return "\n".join(line[0].upper() + line[1:] for line in lines if line)


def figures_text(now: Summary, is_ct: bool) -> str:
    figures = [
        "{:.1f} × {:.1f} mm".format(*now.diameters_mm) if now.diameters_mm and now.voxels else "",
        size_text(now),
        f"mean {number(now.values.mean)} HU" if now.values and is_ct else "",
    ]
    return " · ".join(filter(None, figures))


def words_of(said: Proposal) -> list[str]:
    return _traits(said) + _chances(said)


def _traits(said: Proposal) -> list[str]:
    return [value for value in said.details.values() if isinstance(value, str)] + list(said.tags)


def _chances(said: Proposal) -> list[str]:
    task, words = TASKS[said.task], []
    if task.exclusive and task.by_slice:
        kinds = sorted(task.kinds, key=lambda name: -said.probabilities[name])
        words += [f"{name} {percent(said.probabilities[name])}" for name in kinds]
    elif not task.exclusive:
        shown = task.headline, said.label
        words += [f"{task.classes[name].lower()} {percent(said.probabilities[name])}" for name in shown]
    return words


def review_text(findings: Sequence[Segment]) -> str:
    undecided, rejected = sum(each.undecided for each in findings), sum(each.rejected for each in findings)
    decided = f"{len(findings) - undecided - rejected} accepted, {rejected} rejected."
    if not undecided:
        return f"Reviewed: {decided}"
    return f"{plural(undecided, 'finding')} not yet reviewed." + f" {decided}" * (undecided < len(findings))


def statistics_lines(values: Statistics, volume: Volume) -> list[str]:
    mean = f"{number(values.mean)} ± {value_text(values.deviation, volume)}"
    return [mean, f"{number(values.minimum)} to {value_text(values.maximum, volume)}"]


def measurement_lines(measurement: Measurement, volume: Volume) -> list[str]:
    figures, unit = measurement.figures(volume), "mm" if volume.geometry.has_scale else "px"
    if "angle" in figures:
        return [f"{figures['angle']:.1f}°"]
    if "length" in figures:
        return [" × ".join(f"{length:.1f}" for length in figures.values()) + f" {unit}"]
    area = f"{figures.pop('area'):.1f} {unit}²"
    return [area, *(statistics_lines(Statistics(**figures), volume) if figures else [])]
