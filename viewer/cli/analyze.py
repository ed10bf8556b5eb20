"""`tomolens analyze`."""

from typing import Annotated

import typer

from algorithms.errors import FileError, Refused
from algorithms.pipelines.registry import TASKS
from viewer.cli import options
from viewer.cli.console import note, progress_bar
from viewer.reports.kinds import REPORT_FORMATS


def analyze(
    task: options.TaskName,
    path: options.ImagePath,
    out: options.OutFolder,
    series: options.SeriesNumber = None,
    method: options.MethodName = None,
    model: options.ModelFolder = None,
    force: Annotated[bool, typer.Option("--force", help="Analyze what the model would refuse.")] = False,
    report: Annotated[
        str | None,
        typer.Option(metavar="KINDS", help=f"Also write report.*: any of {','.join(REPORT_FORMATS)}."),
    ] = None,
    device: options.Device = "auto",
) -> None:
    """Run a model on a series, and write result.json and mask.nii.gz."""
    options.check_method(task, method)
    kinds = [kind.strip() for kind in report.lower().split(",")] if report else []
    if not set(kinds) <= set(REPORT_FORMATS):
        raise typer.BadParameter(f"the kinds are: {', '.join(REPORT_FORMATS)}.", param_hint="--report")
    if {"pdf", "named-pdf"} <= set(kinds):
        raise typer.BadParameter("pdf and named-pdf both write report.pdf. Give one.", param_hint="--report")
    from viewer.formats.choose import load_series
    from viewer.reports.result_files import MASK_FILE, write_result

    with progress_bar() as progress:
        chosen, volume = load_series(path, series, progress.part(0, 0.2, "Reading"), out / MASK_FILE)
        if "dicom" in kinds:
            from viewer.formats.masks.write import refusal_of

            if refusal_of("seg", chosen):
                raise FileError(path, "--report dicom needs DICOM images with patient coordinates.")
        from algorithms.pipelines import analysis
        from algorithms.pipelines.result import NOTICE, STATUS_TITLES, Status

        try:
            result = analysis.analyze(
                task, volume, method, model=model, device=device, force=force, progress=progress.part(0.2, 1)
            )
        except Refused as refusal:
            write_result(out, analysis.not_assessed(task, volume, method, str(refusal)))
            raise FileError(path, f"not assessed. {refusal} --force analyzes it all the same.") from None

    if kinds:
        from viewer.model.reporting import write_with_reports

        notes = write_with_reports(out, kinds, chosen, volume, result)
    else:
        notes = write_result(out, result)
    for text in result.warnings + notes:
        note(text)
    typer.echo(f"{STATUS_TITLES[result.status]}. Findings: {len(result.findings)}. Written to {out}")
    for name, title in TASKS[task].classes.items():
        caveat = "  (too few training examples to trust)" if name in result.unreliable else ""
        typer.echo(f"  {title:<18}{result.probabilities[name]:6.1%}{caveat}")
    if result.status == Status.FLAGGED and not result.findings:
        typer.echo("  The model suspects a finding, but could not outline it.")
    for finding in result.findings:
        size = f"{finding.diameter_mm:.1f} mm, {finding.volume_ml:.2f} mL" if finding.diameter_mm else ""
        parts = [
            finding.name or TASKS[task].classes[finding.label],
            size,
            str(finding.details.get("side") or ""),
            *finding.tags,
        ]
        likeliest = f"{finding.label} {finding.probabilities[finding.label]:.0%}"
        typer.echo(f"  {finding.id}: {', '.join(filter(None, [*parts, likeliest]))}")
    typer.echo(f"{NOTICE} {TASKS[task].blind_spots}")
