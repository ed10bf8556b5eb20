"""Saving what is on the screen."""

from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QImageWriter

from algorithms.atomic import write_bytes


def save_picture(image: QImage, path: Path) -> None:
    """As PNG. Python does the writing, because Qt would not say why it failed."""
    buffer = QBuffer()
    writer = QImageWriter(buffer, b"png")
    writer.setCompression(20)
    writer.write(image)
    write_bytes(path, buffer.data().data())
