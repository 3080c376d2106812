"""Internal: judges finished advice."""
