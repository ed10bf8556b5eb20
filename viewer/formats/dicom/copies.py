"""Finding files that repeat others."""

from __future__ import annotations

import hashlib
from contextlib import suppress

from viewer.formats.dicom.frames import File, Frame, is_short
from viewer.formats.dicom.header import at_pixels, clean

_SAMPLE_BYTES = 2**14
_MOMENT = ("EchoNumbers", "EchoTime", "TemporalPositionIdentifier", "AcquisitionNumber", "ImageType")


def drop_copies(frames: list[Frame]) -> tuple[list[Frame], list[tuple[File, File]]]:
    """The frames to keep, and each file left out with the one it repeats.

    A copy has the same position, instance number and pixels. Equal UIDs are not enough, as they are reused.
    """
    slots: dict[object, list[Frame]] = {}
    for frame in frames:
        slots.setdefault((frame.origin, frame.order), []).append(frame)
    if len(slots) == len(frames):
        return frames, []
    originals: dict[File, File] = {}
    for rivals in slots.values():
        for alike in _same_moment(rivals):
            by_pixels: dict[bytes, File] = {}
            by_uid: dict[bytes, File] = {}
            for file in sorted(alike, key=is_short):
                uid = clean(file.header.values.get("SOPInstanceUID", b""))
                namesake = by_uid.setdefault(uid, file) if uid else file
                # The bytes of a recompressed or cut-off copy can't be compared, so there the UID decides.
                incomparable = is_short(file) or namesake.encoding.syntax != file.encoding.syntax
                original = namesake if incomparable else by_pixels.setdefault(_sample(file), file)
                if original is not file:
                    originals[file] = original
    return [frame for frame in frames if frame.file not in originals], list(originals.items())


def _same_moment(rivals: list[Frame]) -> list[list[File]]:
    if len(rivals) == 1:
        return []
    moments: dict[object, list[File]] = {}
    for frame in rivals:
        moments.setdefault(tuple(map(frame.values.get, _MOMENT)), []).append(frame.file)
    return [files for files in moments.values() if len(files) > 1]


def _sample(file: File) -> bytes:
    """A digest of the middle of the pixel data, which is the middle row of a slice, and is never decoded."""
    if file.sample is None:
        header = file.header
        length = min(header.pixel_length, file.room)
        file.sample = str(file.source.path).encode(errors="replace")
        with suppress(Exception), at_pixels(file.source, header) as stream:
            stream.seek(max(length - _SAMPLE_BYTES, 0) // 2, 1)
            file.sample = hashlib.sha256(b"%d" % length + stream.read(min(length, _SAMPLE_BYTES))).digest()
    return file.sample
