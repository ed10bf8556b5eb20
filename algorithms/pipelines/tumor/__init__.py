"""Tumors on brain MRI."""
