"""Population searches behind one interface."""
