"""Masks in and out, placed by patient coordinates."""
