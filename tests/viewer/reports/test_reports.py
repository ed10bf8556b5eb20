import csv
import shutil
import subprocess
from dataclasses import replace

import highdicom
import numpy as np
import pypdf
import pytest

import tomolens
from algorithms.imaging.region import Region
from algorithms.imaging.voxel_set import VoxelSet
from tests import phantoms
from tests.phantoms import ball, grid
from viewer.cli.main import main
from viewer.model.findings import reviewed, work_of
from viewer.model.measurement import Kind, Measurement
from viewer.model.reporting import report_of, write_report
from viewer.model.work import Review, Segment
from viewer.reports.key_images import key_images

HOSTILE = '=1+1 <b>$x^2$ &amp; "血腫です" Ж\\'
AXIAL = ((0, 1, 0), (1, 0, 0))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("MARKERFOLDER")
    phantoms.save(
        phantoms.head(grid((32, 192, 192), (5, 1.2, 1.2))),
        folder,
        PatientName="MARKERNÄME^Ann",
        PatientID="MARKERID",
    )
    series = tomolens.scan(folder).series[0]
    return series, series.load()


@pytest.fixture(scope="module")
def work(study):
    """One finding that was renamed, made a ball of 10 mm and accepted, one that was rejected, and a ruler."""
    volume = study[1]
    run = work_of(tomolens.analyze("hemorrhage", volume, "paper"))
    found, smaller = run.segments[0], VoxelSet.of(Region.of(ball(volume.geometry, (28, -12, 12.5), 10)))
    kept = reviewed(replace(found, name=HOSTILE, voxels=smaller), Review.ACCEPTED)
    dropped = reviewed(replace(found, name="Dropped", id="other"), Review.REJECTED)
    ruler = Measurement("m", Kind.LENGTH, "@ruler", ((0, 0, 2.5), (30, 40, 2.5)), AXIAL)
    return replace(run, segments=(dropped, kept), measurements=(ruler,))


def saved(study, work, path, format):
    report = report_of(*study, work, "hemorrhage")
    write_report(path, format, report, key_images(report) if "pdf" in format else [])
    return path


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(path).pages).split())


def true_ml(study, work):
    return work.segments[1].voxels.count * 5 * 1.2 * 1.2 / 1000


@pytest.mark.parametrize("format", ["pdf", "text"])
def test_a_report_has_the_corrected_findings_and_no_identity(study, work, tmp_path, format):
    path = saved(study, work, tmp_path / "report", format)
    text = pdf_text(path) if format == "pdf" else path.read_text(encoding="utf-8")
    for wanted in (
        f"{true_ml(study, work):.1f} mL",
        "50.0 mm",
        "1 accepted, 1 rejected",
        "outline corrected",
    ):
        assert wanted in text
    assert work.results[0].model in text and "Not a medical device" in text and "=1+1 <b>$x^2$" in text
    assert "Dropped" not in text and "MARKER" not in text and b"MARKER" not in path.read_bytes()


def test_the_name_is_in_a_pdf_only_when_asked_for(study, work, tmp_path):
    assert "MARKERNÄME, Ann · MARKERID" in pdf_text(saved(study, work, tmp_path / "a.pdf", "named-pdf"))


def test_a_pdf_stays_within_two_pages_and_says_what_it_left_out(study, work, tmp_path):
    dot = VoxelSet.of(Region((9, 90, 90), np.ones((1, 3, 3), bool)))
    many = work.with_segments(*(Segment("long name " * 40, "#ff0000", n + 5, dot) for n in range(80)))
    pages = pypdf.PdfReader(saved(study, many, tmp_path / "a.pdf", "pdf")).pages
    assert len(pages) == 2 and sum(len(page.images) for page in pages) == 3
    assert "more, which the CSV lists" in pdf_text(tmp_path / "a.pdf")


def test_the_key_image_shows_the_lesion_on_the_patients_left(study, work):
    for order, flipped in (((0, 1, 2), ()), ((0, 2, 1), (1, 2))):
        volume = phantoms.stored_otherwise(study[1], order, flipped)
        voxels = VoxelSet.of(Region.of(ball(volume.geometry, (40, -30, 2.5), 12)))
        alone = replace(work, segments=(Segment("A", "#ff0000", 1, voxels),), measurements=())
        pixels = np.asarray(key_images(report_of(study[0], volume, alone, "hemorrhage"))[0].image)
        middle = np.median(np.argwhere((pixels == (255, 0, 0)).all(-1)), 0)
        assert (middle - 320) * 230.4 / 640 == pytest.approx((-30, 40), abs=2.5)


