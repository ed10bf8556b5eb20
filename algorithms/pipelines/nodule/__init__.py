"""Nodules on chest CT."""
