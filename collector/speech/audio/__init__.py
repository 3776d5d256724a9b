"""Decoding, voice activity, excerpts, signal faults and fingerprints."""
