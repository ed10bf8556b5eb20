"""A stack of DICOM frames as a Series."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.progress import SILENT, Progress
from viewer.formats import limits
from viewer.formats.dicom.acquisition import acquisition_of
from viewer.formats.dicom.attributes import Identity, code, day, number, text
from viewer.formats.dicom.frames import Frame, is_short, steps_of
from viewer.formats.dicom.pixels import PixelReader
from viewer.formats.dicom.stacks import Stack
from viewer.formats.loading import SliceLoading, Stored, name_slices, one_slice
from viewer.formats.series import Loading, Patient, Series, Study, Tag
from viewer.formats.sources import digest

# MR scanners seldom mark their localizers in the image type.
_MR_SCOUT = re.compile(r"locali[sz]er|scout|survey|\b3.?pl(ane)?\W?loc", re.IGNORECASE)
OVERVIEW_SLICES = 11


@dataclass(eq=False, kw_only=True)
class DicomSeries(Series):
    identity: Identity = field(repr=False)
    frames: list[list[Frame | None]] = field(repr=False)
    """[phase][slice]. None where a phase lacks a slice."""

    def begin(self, phase: int = 0) -> Loading:
        self.check_phase(phase)
        return self._begin(self.geometry, self.frames[phase])

    def preview(self) -> Volume:
        frames = self.frames[0]
        usable = [index for index, frame in enumerate(frames) if frame and not is_short(frame.file)]
        middle = min(usable, key=lambda index: abs(index - self.slices // 2), default=0)
        return self._begin(one_slice(self.geometry, middle), [frames[middle]]).finish()

    def overview(self, progress: Progress = SILENT) -> Volume:
        if self.slices <= 2 * OVERVIEW_SLICES:
            return self.load(progress=progress)
        chosen = np.linspace(0, self.slices - 1, OVERVIEW_SLICES).round().astype(int)
        geometry = replace(self.geometry, origins=self.geometry.origins[chosen], thickness=1.0)
        return self._begin(geometry, [self.frames[0][index] for index in chosen]).finish(progress)

    def tags(self, slice_index: int = 0, phase: int = 0) -> list[Tag]:
        from viewer.formats.dicom.tags import read_tags

        self.check_phase(phase)
        frame = self.frames[phase][slice_index]
        return read_tags(frame.file.source, frame.index_in_file) if frame else []

    def _begin(self, geometry: Geometry, frames: list[Frame | None]) -> Loading:
        reader = PixelReader(self.acquisition.padding)

        def read(index: int) -> Stored:
            if not (frame := frames[index]):
                raise InputError("This phase has no image there.")
            return reader.read(frame)

        def path_of(index: int) -> Path:
            return frame.file.source.path if (frame := frames[index]) else self.files[0]

        return SliceLoading(self, geometry, read, path_of)


def series_of(stack: Stack) -> DicomSeries:
    first = stack.first
    values, identity, source = first.values, first.file.identity, first.file.source
    slices = (
        stack.phases[0]
        if len(stack.phases) == 1
        else [next(filter(None, at)) for at in zip(*stack.phases, strict=True)]
    )
    frames = [frame for frame in slices if frame]
    limits.check_size(
        len(frames), first.plane.rows, first.plane.columns, 3 if first.plane.photometric == "RGB" else 1
    )
    geometry = _geometry(frames, first)
    acquisition = acquisition_of(frames[len(frames) // 2])
    files = dict.fromkeys(frame.file for phase in stack.phases for frame in phase if frame)
    if any(b"YES" in file.header.values.get("BurnedInAnnotation", b"") for file in files):
        acquisition = replace(acquisition, may_show_text=True)
    description = text(values, "SeriesDescription") or text(values, "ProtocolName")
    is_scout = first.plane.is_scout or (identity.modality == "MR" and bool(_MR_SCOUT.search(description)))

    study_uid = code(values, "StudyInstanceUID")
    # With no id, only a study UID ties series to one person, and not even that if it is seen to be reused.
    place = source.folder if stack.split_by_folder or not study_uid else ""
    who = (identity.id, identity.issuer, identity.name, identity.birth_date)
    patient_key = digest(who) if identity.has_id else digest(who, study_uid, place)
    study_day, study_description = day(values, "StudyDate"), text(values, "StudyDescription")
    return DicomSeries(
        key=digest(identity, source.folder, source.name, source.named, first.index_in_file),
        patient=Patient(
            patient_key, identity.name, identity.id, identity.birth_date, code(values, "PatientSex")
        ),
        study=Study(
            digest(patient_key, study_uid or (study_day, study_description)),
            study_day.isoformat() if study_day else "",
            study_description,
        ),
        geometry=geometry,
        acquisition=acquisition,
        sources=[file.source for file in files],
        uid=identity.series_uid,
        number=identity.series_number,
        description=description,
        phases=len(stack.phases),
        auxiliary=is_scout or stack.is_remainder,
        warnings=tuple(_warnings(stack, geometry)),
        identity=identity,
        frames=stack.phases,
    )


def _geometry(frames: list[Frame], first: Frame) -> Geometry:
    # The first slice, not the first file, so that the names of the files change nothing.
    plane, values = frames[0].plane, first.values
    if not plane.orientation:
        step = abs(number(values, "SpacingBetweenSlices")) or abs(number(values, "SliceThickness"))
        spacing = plane.spacing if step or len(frames) == 1 else ()
        flat = Geometry.unplaced(
            (len(frames), plane.rows, plane.columns), (spacing[0], spacing[1]) if spacing else None
        )
        return replace(flat, origins=flat.origins * step, thickness=step) if spacing and step else flat
    row_step, column_step, normal = steps_of(plane)
    origins = np.array([frame.origin for frame in frames])
    steps = np.sort(np.diff(origins @ normal))
    usual = steps[(len(steps) - 1) // 2] if len(steps) else abs(number(values, "SpacingBetweenSlices")) or 1.0
    thickness = [abs(number(frame.values, "SliceThickness")) or usual for frame in frames]
    return Geometry(
        origins,
        row_step,
        column_step,
        plane.rows,
        plane.columns,
        thickness[0] if len(set(thickness)) == 1 else np.array(thickness),
        code(values, "FrameOfReferenceUID"),
        has_scale=bool(plane.spacing),
    )


def _warnings(stack: Stack, geometry: Geometry) -> list[str]:
    warnings = []
    if len(gaps := geometry.gaps):
        widest = f" of {'up to ' * (len(gaps) > 1)}{geometry.steps[gaps].max():.4g} mm" * geometry.has_scale
        warnings.append(
            f"Slices seem to be missing: there is a gap{widest} after {name_slices(gaps.tolist())}."
        )
    if lacking := sum(not all(phase) for phase in stack.phases):
        warnings.append(f"Slices are missing from {lacking} of the {len(stack.phases)} phases.")
    if len(stack.phases) > 1 and stack.first.plane.orientation:
        drift = max(
            math.dist(frame.origin, origin)
            for phase in stack.phases
            for frame, origin in zip(phase, geometry.origins.tolist(), strict=True)
            if frame
        )
        if drift > 0.1:
            warnings.append(f"The phases lie up to {drift:.1f} mm apart. All are placed as the first is.")
    if copies := len(stack.copies):
        warnings.append(
            "1 duplicate file was left out." if copies == 1 else f"{copies} duplicate files were left out."
        )
    if stack.set_apart:
        warnings.append(f"Images that repeat some of the positions ({stack.set_apart}) are listed apart.")
    plane = stack.first.plane
    if not plane.orientation and geometry.shape[0] > 1:
        warnings.append(
            "The slices have no positions, so they are in numbered order and the sides are unknown."
        )
    is_lone_section = (
        plane.orientation and geometry.has_scale and geometry.shape[0] == 1 and not plane.is_scout
    )
    if is_lone_section and not any(
        number(stack.first.values, f) for f in ("SliceThickness", "SpacingBetweenSlices")
    ):
        warnings.append("The slice's thickness is not stated, so volumes are those of 1 mm.")
    if plane.at_detector:
        warnings.append("Distances are those at the detector, where the anatomy is magnified.")
    if "MOSAIC" in code(stack.first.values, "ImageType") and not stack.first.tile:
        warnings.append("This mosaic does not say how many slices it holds, so positions in it are not true.")
    elif stack.first.tile and not stack.first.values["MosaicNormal"]:
        warnings.append("This mosaic does not say in which direction its slices run. They may be mirrored.")
    return warnings
