"""Figures, maps and self-contained HTML reports. Does not import Django."""
