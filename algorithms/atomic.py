"""Writing files so that a failure leaves the old ones whole, and a kill leaves no litter for long."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

_DRAFT = re.compile(r"\.tomolens-(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{12}\.part")
ABANDONED_SECONDS = 24 * 3600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path for a file, or for a new folder, which takes the place of `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep(path.parent, os.getpid())
    draft = path.with_name(f".tomolens-{_machine()}-{os.getpid()}-{secrets.token_hex(6)}.part")
    try:
        yield draft
        if not draft.is_dir():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        _remove(draft)


def write_bytes(path: Path, content: bytes | bytearray | memoryview) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@lru_cache(maxsize=1024)
def _sweep(folder: Path, _process: int) -> None:
    """Once for each folder and process: at every write, an export of n files would take n² steps."""
    with suppress(OSError):
        for found in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):  # noqa: PTH208
            with suppress(OSError):
                if _is_abandoned(folder / found[0], found["machine"], int(found["process"])):
                    _remove(folder / found[0])


def _is_abandoned(draft: Path, machine: str, process: int) -> bool:
    """On a shared drive, only its age tells whether another machine still writes it."""
    import psutil

    has_ended = machine == _machine() and not psutil.pid_exists(process)
    return has_ended or time.time() - draft.lstat().st_mtime > ABANDONED_SECONDS


def _machine() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)
