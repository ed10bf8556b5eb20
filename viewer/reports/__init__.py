"""Results and scores as files."""
