"""Internal: changes to the values of Helm charts."""
