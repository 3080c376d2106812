"""Internal: quantities, durations, YAML and errors."""
