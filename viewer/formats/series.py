"""What a scan finds, whatever the file format."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from algorithms.errors import FileError, InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Acquisition, Volume
from algorithms.progress import SILENT, Progress
from viewer.formats.sources import Skipped, Source, digest


@dataclass(frozen=True)
class Patient:
    key: str
    """Equal only for series known to be of one person. Blank ids are not a match."""
    name: str = field(default="", repr=False)
    id: str = field(default="", repr=False)
    birth_date: str = field(default="", repr=False)
    sex: str = ""


@dataclass(frozen=True)
class Study:
    key: str
    """Equal for the series of one study of one patient, and the same from run to run."""
    date: str = ""
    """YYYY-MM-DD, or blank."""
    description: str = ""


@dataclass(frozen=True)
class Tag:
    """A row of the header table. `depth` counts the sequences around it."""

    code: str
    name: str
    value: str
    depth: int = 0


class Loading(ABC):
    """A volume that can be shown while it is read. The middle slice is ready from the start."""

    volume: Volume
    """Slices that are not ready are blank. It may be replaced as reading goes on."""
    ready: np.ndarray
    """A flag for each slice."""

    @abstractmethod
    def finish(self, progress: Progress = SILENT, wanted: Callable[[], int] | None = None) -> Volume:
        """Read the rest. Slices near the index that `wanted` returns come first."""


@dataclass(eq=False, kw_only=True)
class Series(ABC):
    """One stack of parallel slices, known from its headers alone."""

    key: str
    """Unique among series and the same from run to run. It reveals no identity."""
    patient: Patient
    study: Study
    geometry: Geometry
    acquisition: Acquisition
    sources: Sequence[Source] = field(repr=False)
    uid: str = ""
    number: int | None = None
    description: str = ""
    phases: int = 1
    auxiliary: bool = False
    """A scout, a capture or a report picture: listed apart, and opened only when asked for."""
    warnings: tuple[str, ...] = ()

    @cached_property
    def files(self) -> Sequence[Path]:
        """An entry of a zip archive has a path below the archive's."""
        return _Paths(self.sources)

    @property
    def place(self) -> Path:
        """Its one file, or the folder that holds them all."""
        return Path(os.path.commonpath(list(self.files)))

    @property
    def modality(self) -> str:
        return self.acquisition.modality

    @property
    def slices(self) -> int:
        return self.geometry.shape[0]

    def load(self, phase: int = 0, progress: Progress = SILENT) -> Volume:
        return self.begin(phase).finish(progress)

    def overview(self, progress: Progress = SILENT) -> Volume:
        """Enough to tell the body part: a few slices from end to end, where those are quicker to read."""
        return self.load(progress=progress)

    def apart(self) -> list[Series]:
        """Its images, each as a series, if only their names made them a stack."""
        return [self]

    @cached_property
    def stamp(self) -> str:
        """Changes when its files do. Unlike a fingerprint it needs no pixels."""
        files = sorted((source.name, source.size, source.modified) for source in self.sources)
        return digest(self.uid, self.files[0].parent.name, self.geometry.origins[0].tolist(), files)

    @cached_property
    def likeness(self) -> str:
        """The same for a copy of its files anywhere, and now and then for another series."""
        files = sorted((source.name, source.size) for source in self.sources)
        return digest(self.uid, self.geometry.origins[0].tolist(), files)

    def is_stored_in(self, *paths: Path) -> bool:
        """Whether writing to any of these would change a source file."""
        if not (existing := {_file_id(path) for path in paths if path.exists()}):
            return False
        # A file in a zip archive lies below the archive's own path.
        on_disk = {next(filter(Path.exists, (file, *file.parents)), file) for file in self.files}
        return any(_file_id(file) in existing for file in on_disk)

    def check_not_source(self, path: Path) -> None:
        if self.is_stored_in(path):
            raise FileError(path, "It is a source file of this image. Choose another name.")

    def check_phase(self, phase: int) -> None:
        if not 0 <= phase < self.phases:
            raise InputError(f"There is no phase {phase}: the series has {self.phases}, counted from 0.")

    @abstractmethod
    def begin(self, phase: int = 0) -> Loading:
        """Read as little as gives a first image."""

    @abstractmethod
    def preview(self) -> Volume:
        """The middle slice alone, for a thumbnail."""

    @abstractmethod
    def tags(self, slice_index: int = 0, phase: int = 0) -> list[Tag]:
        """The header of the file that holds a slice."""


class _Paths(Sequence[Path]):
    """Made when asked for: a listing needs none of them, and they are slow to make."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index] if isinstance(index, slice) else self._sources[index].path


def _file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@dataclass(frozen=True)
class MaskFile:
    path: Path
    format: str


@dataclass
class Found:
    series: list[Series] = field(default_factory=list)
    """In a fixed order: by patient, study and series number, with auxiliary series after the others."""
    masks: list[MaskFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
