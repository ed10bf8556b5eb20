"""Where the program keeps what it remembers for a user."""

import os
from pathlib import Path

import platformdirs


def private_folder(name: str) -> Path:
    """A folder that only the user's account can read. TOMOLENS_HOME moves all of them."""
    home = Path(os.environ.get("TOMOLENS_HOME") or platformdirs.user_data_dir("tomolens", appauthor=False))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / name).mkdir(mode=0o700, exist_ok=True)
    return home / name
