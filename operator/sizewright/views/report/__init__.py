"""Internal: the HTML report."""
