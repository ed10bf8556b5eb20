"""The panes: images, overlays and what is written on them."""
