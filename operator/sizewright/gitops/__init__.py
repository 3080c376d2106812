"""Internal: writes a Change into files."""
