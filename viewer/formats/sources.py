"""The files under some paths, on disk or inside zip archives, which are read in place."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
import stat
import struct
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from algorithms.errors import FileError, InputError
from algorithms.progress import Progress
from viewer.formats import limits

CHANGED = "The file has changed since it was listed. Open it again."
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}


class Skipped(NamedTuple):
    path: Path
    reason: str


class Source(NamedTuple):
    """One file. Its paths are plain strings: making 20,000 Path objects takes as long as reading them."""

    folder: str
    """For an entry of an archive, a folder below the archive's own path."""
    name: str
    size: int
    modified: int
    touched: int = 0
    """The time of the last change of any kind, which an editor can't set back as it can `modified`."""
    named: bool = False
    """Whether the user gave this very file."""
    archive: str = ""
    entry: zipfile.ZipInfo | None = None

    @property
    def path(self) -> Path:
        """For messages. It does not exist on disk if the file is in an archive."""
        return Path(self.folder, self.name)

    @property
    def file(self) -> str:
        """What is on disk: the file itself, or its archive."""
        return self.archive or f"{self.folder}{os.sep}{self.name}"

    def has_changed(self) -> bool:
        """Since it was listed. An archive's checksums guard its entries."""
        if self.archive:
            return False
        status = os.stat(self.file)  # noqa: PTH116
        return (status.st_size, status.st_mtime_ns) != (self.size, self.modified)

    def open(self, buffering: int = -1) -> BinaryIO:
        stream = open(self.file, "rb", -1 if self.entry else buffering)  # noqa: SIM115, PTH123
        if not self.entry:
            return cast(BinaryIO, stream)
        # ZipFile.open would need the archive's whole directory read again, or the archive held open.
        try:
            stream.seek(self.entry.header_offset + 26)
            stream.seek(sum(struct.unpack("<HH", stream.read(4))), os.SEEK_CUR)
            return cast(BinaryIO, zipfile.ZipExtFile(stream, "r", self.entry, close_fileobj=True))
        except BaseException:
            stream.close()
            raise

    def beside(self, name: str) -> Source:
        """The data file that this header names, which must lie in its folder or below it."""
        name = posixpath.normpath(name.replace("\\", "/"))
        if name.startswith(("/", "../")) or ":" in name:
            raise InputError("Its data file lies outside its folder.")
        wanted = self.path.parent / name
        if self.archive:
            for entry in _entries(self._replace(entry=None)):
                if isinstance(entry, Source) and entry.path == wanted:
                    return entry
        elif wanted.is_file():
            return source_of(wanted)
        raise InputError(f"Its data file {name} is missing.")


def source_of(path: Path, named: bool = False) -> Source:
    status = path.stat()
    return Source(str(path.parent), path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, named)


def digest(*parts: object) -> str:
    """A key that is the same from run to run and shows nothing of its parts."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def reason_for(error: Exception) -> str:
    """Why a file could not be read, as a sentence that does not name it."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    if isinstance(error, EOFError):
        return "The file is cut off."
    return f"The file is damaged ({str(error).rstrip('.') or type(error).__name__})."


def list_sources(
    paths: Sequence[Path], progress: Progress, without: Path | None = None
) -> tuple[list[Source], list[Skipped]]:
    """Every file once, in a fixed order in which those of one folder follow each other."""
    sources: dict[tuple[str, str], Source] = {}
    skipped: list[Skipped] = []
    visited = {os.path.realpath(without)} if without else set()
    for path in paths:
        if not path.exists():
            raise FileError(path, "There is no such file or folder.")
    for path in paths:
        path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve would lose a link's name and suffix)
        if path.is_file() and path.name.upper() == "DICOMDIR":
            # Its records are often stale or in the wrong case, and all that it lists lies below it.
            path = path.parent
        if path.is_dir():
            items = _walk(str(path), visited, progress)
        elif path.is_file():
            items = _unpacked(source_of(path, named=True))
        else:
            items = iter([Skipped(path, "It is not an ordinary file.")])
        for item in items:
            if isinstance(item, Skipped):
                skipped.append(item)
            else:
                sources.setdefault((item.folder, item.name), item)
    return list(sources.values()), skipped


def _walk(root: str, visited: set[str], progress: Progress) -> Iterator[Source | Skipped]:
    waiting = [root]
    while waiting:
        progress.check()
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Skipped(Path(folder), reason_for(error))
            continue
        below, archives = [], []
        for entry in entries:
            if _is_clutter(entry.name):
                continue
            try:
                status = entry.stat()
            except OSError as error:
                yield Skipped(Path(entry.path), reason_for(error))
                continue
            if stat.S_ISDIR(status.st_mode):
                below.append(entry.path)
            elif stat.S_ISREG(status.st_mode):
                source = Source(folder, entry.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                if _is_zip(entry.name):
                    archives.append(source)
                else:
                    yield source
        for archive in archives:
            yield from _unpacked(archive)
        waiting.extend(reversed(below))


def _is_clutter(name: str) -> bool:
    return name[0] == "." or name.lower() in _CLUTTER


def _is_zip(name: str) -> bool:
    return name[-4:].lower() == ".zip"


def _unpacked(source: Source) -> Iterator[Source | Skipped]:
    if not _is_zip(source.name):
        yield source
        return
    try:
        yield from _entries(source)
    except Exception as error:
        yield Skipped(source.path, reason_for(error) if source.size else "The file is empty.")


def _entries(archive: Source) -> Iterator[Source | Skipped]:
    with zipfile.ZipFile(archive.file) as opened:
        entries = opened.infolist()
    if len(entries) > limits.MAX_ZIP_ENTRIES:
        raise InputError(f"It holds {len(entries):,} files, over the limit of {limits.MAX_ZIP_ENTRIES:,}.")
    if (total := sum(entry.file_size for entry in entries)) > limits.MAX_ZIP_BYTES:
        raise InputError(f"It claims {total:,} bytes, over the limit of {limits.MAX_ZIP_BYTES:,}.")
    places = [(_parts(entry.filename), entry) for entry in entries if not entry.is_dir()]
    for parts, entry in sorted(places, key=lambda place: (place[0][:-1], place[0])):
        if not parts or any(map(_is_clutter, parts)):
            continue
        folder = str(Path(archive.file, *parts[:-1]))
        source = Source(folder, parts[-1], entry.file_size, entry.CRC, archive=archive.file, entry=entry)
        reason = _refusal(source.name, entry)
        yield Skipped(source.path, reason) if reason else source


def _parts(name: str) -> list[str]:
    """An entry's name as a path that stays below its archive, although nothing is ever extracted."""
    return [part for part in re.split(r"[/\\:]", name) if part not in ("", ".", "..")]


def _refusal(name: str, entry: zipfile.ZipInfo) -> str:
    if entry.flag_bits & 1:
        return "It is protected by a password. Unpack the archive first."
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile puts no bound on what one read of bzip2 or LZMA data unpacks to.
        return "It is packed with a method other than deflate. Unpack the archive first."
    if entry.file_size > limits.MAX_INFLATED_BYTES:
        return f"It claims {entry.file_size:,} bytes, over the limit of {limits.MAX_INFLATED_BYTES:,}."
    return "It is an archive inside an archive. Unpack the outer one first." if _is_zip(name) else ""
