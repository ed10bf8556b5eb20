"""Writing JSON."""

import json
from pathlib import Path

from algorithms.atomic import write_text


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")
