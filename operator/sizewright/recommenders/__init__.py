"""Internal: pure functions from a workload and its history to advice."""
