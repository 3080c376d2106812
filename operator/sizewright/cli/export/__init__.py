"""`sizewright export`."""
