"""Time, queries and memory on generated fleets, beside what Prometheus needs to read the samples once."""
