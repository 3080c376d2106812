"""`sizewright report`."""