def test_names_stay_text_in_a_spreadsheet(study, work, tmp_path):
    with saved(study, work, tmp_path / "a.csv", "csv").open(encoding="utf-8") as file:
        whole, finding, ruler = csv.DictReader(file)
    assert (whole["status"], finding["name"], ruler["name"], ruler["length"]) == (
        "flagged",
        f"'{HOSTILE}",
        "'@ruler",
        "50.0",
    )
    assert float(finding["volume_ml"]) == pytest.approx(true_ml(study, work), abs=1e-3)
    assert [float(finding[f"{axis}_lps"]) for axis in "xyz"] == pytest.approx((28, -12, 12.5), abs=0.3)


def test_highdicom_reads_the_structured_report_and_follows_it_to_the_segment(study, work, tmp_path):
    document = highdicom.sr.srread(saved(study, work, tmp_path / "a.dcm", "dicom"))
    seg = highdicom.seg.segread(tmp_path / "a-seg.dcm")
    (group,) = document.content.get_volumetric_roi_measurement_groups()
    figures = {each.name.meaning: each.value for each in group.get_measurements()}
    assert figures["Volume"] == pytest.approx(true_ml(study, work), abs=1e-3)
    assert figures["Attenuation Coefficient"] == pytest.approx(68, abs=1)
    assert (group.tracking_identifier, group.finding_type.meaning) == (
        HOSTILE.replace("\\", "/"),
        "Hemorrhage",
    )
    assert group.referenced_segment[0].referenced_sop_instance_uid == seg.SOPInstanceUID
    assert (seg.number_of_segments, seg.pixel_array.sum()) == (1, work.segments[1].voxels.count)
    assert document.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert (document.PatientName, document.StudyInstanceUID) == ("MARKERNÄME^Ann", seg.StudyInstanceUID)
    ruler = document.content.get_image_measurement_groups()[-1]
    assert (ruler.tracking_identifier, ruler.get_measurements()[0].value) == ("@ruler", 50)

    saved(study, replace(work, segments=work.segments[:1]), tmp_path / "a.dcm", "dicom")
    assert not highdicom.sr.srread(tmp_path / "a.dcm").content.get_volumetric_roi_measurement_groups()
    assert not (tmp_path / "a-seg.dcm").exists()


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
def test_dciodvfy_accepts_both_files(study, work, tmp_path):
    shapes = [
        Measurement("e", Kind.ELLIPSE, "Region", ((0, 0, 2.5), (20, 10, 2.5)), AXIAL),
        Measurement("a", Kind.ANGLE, "Angle", ((0, 0, 2.5), (20, 0, 2.5), (20, 20, 2.5)), AXIAL),
    ]
    saved(study, work.with_measurements(*shapes), tmp_path / "a.dcm", "dicom")
    for name in ("a.dcm", "a-seg.dcm"):
        said = subprocess.run(["dciodvfy", tmp_path / name], capture_output=True, errors="replace").stderr
        assert "Error" not in said and ("Comprehensive3DSR" in said or "Segmentation" in said), said


def test_analyze_writes_reports_without_images_that_may_show_a_name(tmp_path):
    phantoms.save(phantoms.head(), tmp_path / "in", BurnedInAnnotation="YES")
    call = [
        "analyze",
        "hemorrhage",
        str(tmp_path / "in"),
        "--method",
        "paper",
        "--out",
        str(tmp_path / "out"),
    ]
    with pytest.raises(SystemExit) as stopped:
        main([*call, "--report", "PDF, text,csv,dicom"])
    assert not stopped.value.code
    assert {path.name for path in (tmp_path / "out").glob("report*")} == {
        f"report{end}" for end in (".pdf", ".txt", ".csv", ".dcm", "-seg.dcm")
    }
    assert not pypdf.PdfReader(tmp_path / "out" / "report.pdf").pages[0].images
    assert "not yet reviewed" in pdf_text(tmp_path / "out" / "report.pdf")

    (tmp_path / "out" / "report.odt").touch()
    with pytest.raises(SystemExit):
        main(call)
    assert [path.name for path in (tmp_path / "out").glob("report*")] == ["report.odt"]
