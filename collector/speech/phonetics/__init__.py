"""Pronunciation metrics: forced alignment, vowel formants and distances between utterances."""
