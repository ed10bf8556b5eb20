"""Writing JSON."""

import json
from pathlib import Path

from viewer.formats.atomic import replacing


def write_json(path: Path, content: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")
