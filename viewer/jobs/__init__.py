"""Work that runs off the UI thread."""
