"""Reading DICOM SEG: binary, fractional or label map. Each frame is placed by its own position."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydicom.dataset import Dataset

from algorithms.errors import InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.progress import Progress
from viewer.formats.dicom.attributes import number
from viewer.formats.dicom.frames import Frame, frames_of, is_short, steps_of
from viewer.formats.dicom.header import Header
from viewer.formats.dicom.pixels import PixelReader
from viewer.formats.dicom.series import DicomSeries
from viewer.formats.masks.dicom.colours import from_cielab
from viewer.formats.masks.dicom.data_sets import items, raw, raw_code, read_until, text_in
from viewer.formats.masks.dicom.extras import described
from viewer.formats.masks.dicom.origin import Origin, valid
from viewer.formats.masks.grids import closest_planes, stack_through
from viewer.formats.masks.layer import Label, Layer, check_count, with_distinct_values
from viewer.formats.masks.placement import Placement
from viewer.formats.masks.sheets import Sheet
from viewer.formats.series import Series
from viewer.formats.sources import Source
from viewer.formats.streams import RAW_DEFLATE, Inflating

PER_FRAME = "PerFrameFunctionalGroupsSequence"
# A frame's SegmentIdentificationSequence, its item and its ReferencedSegmentNumber, in little endian.
# Finding these is far quicker than having pydicom parse every frame, which is left for unusual files.
_SEGMENT_NUMBER = re.compile(
    rb"\x62\0\x0a\0(?:SQ\0\0)?.{4}\xfe\xff\0\xe0.{4}\x62\0\x0b\0(?:US\x02\0|\x02\0\0\0)(..)", re.DOTALL
)


class SegReader:
    def __init__(self, source: Source, header: Header, data_set: Dataset, progress: Progress) -> None:
        """`data_set` ends before the per-frame groups."""
        self._source, self._header, self._data_set, self._progress = source, header, data_set, progress
        self._kind = raw_code(data_set, "SegmentationType").upper()
        if self._kind not in ("BINARY", "FRACTIONAL", "LABELMAP"):
            raise InputError("It is not a binary, fractional or label map segmentation.")
        if not header.pixel_tag:
            raise InputError("The file is cut off or incomplete: it has no pixels.")
        # The values are wanted as they are stored, not as the colours of a palette.
        grey = header._replace(values=header.values | {"PhotometricInterpretation": b"MONOCHROME2"})
        self._frames = frames_of(source, grey)
        if is_short(self._frames[0].file):
            raise InputError("The file is cut off: it holds fewer pixels than its header describes.")
        self._pixels = PixelReader(None)
        self._maximum = data_set.get("MaximumFractionalValue") or 255
        self._background = data_set.get("PixelPaddingValue") or 0
        self._has_fractions = False

    def read(self, series: Series, drawn_on_it: bool, placement: Placement) -> list[Layer]:
        layers, progress = self._segments(), self._progress
        has_positions = all(frame.plane.orientation and frame.plane.spacing for frame in self._frames)
        widths = self._widths(drawn_on_it) if has_positions else np.empty(0)
        done = 0
        for (segment, *_), frames in self._stacks().items():
            part = progress.part(done / len(self._frames), (done := done + len(frames)) / len(self._frames))
            if has_positions:
                own = widths[[frame.index_in_file for frame in frames]]
                grid, indices = _stack(frames, own, series.geometry)
            else:
                grid, indices = self._by_reference(frames, series)
            reading = zip(indices.tolist(), part.part(0, 0.5).over(frames), strict=True)
            sheets = [Sheet(index, self._image(frame)) for index, frame in reading]
            for value, voxels in placement.place(sheets, grid, part.part(0.5, 1)).items():
                key = segment if self._kind != "LABELMAP" else 0 if value == self._background else value
                layer = layers.get(key) or Layer(Label("", key), VoxelSet())
                layers[key] = replace(layer, voxels=layer.voxels | voxels)
            check_count(len(layers))
        if self._has_fractions:
            placement.notes.append("The file holds fractions. Voxels of a half or more were taken as inside.")
        found = list(layers.values())
        return found if all(layer.label.value for layer in found) else with_distinct_values(found, 2**31)

    def _segments(self) -> dict[int, Layer]:
        segments = items(self._data_set, "SegmentSequence")
        check_count(len(segments) - 1)
        layers = {}
        for segment in segments:
            value = int(segment.SegmentNumber)
            if self._kind == "LABELMAP" and value == self._background:
                continue
            name, algorithm = (
                text_in(segment, key, self._data_set) for key in ("SegmentLabel", "SegmentAlgorithmName")
            )
            label = Label(name, value, from_cielab(segment.get("RecommendedDisplayCIELabValue")))
            layers[value] = described(segment, label, raw_code(segment, "SegmentAlgorithmType"), algorithm)
        return layers

    def _stacks(self) -> dict[tuple, list[Frame]]:
        """The frames of each segment and plane. Tiles that share a slice go into stacks of their own."""
        planes = {frame.plane for frame in self._frames}
        normals = {plane: steps_of(plane)[2] for plane in planes if plane.orientation}
        seen: Counter[tuple] = Counter()
        stacks: dict[tuple, list[Frame]] = {}
        for frame, segment in zip(self._frames, self._segment_numbers(), strict=True):
            depth = round(normals[frame.plane] @ frame.origin, 1) if frame.plane in normals else frame.order
            seen[segment, frame.plane, depth] += 1
            stacks.setdefault((segment, frame.plane, seen[segment, frame.plane, depth]), []).append(frame)
        return stacks

    def _segment_numbers(self) -> list[int]:
        """Of each frame. Zero in a label map."""
        if self._kind == "LABELMAP":
            return [0] * len(self._frames)
        with self._source.open() as file:
            file.seek(self._header.deflated_from)
            stream = Inflating(file, RAW_DEFLATE) if self._header.deflated_from else file
            found = _SEGMENT_NUMBER.findall(stream.read(self._header.pixel_start) or b"")
        if len(found) == len(self._frames):
            return [int.from_bytes(number, "little") for number in found]
        named = [self._in_groups(frame, "SegmentIdentificationSequence") for frame in self._frames]
        if not all(own and "ReferencedSegmentNumber" in own[0] for own in named):
            raise InputError("It does not say which segment each frame is of.")
        return [int(own[0].ReferencedSegmentNumber) for own in named]

    def _in_groups(self, frame: Frame, *sequences: str) -> list[Dataset]:
        """The items at a path in a frame's own functional groups, and then in the shared ones."""
        groups = self._per_frame[frame.index_in_file : frame.index_in_file + 1]
        groups += items(self._data_set, "SharedFunctionalGroupsSequence")
        return [one for group in groups for one in items(group, *sequences)]

    @cached_property
    def _per_frame(self) -> list[Dataset]:
        return items(read_until(self._source, "PixelData", self._progress), PER_FRAME)

    def _widths(self, drawn_on_it: bool) -> np.ndarray:
        """The depth that each frame stands for. Zero for that of the image's slice."""
        spacings, thicknesses = (
            np.abs([number(frame.values, keyword) for frame in self._frames])
            for keyword in ("SpacingBetweenSlices", "SliceThickness")
        )
        if spacings.all() or drawn_on_it:
            return spacings
        # Slices may overlap or leave space, so neighbouring frames say more than their thickness does.
        normal = steps_of(self._frames[0].plane)[2]
        closest = closest_planes(np.array([frame.origin for frame in self._frames]) @ normal)
        thinnest = thicknesses.min()
        if not thinnest:
            return np.full(len(self._frames), closest)
        return thicknesses * closest / thinnest if 0 < closest <= 2 * thinnest else thicknesses

    def _by_reference(self, frames: list[Frame], series: Series) -> tuple[Geometry, np.ndarray]:
        """A frame with no position lies on the source image that it names."""
        references = Origin(series).references if isinstance(series, DicomSeries) else []
        slices = {(one.instance, one.frame or 1): index for index, one in enumerate(references)}
        indices = []
        for frame in frames:
            sources = self._in_groups(frame, "DerivationImageSequence", "SourceImageSequence")
            named = [
                (
                    valid(raw_code(one, "ReferencedSOPInstanceUID")),
                    int(raw(one, "ReferencedFrameNumber") or 1),
                )
                for one in sources
            ]
            if not named or named[0] not in slices or frame.plane[:2] != series.geometry.shape[1:]:
                raise InputError("Its frames have no positions, and do not name slices of this image.")
            indices.append(slices[named[0]])
        return series.geometry, np.array(indices)

    def _image(self, frame: Frame) -> np.ndarray:
        values = self._pixels.read(frame).values
        if self._kind == "BINARY":
            return values.view(bool) if frame.file.encoding.allocated == 1 else values != 0
        if self._kind == "FRACTIONAL":
            if not self._has_fractions:
                self._has_fractions = np.count_nonzero(values) != np.count_nonzero(values == self._maximum)
            return values >= (self._maximum + 1) // 2
        if background := self._background:
            # Zero and the background trade places, and trade them back once the frames are placed.
            return np.where(values == background, 0, np.where(values == 0, background, values))
        return values


def _stack(frames: list[Frame], widths: np.ndarray, image: Geometry) -> tuple[Geometry, np.ndarray]:
    plane, origins = frames[0].plane, np.array([frame.origin for frame in frames])
    row_step, column_step, _ = steps_of(plane)
    return stack_through(Geometry(origins[:1], row_step, column_step, *plane[:2]), origins, widths, image)
