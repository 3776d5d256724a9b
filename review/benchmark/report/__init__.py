"""Rendering of results. The report file and the public page share these sections."""
