"""Internal: decides when an Analytics runs, and stores the results."""
