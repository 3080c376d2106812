"""Sizewright. Only the names in this module are a public Python API; every submodule is internal."""
