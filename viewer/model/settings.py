"""What a user has set, kept between runs."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from algorithms.imaging.windows import PRESETS, Window
from viewer.formats.folders import private_folder
from viewer.formats.masks.layer import Label
from viewer.model.painting import Mode
from viewer.reports.json_file import write_json

FORMAT = 1


@dataclass(frozen=True)
class OwnModel:
    folder: str
    method: str
    in_use: bool = True


@dataclass
class Settings:
    presets: dict[str, Window] = field(default_factory=lambda: dict(PRESETS))
    keys: dict[str, str] = field(default_factory=dict)
    """By action, where they differ from the defaults."""
    layouts: dict[str, str] = field(default_factory=dict)
    """By kind of study."""
    labels: list[Label] = field(default_factory=list)
    opacity: float = 0.35
    show_identity: bool = True
    show_annotations: bool = True
    show_crosshair: bool = True
    smooth: bool = True
    link_scrolling: bool = True
    link_zoom: bool = False
    by_suspicion: bool = False
    cine_rate: int = 15
    window_geometry: str = ""
    window_state: str = ""
    link_window: bool = False
    painting: Mode = Mode.OVERWRITE
    brush_diameter: float = 8.0
    models: dict[str, OwnModel] = field(default_factory=dict)
    """By task, the last that was loaded."""

    @classmethod
    def load(cls) -> Settings:
        """The defaults if there are none. A file that can't be understood is set aside, not overwritten."""
        try:
            return cls._from(json.loads(_path().read_bytes()))
        except OSError:
            return cls()
        except (ValueError, TypeError, KeyError):
            with suppress(OSError):
                _path().replace(_path().with_suffix(".unreadable"))
            return cls()

    def copy(self) -> Settings:
        return self._from(self._json())

    def save(self) -> None:
        write_json(_path(), self._json())

    def _json(self) -> dict:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def _from(cls, stored: dict) -> Settings:
        if stored["format"] > FORMAT:
            raise ValueError("from a newer version")
        settings = msgspec.convert(stored, cls)
        if not all(window.width > 0 for window in settings.presets.values()):
            raise ValueError("a preset has no width")
        return settings


def _path() -> Path:
    return private_folder("settings") / "settings.json"
