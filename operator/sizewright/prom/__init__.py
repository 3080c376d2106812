"""Internal: reads history from Prometheus."""
