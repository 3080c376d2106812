"""Internal: keys, their values and their layers."""
