"""Texture descriptors, batched on the chosen device."""
