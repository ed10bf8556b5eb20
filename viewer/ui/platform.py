"""Finding out, before Qt would abort, that it can't start here, and what to install."""

import ctypes
import os
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from algorithms.errors import InputError

# What Qt loads from the system for a window, with the packages that hold it in Debian and in Fedora.
_CORE = {
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
_X11 = {
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
}


def check_platform() -> None:
    if sys.platform != "linux":
        return
    chosen = os.environ.get("QT_QPA_PLATFORM", "")
    if not (chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(
            "The window needs a display, and there is none. For --screenshot, set QT_QPA_PLATFORM=offscreen."
        )
    uses_x11 = chosen.startswith("xcb") or not (chosen or os.environ.get("WAYLAND_DISPLAY"))
    try:
        import_module("PySide6.QtWidgets")
        if uses_x11 and (spec := find_spec("PySide6")) and spec.origin:
            for plugin in Path(spec.origin).parent.glob("Qt/plugins/platforms/libqxcb.so"):
                ctypes.CDLL(str(plugin))
    except (ImportError, OSError) as error:
        raise InputError(_advice(str(error), _CORE | _X11 if uses_x11 else _CORE)) from None


def abort_with_a_sentence() -> None:
    """Qt aborts when it can't reach the display, and then blames a library that may well be there.

    Its other messages are for programmers, and are dropped.
    """
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler

    def handle(kind: QtMsgType, _context: object, _text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            sys.stderr.write(
                "tomolens: The display could not be opened. Check DISPLAY and QT_QPA_PLATFORM.\n"
            )
            os._exit(1)

    qInstallMessageHandler(handle)


def _advice(error: str, libraries: dict[str, tuple[str, str]]) -> str:
    """The loader stops at the first missing library, so the others are tried too: one install is enough."""
    missing = {name: packages for name, packages in libraries.items() if name in error or not _loads(name)}
    if not missing:
        named = re.search(r"lib[\w.+-]+\.so[\d.]*(?=: cannot open)", error)
        return (
            f"The window needs the system library {named[0]}."
            if named
            else f"Qt could not be loaded: {error}"
        )
    debian, fedora = (" ".join(dict.fromkeys(names)) for names in zip(*missing.values(), strict=True))
    return (
        f"The window needs system libraries that are missing: {', '.join(missing)}.\n"
        f"  Debian, Ubuntu: sudo apt install {debian}\n  Fedora: sudo dnf install {fedora}"
    )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
