"""Internal: what became of advice after it was applied."""
