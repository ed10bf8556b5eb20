"""Remembering the DICOM headers of scanned folders, so that only changed files are read again.

There is one JSON file for each folder. The names of folders and files are kept only as digests.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import RLock

from viewer.formats.dicom.attributes import identity_of
from viewer.formats.dicom.elements import Values
from viewer.formats.dicom.header import Header
from viewer.formats.dicom.series import DicomSeries
from viewer.formats.folders import private_folder
from viewer.formats.series import Series
from viewer.formats.sources import Source, digest

FORMAT = 2
"""Raise it whenever a scan keeps other elements of a header, or keeps them in another way."""

_lock = RLock()


class FolderIndex:
    """The headers of one folder's files. Nothing that goes wrong with the index is an error."""

    def __init__(self, folder: str) -> None:
        self._name = f"{digest(folder)}.json"
        self._known: dict[str, Header] = {}
        self._seen: dict[str, Header] = {}
        with suppress(OSError):
            self._known = _read(private_folder("index") / self._name)

    def header(self, source: Source, read: Callable[[Source], Header]) -> Header:
        stamp = f"{source.name}/{source.size}/{source.modified}/{source.touched}".encode(
            errors="surrogatepass"
        )
        key = hashlib.blake2b(stamp, digest_size=12).hexdigest()
        header = self._known.get(key) or read(source)
        # A mask or a report could not be forgotten later, as it is no series.
        if header.pixel_tag and header.values.get("Modality") != b"SEG ":
            self._seen[key] = header
        return header

    def save(self) -> None:
        if self._seen.keys() != self._known.keys():
            with _lock, suppress(OSError):
                _write(private_folder("index") / self._name, self._seen)


def forget(series: Iterable[Series]) -> None:
    """Remove these series wherever they were seen, with their copies and other stacks under their UID."""
    identities = {one.identity for one in series if isinstance(one, DicomSeries)}
    if not identities:
        return
    with _lock:
        for path in list(private_folder("index").iterdir()):
            known = _read(path) if path.suffix == ".json" else {}
            kept = {
                key: header for key, header in known.items() if identity_of(header.values) not in identities
            }
            # What can't be read can't be shown to hold nothing of them, so it goes too.
            if len(kept) < len(known) or not known:
                _write(path, kept)


def forget_all() -> None:
    with _lock:
        for path in list(private_folder("index").iterdir()):
            path.unlink(missing_ok=True)


def _read(path: Path) -> dict[str, Header]:
    """Empty if the file is missing, damaged or of another format."""
    headers = {}
    try:
        checksum, _, body = path.read_bytes().partition(b"\n")
        if checksum != _checksum(body):
            return {}
        values: Values = {}
        for key, changed, removed, frames, *rest in json.loads(body):
            values = values | _decoded(changed)
            for keyword in removed:
                del values[keyword]
            headers[key] = Header(values, [_decoded(frame) for frame in frames], *rest)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}
    return headers


def _write(path: Path, headers: dict[str, Header]) -> None:
    if not headers:
        path.unlink(missing_ok=True)
        return
    rows = []
    previous: Values = {}
    for key, (values, frames, *rest) in headers.items():
        # Each file lists only how it differs from the one before.
        changed = _encoded(dict(values.items() - previous.items()))
        rows.append([key, changed, list(previous.keys() - values.keys()), [*map(_encoded, frames)], *rest])
        previous = values
    body = json.dumps(rows, separators=(",", ":")).encode()
    # The checksum catches a torn write, so a scan need not wait for the disk once for every folder.
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(_checksum(body) + b"\n" + body)


def _checksum(body: bytes) -> bytes:
    return f'{{"format":{FORMAT},"sha256":"{hashlib.sha256(body).hexdigest()}"}}'.encode()


def _encoded(values: Values) -> dict[str, str]:
    return {keyword: value.decode("latin-1") for keyword, value in values.items()}


def _decoded(values: dict[str, str]) -> Values:
    return {keyword: value.encode("latin-1") for keyword, value in values.items()}
