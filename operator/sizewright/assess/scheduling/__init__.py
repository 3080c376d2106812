"""Internal: whether proposed pods would be scheduled, and which nodes they would free."""
