"""Internal: Recommendations as people read them."""
