"""Readers for tables, manifests, datasets and archives, and a CSV writer."""
