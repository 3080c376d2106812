"""Merges advice into pods on the real node, and counts the harm."""
