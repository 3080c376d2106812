"""Internal: pure functions that say whether the cluster would accept and schedule a proposal."""
