"""Confidence intervals and significance tests. Does not import Django."""
