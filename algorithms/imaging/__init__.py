"""Volumes, their geometry, and what is computed from those alone."""
