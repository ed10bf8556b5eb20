"""Labelled data, splits and scores."""
