"""Normalisation, writing systems, spoken forms, word alignment and error counts."""
