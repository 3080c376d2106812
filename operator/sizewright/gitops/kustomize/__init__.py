"""Internal: changes to Kustomize overlays."""
