"""Scores on real usage traces."""
