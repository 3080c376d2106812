"""Internal: reads from and writes to the Kubernetes API."""
