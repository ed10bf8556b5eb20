"""From a volume to a result, as lists of named stages."""
