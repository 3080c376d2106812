"""`sizewright export`: advice as files for Git."""
