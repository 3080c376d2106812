"""Internal: one run, from an Analytics to its Recommendations. It only reads."""
