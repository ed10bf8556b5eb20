"""Files that ship with the program: trained models, the theme and the icon."""

from pathlib import Path

FOLDER = Path(__file__).parent
