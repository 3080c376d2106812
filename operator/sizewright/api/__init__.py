"""Internal: what is stored: the resources, their conditions and their CRDs."""
