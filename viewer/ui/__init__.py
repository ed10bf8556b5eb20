"""Widgets that draw the model and forward input to it."""
