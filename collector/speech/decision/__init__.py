"""Verdict rules, point calculation, misreading simulation and threshold calibration."""
