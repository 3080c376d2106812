"""Internal: workloads, pods, history, advice and changes, as frozen values."""
