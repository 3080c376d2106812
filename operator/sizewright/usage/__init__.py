"""What the history says of a workload. Each figure is worked out once, and only if something asks for it."""
