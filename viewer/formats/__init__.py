"""Files to volumes, masks and data sets, and back."""
